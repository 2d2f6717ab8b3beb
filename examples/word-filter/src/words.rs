//! The words to replace.

use std::collections::{BTreeMap, BTreeSet};

use cliproxy_sdk::{Passage, prelude::*, protocol::Matcher};
use serde::Deserialize;

#[derive(Deserialize, Config)]
#[serde(try_from = "BTreeMap<String, String>")]
pub struct Words {
    matcher: Matcher,
    replacements: Vec<String>,
}

impl TryFrom<BTreeMap<String, String>> for Words {
    type Error = String;

    fn try_from(map: BTreeMap<String, String>) -> Result<Self, String> {
        let words = map.keys().map(|word| word.trim());
        if words.clone().any(|word| !(1..=256).contains(&word.chars().count())) {
            return Err("each word must have 1 to 256 characters".into());
        }
        if BTreeSet::from_iter(words.clone().map(str::to_lowercase)).len() < map.len() {
            return Err("two words differ only in case".into());
        }
        let matcher = Matcher::words(words).map_err(|error| error.to_string())?;
        Ok(Self { matcher, replacements: map.into_values().collect() })
    }
}

impl Words {
    pub fn replace_in(&self, passage: &mut Passage) {
        self.matcher.replace(passage, |index, _| &self.replacements[index]);
    }
}
