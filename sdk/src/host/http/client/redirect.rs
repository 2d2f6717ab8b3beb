//! Redirects, as the host's client follows them. ureq's own would refuse to repeat a POST.

use bytes::Bytes;
use http::{HeaderMap, Method, StatusCode, Uri, header::LOCATION};

use crate::host::http::{Message, keys};

/// The request that a reply asks for, if it is a redirect.
pub(super) fn next(sent: &Message, status: StatusCode, headers: &HeaderMap) -> Option<Message> {
    let repeats = match status.as_u16() {
        301..=303 => false,
        307 | 308 => true,
        _ => return None,
    };
    let from: Uri = sent.url.parse().ok()?;
    let to = resolve(&from, headers.get(LOCATION)?.to_str().ok()?)?;
    let mut next = Message { url: to.to_string(), ..sent.clone() };
    if !repeats && sent.method != Method::HEAD {
        (next.method, next.body) = (Method::GET, Bytes::new());
        next.headers.remove("content-type");
    }
    let is_downgrade = from.scheme() != to.scheme() && to.scheme_str() != Some("https");
    if from.host() != to.host() || is_downgrade {
        let secret = sent.headers.iter().filter(|(name, _)| keys::is_secret(name));
        secret.for_each(|(name, _)| next.headers.remove(name));
    }
    Some(next)
}

fn resolve(from: &Uri, location: &str) -> Option<Uri> {
    let (scheme, host, path) = (from.scheme()?, from.authority()?, from.path());
    let url = match location {
        _ if location.split(['/', '?']).next()?.ends_with(':') => location.into(),
        _ if location.starts_with("//") => format!("{scheme}:{location}"),
        _ if location.starts_with('/') => format!("{scheme}://{host}{location}"),
        _ if location.starts_with('?') => format!("{scheme}://{host}{path}{location}"),
        _ => format!("{scheme}://{host}{}/{location}", path.rsplit_once('/')?.0),
    };
    url.parse().ok()
}
