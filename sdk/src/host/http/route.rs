//! A route: through a proxy, or direct.

use std::fmt;

use crate::error::{Error, Result};

/// Its `Display` leaves out the proxy's user and password.
#[derive(Clone, PartialEq)]
pub(super) enum Route {
    Direct,
    Proxy { scheme: &'static str, user: Option<String>, address: String },
}

impl Route {
    /// Reads the setting called `name`, which may be blank.
    ///
    /// The host goes direct when it cannot parse a proxy, so this must accept nothing that Go's
    /// `url.Parse` refuses. The error never quotes the setting, which can hold a password.
    pub fn parse(name: &str, setting: &str) -> Result<Option<Self>> {
        match setting.trim() {
            "" => Ok(None),
            word if is_any(word, &["direct", "none"]) => Ok(Some(Self::Direct)),
            url => Self::proxy(url).map(Some).map_err(|fault| unusable(name, fault)),
        }
    }

    fn proxy(url: &str) -> Result<Self, &'static str> {
        let (scheme, rest) = url.split_once("://").unwrap_or_default();
        let scheme = match scheme {
            _ if is_any(scheme, &["http"]) => "http",
            _ if is_any(scheme, &["https"]) => "https",
            // The host has the proxy look names up under either spelling, and so tells DNS nothing.
            _ if is_any(scheme, &["socks5", "socks5h"]) => "socks5h",
            _ => return Err("it must be `direct`, or start with http://, https:// or socks5://"),
        };
        let (authority, path) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
        let (user, address) = match authority.rsplit_once('@') {
            Some((user, address)) => (Some(user), address),
            None => (None, authority),
        };
        let is_escape = |after: &str| {
            after.as_bytes().get(..2).is_some_and(|code| code.iter().all(u8::is_ascii_hexdigit))
        };
        if path.contains(|letter: char| letter == '@' || letter.is_control())
            || !rest.split('%').skip(1).all(is_escape)
            || !is_made_of(user.unwrap_or_default(), "-._:~!$&'()*+,;=%@")
        {
            return Err("special characters in its user and password must be percent-encoded");
        }
        let (host, port) = match address.rsplit_once(':') {
            Some((host, port)) if !address.ends_with(']') => (host, port),
            _ => (address, "80"),
        };
        let is_host = match host.strip_prefix('[').and_then(|host| host.strip_suffix(']')) {
            Some(literal) => literal.parse::<std::net::Ipv6Addr>().is_ok(),
            None => !host.is_empty() && is_made_of(host, "-._"),
        };
        if !is_host || !is_made_of(port, "") || port.parse::<u16>().is_err() {
            return Err("it must have the form scheme://user:password@host:port");
        }
        Ok(Self::Proxy { scheme, user: user.map(String::from), address: address.into() })
    }

    /// The proxy's whole URL, or `direct`.
    pub fn expose(&self) -> String {
        match self {
            Self::Proxy { scheme, user: Some(user), address } => {
                format!("{scheme}://{user}@{address}")
            }
            _ => self.to_string(),
        }
    }
}

impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Direct => f.write_str("direct"),
            Self::Proxy { scheme, address, .. } => write!(f, "{scheme}://{address}"),
        }
    }
}

/// A 502, so that the host tries another credential.
pub(super) fn unusable(name: &str, fault: &str) -> Error {
    Error::new(http::StatusCode::BAD_GATEWAY, format!("{name} cannot be used: {fault}"))
}

fn is_any(text: &str, words: &[&str]) -> bool {
    words.iter().any(|word| text.eq_ignore_ascii_case(word))
}

fn is_made_of(text: &str, marks: &str) -> bool {
    text.chars().all(|letter| letter.is_ascii_alphanumeric() || marks.contains(letter))
}

#[cfg(test)]
mod tests {
    use super::Route;

    #[test]
    fn a_proxy_is_read_as_the_host_reads_it() {
        for (setting, expected) in [
            (" \n", None),
            (" Direct ", Some("direct")),
            ("NONE", Some("direct")),
            ("HTTP://proxy.test:8080/\n", Some("http://proxy.test:8080")),
            ("https://proxy.test", Some("https://proxy.test")),
            ("socks5://me:p@ss%2F@[::1]:1080", Some("socks5h://me:p@ss%2F@[::1]:1080")),
        ] {
            let route = Route::parse("it", setting).unwrap();
            assert_eq!(route.map(|route| route.expose()).as_deref(), expected);
        }
    }

    #[test]
    fn what_the_host_would_skip_is_refused_and_not_quoted() {
        for setting in [
            "hunter2:8080",
            "socks4://hunter2:1080",
            "http://",
            "http://:8080",
            "http://hunter2:port",
            "http://hunter2:+80",
            "http://hunter2:99999",
            "http://hunter2 .test",
            "http://proxy.test:8080:me:hunter2",
            "http://me:hunter2%@proxy.test",
            "http://me:hunter2^@proxy.test",
            "http://me:12#hunter2@proxy.test",
        ] {
            let error = Route::parse("it", setting).err().expect(setting).to_string();
            assert!(
                error.starts_with("it cannot be used") && !error.contains("hunter2"),
                "{error}"
            );
        }
    }
}
