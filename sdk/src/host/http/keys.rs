//! Keeps a request's keys out of its errors. Upstreams quote them, and errors reach clients.

use std::{borrow::Cow, sync::Arc};

use super::Message;
use crate::types::{Event, document, failure};

/// Anything shorter is a word such as "none", and removing it would garble the message.
const SHORTEST_KEY: usize = 8;

pub(super) enum Keys {
    /// The request is searched only once there is an error.
    Unsearched(Arc<Message>),
    /// A stream lasts, and must not keep its prompt.
    Found(Vec<String>),
}

impl Keys {
    /// The text without the keys, or `None` if it has none.
    pub fn remove_from(&self, text: &[u8]) -> Option<String> {
        let text = String::from_utf8_lossy(text);
        let keys = self.all();
        let mut quoted = keys.iter().filter(|key| text.contains(key.as_str())).peekable();
        quoted.peek()?;
        Some(quoted.fold(text.to_string(), |text, key| text.replace(key, "[redacted]")))
    }

    /// The same for a 200 or an event that reports a failure. Any other may repeat a key on purpose,
    /// as a token endpoint does.
    pub fn remove_from_failure(&self, json: &[u8]) -> Option<String> {
        let quoted = failure::quoted_from(str::from_utf8(json).ok()?)?;
        self.remove_from(quoted.client_message().as_bytes()).and_then(|_| self.remove_from(json))
    }

    pub fn remove_from_event(&self, event: Event) -> Event {
        let redacted = match event.name() {
            Some("error") => self.remove_from(event.data().as_bytes()),
            _ => self.remove_from_failure(event.data().as_bytes()),
        };
        redacted.map(|data| event.with_data(data)).unwrap_or(event)
    }

    fn all(&self) -> Cow<'_, [String]> {
        match self {
            Self::Unsearched(message) => find(message).into(),
            Self::Found(keys) => keys.into(),
        }
    }
}

pub(super) fn find(Message { url, headers, body, .. }: &Message) -> Vec<String> {
    let form = |encoded: &[u8]| {
        serde_urlencoded::from_bytes::<Vec<(String, String)>>(encoded).unwrap_or_default()
    };
    let mut fields = form(url.split_once('?').map_or("", |(_, query)| query).as_bytes());
    fields.extend(headers.iter().map(|(name, value)| (name.into(), value.into())));
    match str::from_utf8(body).ok().and_then(|body| document::members(body).ok()) {
        Some(members) => {
            let secret = members.iter().filter(|(name, _)| is_secret(name));
            fields.extend(secret.filter_map(|(name, value)| {
                Some((name.to_string(), serde_json::from_str(value).ok()?))
            }));
        }
        None => fields.extend(form(body)),
    }
    let secret = fields.iter().filter(|(name, _)| is_secret(name));
    // The last word, since a scheme such as `Bearer` may come first.
    let keys = secret.filter_map(|(_, value)| value.split_whitespace().last());
    keys.filter(|key| key.len() >= SHORTEST_KEY).map(String::from).collect()
}

/// Whether a header or field of this name holds a key.
pub(super) fn is_secret(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    ["auth", "key", "token", "secret", "cookie", "password"].iter().any(|word| name.contains(word))
}
