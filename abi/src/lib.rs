//! The C ABI between CLIProxyAPI and its native plugins: the function tables, the version numbers
//! and the method names. Plugin authors use `cliproxy-sdk` instead.
//!
//! Each side frees what it allocated, an empty request is `(NULL, 0)`, and calls come from many
//! threads at once.

#![cfg_attr(not(feature = "abi_stable"), no_std)]
#![warn(missing_docs)]

pub mod feature;
pub mod method;
pub mod name;
pub mod schema;

use core::ffi::{c_char, c_int, c_void};

/// The version of the tables below.
pub const ABI_VERSION: u32 = 1;

/// The one symbol that a plugin exports, of type [`InitFn`].
pub const INIT_SYMBOL: &str = "cliproxy_plugin_init";

/// These tables, as a C header.
pub const C_HEADER: &str = include_str!("../include/cliproxy_plugin.h");

/// Fills the plugin's table and returns 0, or returns anything else to refuse the load.
pub type InitFn = unsafe extern "C" fn(host: *const HostApi, plugin: *mut PluginApi) -> c_int;

/// A reply, to be handed back to the `free_buffer` of the side that made it.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
#[cfg_attr(feature = "abi_stable", derive(abi_stable::StableAbi))]
pub struct Buffer {
    /// The first byte, or null.
    pub ptr: *mut u8,
    /// The number of bytes.
    pub len: usize,
}

/// The host's context, which a plugin only passes back.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, Default)]
#[cfg_attr(feature = "abi_stable", derive(abi_stable::StableAbi))]
pub struct HostContext(
    #[cfg_attr(feature = "abi_stable", sabi(unsafe_opaque_field))] pub *mut c_void,
);

/// What the host offers. The table is freed after shutdown, so a plugin copies it.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
#[cfg_attr(feature = "abi_stable", derive(abi_stable::StableAbi))]
pub struct HostApi {
    /// The host's [`ABI_VERSION`].
    pub abi_version: u32,
    /// The first argument of `call`. Null when the host only probes the library.
    pub host_ctx: HostContext,
    /// Runs a callback. Returns 0 when `reply` holds an envelope.
    pub call: Option<
        unsafe extern "C" fn(
            ctx: HostContext,
            method: *const c_char,
            request: *const u8,
            len: usize,
            reply: *mut Buffer,
        ) -> c_int,
    >,
    /// Frees a reply of `call`.
    pub free_buffer: Option<unsafe extern "C" fn(ptr: *mut u8, len: usize)>,
}

/// What a plugin offers.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
#[cfg_attr(feature = "abi_stable", derive(abi_stable::StableAbi))]
pub struct PluginApi {
    /// The plugin's [`ABI_VERSION`].
    pub abi_version: u32,
    /// Runs a method. Returns 0 when `reply` holds an envelope.
    pub call: Option<
        unsafe extern "C" fn(
            method: *const c_char,
            request: *const u8,
            len: usize,
            reply: *mut Buffer,
        ) -> c_int,
    >,
    /// Frees a reply of `call`.
    pub free_buffer: Option<unsafe extern "C" fn(ptr: *mut u8, len: usize)>,
    /// Ends this instance. The host's table and context are invalid once it returns.
    pub shutdown: Option<unsafe extern "C" fn()>,
}
