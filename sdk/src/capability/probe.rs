//! Tells at compile time whether a plugin's struct implements a capability's trait, so that the
//! macros can report a forgotten attribute.

#![allow(non_upper_case_globals)]

use std::marker::PhantomData;

/// Has a constant for each attribute, `true` if `P` implements its trait. For any other `P`, name
/// lookup falls through to [`Unimplemented`].
pub struct Implements<P>(PhantomData<P>);

macro_rules! probes {
    ($($attribute:ident: $trait:ident,)*) => {
        pub trait Unimplemented {
            $(const $attribute: bool = false;)*
        }

        $(impl<P: crate::$trait> Implements<P> {
            pub const $attribute: bool = true;
        })*
    };
}

impl<P> Unimplemented for Implements<P> {}

probes! {
    auth_provider: AuthProvider,
    body_patcher: BodyPatcher,
    chunk_interceptor: ChunkInterceptor,
    command_line: CommandLine,
    executor: Executor,
    extension: Extension,
    frontend_auth: FrontendAuth,
    lifecycle: Lifecycle,
    management: Management,
    meter: Meter,
    model_provider: ModelProvider,
    model_registrar: ModelRegistrar,
    model_router: ModelRouter,
    quota_provider: QuotaProvider,
    request_completion: RequestCompletion,
    request_interceptor: RequestInterceptor,
    request_normalizer: RequestNormalizer,
    request_translator: RequestTranslator,
    response_interceptor: ResponseInterceptor,
    response_normalizer: ResponseNormalizer,
    response_translator: ResponseTranslator,
    scheduler: Scheduler,
    stream_rewriter: StreamRewriter,
    thinking_applier: ThinkingApplier,
    usage_observer: UsageObserver,
    websocket_observer: WebSocketObserver,
}
