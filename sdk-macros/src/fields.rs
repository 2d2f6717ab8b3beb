//! Builds the plugin's struct from its fields.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Attribute, Error, Expr, ItemStruct, Result};

pub struct Construction {
    pub settings: TokenStream,
    /// Statements for `declare`, which has `registry`.
    pub declarations: TokenStream,
    /// The whole `build` function.
    pub build: TokenStream,
}

fn is_ours(attribute: &Attribute) -> bool {
    attribute.path().is_ident("config") || attribute.path().is_ident("init")
}

/// Removes `#[config]` and `#[init]`, which the compiler does not know.
pub fn strip(item: &mut ItemStruct) {
    let has = |field: &syn::Field, name| field.attrs.iter().any(|it| it.path().is_ident(name));
    let has_init = item.fields.iter().any(|field| has(field, "init"));
    for field in &mut item.fields {
        if has_init && has(field, "config") {
            // An `#[init]` may be all that reads the settings.
            field.attrs.push(syn::parse_quote!(#[allow(dead_code)]));
        }
        field.attrs.retain(|attribute| !is_ours(attribute));
    }
}

pub fn construction(item: &ItemStruct) -> Result<Construction> {
    let [context, live] = ["context", "live"].map(|name| Ident::new(name, Span::mixed_site()));
    let mut settings = None;
    let (mut declarations, mut bindings, mut members) = (quote!(), quote!(), quote!());
    for (index, (field, member)) in item.fields.iter().zip(item.fields.members()).enumerate() {
        let ty = &field.ty;
        let binding = field.ident.clone().unwrap_or_else(|| format_ident!("field_{index}"));
        let conditions = field.attrs.iter().filter(|attribute| attribute.path().is_ident("cfg"));
        let conditions = quote!(#(#conditions)*);
        let mut ours = field.attrs.iter().filter(|attribute| is_ours(attribute));
        let value = match (ours.next(), ours.next()) {
            (_, Some(second)) => {
                return Err(Error::new_spanned(
                    second,
                    "a field takes one `#[config]` or `#[init]`",
                ));
            }
            (Some(init), None) if init.path().is_ident("init") => {
                declarations.extend(quote!(#conditions {
                    #[allow(unused_imports)]
                    use ::cliproxy_sdk::__private::{Initialized, Unmanaged as _};
                    Initialized::<#ty>::declare(registry, |plugin: &Self| &plugin.#member);
                }));
                init.parse_args::<Expr>()?.into_token_stream()
            }
            (Some(config), None) => {
                config.meta.require_path_only()?;
                if settings.replace(settings_type(ty)?).is_some() {
                    return Err(Error::new_spanned(
                        config,
                        "a plugin has one `#[config]` field; merge the settings",
                    ));
                }
                quote!(#live)
            }
            (None, None) => {
                let managed = quote_spanned!(ty.span()=> <#ty as ::cliproxy_sdk::__private::Field>);
                declarations.extend(
                    quote!(#conditions #managed::declare(registry, |plugin| &plugin.#member);),
                );
                let name = binding.unraw().to_string();
                quote!(#managed::create(#context, #name)?)
            }
        };
        bindings.extend(quote!(#conditions let #binding: #ty = #value;));
        members.extend(quote!(#conditions #member: #binding,));
    }
    let settings = settings.unwrap_or_else(|| quote!(()));
    let build = quote! {
        #[allow(unused_variables, clippy::redundant_field_names, clippy::init_numbered_fields)]
        fn build(
            #context: &::cliproxy_sdk::Context<'_>,
            #live: ::cliproxy_sdk::Live<#settings>,
        ) -> ::cliproxy_sdk::Result<Self> {
            // `#[init]` can use it, and the fields above its own.
            let cx = #context;
            #bindings
            ::core::result::Result::Ok(Self { #members })
        }
    };
    Ok(Construction { settings, declarations, build })
}

fn settings_type(field: &syn::Type) -> Result<TokenStream> {
    if let syn::Type::Path(path) = field
        && let Some(last) = path.path.segments.last().filter(|last| last.ident == "Live")
        && let syn::PathArguments::AngleBracketed(arguments) = &last.arguments
    {
        return Ok(arguments.args.to_token_stream());
    }
    Err(Error::new_spanned(
        field,
        format!("settings change at a reload; write `Live<{}>`", field.to_token_stream()),
    ))
}
