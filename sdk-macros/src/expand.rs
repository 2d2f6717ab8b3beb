//! The `Plugin` impl and the export.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::{Error, ItemStruct, Result};

use crate::ROWS;
use crate::attribute::{self, Attribute};
use crate::fields::{self, Construction};

/// The struct is emitted even after a mistake, so that one mistake gives one error.
pub fn plugin(attributes: TokenStream, item: TokenStream) -> TokenStream {
    let mut item: ItemStruct = match syn::parse2(item) {
        Ok(item) => item,
        Err(error) => return error.into_compile_error(),
    };
    let generated = generate(attributes, &item).unwrap_or_else(Error::into_compile_error);
    fields::strip(&mut item);
    quote!(#item #generated)
}

fn generate(attributes: TokenStream, item: &ItemStruct) -> Result<TokenStream> {
    let attributes = attribute::parse(attributes)?;
    if !item.generics.params.is_empty() {
        let message = "a plugin cannot be generic, since the host loads one concrete type; \
                       put the attribute on a struct that holds this one";
        return Err(Error::new_spanned(&item.generics, message));
    }
    let Construction { settings, declarations, build } = fields::construction(item)?;
    let name = &item.ident;
    let about = about(&attributes);
    let mut capabilities: Vec<_> = attributes.iter().filter(|it| it.name != "plugin").collect();
    // The others ask whether there is a meter.
    capabilities.sort_by_key(|attribute| attribute.name != "meter");
    let capabilities = capabilities.into_iter().map(|attribute| declare(attribute, name));
    let exported = given(&attributes, "export").is_none_or(|export| export.to_string() == "true");
    let export = exported.then(|| export(name, attributes[0].name.span()));
    let probes = probes(&attributes, name);
    Ok(quote! {
        #[automatically_derived]
        impl ::cliproxy_sdk::Plugin for #name {
            type Settings = #settings;

            const ABOUT: &'static ::cliproxy_sdk::__private::About = &#about;

            fn declare(registry: &mut ::cliproxy_sdk::__private::Registry<Self>) {
                #(#capabilities)*
                #declarations
            }

            #build
        }

        #probes
        #export
    })
}

fn given<'a>(attributes: &'a [Attribute], option: &str) -> Option<&'a TokenStream> {
    attributes.iter().find_map(|attribute| attribute.option(option)).map(|(_, value)| value)
}

fn about(attributes: &[Attribute]) -> TokenStream {
    let or = |option, default| given(attributes, option).cloned().unwrap_or(default);
    let [name, version, author, repository] = [
        ("name", "CARGO_PKG_NAME"),
        ("version", "CARGO_PKG_VERSION"),
        ("author", "CARGO_PKG_AUTHORS"),
        ("repository", "CARGO_PKG_REPOSITORY"),
    ]
    .map(|(option, variable)| or(option, quote!(::core::env!(#variable))));
    let logo = or("logo", quote!(""));
    let providers = or("provider", quote!(&[::core::env!("CARGO_PKG_NAME")]));
    quote!(::cliproxy_sdk::__private::About {
        name: #name, version: #version, author: #author, repository: #repository, logo: #logo, providers: #providers,
    })
}

/// The one place that needs the trait's impl, so a missing one is reported once, at the struct's name.
fn declare(attribute: &Attribute, plugin: &syn::Ident) -> TokenStream {
    let module = syn::Ident::new(&attribute.name.to_string(), Span::call_site());
    let options = attribute.options.iter().filter(|(option, _)| option != "provider");
    let (parts, options): (Vec<_>, Vec<_>) =
        options.partition(|(option, _)| attribute.is_part(option));
    let options = options.iter().map(|(option, value)| quote!(#option: #value,));
    let parts = parts.iter().map(|(_, part)| part).filter(|part| !part.is_empty());
    quote! {
        ::cliproxy_sdk::__private::#module::declare::<#plugin>(
            registry,
            ::cliproxy_sdk::__private::Options { #(#options)* ..::cliproxy_sdk::__private::Options::DEFAULT },
        );
        #(::cliproxy_sdk::__private::#module::#parts::<#plugin>(registry);)*
    }
}

/// An error for each capability whose trait the struct implements, and whose attribute it lacks.
fn probes(attributes: &[Attribute], plugin: &syn::Ident) -> TokenStream {
    let is_given = |name: &str| attributes.iter().any(|attribute| attribute.name == name);
    let absent =
        ROWS.iter().map(|row| row.name).filter(|name| *name != "plugin" && !is_given(name));
    let span = Span::call_site().located_at(plugin.span());
    let probes = absent.map(|name| {
        let message = format!(
            "`{plugin}` implements the trait of `#[{name}]`, which the host will never call; add `#[{name}]` to the struct"
        );
        let probe = syn::Ident::new(name, span);
        quote_spanned!(span=> const _: () = ::core::assert!(!probe::Implements::<#plugin>::#probe, #message);)
    });
    quote! {
        #[allow(unused_imports)]
        const _: () = {
            use ::cliproxy_sdk::__private::probe::{self, Unimplemented as _};
            #(#probes)*
        };
    }
}

fn export(plugin: &syn::Ident, attribute: Span) -> TokenStream {
    quote_spanned! {attribute=>
        #[cfg(panic = "abort")]
        ::core::compile_error!(
            "a panic in this plugin would end the whole proxy; remove `panic = \"abort\"` from the Cargo profile"
        );

        // The linker's complaint about two exports says nothing useful. This name is what rustc shows instead.
        #[cfg(not(test))]
        #[doc(hidden)]
        #[macro_export]
        #[allow(non_local_definitions)]
        macro_rules! a_crate_has_one_plugin__stack_the_attributes_on_one_struct__or_add_plugin_export_false {
            () => {};
        }

        #[cfg(not(test))]
        ::cliproxy_sdk::__export!(#plugin);

        // Without the export, a plugin that has no tests yet would be dead code.
        #[cfg(test)]
        const _: ::core::option::Option<&#plugin> = ::core::option::Option::None;
    }
}
