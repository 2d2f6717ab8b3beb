//! Checks that need valgrind: `cargo test -p cliproxy-tests --test valgrind`

#![cfg(all(target_os = "linux", target_env = "gnu"))]

mod cost;
mod memcheck;
