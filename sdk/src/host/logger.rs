//! Sends the `log` crate's records to the host's log.

use std::cell::Cell;
use std::io::Write;
use std::sync::{Arc, OnceLock, Weak};

use cliproxy_abi::method;
use serde::Serialize;

use super::Link;
use crate::sync::Mutex;

/// Names more crates whose debug lines are wanted, with commas, or `*` for all.
const DEBUG_VARIABLE: &str = "CLIPROXY_PLUGIN_DEBUG";

/// What a thread is working for. Every call sets it, so it holds nothing to allocate or count.
#[derive(Clone, Copy)]
struct Current {
    /// Only compared.
    link: *const Link,
    /// Padded with zeros. The host's ids are the digits of a 64-bit counter.
    callback_id: [u8; 24],
}

thread_local! {
    static CURRENT: Cell<Current> =
        const { Cell::new(Current { link: std::ptr::null(), callback_id: [0; 24] }) };
}

/// Newest last.
static REGISTERED: Mutex<Vec<Weak<Link>>> = Mutex::new(Vec::new());

/// The crates whose debug lines cross to the host, with commas. Each line is a host call.
static DEBUGGED: OnceLock<String> = OnceLock::new();

/// `plugin` is the path of the plugin's type, which starts with its crate.
pub(crate) fn install(link: &Arc<Link>, plugin: &str) {
    DEBUGGED.get_or_init(|| {
        let asked = std::env::var(DEBUG_VARIABLE).unwrap_or_default().replace('-', "_");
        format!("cliproxy_sdk,{},{asked}", crate_of(plugin))
    });
    // It fails if an earlier instance or the author has set one, and either is fine.
    if log::set_logger(&HostLogger).is_ok() {
        log::set_max_level(log::LevelFilter::Debug);
    }
    let mut registered = REGISTERED.lock();
    registered.retain(|other| other.strong_count() > 0);
    registered.push(Arc::downgrade(link));
}

/// Sends this thread's records to `link` until the guard is dropped.
pub(crate) fn enter(link: &Arc<Link>) -> Entered {
    Entered(CURRENT.replace(Current { link: Arc::as_ptr(link), callback_id: [0; 24] }))
}

/// Has the host print this request's id with the lines of the current call.
pub(super) fn serve(callback_id: &str) {
    let mut current = CURRENT.get();
    if let Some(start) = current.callback_id.get_mut(..callback_id.len()) {
        start.copy_from_slice(callback_id.as_bytes());
        CURRENT.set(current);
    }
}

pub(crate) struct Entered(Current);

impl Drop for Entered {
    fn drop(&mut self) {
        CURRENT.set(self.0);
    }
}

/// The author's own threads belong to no instance, and log to the newest.
fn destination(current: *const Link) -> Option<Arc<Link>> {
    let registered = REGISTERED.lock();
    let mut live = registered.iter().rev().filter_map(Weak::upgrade);
    live.find(
        |link| if current.is_null() { !link.is_closing() } else { Arc::as_ptr(link) == current },
    )
}

fn crate_of(path: &str) -> &str {
    path.split(':').next().unwrap_or(path)
}

fn is_wanted(level: log::Level, module: &str) -> bool {
    let names_it = |name: &str| name.trim() == "*" || name.trim() == crate_of(module);
    level < log::Level::Debug || DEBUGGED.get().is_some_and(|names| names.split(',').any(names_it))
}

struct HostLogger;

impl log::Log for HostLogger {
    fn enabled(&self, metadata: &log::Metadata) -> bool {
        is_wanted(metadata.level(), metadata.target())
    }

    fn log(&self, record: &log::Record) {
        #[derive(Serialize)]
        struct Line<'a> {
            level: &'a str,
            message: &'a str,
            #[serde(skip_serializing_if = "str::is_empty")]
            host_callback_id: &'a str,
        }

        if !is_wanted(record.level(), record.module_path().unwrap_or(record.target())) {
            return;
        }
        let current = CURRENT.get();
        let Some(link) = destination(current.link) else { return };
        // The host prints few field names, so the id goes in the text.
        let mut message = format!("{}: ", link.home.id);
        for character in record.args().to_string().chars() {
            match character.is_control() {
                // A client's text must not be able to forge a log line.
                true => message.extend(character.escape_default()),
                false => message.push(character),
            }
        }
        let level = record.level().as_str().to_ascii_lowercase();
        let id = str::from_utf8(&current.callback_id).unwrap_or_default().trim_end_matches('\0');
        let line = Line { level: &level, message: &message, host_callback_id: id };
        // v8 refuses every call while it unloads a plugin, which is when `stop` runs.
        if link.notify(method::HOST_LOG, &line).is_err() && record.level() < log::Level::Debug {
            let _ = writeln!(std::io::stderr(), "[{level}] {message}");
        }
    }

    fn flush(&self) {}
}
