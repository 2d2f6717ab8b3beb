//! One call from the host, as a capability sees it.

use std::sync::Arc;

use http::StatusCode;
use serde::Serialize;

use crate::error::{Error, Result};
use crate::host::{Context, Link};
use crate::wire::{self, Decode, envelope};

/// A message carries up to three copies of a body in base64, so this allows bodies of over 60 MiB.
const MAX_MESSAGE_MIB: usize = 256;

/// A finished envelope.
pub(crate) type Reply = Result<Vec<u8>>;

pub(crate) fn reply(result: &impl Serialize) -> Reply {
    envelope::success(result)
}

/// "No change" or "not handled". It also passes the call to the method's next handler.
pub(crate) fn unchanged() -> Reply {
    Ok(envelope::EMPTY.to_vec())
}

pub(crate) struct Call<'a, P> {
    /// `None` for a guard that could not be built, which stays registered in order to refuse.
    pub plugin: Option<&'a Arc<P>>,
    pub link: &'a Arc<Link>,
    pub method: &'a str,
    pub frame: &'a [u8],
}

impl<'a, P> Call<'a, P> {
    pub fn plugin(&self) -> Result<&'a Arc<P>> {
        self.plugin.ok_or_else(|| {
            let message = format!(
                "plugin {} is not working; the proxy's log has the cause",
                self.link.home.id
            );
            Error::unavailable(message)
        })
    }

    /// The message's bytes, unless there are too many.
    pub fn checked_frame(&self) -> Result<&'a [u8]> {
        if self.frame.len() > MAX_MESSAGE_MIB << 20 {
            let message =
                format!("the request is over the {MAX_MESSAGE_MIB} MiB that a plugin takes");
            return Err(Error::new(StatusCode::PAYLOAD_TOO_LARGE, message));
        }
        Ok(if self.frame.is_empty() { b"{}" } else { self.frame })
    }

    pub fn parse<T: Decode<'a>>(&self) -> Result<T> {
        wire::parse("request", self.checked_frame()?)
    }

    pub fn parse_text<T: Decode<'a>>(&self) -> Result<T> {
        wire::parse_text("request", self.checked_frame()?)
    }

    pub fn context<'r>(&'r self, callback_id: &'r str) -> Context<'r> {
        Context::new(self.link, callback_id, self.frame)
    }
}
