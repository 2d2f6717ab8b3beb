//! The kinds of value that an option takes.

use std::fmt::Display;

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::parse::ParseStream;
use syn::spanned::Spanned;
use syn::{Error, Expr, Lit, LitStr, Result, Token};

const FORMATS: [&str; 5] = ["chat-completions", "responses", "codex", "anthropic", "gemini"];

pub enum Kind {
    /// Present or absent.
    Flag,
    Bool,
    Text,
    /// One text or a list.
    Texts,
    /// One format or a list.
    Formats,
    /// A list of ids, or a method that returns them.
    Models,
    /// One of these words, which names a variant of the SDK's enum.
    Choice(&'static str, &'static [&'static str]),
    /// A flag that calls the function of its name, beside `declare`. Only that function names the
    /// trait's method, whose default fails the build, so a plugin needs the method only with the flag.
    Part,
    /// As `Part`, for one of these words.
    Parts(&'static [&'static str]),
}

impl Kind {
    /// Reads what follows `option`, and gives the expression for it.
    pub fn parse(&self, option: &Ident, input: ParseStream) -> Result<TokenStream> {
        if input.parse::<Option<Token![=]>>()?.is_none() {
            return match self {
                Self::Flag => Ok(quote!(true)),
                Self::Part => Ok(quote!(#option)),
                _ => Err(Error::new(
                    option.span(),
                    format!("`{option}` needs a value; write `{option} = …`"),
                )),
            };
        }
        let value: Expr = input.parse()?;
        Ok(match self {
            Self::Flag | Self::Bool => boolean(&value).map(|value| quote!(#value))?,
            Self::Part => boolean(&value)?.then_some(option).into_token_stream(),
            Self::Parts(words) => {
                format_ident!("{}", word(option, &value, words)?).into_token_stream()
            }
            // Such as `env!("BUILD_VERSION")` or a constant.
            Self::Text if literal(&value).is_none() => quote!(#value),
            Self::Text => text(&value).map(|text| quote!(#text))?,
            Self::Texts => list(option, &value, text).map(|texts| quote!(&[#(#texts),*]))?,
            Self::Formats => {
                list(option, &value, format).map(|formats| quote!(&[#(#formats),*]))?
            }
            Self::Models => {
                let models = match value {
                    Expr::Path(method) => quote_spanned!(method.span()=> #method(_plugin)),
                    ids => list(option, &ids, text).map(|ids| quote!([#(#ids),*]))?,
                };
                quote!(::core::option::Option::Some(|_plugin| ::cliproxy_sdk::__private::models(#models)))
            }
            Self::Choice(kind, words) => {
                let word = word(option, &value, words)?;
                let (kind, variant) = (
                    format_ident!("{kind}"),
                    format_ident!("{}{}", word[..1].to_uppercase(), word[1..]),
                );
                quote!(::cliproxy_sdk::__private::#kind::#variant)
            }
        })
    }
}

pub fn quoted(words: impl IntoIterator<Item: Display>, mark: &str) -> String {
    words.into_iter().map(|word| format!("{mark}{word}{mark}")).collect::<Vec<_>>().join(", ")
}

fn literal(value: &Expr) -> Option<&Lit> {
    match value {
        Expr::Lit(literal) => Some(&literal.lit),
        // What a `macro_rules!` passes along.
        Expr::Group(group) => literal(&group.expr),
        _ => None,
    }
}

fn boolean(value: &Expr) -> Result<bool> {
    match literal(value) {
        Some(Lit::Bool(value)) => Ok(value.value),
        _ => Err(Error::new_spanned(value, "write `true` or `false`")),
    }
}

fn word(option: &Ident, value: &Expr, words: &[&str]) -> Result<String> {
    let word = text(value).ok().map(|word| word.value()).filter(|word| words.contains(&&**word));
    word.ok_or_else(|| {
        Error::new_spanned(value, format!("`{option}` is one of {}", quoted(words, "\"")))
    })
}

fn text(value: &Expr) -> Result<LitStr> {
    match literal(value) {
        Some(Lit::Str(text)) if !text.value().trim().is_empty() => Ok(text.clone()),
        _ => Err(Error::new_spanned(value, "write a string that is not empty")),
    }
}

fn list(option: &Ident, value: &Expr, item: fn(&Expr) -> Result<LitStr>) -> Result<Vec<LitStr>> {
    let Expr::Array(array) = value else { return Ok(vec![item(value)?]) };
    if array.elems.is_empty() {
        return Err(Error::new_spanned(value, format!("`{option}` is empty; list at least one")));
    }
    array.elems.iter().map(item).collect()
}

fn format(value: &Expr) -> Result<LitStr> {
    if let Expr::Call(call) = value
        && matches!(&*call.func, Expr::Path(function) if function.path.is_ident("custom"))
        && call.args.len() == 1
    {
        return text(&call.args[0]);
    }
    text(value).ok().filter(|name| FORMATS.contains(&name.value().as_str())).ok_or_else(|| {
        Error::new_spanned(
            value,
            format!(
                "unknown format; write one of {}, or `custom(\"name\")`",
                quoted(FORMATS, "\"")
            ),
        )
    })
}
