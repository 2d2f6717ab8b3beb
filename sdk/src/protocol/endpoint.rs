//! Where an upstream of each format listens, and what it wants in the headers.

use super::dialect::dialect;
use crate::types::Format;

/// One of the four formats, as a setting. Unlike a [`Format`], a misspelt one is refused when the
/// settings load, and the management panel offers the choices.
///
/// ```
/// use cliproxy_sdk::{Format, protocol::Protocol};
///
/// assert_eq!(Format::from(Protocol::default()), Format::ChatCompletions);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Protocol {
    /// `chat-completions`
    #[default]
    ChatCompletions,
    /// `responses`
    Responses,
    /// `anthropic`
    Anthropic,
    /// `gemini`
    Gemini,
}

impl From<Protocol> for Format {
    fn from(protocol: Protocol) -> Self {
        match protocol {
            Protocol::ChatCompletions => Self::ChatCompletions,
            Protocol::Responses => Self::Responses,
            Protocol::Anthropic => Self::Anthropic,
            Protocol::Gemini => Self::Gemini,
        }
    }
}

/// What an upstream is asked to do.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Operation {
    Reply,
    Stream,
    Count,
    Compact,
}

pub(crate) trait EndpointDialect {
    /// The header that carries a key, and what goes before the key.
    const KEY_HEADER: (&str, &str) = ("authorization", "Bearer ");
    /// Headers that say how to read the body, each with its default or none.
    const PROTOCOL_HEADERS: &[(&str, Option<&str>)] = &[];
    /// Whether the format has a route for [`Operation::Count`].
    const COUNTS: bool = true;

    /// What follows the base URL.
    fn path(operation: Operation, model: &str) -> String;
}

/// A format's [`EndpointDialect`]. A custom format has the base URL as it is, and a bearer key.
pub(crate) struct Endpoint {
    pub key_header: (&'static str, &'static str),
    pub protocol_headers: &'static [(&'static str, Option<&'static str>)],
    pub counts: bool,
    path: fn(Operation, &str) -> String,
}

impl Endpoint {
    pub fn of(format: &Format) -> Self {
        dialect!(format, D => Self::new::<D>(), _ => {
            Self { path: |_, _| String::new(), ..Self::new::<super::chat::Chat>() }
        })
    }

    fn new<D: EndpointDialect>() -> Self {
        let (key_header, protocol_headers) = (D::KEY_HEADER, D::PROTOCOL_HEADERS);
        Self { key_header, protocol_headers, counts: D::COUNTS, path: D::path }
    }

    /// A query in `base`, such as Azure's `api-version`, stays at the end.
    pub fn url(&self, base: &str, operation: Operation, model: &str) -> String {
        let (base, query) = base.trim().split_once('?').unwrap_or((base.trim(), ""));
        let url = base.trim_end_matches('/').to_owned() + &(self.path)(operation, model);
        match query {
            "" => url,
            _ => format!("{url}{}{query}", if url.contains('?') { '&' } else { '?' }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Format::*, Operation::*, *};

    #[test]
    fn a_url_has_the_formats_path_and_the_bases_query() {
        for (format, operation, model, url) in [
            (ChatCompletions, Compact, "m", "/v1/chat/completions?v=1"),
            (Responses, Compact, "m", "/v1/responses/compact?v=1"),
            (Anthropic, Count, "m", "/v1/messages/count_tokens?v=1"),
            (Gemini, Stream, "models/m", "/v1/models/m:streamGenerateContent?alt=sse&v=1"),
            (Gemini, Reply, "../é?", "/v1/models/..%2F%C3%A9%3F:generateContent?v=1"),
        ] {
            assert_eq!(Endpoint::of(&format).url(" /v1/?v=1\n", operation, model), url);
        }
    }
}
