//! Sends the `log` crate's records to the host's log.

use std::cell::Cell;
use std::sync::{Arc, Mutex, Weak};

use cliproxy_abi::method;
use serde::Serialize;

use super::Link;
use crate::sync::lock;

thread_local! {
    /// The instance that this thread is working for. Only compared, so calls share no counter.
    static CURRENT: Cell<*const Link> = const { Cell::new(std::ptr::null()) };
}

/// Newest last.
static REGISTERED: Mutex<Vec<Weak<Link>>> = Mutex::new(Vec::new());

pub(crate) fn install(link: &Arc<Link>) {
    // It fails if an earlier instance or the author has set one, and either is fine.
    if log::set_logger(&HostLogger).is_ok() {
        log::set_max_level(log::LevelFilter::Debug);
    }
    let mut registered = lock(&REGISTERED);
    registered.retain(|other| other.strong_count() > 0);
    registered.push(Arc::downgrade(link));
}

/// Sends this thread's records to `link` until the guard is dropped.
pub(crate) fn enter(link: &Arc<Link>) -> Entered {
    Entered(CURRENT.replace(Arc::as_ptr(link)))
}

pub(crate) struct Entered(*const Link);

impl Drop for Entered {
    fn drop(&mut self) {
        CURRENT.set(self.0);
    }
}

/// The author's own threads belong to no instance, and log to the newest.
fn destination() -> Option<Arc<Link>> {
    let current = CURRENT.get();
    let registered = lock(&REGISTERED);
    let mut live = registered.iter().rev().filter_map(Weak::upgrade);
    live.find(
        |link| if current.is_null() { !link.is_closing() } else { Arc::as_ptr(link) == current },
    )
}

struct HostLogger;

impl log::Log for HostLogger {
    fn enabled(&self, record: &log::Metadata) -> bool {
        // The HTTP client has several lines for each request, and each would be a host call.
        record.level() < log::Level::Debug || !record.target().starts_with("ureq")
    }

    fn log(&self, record: &log::Record) {
        #[derive(Serialize)]
        struct Line<'a> {
            level: &'a str,
            message: &'a str,
        }

        let Some(link) = self.enabled(record.metadata()).then(destination).flatten() else {
            return;
        };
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
        let _ = link.notify(method::HOST_LOG, &Line { level: &level, message: &message });
    }

    fn flush(&self) {}
}
