//! The plugin's side of the C ABI.

use std::ffi::{CStr, c_char, c_int};
use std::{ptr, slice, sync::Arc};

use arc_swap::ArcSwapOption;
use cliproxy_abi::{ABI_VERSION, Buffer, HostApi, PluginApi};

use super::{image, transport::HostTable};
use crate::error::{Error, Result};
use crate::host::Home;
use crate::runtime::{self, Instance, Plugin};
use crate::wire::envelope;

/// One library is initialised again at each rollback, and `call` carries no instance pointer. So
/// each instance gets a slot, and functions that are compiled for that slot.
const SLOTS: usize = 256;

static INSTANCES: [ArcSwapOption<Box<dyn Instance>>; SLOTS] =
    [const { ArcSwapOption::const_empty() }; SLOTS];

macro_rules! functions {
    ($($number:literal)*) => { functions!(@rows [$($number)*] $($number)*) };
    (@rows $columns:tt $($row:literal)*) => { [$(functions!(@row $row $columns)),*] };
    (@row $row:literal [$($column:literal)*]) => { [$(functions::<{ $row * 16 + $column }>()),*] };
}

/// Only what differs between slots, since each pointer here costs a library 32 bytes.
type Functions =
    (unsafe extern "C" fn(*const c_char, *const u8, usize, *mut Buffer) -> c_int, extern "C" fn());

static FUNCTIONS: [[Functions; 16]; SLOTS / 16] = functions!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);

const fn functions<const SLOT: usize>() -> Functions {
    unsafe extern "C" fn call_slot<const SLOT: usize>(
        method: *const c_char,
        request: *const u8,
        len: usize,
        reply: *mut Buffer,
    ) -> c_int {
        // SAFETY: the host upholds what `call` asks.
        unsafe { call(method, request, len, reply, SLOT) }
    }

    extern "C" fn shutdown_slot<const SLOT: usize>() {
        shutdown(SLOT);
    }

    (call_slot::<SLOT>, shutdown_slot::<SLOT>)
}

/// The body of `cliproxy_plugin_init`.
///
/// # Safety
///
/// Each pointer is null or valid, and the host's table works until the instance's shutdown returns.
pub unsafe fn init<P: Plugin>(host: *const HostApi, plugin: *mut PluginApi) -> c_int {
    let table = Error::catch(|| {
        // SAFETY: the caller gives a valid pointer or null. The table is copied, since the host frees it.
        let host = unsafe { host.as_ref() }
            .filter(|_| !plugin.is_null())
            .ok_or_else(|| Error::internal("a table is missing"))?;
        // SAFETY: the caller promises that the table works until shutdown, and the link calls it no later.
        let transport = unsafe { HostTable::new(*host) }?;
        occupy(runtime::instantiate::<P>(Box::new(transport), Home::of(&image::pin()?)))
    });
    match table {
        Ok(table) => {
            // SAFETY: it is not null, as checked above, and so it is valid.
            unsafe { plugin.write(table) };
            0
        }
        Err(error) => {
            // The host logs only the number, and its log is not to be used during init.
            let _ = std::io::Write::write_all(
                &mut std::io::stderr(),
                format!("{}: {error}\n", P::ABOUT.name).as_bytes(),
            );
            1
        }
    }
}

fn occupy(instance: Box<dyn Instance>) -> Result<PluginApi> {
    let instance = Arc::new(instance);
    let free = INSTANCES
        .iter()
        .position(|slot| slot.compare_and_swap(&None::<Arc<_>>, Some(instance.clone())).is_none());
    let slot = free.ok_or_else(|| {
        Error::internal(format_args!("{SLOTS} instances are live; restart the proxy"))
    })?;
    let (call, shutdown) = FUNCTIONS.as_flattened()[slot];
    Ok(PluginApi {
        abi_version: ABI_VERSION,
        call: Some(call),
        free_buffer: Some(free_buffer),
        shutdown: Some(shutdown),
    })
}

/// # Safety
///
/// `method` is null or a C string, `request` is null or has `len` bytes, and `reply` is null or valid.
// It and `shutdown` are `extern`, so that a slot's function is a jump with no unwinding tables.
#[inline(never)]
unsafe extern "C" fn call(
    method: *const c_char,
    request: *const u8,
    len: usize,
    reply: *mut Buffer,
    slot: usize,
) -> c_int {
    if method.is_null() || reply.is_null() {
        return 1;
    }
    // SAFETY: the host keeps both alive and unchanged until this call returns.
    let (method, request) = unsafe {
        (
            CStr::from_ptr(method),
            if request.is_null() { &[] } else { slice::from_raw_parts(request, len) },
        )
    };
    let answer = Error::catch(|| {
        let instance = INSTANCES[slot].load();
        let instance =
            instance.as_ref().ok_or_else(|| Error::internal("the plugin has shut down"))?;
        let method = method.to_str()?;
        let answer = instance.call(method, request);
        #[cfg(feature = "record")]
        crate::wire::tap::call(method, request);
        Ok(answer)
    });
    // A boxed slice has no spare capacity, so its length is enough to free it.
    let answer =
        Box::into_raw(answer.unwrap_or_else(|error| envelope::failure(&error)).into_boxed_slice());
    // SAFETY: it is not null, and so it is valid.
    unsafe { reply.write(Buffer { ptr: answer.cast(), len: answer.len() }) };
    0
}

unsafe extern "C" fn free_buffer(start: *mut u8, len: usize) {
    if !start.is_null() {
        // SAFETY: the host hands back, once, exactly what `call` gave it.
        drop(unsafe { Box::from_raw(ptr::slice_from_raw_parts_mut(start, len)) });
    }
}

#[inline(never)]
extern "C" fn shutdown(slot: usize) {
    // Nobody is left to tell of a failure.
    let _ = Error::catch(|| {
        INSTANCES[slot].swap(None).inspect(|instance| instance.shutdown());
        Ok(())
    });
}
