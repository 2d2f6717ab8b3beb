//! The tables keep the layout of ABI version 1. This test is here rather than with the others
//! because abi_stable takes types from two packages to be different.

#![allow(unsafe_code)] // The derive of `StableAbi` expands to an `unsafe impl`.

use abi_stable::{StableAbi, abi_stability::check_layout_compatibility};
use cliproxy_abi::{HostApi, PluginApi};

/// Version 1 as hosts have shipped it. Never edit this to make a test pass.
mod frozen {
    use std::ffi::{c_char, c_int, c_void};

    use abi_stable::StableAbi;

    #[repr(C)]
    #[derive(StableAbi)]
    pub struct Buffer {
        ptr: *mut u8,
        len: usize,
    }

    #[repr(transparent)]
    #[derive(StableAbi)]
    pub struct HostContext(#[sabi(unsafe_opaque_field)] *mut c_void);

    #[repr(C)]
    #[derive(StableAbi)]
    pub struct HostApi {
        abi_version: u32,
        host_ctx: HostContext,
        call: Option<
            unsafe extern "C" fn(
                ctx: HostContext,
                method: *const c_char,
                request: *const u8,
                len: usize,
                reply: *mut Buffer,
            ) -> c_int,
        >,
        free_buffer: Option<unsafe extern "C" fn(ptr: *mut u8, len: usize)>,
    }

    #[repr(C)]
    #[derive(StableAbi)]
    pub struct PluginApi {
        abi_version: u32,
        call: Option<
            unsafe extern "C" fn(
                method: *const c_char,
                request: *const u8,
                len: usize,
                reply: *mut Buffer,
            ) -> c_int,
        >,
        free_buffer: Option<unsafe extern "C" fn(ptr: *mut u8, len: usize)>,
        shutdown: Option<unsafe extern "C" fn()>,
    }

    /// The same table with its last two pointers exchanged.
    pub mod swapped {
        use super::*;

        #[repr(C)]
        #[derive(StableAbi)]
        pub struct PluginApi {
            abi_version: u32,
            call: Option<
                unsafe extern "C" fn(
                    method: *const c_char,
                    request: *const u8,
                    len: usize,
                    reply: *mut Buffer,
                ) -> c_int,
            >,
            shutdown: Option<unsafe extern "C" fn()>,
            free_buffer: Option<unsafe extern "C" fn(ptr: *mut u8, len: usize)>,
        }
    }
}

fn compare<Expected: StableAbi, Found: StableAbi>() -> Result<(), String> {
    check_layout_compatibility(Expected::LAYOUT, Found::LAYOUT)
        .into_result()
        .map_err(|error| error.to_string())
}

#[test]
fn the_tables_match_the_frozen_version_1() {
    compare::<frozen::HostApi, HostApi>().unwrap_or_else(|error| panic!("{error}"));
    compare::<frozen::PluginApi, PluginApi>().unwrap_or_else(|error| panic!("{error}"));
}

#[test]
fn the_layout_check_catches_swapped_pointers_that_a_size_check_misses() {
    assert_eq!(size_of::<frozen::swapped::PluginApi>(), size_of::<PluginApi>());
    let error = compare::<frozen::swapped::PluginApi, PluginApi>().unwrap_err();
    assert!(error.contains("free_buffer") && error.contains("shutdown"), "{error}");
}
