//! Clocks, child processes and tables.

use std::process::{Command, Stdio};

/// A process's CPU time in seconds, on all threads, so that Go's collector and ended streams count.
#[allow(
    unsafe_code,
    reason = "std has no clock for another process, and /proc counts in 10 ms steps"
)]
pub fn cpu_of(pid: u32) -> f64 {
    let (mut clock, mut time) = (0, libc::timespec { tv_sec: 0, tv_nsec: 0 });
    // SAFETY: both calls only write to the variable that they are given.
    let code = unsafe {
        libc::clock_getcpuclockid(pid.cast_signed(), &mut clock)
            | libc::clock_gettime(clock, &mut time)
    };
    assert_eq!(code, 0, "process {pid} has no CPU clock");
    time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
}

/// The CPU seconds that one run of `work` takes, once warm.
pub fn cpu_per_run(mut work: impl FnMut()) -> f64 {
    let mut batch = |runs: u32| {
        let start = cpu_of(std::process::id());
        (0..runs).for_each(|_| work());
        cpu_of(std::process::id()) - start
    };
    let mut runs = 2;
    while batch(runs) < 0.05 {
        runs *= 2;
    }
    batch(runs * 2) / f64::from(runs * 2)
}

/// Measures in a process of its own, so that no plugin pays for another's threads or heap.
pub fn in_child(arguments: &[&str]) -> Vec<f64> {
    let mut child = Command::new(std::env::current_exe().unwrap());
    let output = child.args(arguments).stderr(Stdio::inherit()).output().unwrap();
    assert!(output.status.success(), "measuring {arguments:?} failed");
    serde_json::from_slice(&output.stdout).unwrap()
}

/// Takes turns among the contenders for several rounds, and gives the median of each figure.
pub fn interleaved<T>(
    rounds: usize,
    contenders: &[T],
    mut measure: impl FnMut(&T) -> Vec<f64>,
) -> Vec<Vec<f64>> {
    let rounds: Vec<Vec<_>> =
        (0..rounds).map(|_| contenders.iter().map(&mut measure).collect()).collect();
    let of = |contender: usize, figure: usize| {
        median(rounds.iter().map(|round| round[contender][figure]).collect())
    };
    (0..contenders.len())
        .map(|contender| {
            (0..rounds[0][contender].len()).map(|figure| of(contender, figure)).collect()
        })
        .collect()
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

pub fn status(key: &str) -> f64 {
    status_of(std::process::id(), key)
}

/// A number from `/proc/<pid>/status`; sizes are in KiB.
pub fn status_of(pid: u32, key: &str) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(':')).unwrap();
    line.split_whitespace().next().unwrap().parse().unwrap()
}

pub fn time(seconds: f64) -> String {
    let (value, unit) =
        if seconds < 0.9995e-3 { (seconds * 1e6, "µs") } else { (seconds * 1e3, "ms") };
    format!("{value:.*} {unit}", usize::from(value < 100.0) + usize::from(value < 10.0))
}

pub fn heading(columns: &[&str]) {
    println!("| {} |\n|{}", columns.join(" | "), "---|".repeat(columns.len()));
}
