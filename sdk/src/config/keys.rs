//! Matches the keys that were typed with a struct's fields.

use std::cell::{Cell, RefCell};

use super::{
    problem::{Place, Problem},
    tree::{Entry, Node},
};

const MAX_WARNINGS: usize = 20;

/// The keys that were like no field.
#[derive(Default)]
pub struct Unknown {
    first: RefCell<Vec<String>>,
    count: Cell<usize>,
}

impl Unknown {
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

/// Gives the entries under their fields' own names. One without a value is left out, so that the
/// field gets its default. An unknown one stays, for `deny_unknown_fields` to see.
pub fn match_fields<'a>(
    entries: &'a [Entry],
    fields: &'static [&'static str],
    place: &Place,
    unknown: &Unknown,
) -> Result<Vec<(&'a str, &'a Node)>, Problem> {
    let folded: Vec<String> = fields.iter().map(|field| fold(field)).collect();
    let mut given = vec![false; fields.len()];
    let mut matched = Vec::new();
    for Entry { key, merged, value } in entries {
        let exact = fields.iter().position(|field| *field == &**key);
        let Some(index) = exact.or_else(|| {
            let key = fold(key);
            folded.iter().position(|field| *field == key)
        }) else {
            let place = Place::Key(place, key);
            // Ignoring a typo could switch a guard off.
            if let Some(index) = nearest(key, &folded) {
                let field = fields[index];
                return Err(place.problem(format_args!("no such key; did you mean `{field}`?")));
            }
            unknown.add(&place);
            matched.push((&**key, value));
            continue;
        };
        match std::mem::replace(&mut given[index], true) {
            true if *merged => {}
            true => return Err(Place::Key(place, fields[index]).problem("is given twice")),
            false if matches!(value, Node::Null) => {}
            false => matched.push((fields[index], value)),
        }
    }
    Ok(matched)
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
