//! What the log gets of an error: all that no client does.

use super::{Error, ErrorKind};

impl Error {
    /// Logs an error that is also answered to a client, if the client is not told all of it.
    pub(crate) fn report(&self, during: &str) {
        let says_more = self.0.kind != ErrorKind::Public || !self.0.context.is_empty();
        if says_more && !self.0.is_reported {
            self.log(during);
        }
    }

    /// Reports it now, and not again where it is answered.
    pub(crate) fn reported(mut self, during: &str) -> Self {
        self.report(during);
        self.0.is_reported = true;
        self
    }

    /// Logs an error that reaches no client.
    pub(crate) fn log(&self, during: &str) {
        let level = match self.0.kind {
            ErrorKind::Canceled | ErrorKind::ShuttingDown => log::Level::Debug,
            ErrorKind::Public => log::Level::Warn,
            _ => log::Level::Error,
        };
        log::log!(level, "{during}: {self:#}");
    }
}
