//! Tells at compile time whether a plugin's struct implements a capability's trait, so that the
//! macros can report a forgotten attribute.

#![allow(non_upper_case_globals)]

use std::marker::PhantomData;

/// Has a constant for each attribute, `true` if `P` implements its trait. For any other `P`, name
/// lookup falls through to [`Unimplemented`].
pub struct Implements<P>(PhantomData<P>);

macro_rules! probes {
    ($($(#[$condition:meta])? $attribute:ident: $trait:ident,)*) => {
        pub trait Unimplemented {
            $(const $attribute: bool = false;)*
        }

        $($(#[$condition])? impl<P: crate::$trait> Implements<P> {
            pub const $attribute: bool = true;
        })*
    };
}

impl<P> Unimplemented for Implements<P> {}

probes! {
    auth_provider: AuthProvider,
    #[cfg(feature = "protocols")]
    body_patcher: BodyPatcher,
    #[cfg(feature = "protocols")]
    chunk_interceptor: ChunkInterceptor,
    command_line: CommandLine,
    #[cfg(feature = "protocols")]
    executor: Executor,
    extension: Extension,
    frontend_auth: FrontendAuth,
    lifecycle: Lifecycle,
    management: Management,
    #[cfg(feature = "protocols")]
    meter: Meter,
    model_provider: ModelProvider,
    model_registrar: ModelRegistrar,
    model_router: ModelRouter,
    quota_provider: QuotaProvider,
    request_completion: RequestCompletion,
    #[cfg(feature = "protocols")]
    request_interceptor: RequestInterceptor,
    request_normalizer: RequestNormalizer,
    request_translator: RequestTranslator,
    #[cfg(feature = "protocols")]
    response_interceptor: ResponseInterceptor,
    response_normalizer: ResponseNormalizer,
    response_translator: ResponseTranslator,
    scheduler: Scheduler,
    #[cfg(feature = "protocols")]
    stream_rewriter: StreamRewriter,
    thinking_applier: ThinkingApplier,
    usage_observer: UsageObserver,
    websocket_observer: WebSocketObserver,
}
