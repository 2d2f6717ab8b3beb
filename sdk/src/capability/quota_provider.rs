//! Reporting what is left of an account's quota.

use std::time::SystemTime;

use cliproxy_abi::{feature, method};
use serde::Serialize;
use serde_json::json;

use super::auth_provider::account_context;
use super::{Call, Need, Options, Registry, reply};
use crate::credential::CredentialIndex;
use crate::error::{Error, Result};
use crate::host::Context;
use crate::types::{Body, Credential, Fields, Headers, HostSettings, credential_of};
use crate::wire::{Text, is_default, message, time};

/// Reports the quota of the plugin's providers' credentials to the management panel. Needs a host
/// from about v7.2.159.
///
/// ```
/// use cliproxy_sdk::{Quota, QuotaBucket, QuotaProvider, QuotaRequest, quota_provider};
/// use cliproxy_sdk::{prelude::*, testing::*};
///
/// #[quota_provider(provider = "acme")]
/// struct Acme;
///
/// impl QuotaProvider for Acme {
///     fn quota(&self, cx: &Context, _: &QuotaRequest) -> Result<Quota> {
///         let left = cx.http().get("https://acme.example/left").send()?.error_for_status()?.json()?;
///         Ok(Quota::new().plan("pro").group("All models", [QuotaBucket::new("5h", left)]))
///     }
/// }
///
/// let host = Harness::new::<Acme>("");
/// host.on_http("/left", TestReply::new("0.25"));
/// let quota = host.quota(&"a.json".into()).unwrap();
/// assert_eq!(quota["groups"][0]["buckets"][0]["remainingFraction"], 0.25);
/// ```
///
/// Goes with [`#[quota_provider]`](macro@crate::quota_provider).
#[diagnostic::on_unimplemented(
    message = "`#[quota_provider]` needs `impl QuotaProvider for {Self}`",
    note = "write `impl QuotaProvider for {Self} {{ fn quota(&self, cx: &Context, request: &QuotaRequest) -> Result<Quota> {{ … }} }}`"
)]
pub trait QuotaProvider: Send + Sync + 'static {
    /// Whether the panel offers [`reset_quota`](Self::reset_quota).
    const CAN_RESET: bool = false;

    /// Fetches a credential's quota.
    fn quota(&self, cx: &Context, request: &QuotaRequest) -> Result<Quota>;

    /// Resets a credential's quota, and returns what to tell the operator.
    fn reset_quota(&self, cx: &Context, request: &QuotaRequest) -> Result<String> {
        let _ = (cx, request);
        Err(Error::not_implemented("resetting a quota"))
    }
}

message! {
    /// A question about one credential's quota.
    pub struct QuotaRequest<'a> {
        /// The credential's index, for [`Context::credentials`].
        "auth_index" credential_index: Option<CredentialIndex> => &CredentialIndex,
        /// The proxy's settings.
        "host" host: HostSettings<'a> => &HostSettings<'a>,
        "auth_id" auth_id: Text<'a>,
        "provider" auth_provider: Text<'a>,
        "storage_json" auth_storage: Body<'a>,
        "metadata" auth_metadata: Fields<'a>,
        "attributes" auth_attributes: Fields<'a>,
        "host_callback_id" callback_id: Text<'a>,
    }
}

impl<'a> QuotaRequest<'a> {
    /// The credential.
    pub fn credential(&self) -> Credential<'_, 'a> {
        credential_of!(self)
    }
}

/// An account's plan, figures and limits.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Quota(Report);

#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    #[serde(skip_serializing_if = "is_default")]
    subscription: Subscription,
    summary: Vec<Metric>,
    groups: Vec<Group>,
    server_time_offset_ms: i64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
struct Subscription {
    plan: String,
    tier_id: String,
    tier_name: String,
}

#[derive(Clone, Debug, Serialize)]
struct Metric {
    key: String,
    label: String,
    value: f64,
    format: String,
    unit: String,
    currency: String,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct Group {
    display_name: String,
    buckets: Vec<Bucket>,
}

impl Quota {
    /// Nothing to report.
    pub fn new() -> Self {
        Self::default()
    }

    /// Names the account's plan.
    pub fn plan(mut self, plan: &str) -> Self {
        self.0.subscription.plan = plan.into();
        self
    }

    /// Names the account's tier.
    pub fn tier(mut self, id: &str, name: &str) -> Self {
        (self.0.subscription.tier_id, self.0.subscription.tier_name) = (id.into(), name.into());
        self
    }

    /// Adds a figure, such as requests left.
    pub fn number(self, key: &str, label: &str, value: f64, unit: &str) -> Self {
        self.metric(key, label, value, ["number", unit, ""])
    }

    /// Adds an amount of money, in a currency such as `USD`.
    pub fn money(self, key: &str, label: &str, value: f64, currency: &str) -> Self {
        self.metric(key, label, value, ["currency", "", currency])
    }

    /// Adds limits that belong together, such as those of one model.
    pub fn group(mut self, name: &str, buckets: impl IntoIterator<Item = QuotaBucket>) -> Self {
        let buckets = buckets.into_iter().map(|bucket| bucket.0).collect();
        self.0.groups.push(Group { display_name: name.into(), buckets });
        self
    }

    /// Says how many milliseconds the upstream's clock is ahead.
    pub fn clock_offset(mut self, milliseconds: i64) -> Self {
        self.0.server_time_offset_ms = milliseconds;
        self
    }

    fn metric(
        mut self,
        key: &str,
        label: &str,
        value: f64,
        [format, unit, currency]: [&str; 3],
    ) -> Self {
        let [key, label, format, unit, currency] =
            [key, label, format, unit, currency].map(String::from);
        self.0.summary.push(Metric { key, label, value, format, unit, currency });
        self
    }
}

/// One limit.
#[derive(Clone, Debug)]
#[must_use]
pub struct QuotaBucket(Bucket);

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct Bucket {
    window: String,
    remaining_fraction: f64,
    #[serde(with = "time::optional", skip_serializing_if = "Option::is_none")]
    reset_time: Option<SystemTime>,
    description: String,
}

impl QuotaBucket {
    /// A limit over a window such as `5h`, of which a fraction from 0 to 1 remains.
    pub fn new(window: &str, remaining_fraction: f64) -> Self {
        Self(Bucket {
            window: window.into(),
            remaining_fraction,
            reset_time: None,
            description: String::new(),
        })
    }

    /// Says when it is full again.
    pub fn resets_at(mut self, time: SystemTime) -> Self {
        self.0.reset_time = Some(time);
        self
    }

    /// Describes it.
    pub fn description(mut self, description: &str) -> Self {
        self.0.description = description.into();
        self
    }
}

#[doc(hidden)]
pub fn declare<P: QuotaProvider>(registry: &mut Registry<P>, options: Options<P>) {
    registry.flag("quota_provider");
    registry.need(Need::feature_unless(options.optional), feature::QUOTA);
    registry.identify(method::QUOTA_IDENTIFIER);
    let about = registry.about;
    registry.on(method::QUOTA_DESCRIBE, move |_| {
        reply(&json!({ "supported_providers": about.providers, "display_name": about.name, "supports_reset": P::CAN_RESET }))
    });
    registry.on(method::QUOTA_FETCH, |call| {
        let request: QuotaRequest = call.parse()?;
        reply(&call.plugin()?.quota(&context(call, &request), &request)?.0)
    });
    registry.on(method::QUOTA_RESET, |call| {
        let request: QuotaRequest = call.parse()?;
        let message = call.plugin()?.reset_quota(&context(call, &request), &request)?;
        reply(&json!({ "success": true, "message": message }))
    });
}

fn context<'r, P>(call: &'r Call<P>, request: &'r QuotaRequest) -> Context<'r> {
    account_context(call, &request.callback_id, &request.host)
        .acting_for(&request.auth_storage, &Headers::default())
}
