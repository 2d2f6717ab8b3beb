//! Matches the keys that were typed with a struct's fields.

use std::cell::{Cell, RefCell};

use super::{
    problem::{Place, Problem},
    tree::{Entry, Node},
};

const MAX_WARNINGS: usize = 20;

/// What becomes of a key that is like no field.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum UnknownKeys {
    /// It is logged and ignored.
    Warn,
    /// It is an error. For guards, where the key may have been meant to close them.
    Refuse,
}

/// The keys that were like no field.
pub struct Unknown {
    rule: UnknownKeys,
    first: RefCell<Vec<String>>,
    count: Cell<usize>,
}

impl Unknown {
    pub fn new(rule: UnknownKeys) -> Self {
        Self { rule, first: RefCell::default(), count: Cell::default() }
    }

    fn add(&self, place: &Place) {
        if self.count.replace(self.count.get() + 1) < MAX_WARNINGS {
            self.first.borrow_mut().push(format!("`{place}` is not a setting and is ignored"));
        }
    }

    pub fn warnings(self) -> Vec<String> {
        let mut warnings = self.first.into_inner();
        if let more @ 1.. = self.count.get().saturating_sub(MAX_WARNINGS) {
            warnings.push(format!("{more} more keys are ignored"));
        }
        warnings
    }
}

/// Gives the entries under their fields' own names, without the user's own notes. An unknown one
/// stays, for `deny_unknown_fields` to see. An unset one is left out, so that the field gets its
/// default.
pub fn match_fields<'a>(
    entries: &'a [Entry],
    fields: &'static [&'static str],
    place: &Place,
    unknown: &Unknown,
    is_unset: impl Fn(&Node) -> bool,
) -> Result<Vec<(&'a str, &'a Node)>, Problem> {
    let folded: Vec<String> = fields.iter().map(|field| fold(field)).collect();
    let mut given = vec![false; fields.len()];
    let mut matched = Vec::new();
    for Entry { key, merged, value } in entries {
        let Some(index) = find(key, fields, &folded) else {
            if is_note(key) {
                continue;
            }
            let place = Place::Key(place, key);
            // Ignoring a typo could switch a guard off.
            if let Some(index) = nearest(key, &folded) {
                let field = fields[index];
                return Err(place.problem(format_args!("no such key; did you mean `{field}`?")));
            }
            if unknown.rule == UnknownKeys::Refuse {
                return Err(place.problem(no_such_key(value, fields, &folded)));
            }
            unknown.add(&place);
            matched.push((&**key, value));
            continue;
        };
        match std::mem::replace(&mut given[index], true) {
            true if *merged => {}
            true => return Err(Place::Key(place, fields[index]).problem("is given twice")),
            false if is_unset(value) => {}
            false => matched.push((fields[index], value)),
        }
    }
    Ok(matched)
}

fn find(key: &str, fields: &[&str], folded: &[String]) -> Option<usize> {
    fields.iter().position(|field| *field == key).or_else(|| {
        // `_deny` is `deny` switched off, not another spelling of it.
        let key = (!key.starts_with('_')).then(|| fold(key))?;
        folded.iter().position(|field| *field == key)
    })
}

fn is_note(key: &str) -> bool {
    ["_", "x-", "X-"].iter().any(|prefix| key.starts_with(prefix))
}

fn no_such_key(value: &Node, fields: &[&str], folded: &[String]) -> String {
    let is_field = |entry: &Entry| find(&entry.key, fields, folded).is_some();
    if matches!(value, Node::Map(entries) if entries.iter().any(is_field)) {
        return "no such key; move the settings under it up one level".into();
    }
    let known = fields.join("`, `");
    format!("no such key; expected one of `{known}`, or `x-` before a key of your own")
}

/// The variant that was meant: the one of that name, or the only one that is spelled like it.
pub fn variant<'a>(typed: &'a str, variants: &'static [&'static str]) -> &'a str {
    let folded = fold(typed);
    let mut alike = variants.iter().filter(|variant| fold(variant) == folded);
    match (alike.next(), alike.next()) {
        (Some(only), None) => only,
        _ => typed,
    }
}

/// Makes `Auth_ID`, `auth-id` and `authId` the same.
fn fold(key: &str) -> String {
    let kept = key.chars().filter(|c| !matches!(c, '_' | '-') && !c.is_whitespace());
    kept.flat_map(char::to_lowercase).collect()
}

fn nearest(key: &str, folded: &[String]) -> Option<usize> {
    // `{deny:true}` is one key, for want of a space.
    let key = fold(key.split([':', '=']).next().unwrap_or_default());
    let length = key.chars().count();
    let near = folded.iter().enumerate().filter_map(|(index, field)| {
        let field_length = field.chars().count();
        let allowed = match field_length.max(length) {
            0..=2 => 0,
            3..=5 => 1,
            _ => 2,
        };
        let distance = (field_length.abs_diff(length) <= allowed)
            .then(|| strsim::osa_distance(&key, field))?;
        (distance <= allowed).then_some((distance, index))
    });
    near.min().map(|(_, index)| index)
}
