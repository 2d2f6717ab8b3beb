//! The attributes and derives of `cliproxy-sdk`.

mod config;

/// Makes a struct a plugin's settings, or describes a type used in them. It reads doc comments and
/// serde's attributes, and has no options of its own.
#[proc_macro_derive(Config, attributes(serde))]
pub fn derive_config(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    config::derive(input.into()).into()
}
