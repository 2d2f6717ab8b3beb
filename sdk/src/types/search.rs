//! Finding text in JSON that need not be valid, since the host reads such JSON too.

use memchr::{memchr, memchr2, memmem::Finder};

use crate::wire::Prose;

/// The body's strings, and the strings of JSON inside those.
const LEVELS: usize = 2;

pub(super) fn contains(json: &[u8], text: &str) -> bool {
    search(json, &Finder::new(text), LEVELS)
}

fn search(json: &[u8], text: &Finder, levels: usize) -> bool {
    let decoded_has_it = |string: &[u8]| {
        let decoded = Prose::read(&mut serde_json::Deserializer::from_slice(string));
        decoded.is_ok_and(|decoded| search(decoded.as_bytes(), text, levels - 1))
    };
    text.find(json).is_some()
        || levels > 0 && strings(json).filter(|it| memchr(b'\\', it).is_some()).any(decoded_has_it)
}

/// Each string with its quotes.
fn strings(mut json: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let start = memchr(b'"', json)?;
        let mut end = start + 1;
        loop {
            end += memchr2(b'"', b'\\', json.get(end..)?)?;
            if json[end] == b'"' {
                break;
            }
            end += 2;
        }
        let string = &json[start..=end];
        json = &json[end + 1..];
        Some(string)
    })
}

#[cfg(test)]
mod tests {
    use super::contains;

    #[test]
    fn text_is_found_however_it_is_spelled() {
        for (json, text) in [
            (r#"{"a":"\u673A\u5bc6"}"#, "机密"),
            (r#"{"a":"\\","a":"机\u5bc6"}"#, "机密"),
            (r#"{"arguments":"{\"a\":\"\\u673a\\u5bc6\"}"}"#, "机密"),
            (r#"{"a":"\ud83d half an emoji, \u673a\u5bc6"}"#, "机密"),
            (r#"{"bad":"\x","a":"\ud83d\ude00""#, "😀"),
            (r#"["a\/b \"c\""]"#, r#"a/b "c""#),
            ("--form\r\n机密", "机密"),
        ] {
            assert!(contains(json.as_bytes(), text), "{json}");
            assert!(!contains(json.as_bytes(), "密机"), "{json}");
        }
        assert!(!contains(br#"["ab","c\"#, "abc"));
    }
}
