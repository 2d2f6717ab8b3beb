//! The host's side of the C ABI, for the test harness.

use std::ffi::{CStr, CString, c_char, c_int};
use std::sync::{Arc, Weak};
use std::{error::Error as _, path::Path, ptr, slice};

use cliproxy_abi::{ABI_VERSION, Buffer, HostApi, HostContext, INIT_SYMBOL, InitFn, PluginApi};
use serde_json::{Value, json};

use crate::host::Transport;
use crate::runtime::Instance;

/// An initialised plugin library. Dropping it closes the library, as old hosts do.
pub struct Library {
    plugin: PluginApi,
    _library: libloading::Library,
    _host: Arc<dyn Transport>,
}

impl Library {
    /// Loads the library and calls its init. The error names the cause.
    pub(crate) fn open(path: &Path, host: Arc<dyn Transport>) -> Result<Self, String> {
        // A bare name would be searched for among the system's libraries.
        let path = std::path::absolute(path).map_err(|error| error.to_string())?;
        // SAFETY: running the library's code is what the caller asks for.
        let library = unsafe { libloading::Library::new(&path) }.map_err(|error| {
            let cause = error.source().map_or_else(|| error.to_string(), ToString::to_string);
            format!("cannot load the library: {cause}")
        })?;
        // SAFETY: the ABI gives this symbol this type, and `library` outlives the pointer.
        let init = *unsafe { library.get::<InitFn>(INIT_SYMBOL) }
            .map_err(|_| format!("the library does not export {INIT_SYMBOL}"))?;
        // Both are leaked, so that a plugin's late call is an error and not a use after free.
        let context = Box::into_raw(Box::new(Arc::downgrade(&host)));
        let table = Box::leak(Box::new(HostApi {
            abi_version: ABI_VERSION,
            host_ctx: HostContext(context.cast()),
            call: Some(call_host),
            free_buffer: Some(free_reply),
        }));
        let mut plugin = PluginApi::default();
        // SAFETY: both tables are valid.
        let code = unsafe { init(table, &mut plugin) };
        let loaded = Self { plugin, _library: library, _host: host };
        let fault = if code != 0 {
            format!("{INIT_SYMBOL} returned {code}")
        } else if plugin.abi_version != ABI_VERSION {
            format!("plugin ABI version {} is not supported", plugin.abi_version)
        } else if plugin.call.is_none() || plugin.free_buffer.is_none() {
            "the plugin's function table is incomplete".to_owned()
        } else {
            return Ok(loaded);
        };
        loaded.shutdown();
        Err(fault)
    }

    /// Loads the library with `answer` as its whole host, for the benchmark.
    pub fn with_callbacks(
        path: &Path,
        answer: impl Fn(&str, &[u8]) -> Vec<u8> + Send + Sync + 'static,
    ) -> Result<Self, String> {
        Self::open(path, Arc::new(Callbacks(answer)))
    }

    /// Calls a method, and lends its envelope to `read`.
    pub fn lend<R>(&self, method: &str, request: &[u8], read: impl FnOnce(&[u8]) -> R) -> R {
        let (Some(call), Some(free), Ok(name)) =
            (self.plugin.call, self.plugin.free_buffer, CString::new(method))
        else {
            return read(&failure("a method name cannot contain NUL"));
        };
        let start = if request.is_empty() { ptr::null() } else { request.as_ptr() };
        let mut buffer = Buffer::default();
        // SAFETY: the arguments are valid for the call, and the library is loaded.
        let code = unsafe { call(name.as_ptr(), start, request.len(), &mut buffer) };
        // SAFETY: the plugin owns `len` bytes at `ptr` until they are freed.
        let reply = unsafe { bytes(buffer.ptr, buffer.len) };
        let is_error = || serde_json::from_slice(reply).is_ok_and(|it: Value| it["ok"] == false);
        let result = match code == 0 || is_error() {
            true => read(reply),
            false => read(&failure(&format!("plugin call {method} returned {code}"))),
        };
        if !buffer.ptr.is_null() {
            // SAFETY: the plugin made this buffer, and it is freed once.
            unsafe { free(buffer.ptr, buffer.len) };
        }
        result
    }
}

struct Callbacks<F>(F);

impl<F: Fn(&str, &[u8]) -> Vec<u8> + Send + Sync> Transport for Callbacks<F> {
    fn call(&self, method: &str, request: &[u8], read: &mut dyn FnMut(&[u8])) -> crate::Result<()> {
        read(&self.0(method, request));
        Ok(())
    }
}

impl Instance for Library {
    fn call(&self, method: &str, request: &[u8]) -> Vec<u8> {
        self.lend(method, request, <[u8]>::to_vec)
    }

    fn shutdown(&self) {
        if let Some(shutdown) = self.plugin.shutdown {
            // SAFETY: the library is loaded, and the harness calls this once.
            unsafe { shutdown() };
        }
    }
}

fn failure(message: &str) -> Vec<u8> {
    json!({"ok": false, "error": {"message": message}}).to_string().into_bytes()
}

/// # Safety
/// `start` is null, or points to `len` bytes that live for `'a`.
unsafe fn bytes<'a>(start: *const u8, len: usize) -> &'a [u8] {
    // SAFETY: the caller's promise.
    if start.is_null() { &[] } else { unsafe { slice::from_raw_parts(start, len) } }
}

unsafe extern "C" fn call_host(
    context: HostContext,
    method: *const c_char,
    request: *const u8,
    len: usize,
    reply: *mut Buffer,
) -> c_int {
    // SAFETY: the plugin passes back the context from `open`, which is never freed.
    let host = unsafe { context.0.cast::<Weak<dyn Transport>>().as_ref() }.and_then(Weak::upgrade);
    let Some(host) = host.filter(|_| !method.is_null()) else { return 1 };
    // SAFETY: the ABI makes these a C string and `len` bytes for the length of the call.
    let (method, request) = unsafe { (CStr::from_ptr(method), bytes(request, len)) };
    let mut answer = Box::<[u8]>::default();
    // A test's own closure may panic, and that must not unwind into the plugin.
    let called = crate::Error::catch(|| {
        host.call(&method.to_string_lossy(), request, &mut |bytes| answer = bytes.into())
    });
    if called.is_ok() && !reply.is_null() {
        let buffer = Buffer { len: answer.len(), ptr: Box::into_raw(answer).cast() };
        // SAFETY: the plugin gave a buffer to fill.
        unsafe { reply.write(buffer) };
    }
    called.is_err().into()
}

unsafe extern "C" fn free_reply(start: *mut u8, len: usize) {
    if !start.is_null() {
        // SAFETY: `call_host` made this from a boxed slice of this length.
        drop(unsafe { Box::from_raw(ptr::slice_from_raw_parts_mut(start, len)) });
    }
}
