//! Files with no place on disk, which every library in this process can find by name.

use std::ffi::CString;
use std::fs::{self, File};
use std::io;
use std::os::fd::{AsRawFd, FromRawFd};
use std::path::{Path, PathBuf};

/// Opens the file of this name, or creates it. It lasts for as long as someone has it open.
pub(crate) fn open(name: &str) -> io::Result<File> {
    let target = PathBuf::from(format!("/memfd:{name} (deleted)"));
    let is_it = |link: &Path| fs::read_link(link).is_ok_and(|found| found == target);
    let links = fs::read_dir("/proc/self/fd")?.flatten().map(|entry| entry.path());
    let mut opened = links.filter(|link| is_it(link)).filter_map(|link| File::open(link).ok());
    // A descriptor's number can pass to another file between the look and the opening.
    if let Some(file) = opened.find(|file| is_it(&path(file))) {
        return Ok(file);
    }
    let name = CString::new(name)?;
    // SAFETY: the name is a C string. It is a raw system call, since glibc 2.17 has no function for it.
    match unsafe { libc::syscall(libc::SYS_memfd_create, name.as_ptr(), libc::MFD_CLOEXEC) } {
        -1 => Err(io::Error::last_os_error()),
        // SAFETY: the descriptor is new, so nothing else owns it.
        descriptor => Ok(unsafe { File::from_raw_fd(descriptor as _) }),
    }
}

/// A path that opens the file again, for as long as `file` is open.
pub(crate) fn path(file: &File) -> PathBuf {
    format!("/proc/self/fd/{}", file.as_raw_fd()).into()
}
