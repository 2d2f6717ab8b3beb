//! The proxy's rules for ids, versions, file names and repositories.

use anyhow::{Result, ensure};

/// What the SDK registers when Cargo.toml names no author.
pub const NO_AUTHOR: &str = "unknown";
/// What the SDK registers when Cargo.toml names no repository.
pub const NO_REPOSITORY: &str = "unpublished";

fn consists_of(text: &str, punctuation: &str) -> bool {
    text.chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
}

fn is_id(id: &str) -> bool {
    id.starts_with(|c: char| c.is_ascii_alphanumeric()) && id.len() <= 128 && consists_of(id, "._-")
}

pub fn is_version(version: &str) -> bool {
    version.starts_with(|c: char| c.is_ascii_digit()) && consists_of(version, ".+-")
}

/// The id and version that the proxy reads from a file name without its extension.
pub fn split_stem(stem: &str) -> Option<(&str, Option<&str>)> {
    match stem.rsplit_once("-v") {
        Some((id, version)) if is_id(id) && is_version(version) => Some((id, Some(version))),
        _ => is_id(stem).then_some((stem, None)),
    }
}

pub fn check_id(id: &str) -> Result<()> {
    ensure!(
        is_id(id),
        "`{id}` is not a valid plugin id: it takes up to 128 ASCII letters, digits, `.`, `_` and \
         `-`, and starts with a letter or digit"
    );
    ensure!(
        split_stem(id) == Some((id, None)),
        "`{id}` is not a usable plugin id: in a file name, the proxy reads its end as a version"
    );
    Ok(())
}

pub fn check_version(id: &str, version: &str) -> Result<()> {
    ensure!(
        split_stem(&format!("{id}-v{version}")) == Some((id, Some(version))),
        "`{version}` is not a usable version: the proxy would not find the id `{id}` in the file \
         name `{id}-v{version}`, which it splits at the last `-v`"
    );
    Ok(())
}

pub fn check_repository(url: &str) -> Result<()> {
    let is_name = |name: &str| !name.is_empty() && consists_of(name, "._-");
    let path = url.strip_prefix("https://github.com/").unwrap_or_default().trim_end_matches('/');
    let (owner, name) = path.split_once('/').unwrap_or_default();
    // The URL stays out of the message, since a clone URL can hold a token.
    ensure!(
        is_name(owner) && is_name(name) && !name.ends_with(".git"),
        "the store needs a repository of the form https://github.com/OWNER/REPO, without `.git`"
    );
    ensure!(owner != "OWNER" && name != "REPO", "the repository {url} is a placeholder");
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn file_names_split_at_the_last_version() {
        assert_eq!(split_stem("a-b"), Some(("a-b", None)));
        assert_eq!(split_stem("a-vault"), Some(("a-vault", None)));
        assert_eq!(split_stem("a-v2-v1.0+x"), Some(("a-v2", Some("1.0+x"))));
        assert_eq!(split_stem("a (1)"), None);
        assert_eq!(split_stem("_a"), None);
        assert_eq!(split_stem(&"a".repeat(129)), None);
    }

    #[test]
    fn only_a_plain_github_url_is_a_repository() {
        assert!(check_repository("https://github.com/a/b.rs/").is_ok());
        for path in ["a", "a/b.git", "a/b/c", "a/b?c", "a/b#c", "/b", "OWNER/REPO"] {
            assert!(check_repository(&format!("https://github.com/{path}")).is_err(), "{path}");
        }
        assert!(check_repository("http://github.com/a/b").is_err());
    }
}
