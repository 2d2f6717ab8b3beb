//! The attributes and derives of `cliproxy-sdk`. Use them through that crate.

#![warn(missing_docs)]

mod attribute;
mod config;
mod expand;
mod fields;
mod folder;
mod stack;
mod value;

use proc_macro::TokenStream;

use attribute::Row;
use value::Kind;
use value::Kind::{Bool, Choice, Flag, Formats, Models, Part, Parts, Text, Texts};

const PHASES: &[&str] = &["before", "after", "both"];
const PHASE: Kind = Choice("Phase", PHASES);
const ON_ERROR: Kind = Choice("OnError", &["refuse", "pass"]);

/// One row is one attribute. It calls `declare` in the SDK's module of the same name.
macro_rules! attributes {
    ($($(#[$doc:meta])* $name:ident($($option:ident: $kind:expr),*) $(excludes $($other:ident),+)?;)*) => {
        const ROWS: &[Row] = &[$(Row {
            name: stringify!($name),
            options: &[$((stringify!($option), $kind)),*],
            excludes: &[$($(stringify!($other)),+)?],
        }),*];

        $(
            $(#[$doc])*
            #[proc_macro_attribute]
            pub fn $name(options: TokenStream, item: TokenStream) -> TokenStream {
                stack::push(stringify!($name), options.into(), item.into()).into()
            }
        )*
    };
}

attributes! {
    /// Overrides what `Cargo.toml` says of a plugin: `name`, `version`, `author` and `repository`.
    ///
    /// - `logo`: the URL of an image for the management panel.
    /// - `provider`: the name of its executor, models and credentials, by default the package's. It
    ///   can stand on those attributes too. A list of several needs host v8.0.49.
    /// - `export = false`: leaves `cliproxy_plugin_init` out, for a second plugin in one crate.
    plugin(name: Text, version: Text, author: Text, repository: Text, logo: Text, provider: Texts, export: Bool);

    /// Makes a `Scheduler` a plugin that chooses each request's credential.
    ///
    /// - `all_priorities`: offers candidates of every priority (host v8.0.47).
    /// - `cancel`: calls `pick_canceled` (host v8.1.8).
    /// - `continuity`: calls `continuity` (host v8.0.77).
    /// - `on_error = "pass"`: leaves the choice to the host when it fails or its settings are bad.
    scheduler(all_priorities: Flag, cancel: Part, continuity: Part, on_error: ON_ERROR);

    /// Makes an `Executor` a plugin that answers model requests.
    ///
    /// - `input`, `output`: a format or a list, out of `"chat-completions"`, `"responses"`, `"codex"`,
    ///   `"anthropic"`, `"gemini"` and `custom("name")`. Leave them out to get every client's own
    ///   format. With them, the host translates for the other clients.
    /// - `models`: a list of ids, or a method such as `Self::models` that returns ids or `Model`s.
    ///   They are listed, and their requests come here.
    /// - `scope`: `"static"` serves them with no credential, `"oauth"` only with one, and `"both"`,
    ///   the default, with one if there is any.
    /// - `provider`: the `type` of its credential files, by default the package's name.
    /// - `home_providers`: providers whose credentials a cluster's Home chooses for it (host v8.1.8).
    executor(input: Formats, output: Formats, models: Models, scope: Choice("Scope", &["static", "oauth", "both"]), provider: Texts, home_providers: Texts);

    /// Makes a `ModelRegistrar` a plugin that lists models, under `provider` or the package's name.
    model_registrar(provider: Texts);

    /// Makes a `ModelProvider` a plugin that lists each credential's models, under `provider` or the
    /// package's name.
    model_provider(provider: Texts);

    /// Makes a `ModelRouter` a plugin that decides where requests go.
    model_router();

    /// Makes an `AuthProvider` a plugin that logs in and refreshes credentials.
    ///
    /// - `provider`: the `type` of its credential files, by default the package's name.
    /// - `file_types`: other types that it reads and offers no login for (host v8.0.49).
    auth_provider(provider: Texts, file_types: Texts);

    /// Makes a `FrontendAuth` a plugin that lets clients in.
    ///
    /// - `exclusive`: no other provider is asked, `api-keys` included.
    /// - `deny`: its errors turn the client away, whatever other providers would say. The host asks
    ///   `api-keys` before any plugin, so this implies `exclusive`.
    /// - `no_body`: it does not read bodies, so newer hosts do not send them.
    frontend_auth(exclusive: Flag, deny: Flag, no_body: Flag);

    /// Makes a `RequestInterceptor` a plugin that changes or refuses requests.
    ///
    /// - `phase`: `"before"` the credential is chosen, the default, `"after"`, or `"both"`.
    /// - `no_body`: it neither reads nor edits bodies, so newer hosts do not send them.
    /// - `on_error = "pass"`: lets the request through when it fails.
    request_interceptor(phase: PHASE, no_body: Flag, on_error: ON_ERROR);

    /// Makes a `BodyPatcher` a plugin that edits request bodies. It takes `phase` and `on_error` as
    /// `#[request_interceptor]` does.
    body_patcher(phase: PHASE, on_error: ON_ERROR) excludes request_interceptor;

    /// Makes a `RequestCompletion` a plugin that hears how each request ended. With `optional` it also
    /// works on hosts that never say.
    request_completion(optional: Flag);

    /// Makes a `Meter` a plugin that gets one record of each request, with its tokens.
    meter();

    /// Makes a `RequestTranslator` a plugin that translates requests.
    request_translator();

    /// Makes a `RequestNormalizer` a plugin that adjusts translated requests.
    request_normalizer();

    /// Makes a `ResponseTranslator` a plugin that translates replies.
    response_translator();

    /// Makes a `ResponseNormalizer` a plugin that adjusts replies. The required `phase` is `"before"`
    /// translation, `"after"`, or `"both"`, and each phase needs its method.
    response_normalizer(phase: Parts(PHASES));

    /// Makes a `ResponseInterceptor` a plugin that changes whole replies.
    ///
    /// - `on_error = "pass"`: lets the reply through when it fails.
    /// - `model_lists`: also gets the answers to `GET /v1/models`, and their completions (v8 hosts).
    response_interceptor(on_error: ON_ERROR, model_lists: Flag);

    /// Makes a `ChunkInterceptor` a plugin that changes the chunks of streams. With
    /// `on_error = "pass"` a chunk goes through when it fails.
    chunk_interceptor(on_error: ON_ERROR);

    /// Makes a `StreamRewriter` a plugin that changes the events and the text of streams.
    stream_rewriter() excludes chunk_interceptor;

    /// Makes a `ThinkingApplier` a plugin that writes thinking settings for `provider`, by default
    /// the package's name.
    thinking_applier(provider: Texts);

    /// Makes a `UsageObserver` a plugin that gets usage records.
    usage_observer();

    /// Makes a `WebSocketObserver` a plugin that sees upstream WebSocket events. With `optional` it
    /// also registers on hosts that send none.
    websocket_observer(optional: Flag);

    /// Makes a `QuotaProvider` a plugin that reports the quota of `provider`'s credentials. With
    /// `optional` it also registers on hosts that never ask.
    quota_provider(provider: Texts, optional: Flag);

    /// Makes a `CommandLine` a plugin that adds flags to the proxy.
    command_line();

    /// Makes a `Management` a plugin that adds management routes and pages.
    management();

    /// Gives a plugin that is also a `Lifecycle` a start hook and timers.
    lifecycle();

    /// Makes an `Extension` a plugin that declares flags and methods by their wire names.
    extension();
}

#[doc(hidden)]
#[proc_macro_attribute]
pub fn expand_plugin(attributes: TokenStream, item: TokenStream) -> TokenStream {
    expand::plugin(attributes.into(), item.into()).into()
}

/// Stands in for an attribute whose capability is not compiled in.
#[doc(hidden)]
#[proc_macro_attribute]
pub fn needs_protocols(_: TokenStream, item: TokenStream) -> TokenStream {
    let message = "this capability needs the `protocols` feature of cliproxy-sdk; \
                   remove `default-features = false` from its line in Cargo.toml";
    let item = proc_macro2::TokenStream::from(item);
    quote::quote!(::core::compile_error!(#message); #item).into()
}

/// Makes a struct a plugin's settings, or describes a type used in them. It reads doc comments and
/// serde's attributes, and has no options of its own.
#[proc_macro_derive(Config, attributes(serde))]
pub fn derive_config(input: TokenStream) -> TokenStream {
    config::derive(input.into()).into()
}

/// Compiles in a folder of built files for `Routes::folder`, such as `include_folder!("ui/dist")`.
///
/// The path is relative to `Cargo.toml`, and must hold an `index.html`. Hidden files are left out.
#[proc_macro]
pub fn include_folder(input: TokenStream) -> TokenStream {
    folder::include(input.into()).unwrap_or_else(syn::Error::into_compile_error).into()
}
