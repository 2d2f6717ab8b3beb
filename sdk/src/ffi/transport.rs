//! Calls to the host through its table.

use std::ffi::CString;
use std::{ptr, slice};

use cliproxy_abi::{ABI_VERSION, Buffer, HostApi};

use crate::error::{Error, ErrorKind, Result};
use crate::host::Transport;

pub(super) struct HostTable(HostApi);

// SAFETY: the host takes calls from any thread, and its context is only ever passed back to it.
unsafe impl Send for HostTable {}
// SAFETY: as above.
unsafe impl Sync for HostTable {}

impl HostTable {
    /// # Safety
    ///
    /// The table's functions and context are valid whenever this is used.
    pub unsafe fn new(host: HostApi) -> Result<Self> {
        match host.abi_version {
            ABI_VERSION => Ok(Self(host)),
            other => Err(Error::internal(format_args!(
                "the host speaks ABI {other}, and this plugin {ABI_VERSION}"
            ))),
        }
    }
}

impl Transport for HostTable {
    fn call(&self, method: &str, request: &[u8], read: &mut dyn FnMut(&[u8])) -> Result<()> {
        let (Some(call), Some(free)) = (self.0.call, self.0.free_buffer) else {
            return Err(Error::of(ErrorKind::Unsupported, "the host takes no calls"));
        };
        let name = CString::new(method)?;
        let start = if request.is_empty() { ptr::null() } else { request.as_ptr() };
        let mut reply = HostBuffer { buffer: Buffer::default(), free };
        // SAFETY: the table is valid, as `new` asks, and every pointer outlives the call.
        let code = unsafe {
            call(self.0.host_ctx, name.as_ptr(), start, request.len(), &raw mut reply.buffer)
        };
        if reply.buffer.ptr.is_null() {
            return Err(Error::of(
                ErrorKind::Host,
                format!("{method}: the host returned {code} and no reply"),
            ));
        }
        // SAFETY: the host's reply has that many bytes, and lives until it is freed below.
        let envelope = unsafe { slice::from_raw_parts(reply.buffer.ptr, reply.buffer.len) };
        #[cfg(feature = "record")]
        crate::wire::tap::callback(method, request, envelope);
        read(envelope);
        Ok(())
    }
}

/// Freed on every path, since reading a reply can run an author's `Deserialize`.
struct HostBuffer {
    buffer: Buffer,
    free: unsafe extern "C" fn(*mut u8, usize),
}

impl Drop for HostBuffer {
    fn drop(&mut self) {
        if !self.buffer.ptr.is_null() {
            // SAFETY: the host allocated it, and this is the only place that frees it.
            unsafe { (self.free)(self.buffer.ptr, self.buffer.len) };
        }
    }
}
