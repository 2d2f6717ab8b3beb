//! The C ABI. All of the SDK's `unsafe` is in this module.

#![allow(unsafe_code)]

mod export;
mod image;
#[cfg(feature = "testing")]
pub(crate) mod loader;
#[cfg(target_os = "linux")]
pub(crate) mod memory_file;
mod transport;

pub use export::init;

/// The one export. It comes from this crate, so that a plugin can `forbid(unsafe_code)`.
#[doc(hidden)]
#[macro_export]
macro_rules! __export {
    ($plugin:ty) => {
        const _: () = {
            #[unsafe(no_mangle)]
            unsafe extern "C" fn cliproxy_plugin_init(
                host: *const $crate::__private::HostApi,
                plugin: *mut $crate::__private::PluginApi,
            ) -> ::core::ffi::c_int {
                // SAFETY: only the host calls this, with the tables that the ABI describes.
                unsafe { $crate::__private::init::<$plugin>(host, plugin) }
            }
        };
    };
}
