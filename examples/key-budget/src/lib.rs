//! A daily token budget and a limit on concurrent requests for each client key.

use cliproxy_sdk::database::{Database, rusqlite::params};
use cliproxy_sdk::limits::{Admission, Limits, RedisUrl, TimeZone, Window};
use cliproxy_sdk::{Meter, RequestOutcome, meter, meter::MeteredRequest, prelude::*};
use serde::{Deserialize, Serialize};

#[derive(Default, Deserialize, Config)]
#[serde(default)]
struct Settings {
    /// Input plus output tokens that each client key can use in a day.
    daily_tokens: Option<u64>,
    /// Requests that each client key can have in flight.
    concurrent: Option<u64>,
    /// A Redis or Valkey server, through which replicas share both limits.
    redis_url: Option<RedisUrl>,
    /// Where the day begins, such as `Asia/Shanghai` or `+08:00`.
    time_zone: TimeZone,
}

const MIGRATIONS: &[&str] = &["CREATE TABLE usage (
    day TEXT, client TEXT, model TEXT,
    requests INTEGER, input INTEGER, output INTEGER, estimated INTEGER,
    PRIMARY KEY (day, client, model)
)"];

#[meter]
#[request_interceptor]
#[management]
struct KeyBudget {
    #[config]
    settings: Live<Settings>,
    #[init(Limits::new(cx)?.redis(&settings, |s| &s.redis_url).time_zone(&settings, |s| &s.time_zone))]
    limits: Limits,
    #[init(Database::new(cx, "history", MIGRATIONS)?)]
    history: Database,
}

impl RequestInterceptor for KeyBudget {
    fn intercept_request(&self, _: &Context, request: &InterceptRequest) -> Result<RequestChange> {
        let (settings, metadata) = (self.settings.get(), request.metadata());
        if metadata.is_nested() || metadata.is_token_count() == Some(true) {
            return Ok(RequestChange::new());
        }
        let client = metadata.caller_scope().unwrap_or_default();
        // The slot comes first: by then the request that had it has been counted.
        let mut admission = Admission::ADMITTED;
        if let Some(limit) = settings.concurrent {
            admission = self.limits.hold(request, client, limit)?;
        }
        if let Some(limit) = settings.daily_tokens {
            let message = format!("this key has used its {limit} tokens for today");
            let budget = || Ok(self.limits.check(Window::Day, client, limit)?.message(message));
            admission = admission.and_then(budget)?;
        }
        Ok(admission.into())
    }
}

impl Meter for KeyBudget {
    fn record(&self, _: &Context, request: &MeteredRequest) -> Result<()> {
        if request.outcome() == RequestOutcome::Rejected {
            return Ok(());
        }
        let (client, usage) = (request.caller_scope(), request.usage());
        let counted = self.limits.add(Window::Day, client, usage.total());
        let (day, model) = (self.limits.period(Window::Day)?, request.requested_model());
        let row = params![
            day.name(),
            client,
            model,
            usage.input(),
            usage.output(),
            request.is_estimated()
        ];
        self.history.with(|db| db.prepare_cached(ADD)?.execute(row))?;
        counted
    }
}

const ADD: &str = "INSERT INTO usage VALUES (?1, ?2, ?3, 1, ?4, ?5, ?6) ON CONFLICT DO UPDATE SET
    requests = requests + 1, input = input + ?4, output = output + ?5, estimated = estimated + ?6";

const LAST_31_DAYS: &str = "SELECT * FROM usage
    WHERE day > date(?, '-31 days') ORDER BY day DESC, client, model";

#[derive(Serialize)]
struct Row {
    day: String,
    client: String,
    model: String,
    requests: u64,
    input: u64,
    output: u64,
    /// How many of the requests have estimated tokens.
    estimated: u64,
}

impl Management for KeyBudget {
    fn routes(routes: &mut Routes<Self>) {
        routes.page("index.html", "Key budgets", include_str!("index.html"));
        routes.get("usage", |plugin, _, ()| {
            let today = plugin.limits.period(Window::Day)?;
            plugin.history.with(|db| -> Result<Vec<_>, _> {
                let mut rows = db.prepare(LAST_31_DAYS)?;
                let rows = rows.query_map([today.name()], |row| {
                    let (day, client, model, requests, input, output, estimated) =
                        row.try_into()?;
                    Ok(Row { day, client, model, requests, input, output, estimated })
                });
                rows?.collect()
            })
        });
    }
}

#[cfg(test)]
mod tests;
