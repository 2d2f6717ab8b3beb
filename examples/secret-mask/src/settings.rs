//! What counts as a secret.

use cliproxy_sdk::{prelude::*, protocol::Matcher};
use serde::Deserialize;

/// The shapes of common keys, in one pattern.
const COMMON_KEYS: &str = r"(?x)
    \b (?:
        sk-[A-Za-z0-9_-]{20,}                                  # OpenAI, Anthropic and others
      | (?:sk|rk)_(?:live|test)_[A-Za-z0-9]{16,}               # Stripe
      | (?:gsk_|xai-|hf_|npm_|gh[pousr]_)[A-Za-z0-9]{30,}      # Groq, xAI, Hugging Face, npm, GitHub
      | (?:github_pat_|glpat-|xox[abprs]-)[A-Za-z0-9_-]{20,}   # GitHub, GitLab, Slack
      | (?:AIza|ya29\.)[A-Za-z0-9_-]{35,}                      # Google
      | (?:AKIA|ASIA)[A-Z0-9]{16}\b                            # AWS
      | eyJ[A-Za-z0-9_-]{8,}\.eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}   # JSON Web Tokens
    )
    | -----BEGIN[A-Z\ ]*PRIVATE\ KEY----- (?s:.)*? -----END[A-Z\ ]*PRIVATE\ KEY-----
";

#[derive(Deserialize, Config)]
pub struct Typed {
    /// Exact texts to mask, such as passwords. Space around one is ignored.
    #[serde(default)]
    strings: Vec<Secret>,
    /// Regular expressions whose matches are masked.
    #[serde(default)]
    patterns: Vec<String>,
    /// Also mask what looks like a common API key, a JSON Web Token or a private key.
    #[serde(default = "yes")]
    common_keys: bool,
    /// Let formats that cannot be masked through, such as image requests, rather than refuse them.
    #[serde(default)]
    pass_other_formats: bool,
}

fn yes() -> bool {
    true
}

#[derive(Deserialize, Config)]
#[serde(try_from = "Typed")]
pub struct Settings {
    pub secrets: Matcher,
    pub pass_other_formats: bool,
}

impl TryFrom<Typed> for Settings {
    type Error = Error;

    fn try_from(typed: Typed) -> Result<Self> {
        // A `|` block in YAML ends with a line break, which is no part of the pattern.
        let patterns = typed.patterns.iter().map(|pattern| pattern.trim_end_matches('\n').into());
        let strings = typed.strings.iter().map(|string| string.expose().trim());
        let strings = strings.filter(|string| !string.is_empty()).map(Matcher::escape);
        let common = typed.common_keys.then(|| COMMON_KEYS.into());
        let secrets = Matcher::patterns(patterns.chain(strings).chain(common))?;
        Ok(Self { secrets, pass_other_formats: typed.pass_other_formats })
    }
}
