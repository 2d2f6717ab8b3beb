//! Finds secrets by where they stand, and gives each one stand-in wherever else it occurs.

use std::collections::BTreeMap;

use cliproxy_sdk::Secret;
use serde_json::Value;

use crate::yaml;

/// How the names end whose values are secret, in lower case and without separators.
const SECRET_NAMES: &str = "key token secret password passphrase authorization cookie verifier \
    devicecode assertion";
/// A shorter text may well be a word of its own, as in `sort_key: model`.
const DISTINCT: usize = 8;

#[derive(Clone, Default)]
pub struct Secrets {
    /// Each spelling of each secret, with its stand-in.
    stand_ins: BTreeMap<String, String>,
    count: usize,
}

impl Secrets {
    pub fn count(&self) -> usize {
        self.count
    }

    pub fn add(&mut self, secret: &str) {
        let secret = secret.trim();
        let secret =
            ["Bearer ", "Basic "].iter().find_map(|it| secret.strip_prefix(it)).unwrap_or(secret);
        if secret.is_empty() || self.stand_ins.contains_key(secret) {
            return;
        }
        self.count += 1;
        let stand_in = format!("stand-in-{}", self.count);
        // The host names a client by a digest of its key.
        let scope = |key: &str| Secret::from(key).caller_scope();
        self.stand_ins.extend(scope(secret).zip(scope(&stand_in)));
        let quoted = Value::from(secret).to_string();
        let in_json = &quoted[1..quoted.len() - 1];
        let by_go = in_json.replace('<', "\\u003c").replace('>', "\\u003e").replace('&', "\\u0026");
        let in_url: String = form_urlencoded::byte_serialize(secret.as_bytes()).collect();
        let spellings = [
            secret,
            in_json,
            &by_go,
            &in_json.replace('/', "\\/"),
            &in_url,
            &secret.replace('\'', "''"),
        ];
        self.stand_ins.extend(spellings.map(|spelling| (spelling.to_owned(), stand_in.clone())));
        // YAML indents each line of a private key.
        for line in secret.lines().map(str::trim).filter(|line| line.len() >= DISTINCT) {
            self.stand_ins.entry(line.to_owned()).or_insert_with(|| stand_in.clone());
        }
    }

    pub fn find_in(&mut self, value: &Value) {
        self.find_under("", value);
    }

    fn find_under(&mut self, name: &str, value: &Value) {
        match value {
            Value::String(text) => self.find_in_text(name, text),
            Value::Array(items) => items.iter().for_each(|item| self.find_under(name, item)),
            Value::Object(fields) => fields.iter().for_each(|(name, it)| self.find_under(name, it)),
            _ => {}
        }
    }

    pub fn find_in_yaml(&mut self, source: &str) {
        let mut pending =
            Vec::from_iter(yaml::parse(source).ok().flatten().map(|root| (String::new(), root)));
        while let Some((name, node)) = pending.pop() {
            match &node.value {
                yaml::Value::Scalar { text, .. } => self.find_in_text(&name, text),
                yaml::Value::List(items) => {
                    pending.extend(items.iter().map(|it| (name.clone(), it.clone())))
                }
                yaml::Value::Map(pairs) => {
                    for (key, value) in pairs {
                        let key = key.text().unwrap_or_default();
                        // As in `keys: {KEY: limits}`, and in `keys: {team: KEY}`.
                        self.find_in_text(&name, key);
                        let is_entry = value.text().is_some() && is_secret_name(&name);
                        pending.push((
                            if is_entry { name.clone() } else { key.into() },
                            value.clone(),
                        ));
                    }
                }
            }
        }
    }

    fn find_in_text(&mut self, name: &str, text: &str) {
        let shortest = if name.to_lowercase().contains("pass") { 4 } else { DISTINCT };
        if is_secret_name(name) && text.len() >= shortest {
            self.add(text);
        } else if text.trim_start().starts_with(['{', '[']) {
            self.find_in(&serde_json::from_str(text).unwrap_or_default());
        } else if !text.contains(char::is_whitespace) {
            self.find_in_url(text);
        }
    }

    /// Also in a form's body.
    fn find_in_url(&mut self, url: &str) {
        let authority = url.split_once("://").and_then(|(_, rest)| rest.split('/').next());
        if let Some((login, _)) = authority.and_then(|it| it.rsplit_once('@')) {
            self.add(login.split_once(':').map_or(login, |(_, password)| password));
        }
        let query = url.split_once('?').map_or(url, |(_, query)| query);
        for (name, value) in form_urlencoded::parse(query.as_bytes()) {
            if (is_secret_name(&name) || name == "code") && value.len() >= DISTINCT {
                self.add(&value);
            }
        }
    }

    pub fn replaced(&self, value: &Value) -> Value {
        match value {
            Value::String(text) => self.replaced_in(text).into(),
            Value::Array(items) => self.replaced_in_pieces(items),
            Value::Object(fields) => Value::from_iter(fields.iter().map(|(name, value)| {
                let name =
                    if name.len() < 2 * DISTINCT { name.clone() } else { self.replaced_in(name) };
                (name, self.replaced(value))
            })),
            other => other.clone(),
        }
    }

    /// A stream's pieces are joined if a secret is split between two of them.
    fn replaced_in_pieces(&self, items: &[Value]) -> Value {
        let replaced: Vec<_> = items.iter().map(|item| self.replaced(item)).collect();
        let joined: String = replaced.iter().filter_map(Value::as_str).collect();
        match self.replaced_in(&joined) {
            whole if whole != joined => vec![whole].into(),
            _ => replaced.into(),
        }
    }

    fn replaced_in(&self, text: &str) -> String {
        let mut present: Vec<_> =
            self.stand_ins.iter().filter(|(it, _)| text.contains(*it)).collect();
        present.sort_by_key(|(secret, _)| usize::MAX - secret.len());
        present.into_iter().fold(text.to_owned(), |text, (secret, stand_in)| {
            let (mut replaced, mut copied) = (String::new(), 0);
            for (at, _) in text.match_indices(secret) {
                let end = at + secret.len();
                let is_in_a_word = text[..at].ends_with(char::is_alphanumeric)
                    || text[end..].starts_with(char::is_alphanumeric);
                if secret.len() >= DISTINCT || !is_in_a_word {
                    replaced.extend([&text[copied..at], stand_in]);
                    copied = end;
                }
            }
            replaced + &text[copied..]
        })
    }
}

fn is_secret_name(name: &str) -> bool {
    let word = name.to_lowercase().replace(['-', '_'], "");
    // A usage record's `Source` is the upstream's key, and a credential's headers are attributes.
    name == "Source"
        || name.starts_with("header:")
        || SECRET_NAMES.split(' ').any(|end| word.trim_end_matches('s').ends_with(end))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_secret_has_one_stand_in_in_every_spelling() {
        let mut secrets = Secrets::default();
        secrets.find_in_yaml("api_key: a/b+c&d-123\nsort_key: model\nmax_tokens: 5\n");
        let seen = json!({
            "settings": "api_key: a/b+c&d-123", "Authorization": ["Bearer a/b+c&d-123"],
            "Body": r#"{"model":"a/b+c\u0026d-123"}"#, "URL": "/?k=a%2Fb%2Bc%26d-123",
            "body": ["a/b+c", "&d-123"], "scope": Secret::from("a/b+c&d-123").caller_scope(),
        });
        secrets.find_in(&seen);
        let expected = json!({
            "settings": "api_key: stand-in-1", "Authorization": ["Bearer stand-in-1"],
            "Body": r#"{"model":"stand-in-1"}"#, "URL": "/?k=stand-in-1",
            "body": ["stand-in-1"], "scope": Secret::from("stand-in-1").caller_scope(),
        });
        assert_eq!(secrets.replaced(&seen), expected);
    }

    #[test]
    fn secrets_are_found_where_hosts_and_providers_put_them() {
        let seen = json!([
            {"StorageJSON": r#"{"refresh_token":"hidden-01","proxy_url":"socks5://me:hidden@p:1"}"#},
            {"Source": "hidden-02", "Attributes": {"header:X-Team": "hidden-03"}},
            {"body": "grant_type=x&code=hidden-04", "Query": {"key": ["hidden-05"]}},
            {"settings": "keys: {hidden-06: {limit: 1}, a: hidden-07}"},
        ]);
        let mut secrets = Secrets::default();
        secrets.find_in(&seen);
        secrets.find_in_yaml(seen[3]["settings"].as_str().unwrap());
        let replaced = secrets.replaced(&seen).to_string();
        assert!(!replaced.contains("hidden") && replaced.contains("grant_type=x"), "{replaced}");
    }
}
