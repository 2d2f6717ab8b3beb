//! The part of a proxy's config that concerns plugins, read by the proxy's rules.

use std::{
    collections::{BTreeMap, HashMap},
    env,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};

use super::tabs;
use crate::{
    files,
    yaml::{self, Node, Value},
};

#[derive(clap::Args)]
pub struct Location {
    /// Where the proxy is started, for relative paths in its config [default: the config's folder]
    #[arg(long, value_name = "DIR")]
    working_dir: Option<PathBuf>,
}

pub struct Config {
    pub enabled: bool,
    pub working_dir: PathBuf,
    pub plugins_dir: PathBuf,
    pub auth_dir: PathBuf,
    pub blocks: BTreeMap<String, Block>,
}

/// What stands under `plugins.configs.<id>`.
pub struct Block {
    pub enabled: bool,
    pub priority: i64,
    /// The version that a store install chose. The proxy loads no other.
    pub pinned: Option<String>,
    pub yaml: String,
    /// The plugin's own settings, any of which may be a secret.
    values: Vec<String>,
}

impl Config {
    pub fn read(path: &Path, location: &Location) -> Result<Self> {
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
        let working_dir = location.working_dir.as_deref().or(folder).unwrap_or(Path::new("."));
        ensure!(working_dir.is_dir(), "{} is not a folder", working_dir.display());
        Self::parse(&files::read_text(path)?, working_dir)
            .with_context(|| format!("the proxy cannot load {}", path.display()))
    }

    fn parse(source: &str, working_dir: &Path) -> Result<Self> {
        let source = source.trim_start_matches('\u{feff}');
        let root = yaml::parse(source)?;
        tabs::check(source)?;
        if let Some(text) = root.as_deref().filter(|root| root.text().is_some()) {
            return Err(yaml::explain(source, text.line, "the document must be a map"));
        }
        let root = section(root.as_deref(), "the document")?;
        let plugins = section(root.get("plugins").copied(), "`plugins`")?;
        let oauth = root.get("oauth").and_then(|oauth| oauth.own("auth-dir"));
        let folder = |node: Option<&Node>, default: &str| -> Result<PathBuf> {
            let text = node.and_then(Node::text).map(str::trim).filter(|text| !text.is_empty());
            let text = text.unwrap_or(default);
            Ok(match text.strip_prefix('~') {
                Some(rest) => env::home_dir()
                    .context("there is no home folder")?
                    .join(rest.trim_start_matches(['/', '\\'])),
                None if working_dir == Path::new(".") => text.into(),
                None => working_dir.join(text),
            })
        };
        let mut blocks = BTreeMap::new();
        for (id, node) in section(plugins.get("configs").copied(), "`plugins.configs`")? {
            blocks.insert(id.to_owned(), Block::parse(node, source)?);
        }
        Ok(Self {
            enabled: switch(plugins.get("enabled").copied())?,
            working_dir: working_dir.to_owned(),
            plugins_dir: folder(plugins.get("dir").copied(), "plugins")?,
            auth_dir: folder(oauth.or(root.get("auth-dir").copied()), "~/.cli-proxy-api")?,
            blocks,
        })
    }
}

impl Block {
    // The proxy looks for its three keys in the block itself, and follows no merge.
    fn parse(node: &Node, source: &str) -> Result<Self> {
        let stored = |key| {
            let text = node.own("store")?.own(key)?.text()?.trim();
            let version = text.strip_prefix(['v', 'V']).unwrap_or(text);
            cliproxy_abi::name::is_version(version).then(|| version.to_owned())
        };
        let own = node.entries().filter(|(key, _)| !["enabled", "priority", "store"].contains(key));
        Ok(Self {
            enabled: switch(node.own("enabled"))?,
            priority: priority(node.own("priority"))?,
            pinned: stored("version").or_else(|| stored("release-tag")),
            yaml: node.excerpt(source),
            values: own.flat_map(|(_, value)| value.values()).map(str::to_owned).collect(),
        })
    }

    /// Takes this block's values out of a plugin's message. The SDK quotes none, but others do.
    pub fn redact(&self, message: &str) -> String {
        let mut secrets = Vec::new();
        for value in &self.values {
            secrets.push(value.trim());
            // A parser may quote only a part: a URL's password, or the token after `Bearer`.
            let prose = value.contains(char::is_whitespace);
            let parts = value.split(|c: char| !c.is_alphanumeric() && c != '-' && c != '_');
            secrets.extend(parts.filter(|part| {
                part.len() >= 6 && !(prose && part.chars().all(char::is_alphabetic))
            }));
        }
        // Go's YAML parser quotes the first seven bytes of a long value.
        let starts = self.values.iter().filter_map(|value| Some(format!("{}...", value.get(..7)?)));
        let starts: Vec<_> = starts.collect();
        secrets.extend(starts.iter().map(String::as_str));
        secrets.retain(|text| text.len() >= 4 && !["true", "false"].contains(text));

        let mut hidden = vec![false; message.len()];
        for (at, secret) in secrets.iter().flat_map(|secret| message.match_indices(secret)) {
            hidden[at..at + secret.len()].fill(true);
        }
        let mut shown = String::new();
        for (at, c) in message.char_indices() {
            match hidden[at] {
                false => shown.push(c),
                true if at == 0 || !hidden[at - 1] => shown.push_str("[hidden]"),
                true => {}
            }
        }
        shown
    }
}

fn section<'a>(node: Option<&'a Node>, name: &str) -> Result<HashMap<&'a str, &'a Node>> {
    match node {
        Some(node) if matches!(node.value, Value::Map(_)) => node.merged(),
        Some(node) if !is_unset(node) => bail!("line {}: {name} must be a map", node.line),
        _ => Ok(HashMap::new()),
    }
}

fn is_unset(node: &Node) -> bool {
    node.is_plain() && node.text().is_none()
}

fn switch(node: Option<&Node>) -> Result<bool> {
    let Some(node) = node.filter(|node| !is_unset(node)) else { return Ok(false) };
    match node.text().unwrap_or_default() {
        "true" | "True" | "TRUE" if node.is_plain() => Ok(true),
        "false" | "False" | "FALSE" if node.is_plain() => Ok(false),
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => Ok(true),
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => Ok(false),
        _ => bail!("line {}: `enabled` must be true or false, without quotes", node.line),
    }
}

fn priority(node: Option<&Node>) -> Result<i64> {
    let Some(node) = node.filter(|node| !is_unset(node)) else { return Ok(0) };
    let text = node.text().filter(|_| node.is_plain()).unwrap_or_default().replace('_', "");
    let (sign, digits) = text.strip_prefix('-').map_or((1, &*text), |digits| (-1, digits));
    // Go reads a leading zero as octal, and drops a fraction.
    let based = [("0x", 16), ("0o", 8), ("0b", 2), ("0", 8), ("", 10)]
        .iter()
        .find_map(|(prefix, radix)| i64::from_str_radix(digits.strip_prefix(prefix)?, *radix).ok());
    let fractional = || digits.parse::<f64>().ok().filter(|n| n.is_finite()).map(|n| n as i64);
    let number = based.or_else(fractional).map(|number| number.saturating_mul(sign));
    number
        .with_context(|| format!("line {}: `priority` must be a number, without quotes", node.line))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn block(yaml: &str) -> Block {
        let source = format!("plugins: {{configs: {{a: {{{yaml}}}}}}}");
        Config::parse(&source, Path::new("")).unwrap().blocks.remove("a").unwrap()
    }

    #[test]
    fn the_proxys_keys_are_read_as_go_reads_them() {
        assert!(block("enabled: on").enabled);
        assert!(!block("<<: {enabled: true}").enabled);
        for (text, number) in [("010", 8), ("-1_000", -1000), ("0x10", 16), ("2.9", 2), ("0", 0)] {
            assert_eq!(block(&format!("priority: {text}")).priority, number);
        }
        assert_eq!(block("store: {release-tag: v1.2}").pinned.as_deref(), Some("1.2"));
    }

    #[test]
    fn values_are_hidden_whole_and_in_part() {
        let block = block("a: [Bearer sk-live-12345], b: {c: 'https://me:sesame@x/'}, d: 密钥密钥");
        assert_eq!(
            block.redact("bad sk-live-12345, `Bearer ...`, sesame and 密钥密钥 in a"),
            "bad [hidden], `[hidden]`, [hidden] and [hidden] in a"
        );
    }
}
