//! Runs the tool as its users do. These tests need only Rust; tests/real_host has the rest.

mod call;
mod compare;
mod doctor;
mod install;
mod new;
mod package;
mod rig;
