//! The benchmark. `docs/performance.md` has its method and figures. It reads Linux's `/proc`.
//!
//! Name sections to run only those. `linux/mod.rs` lists them.

#[cfg(target_os = "linux")]
mod linux;

fn main() {
    #[cfg(target_os = "linux")]
    linux::main();
    #[cfg(not(target_os = "linux"))]
    panic!("the benchmark runs on Linux only");
}
