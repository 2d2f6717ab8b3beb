//! Writing thinking settings into a provider's requests.

use cliproxy_abi::method;

use super::{Options, Registry, change};
use crate::error::Result;
use crate::host::Context;
use crate::types::{Body, Edit, Model};
use crate::wire::{Text, View, message};

/// Writes the host's thinking settings in the way that this plugin's provider takes them.
///
/// ```
/// use cliproxy_sdk::{Thinking, ThinkingApplier, ThinkingRequest, thinking_applier};
/// use cliproxy_sdk::{prelude::*, testing::*};
///
/// #[thinking_applier]
/// struct Acme;
///
/// impl ThinkingApplier for Acme {
///     fn apply_thinking(&self, _: &Context, request: &ThinkingRequest) -> Result<Edit> {
///         Ok(Edit::new().set("enable_thinking", request.thinking() != Thinking::Off))
///     }
/// }
///
/// let sent = Harness::new::<Acme>("").think(&TestRequest::chat("hi"), "high");
/// assert_eq!(sent.json()["enable_thinking"], true);
/// ```
///
/// Goes with [`#[thinking_applier]`](macro@crate::thinking_applier).
#[diagnostic::on_unimplemented(
    message = "`#[thinking_applier]` needs `impl ThinkingApplier for {Self}`",
    note = "write `impl ThinkingApplier for {Self} {{ fn apply_thinking(&self, cx: &Context, request: &ThinkingRequest) -> Result<Edit> {{ … }} }}`"
)]
pub trait ThinkingApplier: Send + Sync + 'static {
    /// Writes the setting into the body.
    fn apply_thinking(&self, cx: &Context, request: &ThinkingRequest) -> Result<Edit>;
}

message! {
    /// A request with a thinking setting.
    pub struct ThinkingRequest<'a> {
        /// The provider.
        "Provider" provider: Text<'a> => &str,
        /// The model.
        "Model" model: Model => &Model,
        "Config" setting: Setting<'a>,
        /// The body.
        "Body" body: Body<'a> => &Body<'a>,
        "host_callback_id" callback_id: Text<'a>,
    }

    pub(crate) struct Setting<'a> {
        "Mode" mode: Text<'a>,
        "Budget" budget: Option<i64>,
        "Level" level: Text<'a>,
    }
}

/// How much a model should think.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Thinking<'a> {
    /// Not at all.
    Off,
    /// As much as it likes.
    Auto,
    /// Up to this many tokens.
    Budget(u64),
    /// At this level, such as `high`.
    Level(&'a str),
    /// In a mode that this SDK does not know.
    Other(&'a str),
}

impl ThinkingRequest<'_> {
    /// The setting.
    pub fn thinking(&self) -> Thinking<'_> {
        match &*self.setting.mode {
            "none" => Thinking::Off,
            "auto" => Thinking::Auto,
            "budget" => Thinking::Budget(self.setting.budget.view()),
            "level" => Thinking::Level(&self.setting.level),
            other => Thinking::Other(other),
        }
    }
}

#[doc(hidden)]
pub fn declare<P: ThinkingApplier>(registry: &mut Registry<P>, _: Options<P>) {
    registry.flag("thinking_applier");
    registry.identify(method::THINKING_IDENTIFIER);
    registry.on(method::THINKING_APPLY, |call| {
        let request: ThinkingRequest = call.parse()?;
        change::edited(
            call.plugin()?.apply_thinking(&call.context(&request.callback_id), &request)?,
            request.body,
        )
    });
}
