//! The config's upstream keys, and the ids that the host derives from them.

use std::collections::{BTreeMap, HashMap};

use super::field;
use crate::config::{scalar, tree::Node};
use crate::types::{Secret, sha256};

const COMPATIBLE: &str = "openai-compatibility";
/// Each list's name, its name under v8's `api-keys`, and its provider.
const LISTS: [(&str, &str, &str); 8] = [
    ("gemini-api-key", "gemini", "gemini"),
    ("interactions-api-key", "interactions", "gemini-interactions"),
    ("claude-api-key", "claude", "claude"),
    ("codex-api-key", "codex", "codex"),
    ("xai-api-key", "xai", "xai"),
    ("meta-api-key", "meta", "meta"),
    (COMPATIBLE, COMPATIBLE, COMPATIBLE),
    ("vertex-api-key", "vertex", "vertex"),
];

/// A credential that is written in the proxy's config, such as an item of `claude-api-key`.
#[derive(Clone, Debug)]
pub struct UpstreamKey {
    ids: Vec<String>,
    provider: String,
    key: Secret,
    base_url: String,
}

impl UpstreamKey {
    /// The ids by which hosts name it, the newest host's first. A host uses one of them: v7.2.140
    /// hashes more of some entries than v7.2.102 does.
    pub fn ids(&self) -> &[String] {
        &self.ids
    }

    /// Its provider as a scheduler sees it, such as `claude` or `openai-compatible-<name>`.
    pub fn provider(&self) -> &str {
        &self.provider
    }

    /// The key.
    pub fn key(&self) -> &Secret {
        &self.key
    }

    /// The upstream's address, unless it is the provider's usual one.
    pub fn base_url(&self) -> Option<&str> {
        Some(&*self.base_url).filter(|url| !url.is_empty())
    }
}

/// A key's item, and the group around it. In a flat list they are the same.
struct Entry<'a> {
    item: &'a Node,
    group: &'a Node,
}

pub(super) fn all(root: &Node) -> Vec<UpstreamKey> {
    let (mut keys, mut ids) = (Vec::new(), Ids::default());
    for (flat, grouped, provider) in LISTS {
        let v8 = field(root, "api-keys").and_then(|lists| field(lists, grouped));
        for group in items(v8.or(field(root, flat))) {
            let members = match (v8, provider) {
                (Some(_), _) => items(field(group, "keys")),
                (None, COMPATIBLE) => items(field(group, "api-key-entries")),
                (None, _) => std::slice::from_ref(group),
            };
            let entries = members.iter().map(|item| Entry { item, group });
            keys.extend(entries.filter_map(|entry| entry.read(provider, &mut ids)));
        }
    }
    keys
}

impl Entry<'_> {
    fn read(&self, provider: &str, ids: &mut Ids) -> Option<UpstreamKey> {
        let (key, url) = (text(field(self.item, "api-key")), text(field(self.group, "base-url")));
        let needs_url = matches!(provider, COMPATIBLE | "codex" | "xai" | "meta");
        let is_disabled = scalar::boolean(text(field(self.group, "disabled"))) == Some(true);
        if key.is_empty() || (needs_url && url.is_empty()) {
            return None;
        }
        let (kind, proxy) = (format!("{provider}:apikey"), text(self.inherited("proxy-url")));
        let (provider, ids) = match provider {
            COMPATIBLE if is_disabled => return None,
            COMPATIBLE => {
                let name = text(field(self.group, "name")).to_lowercase();
                let name = if name.is_empty() { COMPATIBLE } else { &name };
                let is_whole = name == COMPATIBLE || name.starts_with("openai-compatible-");
                let prefix = if is_whole { "" } else { "openai-compatible-" };
                let parts = [key, url, text(field(self.item, "proxy-url"))];
                (format!("{prefix}{name}"), vec![ids.next(&format!("{COMPATIBLE}:{name}"), &parts)])
            }
            "vertex" => (provider.into(), vec![ids.next(&kind, &[key, url, proxy])]),
            _ => {
                let new = ids.next(&kind, &[key, url, proxy, self.prefix(), &self.headers()]);
                (provider.into(), vec![new, ids.next(&kind, &[key, url])])
            }
        };
        Some(UpstreamKey { ids, provider, key: key.into(), base_url: url.into() })
    }

    fn inherited(&self, name: &str) -> Option<&Node> {
        field(self.item, name).or(field(self.group, name))
    }

    fn prefix(&self) -> &str {
        let prefix = text(self.inherited("prefix")).trim_matches('/');
        if prefix.contains('/') { "" } else { prefix.trim() }
    }

    fn headers(&self) -> String {
        let Some(Node::Map(headers)) = self.inherited("headers") else { return String::new() };
        let sorted: BTreeMap<_, _> =
            headers.iter().map(|header| (header.key.trim(), text(Some(&header.value)))).collect();
        let given = sorted.iter().filter(|(name, value)| !name.is_empty() && !value.is_empty());
        given.map(|(name, value)| format!("{name}\0{value}\0")).collect()
    }
}

/// How often each id has been given: the host numbers its repeats.
#[derive(Default)]
struct Ids(HashMap<String, usize>);

impl Ids {
    fn next(&mut self, kind: &str, parts: &[&str]) -> String {
        let hash = &sha256(&[kind, "\0", &parts.join("\0")])[..12];
        match self.0.entry(format!("{kind}:{hash}")).and_modify(|seen| *seen += 1).or_default() {
            0 => format!("{kind}:{hash}"),
            repeat => format!("{kind}:{hash}-{repeat}"),
        }
    }
}

fn items(list: Option<&Node>) -> &[Node] {
    if let Some(Node::List(items)) = list { items } else { &[] }
}

fn text(node: Option<&Node>) -> &str {
    node.and_then(Node::text).unwrap_or_default().trim()
}
