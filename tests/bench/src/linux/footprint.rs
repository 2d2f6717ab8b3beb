//! Size, load time, memory and threads.

use std::{fs, time::Instant};

use super::calls::Workload;
use super::measure::{heading, in_child, interleaved, status, time};
use super::plugins::{self, EMPTY};

pub fn report() {
    heading(&[
        "A scheduler with settings",
        "File",
        "Load and register",
        "Resident",
        "Idle threads",
    ]);
    let contenders = [("SDK", "sdk_pick"), ("Go", "go")];
    let figures = interleaved(21, &contenders, |(_, plugin)| in_child(&["--load", plugin]));
    for ((name, plugin), figures) in contenders.iter().zip(figures) {
        let size = fs::metadata(plugins::path(plugin)).unwrap().len() as f64 / f64::from(1 << 20);
        println!(
            "| {name} | {size:.2} MiB | {} | {:.2} MiB | {} |",
            time(figures[0]),
            figures[1] / 1024.0,
            figures[2]
        );
    }
    println!();
    heading(&["Peak memory over the size of a 48 MiB body", "SDK", "Go"]);
    for (name, workload) in [("Execute", "execute:49152"), ("Set one field", "edit:49152")] {
        let peak = |plugin: &str| in_child(&["--peak", plugin, workload])[0];
        println!(
            "| {name} | {:.2} | {:.2} |",
            peak(&format!("sdk_{}", Workload::kind(workload))),
            peak("go")
        );
    }
}

pub fn load(plugin: &str) -> Vec<f64> {
    let (resident, threads, start) = (status("VmRSS"), status("Threads"), Instant::now());
    let _library = plugins::load(plugin, "pick", |_, _| EMPTY.to_vec());
    vec![start.elapsed().as_secs_f64(), status("VmRSS") - resident, status("Threads") - threads]
}

/// The body is large enough that every copy of it comes fresh from the kernel, and so is counted.
pub fn peak(plugin: &str, workload: &str) -> Vec<f64> {
    let library = plugins::load(plugin, Workload::kind(workload), |_, _| EMPTY.to_vec());
    let workload = Workload::new(workload);
    let (request, size) = (workload.request.to_string(), workload.body.to_string().len());
    // This resets the high-water mark.
    fs::write("/proc/self/clear_refs", "5").unwrap();
    let before = status("VmRSS");
    library.lend(workload.method, request.as_bytes(), |reply| assert!(reply.len() > size));
    vec![(status("VmHWM") - before) * 1024.0 / size as f64]
}
