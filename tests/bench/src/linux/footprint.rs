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
    heading(&["Peak memory over the size of a 16 MiB body", "SDK", "Go"]);
    for (name, workload) in [("Execute", "execute:16384"), ("Set one field", "edit:16384")] {
        // From a file, since the heap that builds a request would have room left to hide copies in.
        let (file, built) = (tempfile::NamedTempFile::new().unwrap(), Workload::new(workload));
        fs::write(&file, built.request.to_string()).unwrap();
        let (path, size) = (file.path().to_str().unwrap(), built.body.to_string().len() as f64);
        let peak = |plugin: &str| {
            in_child(&["--peak", plugin, Workload::kind(workload), built.method, path])[0] / size
        };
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

/// The bytes that one call adds to the process at its peak.
pub fn peak(plugin: &str, workload: &str, method: &str, request: &str) -> Vec<f64> {
    let library = plugins::load(plugin, workload, |_, _| EMPTY.to_vec());
    let request = fs::read(request).unwrap();
    let before = status("VmRSS");
    library.lend(method, &request, |reply| assert!(reply.len() > request.len() / 3));
    vec![(status("VmHWM") - before) * 1024.0]
}
