//! The doc comment and the `#[serde(..)]` options of a type, field or variant.

use proc_macro2::{Group, TokenStream};
use quote::quote;
use syn::{
    Attribute, Expr, ExprLit, ExprPath, Ident, Lit, LitStr, Meta, Result, Token, Type,
    ext::IdentExt, meta::ParseNestedMeta,
};

#[derive(Default)]
pub struct Attributes {
    pub doc: String,
    pub rename: Option<String>,
    rename_all: String,
    pub aliases: Vec<String>,
    pub default: Option<DefaultValue>,
    pub skip: bool,
    pub transparent: bool,
    pub from: Option<Type>,
    pub deserialize_with: Option<TokenStream>,
}

pub enum DefaultValue {
    Trait,
    Function(ExprPath),
}

impl Attributes {
    pub fn parse(attributes: &[Attribute]) -> Result<Self> {
        let mut parsed = Self::default();
        let mut doc = String::new();
        for attribute in attributes {
            if attribute.path().is_ident("serde") {
                attribute.parse_nested_meta(|option| parsed.option(&option))?;
            } else if let Meta::NameValue(pair) = &attribute.meta
                && pair.path.is_ident("doc")
                && let Expr::Lit(ExprLit { lit: Lit::Str(line), .. }) = &pair.value
            {
                doc = doc + " " + &line.value();
            }
        }
        parsed.doc = doc.split_whitespace().collect::<Vec<_>>().join(" ");
        Ok(parsed)
    }

    fn option(&mut self, option: &ParseNestedMeta) -> Result<()> {
        let name = option.path.get_ident().map(Ident::to_string).unwrap_or_default();
        match (name.as_str(), value(option)?) {
            ("rename", Some(name)) => self.rename = Some(name.value()),
            ("rename_all", Some(rule)) => self.rename_all = rule.value(),
            ("alias", Some(name)) => self.aliases.push(name.value()),
            ("default", None) => self.default = Some(DefaultValue::Trait),
            ("default", Some(path)) => self.default = Some(DefaultValue::Function(path.parse()?)),
            ("skip" | "skip_deserializing", _) => self.skip = true,
            ("transparent", _) => self.transparent = true,
            ("from" | "try_from", Some(raw)) => self.from = Some(raw.parse()?),
            ("deserialize_with", Some(function)) => self.deserialize_with = Some(function.parse()?),
            ("with", Some(module)) => {
                let module: ExprPath = module.parse()?;
                self.deserialize_with = Some(quote!(#module::deserialize));
            }
            // Serde buffers these without their types, and drops the keys it does not know.
            ("flatten", _) => {
                return Err(option.error(
                    "`flatten` would let a misspelled key pass unnoticed; \
                     remove it to nest the struct under this field's key",
                ));
            }
            ("tag" | "untagged", _) => {
                return Err(option.error(format_args!(
                    "`{name}` would let a misspelled key pass unnoticed; \
                     remove it, so that users write `variant: {{key: value}}`"
                )));
            }
            _ => {}
        }
        Ok(())
    }

    /// A field's key under this container's `rename_all`, by serde's rules.
    pub fn field_name(&self, field: &Ident) -> String {
        let snake = field.unraw().to_string();
        let pascal = snake.split('_').map(|word| with_first(word, char::to_ascii_uppercase));
        self.apply(&snake, &snake, &pascal.collect::<String>())
    }

    /// A variant's name under this container's `rename_all`, by serde's rules.
    pub fn variant_name(&self, variant: &Ident) -> String {
        let pascal = variant.unraw().to_string();
        let mut snake = String::new();
        for (at, letter) in pascal.char_indices() {
            if at > 0 && letter.is_uppercase() {
                snake.push('_');
            }
            snake.push(letter.to_ascii_lowercase());
        }
        self.apply(&pascal, &snake, &pascal)
    }

    fn apply(&self, written: &str, snake: &str, pascal: &str) -> String {
        match self.rename_all.as_str() {
            "lowercase" => written.to_ascii_lowercase(),
            "UPPERCASE" => written.to_ascii_uppercase(),
            "PascalCase" => pascal.to_owned(),
            "camelCase" => with_first(pascal, char::to_ascii_lowercase),
            "snake_case" => snake.to_owned(),
            "SCREAMING_SNAKE_CASE" => snake.to_ascii_uppercase(),
            "kebab-case" => snake.replace('_', "-"),
            "SCREAMING-KEBAB-CASE" => snake.to_ascii_uppercase().replace('_', "-"),
            _ => written.to_owned(),
        }
    }
}

/// The text of `option = "text"` or of `option(deserialize = "text")`.
fn value(option: &ParseNestedMeta) -> Result<Option<LitStr>> {
    if option.input.peek(Token![=]) {
        return option.value()?.parse().map(Some);
    }
    let mut text = None;
    if option.input.fork().parse::<Group>().is_ok() {
        option.parse_nested_meta(|side| {
            let given = value(&side)?;
            if side.path.is_ident("deserialize") {
                text = given;
            }
            Ok(())
        })?;
    }
    Ok(text)
}

fn with_first(word: &str, change: fn(&char) -> char) -> String {
    let mut letters = word.chars();
    letters.next().iter().map(change).chain(letters).collect()
}
