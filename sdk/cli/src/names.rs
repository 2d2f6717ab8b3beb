//! The proxy's rules for ids, versions, file names and repositories.

use anyhow::{Result, ensure};
use cliproxy_abi::name::{is_id, split};

pub fn check_id(id: &str) -> Result<()> {
    ensure!(
        is_id(id),
        "`{id}` is not a valid plugin id: it takes up to 128 ASCII letters, digits, `.`, `_` and \
         `-`, and starts with a letter or digit"
    );
    ensure!(
        split(id) == Some((id, None)),
        "`{id}` is not a usable plugin id: in a file name, the proxy reads its end as a version"
    );
    Ok(())
}

pub fn check_version(id: &str, version: &str) -> Result<()> {
    ensure!(
        split(&format!("{id}-v{version}")) == Some((id, Some(version))),
        "`{version}` is not a usable version: the proxy would not find the id `{id}` in the file \
         name `{id}-v{version}`, which it splits at the last `-v`"
    );
    Ok(())
}

pub fn check_repository(url: &str) -> Result<()> {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    let is_name = |name: &str| !name.is_empty() && name.chars().all(is_allowed);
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
    fn only_a_plain_github_url_is_a_repository() {
        assert!(check_repository("https://github.com/a/b.rs/").is_ok());
        for path in ["a", "a/b.git", "a/b/c", "a/b?c", "a/b#c", "/b", "OWNER/REPO"] {
            assert!(check_repository(&format!("https://github.com/{path}")).is_err(), "{path}");
        }
        assert!(check_repository("http://github.com/a/b").is_err());
    }
}
