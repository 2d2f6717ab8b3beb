//! Keeps the library mapped for the life of the process.
//!
//! Go's threads outlive `dlclose`, and run this library's thread-local destructors when they exit.

use std::path::PathBuf;

use crate::error::{Error, Result};

/// Any address inside this library.
static ANCHOR: u8 = 0;

/// Pins the library and returns its path.
#[cfg(unix)]
pub(super) fn pin() -> Result<PathBuf> {
    use std::ffi::{CStr, OsStr};
    use std::os::unix::ffi::OsStrExt;

    // SAFETY: `Dl_info` is plain pointers, for which zero is valid, and `dladdr` only writes to it.
    let info = unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        libc::dladdr((&raw const ANCHOR).cast(), &raw mut info);
        info
    };
    let flags = libc::RTLD_NOW | libc::RTLD_NOLOAD | libc::RTLD_NODELETE;
    // SAFETY: the name is the loader's own C string, and `RTLD_NOLOAD` runs no initialiser.
    if info.dli_fname.is_null() || unsafe { libc::dlopen(info.dli_fname, flags) }.is_null() {
        return Err(Error::internal("cannot keep the library loaded"));
    }
    // SAFETY: it is not null, and lives as long as the library does.
    Ok(OsStr::from_bytes(unsafe { CStr::from_ptr(info.dli_fname) }.to_bytes()).into())
}

/// Pins the library and returns its path.
#[cfg(windows)]
pub(super) fn pin() -> Result<PathBuf> {
    use std::{ffi::OsString, os::windows::ffi::OsStringExt};

    use windows_sys::Win32::System::LibraryLoader::{
        GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, GET_MODULE_HANDLE_EX_FLAG_PIN, GetModuleFileNameW,
        GetModuleHandleExW,
    };

    const LONGEST_PATH: u32 = 32_768;
    let flags = GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN;
    let mut module = std::ptr::null_mut();
    // SAFETY: with `FROM_ADDRESS` the name is an address to look up, and is never read.
    if unsafe { GetModuleHandleExW(flags, (&raw const ANCHOR).cast(), &raw mut module) } == 0 {
        return Err(Error::internal("cannot keep the library loaded"));
    }
    let mut path = vec![0; LONGEST_PATH as usize];
    // SAFETY: the buffer has the length that is passed.
    let length = unsafe { GetModuleFileNameW(module, path.as_mut_ptr(), LONGEST_PATH) };
    Ok(OsString::from_wide(&path[..length as usize]).into())
}
