//! Where the values of a JSON text lie, remembered from one path to the next.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use serde::de::IgnoredAny;

use super::body::{as_text, unusable};
use super::document::{appears_twice, members, span, steps};
use crate::error::Result;

/// The members of one value, once a path has led through it. It must always be given the same text.
#[derive(Clone, Default)]
pub(crate) struct Outline(OnceLock<Arc<Result<Members>>>);

enum Members {
    Object(Vec<(Box<str>, Member)>),
    /// Empty for a value that is no container.
    List(Vec<Member>),
}

struct Member {
    /// Within its container's text.
    span: Range<usize>,
    outline: Outline,
}

impl Outline {
    /// The JSON text at `path`.
    pub fn find<'a>(&self, mut json: &'a [u8], path: &str) -> Result<Option<&'a str>> {
        let mut outline = self;
        for step in steps(path)? {
            let members = outline.0.get_or_init(|| Members::scan(json).into());
            let members = Result::as_ref(members).map_err(Clone::clone)?;
            let Some(member) = members.get(&step)? else { return Ok(None) };
            (json, outline) = (&json[member.span.clone()], &member.outline);
        }
        as_text(json).map(Some)
    }
}

impl Members {
    fn scan(json: &[u8]) -> Result<Self> {
        let json = as_text(json)?;
        let member = |value: &str| Member {
            span: span(json, value).expect("a member is cut from its input"),
            outline: Outline::default(),
        };
        let scanned = match json.trim_start().bytes().next() {
            Some(b'{') => members(json).map(|all| {
                Self::Object(all.iter().map(|(key, it)| ((**key).into(), member(it))).collect())
            }),
            Some(b'[') => {
                members(json).map(|all| Self::List(all.iter().map(|(_, it)| member(it)).collect()))
            }
            _ => serde_json::from_str::<IgnoredAny>(json).map(|_| Self::List(Vec::new())),
        };
        scanned.map_err(|error| unusable("the body", &error))
    }

    fn get(&self, step: &str) -> Result<Option<&Member>> {
        match self {
            Self::List(items) => Ok(step.parse().ok().and_then(|index: usize| items.get(index))),
            Self::Object(fields) => {
                let mut found = fields.iter().filter(|(key, _)| **key == *step);
                match (found.next(), found.next()) {
                    (first, None) => Ok(first.map(|(_, member)| member)),
                    _ => Err(appears_twice(step)),
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_second_path_reads_only_what_no_path_has_led_through() {
        let (outline, json) = (Outline::default(), r#"{"a":[{"b":1},{"b":2}],"c":3}"#);
        assert_eq!(outline.find(json.as_bytes(), "a.0.b").unwrap(), Some("1"));
        // Another scan of the root or the list would fail on this.
        let spoiled = json.replace(['[', ','], "!");
        assert_eq!(outline.find(spoiled.as_bytes(), "a.1.b").unwrap(), Some("2"));
        assert_eq!(outline.find(spoiled.as_bytes(), "c").unwrap(), Some("3"));
        assert_eq!(outline.find(spoiled.as_bytes(), "c.d").unwrap(), None);
        assert!(Outline::default().find(spoiled.as_bytes(), "c").is_err());
    }
}
