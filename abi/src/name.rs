//! What a plugin is called. The host reads its id and version from the library's file name.

/// What the SDK registers for a plugin that names no author.
pub const NO_AUTHOR: &str = "unknown";
/// What the SDK registers for a plugin that names no repository. The panel links it, so it is a page
/// that opens, that says how to name one, and that is nobody's plugin.
pub const NO_REPOSITORY: &str =
    "https://doc.rust-lang.org/cargo/reference/manifest.html#the-repository-field";

fn consists_of(text: &str, punctuation: &str) -> bool {
    text.chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
}

/// Whether the host takes this for a plugin's id.
pub fn is_id(id: &str) -> bool {
    id.starts_with(|c: char| c.is_ascii_alphanumeric()) && id.len() <= 128 && consists_of(id, "._-")
}

/// Whether the host takes this for a version.
pub fn is_version(version: &str) -> bool {
    version.starts_with(|c: char| c.is_ascii_digit()) && consists_of(version, ".+-")
}

/// The id and version in a file name without its extension, or `None` if the host skips that file.
///
/// ```
/// use cliproxy_abi::name::split;
///
/// assert_eq!(split("a-v2-v1.0+x"), Some(("a-v2", Some("1.0+x"))));
/// assert_eq!(split("a-vault"), Some(("a-vault", None)));
/// assert_eq!(split("a (1)"), None);
/// assert_eq!(split("_a"), None);
/// assert_eq!(split(&"a".repeat(129)), None);
/// ```
pub fn split(stem: &str) -> Option<(&str, Option<&str>)> {
    match stem.rsplit_once("-v") {
        Some((id, version)) if is_id(id) && is_version(version) => Some((id, Some(version))),
        _ => is_id(stem).then_some((stem, None)),
    }
}

/// Go's names for a system and a CPU, which name the host's folders. Takes Rust's names or Go's.
pub fn go_platform<'s, 'c>(system: &'s str, cpu: &'c str) -> (&'s str, &'c str) {
    let goarch = match cpu {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        "x86" | "i386" => "386",
        other => other,
    };
    (if system == "macos" { "darwin" } else { system }, goarch)
}
