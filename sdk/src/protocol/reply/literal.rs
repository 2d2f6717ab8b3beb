//! Values in an upstream's JSON, which may not have the type that the protocol gives them.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::wire::Prose;

/// Any value, or none. It is a slice of the event, and is decoded only when asked.
#[derive(Clone, Copy, Default, Deserialize)]
pub(crate) struct Literal<'a>(#[serde(borrow)] Option<&'a RawValue>);

impl<'a> Literal<'a> {
    /// Empty for `null`.
    pub fn json(self) -> &'a str {
        self.0.map_or("", RawValue::get)
    }

    pub fn is_present(self) -> bool {
        self.0.is_some()
    }

    pub fn or(self, other: Self) -> Self {
        if matches!(self.json(), "" | "\"\"") { other } else { self }
    }

    /// Empty for all but a string.
    pub fn text(self) -> Cow<'a, str> {
        let json = self.json();
        match json.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
            None => "".into(),
            Some(plain) if !plain.contains('\\') => plain.into(),
            Some(_) => {
                Prose::read(&mut serde_json::Deserializer::from_str(json)).unwrap_or_default().0
            }
        }
    }

    /// The same for a piece of a stream, which a JavaScript gateway can cut inside a surrogate pair.
    /// `half` keeps the first escape of a pair until the next piece.
    pub fn text_after(self, half: &mut String) -> Cow<'a, str> {
        let inside = self.json().strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
        let Some(inside) = inside else { return "".into() };
        let (whole, new_half) =
            inside.split_at(inside.len() - usize::from(ends_in_half(inside)) * 6);
        if half.is_empty() && new_half.is_empty() {
            return self.text();
        }
        let json = format!(r#""{}{whole}""#, std::mem::replace(half, new_half.into()));
        let text = Prose::read(&mut serde_json::Deserializer::from_str(&json)).unwrap_or_default();
        text.0.into_owned().into()
    }

    /// A call's arguments, which some upstreams give as an object where a string of JSON belongs,
    /// and some the other way round.
    pub fn arguments(self) -> Cow<'a, str> {
        if self.json().starts_with('"') { self.text() } else { self.json().into() }
    }

    /// A whole number, also when written as `7.0` or `"7"`.
    pub fn number(self) -> Option<u64> {
        self.json().trim_matches('"').split('.').next()?.parse().ok()
    }

    /// A number of tokens. The limit keeps sums of them from overflowing.
    pub fn count(self) -> u64 {
        self.number().unwrap_or(0).min(1 << 53)
    }

    /// The default, if the value has another shape.
    pub fn parse<T: Deserialize<'a> + Default>(self) -> T {
        self.0.and_then(|json| serde_json::from_str(json.get()).ok()).unwrap_or_default()
    }
}

fn ends_in_half(escaped: &str) -> bool {
    let [before @ .., b'u', b'd' | b'D', b'8' | b'9' | b'a' | b'b' | b'A' | b'B', _, _] =
        escaped.as_bytes()
    else {
        return false;
    };
    before.iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1
}

/// Declares structs that are read from an upstream: every field may be missing, and borrows.
macro_rules! shapes {
    ($($(#[$meta:meta])* $vis:vis struct $name:ident<$life:lifetime> $fields:tt)*) => {$(
        #[derive(Default, serde::Deserialize)]
        #[serde(default, bound(deserialize = "'de: 'a"))]
        $(#[$meta])*
        $vis struct $name<$life> $fields
    )*};
}
pub(crate) use shapes;
