//! Lets attributes stack. Each adds itself to one hidden attribute at the end of the struct's list,
//! which expands last and once. Looking for siblings by name would miss renamed imports.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote};
use syn::{Error, ItemStruct, Meta, parse_quote};

pub fn push(name: &str, options: TokenStream, item: TokenStream) -> TokenStream {
    let Ok(mut item) = syn::parse2::<ItemStruct>(item.clone()) else {
        let message =
            format!("`#[{name}]` goes on the plugin's struct; its `impl` needs no attribute");
        let error = Error::new(Span::call_site(), message).into_compile_error();
        return quote!(#error #item);
    };
    let name = Ident::new(name, Span::call_site());
    match item.attrs.last_mut().map(|attribute| &mut attribute.meta) {
        Some(Meta::List(list))
            if list.path.segments.last().is_some_and(|last| last.ident == "expand_plugin") =>
        {
            list.tokens.extend(quote!(#name(#options)));
        }
        _ => item
            .attrs
            .push(parse_quote!(#[::cliproxy_sdk::__private::expand_plugin(#name(#options))])),
    }
    item.into_token_stream()
}
