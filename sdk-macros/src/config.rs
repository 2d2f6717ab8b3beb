//! `#[derive(Config)]`: describes the fields. Parsing them is serde's work.

mod attributes;

use attributes::{Attributes, DefaultValue};
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::{Data, DataEnum, DeriveInput, Error, Fields, FieldsNamed, Ident, Result, Type};

const HOST_KEYS: [&str; 3] = ["enabled", "priority", "store"];

pub fn derive(input: TokenStream) -> TokenStream {
    let input: DeriveInput = match syn::parse2(input) {
        Ok(input) => input,
        Err(error) => return error.into_compile_error(),
    };
    let impls = expand(&input).unwrap_or_else(|error| {
        // The stub keeps the one mistake from also being reported as a missing derive.
        let (error, name) = (error.into_compile_error(), &input.ident);
        let (parameters, arguments, bounds) = input.generics.split_for_impl();
        let bounds = bounds.iter().flat_map(|clause| &clause.predicates);
        let header = quote! {
            impl #parameters ::cliproxy_sdk::Config for #name #arguments
            where Self: Send + Sync + 'static, #(#bounds,)*
        };
        let stub = config(header, quote!(::core::unreachable!()), quote!(::core::unreachable!()));
        quote!(#error #stub)
    });
    quote! {
        #[allow(unused, clippy::all)]
        const _: () = {
            use ::cliproxy_sdk::__config::{self as __config, Opaque as _};
            #impls
        };
    }
}

fn expand(input: &DeriveInput) -> Result<TokenStream> {
    if !input.generics.params.is_empty() {
        return Err(Error::new_spanned(&input.generics, "settings cannot be generic"));
    }
    let (name, container) = (&input.ident, Attributes::parse(&input.attrs)?);
    if let Some(raw) = &container.from {
        return Ok(converted(name, raw));
    }
    match &input.data {
        Data::Enum(data) => enumeration(name, &container, data),
        Data::Struct(data) => match &data.fields {
            Fields::Named(fields) if !container.transparent => structure(name, &container, fields),
            fields if fields.len() == 1 => wrapper(name, fields),
            _ => Err(Error::new_spanned(name, "settings need named fields: `{ key: Type }`")),
        },
        Data::Union(_) => Err(Error::new_spanned(name, "settings are a struct or an enum")),
    }
}

fn config(header: TokenStream, fields: TokenStream, load: TokenStream) -> TokenStream {
    quote! {
        #header {
            fn __fields() -> ::std::vec::Vec<__config::Field> {
                #fields
            }

            fn __load(
                yaml: &[u8],
                current: ::core::option::Option<&__config::Fingerprint>,
                unknown: __config::UnknownKeys,
            ) -> ::cliproxy_sdk::Result<::core::option::Option<(Self, __config::Fingerprint)>> {
                #load
            }
        }
    }
}

fn show(name: &Ident, choices: TokenStream, body: TokenStream) -> TokenStream {
    quote! {
        impl __config::Show for #name {
            const CHOICES: ::core::option::Option<&'static [&'static str]> = #choices;

            fn show(&self) -> ::core::option::Option<::std::string::String> {
                #body
            }
        }
    }
}

fn none() -> TokenStream {
    quote!(::core::option::Option::None)
}

/// `#[serde(try_from = "Raw")]`: the user types a `Raw`.
fn converted(name: &Ident, raw: &Type) -> TokenStream {
    // `for<'a>` puts the check off until the type is used as top-level settings.
    let header =
        quote!(impl ::cliproxy_sdk::Config for #name where for<'a> #raw: ::cliproxy_sdk::Config);
    let fields = quote!(<#raw as ::cliproxy_sdk::Config>::__fields());
    let config = config(header, fields, quote!(__config::parse(yaml, current, unknown)));
    let show = show(name, quote!(__config::Shown::<#raw>::CHOICES), none());
    quote!(#config #show)
}

fn wrapper(name: &Ident, fields: &Fields) -> Result<TokenStream> {
    let (field, member) = fields.iter().zip(fields.members()).next().expect("has one field");
    let inner = &field.ty;
    let shown = shown(inner, &Attributes::parse(&field.attrs)?, quote!(self.#member));
    Ok(show(name, quote!(__config::Shown::<#inner>::CHOICES), shown))
}

/// With `deserialize_with`, what the user types is not what the field holds.
fn shown(ty: &Type, attributes: &Attributes, value: TokenStream) -> TokenStream {
    match attributes.deserialize_with {
        Some(_) => none(),
        None => quote!(__config::Shown::<#ty>::show(&#value)),
    }
}

fn enumeration(name: &Ident, container: &Attributes, data: &DataEnum) -> Result<TokenStream> {
    let (mut choices, mut arms) = (Vec::new(), Vec::new());
    for variant in &data.variants {
        let (ident, attributes) = (&variant.ident, Attributes::parse(&variant.attrs)?);
        if !attributes.skip {
            let key = attributes.rename.unwrap_or_else(|| container.variant_name(ident));
            if variant.fields.is_empty() {
                arms.push(quote!(Self::#ident { .. } => ::core::option::Option::Some(#key.into())));
            }
            choices.push(key);
        }
    }
    let (choices, none) = (quote!(::core::option::Option::Some(&[#(#choices),*])), none());
    Ok(show(name, choices, quote!(match self { #(#arms,)* _ => #none })))
}

fn structure(name: &Ident, container: &Attributes, fields: &FieldsNamed) -> Result<TokenStream> {
    let (mut described, mut entries, mut bound) = (Vec::new(), Vec::new(), None);
    for field in &fields.named {
        let (ident, ty) = (field.ident.as_ref().expect("is named"), &field.ty);
        let attributes = Attributes::parse(&field.attrs)?;
        if attributes.skip {
            continue;
        }
        let key = attributes.rename.clone().unwrap_or_else(|| container.field_name(ident));
        let mut keys = attributes.aliases.iter().chain([&key]);
        if keys.any(|key| HOST_KEYS.contains(&key.to_lowercase().as_str())) {
            let never = quote_spanned!(ident.span()=> __config::LeavesHostKeys<'a, #name>);
            bound.get_or_insert(quote!(where for<'a> (): #never));
        }
        let default = match (&attributes.default, &container.default) {
            (Some(default), _) => Some(default_value(default, quote!(#ty))),
            (None, Some(default)) => {
                let whole = default_value(default, quote!(#name));
                Some(quote!(#whole.#ident))
            }
            (None, None) => None,
        };
        let absent = default.map_or(quote!(__config::Absent::NoDefault), |value| {
            let shown = shown(ty, &attributes, value);
            quote!(__config::Absent::Default(#shown))
        });
        let probe = match &attributes.deserialize_with {
            Some(function) => quote!(|probe| {
                let probed: ::core::result::Result<#ty, _> = #function(probe);
                probed.err()
            }),
            None => quote!(|probe| <#ty as __config::Deserialize>::deserialize(probe).err()),
        };
        let (doc, choices) = (&attributes.doc, quote!(__config::Shown::<#ty>::CHOICES));
        described.push(quote!(__config::Field::new(#key, #doc, #probe, #choices, #absent)));
        let shown = shown(ty, &attributes, quote!(self.#ident));
        entries.push(quote!((#key, #shown)));
    }
    let config = config(
        quote!(impl ::cliproxy_sdk::Config for #name #bound),
        quote!(::std::vec![#(#described),*]),
        quote!(__config::parse(yaml, current, unknown)),
    );
    let show = show(name, none(), quote!(__config::show_map::<&str>([#(#entries),*])));
    Ok(quote!(#config #show))
}

fn default_value(default: &DefaultValue, ty: TokenStream) -> TokenStream {
    match default {
        DefaultValue::Trait => quote!(<#ty as ::core::default::Default>::default()),
        DefaultValue::Function(function) => quote!(#function()),
    }
}
