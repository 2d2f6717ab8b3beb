//! The settings form of the management panel: the manifest's `ConfigFields`.
//!
//! A field's description is the only text that a plugin can put there, so it also carries the
//! default, how to enter the value, and the reason why a value was rejected.

use serde_json::{Value, json};

use super::probe::{Probe, Shape};
use super::problem::REJECTED;

/// One entry of the form.
pub struct Field {
    name: &'static str,
    kind: &'static str,
    choices: &'static [&'static str],
    description: String,
}

/// What a field is when its key is left out.
pub enum Absent {
    /// An error, unless the field is an `Option`.
    NoDefault,
    /// The default, if it can be shown.
    Default(Option<String>),
}

impl Field {
    /// `names` are an enum's variants without their aliases, where it derives `Config`.
    pub fn new(
        name: &'static str,
        doc: &str,
        probe: fn(Probe) -> Option<Shape>,
        names: Option<&'static [&'static str]>,
        absent: Absent,
    ) -> Self {
        let shape = probe(Probe::TYPE).unwrap_or(Shape::of("string"));
        let variants = if shape.kind == "enum" { names.unwrap_or(shape.choices) } else { &[] };
        let has_data = |variant| probe(Probe::variant(variant)).is_some_and(|it| it.is_data());
        let is_on = matches!(&absent, Absent::Default(Some(default)) if default == "true");
        let (kind, choices, how): (_, &[_], _) = match shape.kind {
            // The panel shows an unset switch as off.
            "boolean" if is_on => ("enum", &["true", "false"], String::new()),
            // Not an object: the host would merge a new variant's key with the old one's.
            "enum" if variants.iter().any(|variant| has_data(variant)) => {
                let forms = variants.iter().map(|&variant| match has_data(variant) {
                    true => format!("`{variant}: …`"),
                    false => format!("`{variant}`"),
                });
                ("string", &[], format!("One of {}.", forms.collect::<Vec<_>>().join(", ")))
            }
            "array" => ("array", &[], "Enter a JSON list, with text in double quotes.".into()),
            "object" => {
                ("object", &[], "Enter a JSON object, with keys and text in double quotes.".into())
            }
            kind => (kind, variants, String::new()),
        };
        let note = match absent {
            Absent::Default(Some(default)) => format!("Default: {default}."),
            Absent::NoDefault if !shape.optional => "Required.".to_owned(),
            _ => String::new(),
        };
        Self { name, kind, choices, description: sentences(&[doc, &how, &note]) }
    }

    fn is_named_in(&self, problem: &str) -> bool {
        let rest = problem.strip_prefix('`').and_then(|place| place.strip_prefix(self.name));
        rest.is_some_and(|rest| rest.starts_with(['`', '.', '[']))
    }
}

/// Why the settings that were last sent are not in use, and what applies in their place.
pub(crate) struct Complaint<'a> {
    pub cause: &'a str,
    pub consequence: &'a str,
}

pub(crate) fn to_json(fields: &[Field], complaint: Option<&Complaint>) -> Value {
    // Only a settings error is known to quote no value.
    let problem = complaint.and_then(|complaint| complaint.cause.strip_prefix(REJECTED));
    let blamed = problem.and_then(|text| fields.iter().position(|field| field.is_named_in(text)));
    let entries = fields.iter().enumerate().map(|(at, field)| {
        let complaint = complaint.filter(|_| at == blamed.unwrap_or(0));
        let warning = complaint.map_or_else(String::new, |Complaint { consequence, .. }| {
            let problem = problem.unwrap_or("the plugin failed, and the proxy's log has the cause");
            format!("⚠ Not applied: {problem}. For now, {consequence}.")
        });
        json!({
            "Name": field.name,
            "Type": field.kind,
            "EnumValues": field.choices,
            "Description": without_entities(&sentences(&[&warning, &field.description])),
        })
    });
    entries.collect()
}

fn sentences(parts: &[&str]) -> String {
    let mut text = String::new();
    for part in parts.iter().filter(|part| !part.is_empty()) {
        if text.ends_with(|last: char| last.is_alphanumeric() || last == '`') {
            text.push('.');
        }
        if !text.is_empty() {
            text.push(' ');
        }
        text.push_str(part);
    }
    text
}

/// The host escapes these five for HTML and the panel prints the result as text, so `'` would show
/// as `&#39;`.
fn without_entities(text: &str) -> String {
    let mut before = ' ';
    let alike = |character| {
        let opens = before.is_whitespace() || "([{`".contains(before);
        before = character;
        match (character, opens) {
            ('\'', true) => '‘',
            ('\'', false) => '’',
            ('"', true) => '“',
            ('"', false) => '”',
            ('<', _) => '‹',
            ('>', _) => '›',
            ('&', _) => '＆',
            _ => character,
        }
    };
    text.chars().map(alike).collect()
}
