//! Parses the attributes of one struct and checks them against their rows and each other.

use proc_macro2::{Ident, TokenStream};
use syn::parse::{Parse, ParseStream, Parser};
use syn::{Error, Result, Token, parenthesized};

use crate::ROWS;
use crate::value::{Kind, quoted};

pub struct Row {
    pub name: &'static str,
    pub options: &'static [(&'static str, Kind)],
    /// Attributes that answer the same methods.
    pub excludes: &'static [&'static str],
}

pub struct Attribute {
    pub name: Ident,
    /// Each option, with the expression for its value.
    pub options: Vec<(Ident, TokenStream)>,
    row: &'static Row,
}

pub fn parse(tokens: TokenStream) -> Result<Vec<Attribute>> {
    let all = |input: ParseStream| {
        std::iter::from_fn(|| (!input.is_empty()).then(|| input.parse())).collect()
    };
    let attributes: Vec<Attribute> = all.parse2(tokens)?;
    check(&attributes)?;
    Ok(attributes)
}

impl Attribute {
    pub fn option(&self, name: &str) -> Option<&(Ident, TokenStream)> {
        self.options.iter().find(|(option, _)| option == name)
    }

    /// Whether the option names a function to call, rather than a field of `Options`.
    pub fn is_part(&self, option: &Ident) -> bool {
        let mut kinds = self.row.options.iter().filter(|(name, _)| option == name);
        kinds.any(|(_, kind)| matches!(kind, Kind::Part | Kind::Parts(_)))
    }

    fn require(&self, option: &str, example: &str) -> Result<()> {
        let missing = || {
            Error::new(
                self.name.span(),
                format!("`#[{0}]` needs `{option}`, as in `#[{0}({example})]`", self.name),
            )
        };
        self.option(option).map(drop).ok_or_else(missing)
    }
}

impl Parse for Attribute {
    fn parse(input: ParseStream) -> Result<Self> {
        let name: Ident = input.parse()?;
        let row = ROWS
            .iter()
            .find(|row| name == row.name)
            .ok_or_else(|| Error::new(name.span(), "unknown attribute"))?;
        let mut attribute = Self { name, options: Vec::new(), row };
        let content;
        parenthesized!(content in input);
        while !content.is_empty() {
            let option: Ident =
                content.parse().map_err(|error| Error::new(error.span(), takes(row)))?;
            let Some((_, kind)) = row.options.iter().find(|(known, _)| option == known) else {
                return Err(Error::new(
                    option.span(),
                    format!("unknown option `{option}`; {}", takes(row)),
                ));
            };
            if attribute.option(&option.to_string()).is_some() {
                return Err(Error::new(
                    option.span(),
                    format!("`{option}` is given twice; remove one"),
                ));
            }
            let value = kind.parse(&option, &content)?;
            attribute.options.push((option, value));
            if !content.is_empty() {
                content.parse::<Token![,]>()?;
            }
        }
        Ok(attribute)
    }
}

fn takes(row: &Row) -> String {
    match row.options {
        [] => format!("`#[{}]` takes no options", row.name),
        options => {
            format!("`#[{}]` takes {}", row.name, quoted(options.iter().map(|(name, _)| name), "`"))
        }
    }
}

fn check(attributes: &[Attribute]) -> Result<()> {
    let find = |name: &str| attributes.iter().find(|attribute| attribute.name == name);
    for (index, attribute) in attributes.iter().enumerate() {
        let name = &attribute.name;
        if attributes[..index].iter().any(|earlier| earlier.name == *name) {
            return Err(Error::new(
                name.span(),
                format!("`#[{name}]` is given twice; merge the two"),
            ));
        }
        if let Some(other) = attribute.row.excludes.iter().find(|other| find(other).is_some()) {
            let message = format!(
                "the host calls only one of `#[{name}]` and `#[{other}]`; do the work of both in one"
            );
            return Err(Error::new(name.span(), message));
        }
    }
    if let (Some((models, _)), Some(lister)) = (
        find("executor").and_then(|executor| executor.option("models")),
        find("model_registrar").or(find("model_provider")),
    ) {
        return Err(Error::new(
            models.span(),
            format!("`#[{}]` lists the models too; remove one of the two", lister.name),
        ));
    }
    if let Some(normalizer) = find("response_normalizer") {
        normalizer.require("phase", r#"phase = "after""#)?;
    }
    let mut providers = attributes.iter().filter_map(|attribute| attribute.option("provider"));
    let first = providers.next().map(|(_, value)| value.to_string());
    if let Some((option, _)) = providers.find(|(_, value)| Some(value.to_string()) != first) {
        return Err(Error::new(
            option.span(),
            "`provider` holds for the whole plugin; give it once",
        ));
    }
    match attributes {
        [first, ..]
            if attributes
                .iter()
                .all(|attribute| attribute.name == "plugin" || attribute.name == "lifecycle") =>
        {
            Err(Error::new(
                first.name.span(),
                "the host drops a plugin with no capability; add one, such as `#[management]`",
            ))
        }
        _ => Ok(()),
    }
}
