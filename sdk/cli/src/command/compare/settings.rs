//! The settings to compare under, and the secrets in them.

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

use anyhow::{Result, ensure};
use serde_json::Value;

use crate::{
    manifest::{field, list, text},
    recording::Entry,
    yaml::{self, Node},
};

/// The host acts on these itself.
const HOST_KEYS: [&str; 2] = ["enabled", "priority"];

/// The author's settings.
pub struct Block {
    yaml: String,
    root: Option<Rc<Node>>,
}

impl Block {
    pub fn parse(yaml: String) -> Result<Self> {
        let root = yaml::parse(&yaml)?;
        if let Some(root) = &root {
            ensure!(matches!(root.value, yaml::Value::Map(_)), "they are not a map of keys");
        }
        Ok(Self { yaml, root })
    }

    pub fn yaml(&self) -> &str {
        &self.yaml
    }

    fn entries(&self) -> impl Iterator<Item = (&str, &Node)> {
        self.root.iter().flat_map(|root| root.entries())
    }

    /// Each text that may mean something in a request, such as a key or a model, with its setting.
    pub fn words(&self) -> Vec<(&str, &str)> {
        let is_word = |text: &str| !text.is_empty() && serde_json::from_str::<Value>(text).is_err();
        let own = self.entries().filter(|(name, _)| !HOST_KEYS.contains(name));
        let all = own.flat_map(|(name, node)| node.values().into_iter().map(move |it| (name, it)));
        all.filter(|(_, text)| is_word(text)).collect()
    }

    /// By name: none, the author's, and the author's with each value of each setting.
    pub fn variants(&self, form: &BTreeMap<String, BTreeSet<String>>) -> Vec<(String, String)> {
        let mut variants = vec![("no settings".to_owned(), String::new())];
        if self.root.is_some() {
            variants.push(("your settings".to_owned(), self.yaml.clone()));
        }
        for (name, values) in form.iter().filter(|(name, _)| !HOST_KEYS.contains(&name.as_str())) {
            let others = self.entries().filter(|(other, _)| other != name);
            let others: String = others.map(|(key, node)| entry(key, node, "")).collect();
            for value in values {
                let yaml = format!("{others}{}: {value}\n", quoted(name));
                variants.push((format!("{name}={value}"), yaml));
            }
        }
        variants
    }
}

/// The empty values of a field of the form, and its choices.
pub fn to_try(setting: &Value) -> BTreeSet<String> {
    let empty: &[_] = match text(field(setting, "Type")) {
        "boolean" => &["false", "true"],
        "integer" | "number" => &["0"],
        "array" => &["[]"],
        "object" => &["{}"],
        _ => &["\"\""],
    };
    let choices = list(field(setting, "EnumValues")).map(text);
    let values = ["null"].iter().chain(empty).map(|&it| it.to_owned());
    values.chain(choices.map(quoted)).collect()
}

/// Quoted only where YAML would misread it, so that `true` stays a boolean.
fn quoted(word: &str) -> String {
    let is_bare = word.starts_with(char::is_alphanumeric)
        && word.chars().all(|it| it.is_alphanumeric() || "-_./".contains(it));
    if is_bare || word == "<<" { word.to_owned() } else { Value::from(word).to_string() }
}

fn entry(key: &str, node: &Node, indent: &str) -> String {
    format!("{indent}{}:{}", quoted(key), spelled(node, &format!("{indent}  ")))
}

/// What follows a `:` or a `-`. A bare scalar stays bare, since its quotes decide its type.
fn spelled(node: &Node, indent: &str) -> String {
    let lines: String = match &node.value {
        yaml::Value::Scalar { text, plain: true } if !text.contains('\n') => {
            return format!(" {text}\n");
        }
        yaml::Value::Scalar { text, .. } => return format!(" {}\n", Value::from(&**text)),
        yaml::Value::List(items) if items.is_empty() => return " []\n".into(),
        yaml::Value::Map(pairs) if pairs.is_empty() => return " {}\n".into(),
        yaml::Value::List(items) => {
            let item = |it: &Rc<Node>| format!("{indent}-{}", spelled(it, &format!("{indent}  ")));
            items.iter().map(item).collect()
        }
        yaml::Value::Map(_) => node.entries().map(|(key, it)| entry(key, it, indent)).collect(),
    };
    format!("\n{lines}")
}

/// The values that the output hides, longest first, each with the key that it is under.
pub fn secrets(block: &Block, script: &[Entry]) -> Vec<(String, String)> {
    let credentials = script.iter().filter_map(|entry| match entry {
        Entry::Credential { file, .. } => {
            yaml::parse(&Value::from(file.clone()).to_string()).ok()?
        }
        _ => None,
    });
    let mut found = Vec::new();
    block.root.iter().cloned().chain(credentials).for_each(|it| find_secrets(&it, &mut found));
    found.retain(|(_, secret)| secret.len() >= 8);
    found.sort_by_key(|(_, secret)| std::cmp::Reverse(secret.len()));
    found
}

fn find_secrets(node: &Node, found: &mut Vec<(String, String)>) {
    if let yaml::Value::List(items) = &node.value {
        items.iter().for_each(|item| find_secrets(item, found));
    }
    for (key, value) in node.entries() {
        let name = key.to_lowercase();
        let words = ["key", "token", "secret", "password", "cookie", "authorization"];
        match words.iter().any(|word| name.contains(word)) {
            true => found.extend(value.values().iter().map(|&it| (key.into(), it.into()))),
            false => find_secrets(value, found),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variant_changes_one_setting_and_keeps_the_types_of_the_rest() {
        let yaml = "{mode: a, n: 007, s: '007', list: [x, {y: 'a: b'}, []], text: \"1\\n2\"}";
        let form = [("mode".to_owned(), ["b".to_owned()].into())].into();
        let variants = Block::parse(yaml.into()).unwrap().variants(&form);
        let expected = "n: 007\ns: \"007\"\nlist:\n  - x\n  -\n    y: \"a: b\"\n  - []\n\
            text: \"1\\n2\"\nmode: b\n";
        assert_eq!(variants[2], ("mode=b".to_owned(), expected.to_owned()));
    }
}
