//! What holds of `Limits` wherever they live. The real-host suite runs it on Redis.

use std::{thread, time::Duration};

use cliproxy_sdk::limits::{Limits, RedisUrl, Window};
use cliproxy_sdk::{prelude::*, testing::*};

#[derive(serde::Deserialize, Config)]
pub struct Settings {
    redis_url: Option<RedisUrl>,
}

/// Does what the prompt says, and answers with the key's figures in a header.
#[request_interceptor(on_error = "pass")]
pub struct Obedient {
    #[config]
    settings: Live<Settings>,
    #[init(Limits::new(cx)?.redis(&settings, |settings| &settings.redis_url))]
    limits: Limits,
}

impl RequestInterceptor for Obedient {
    fn intercept_request(&self, _: &Context, request: &InterceptRequest) -> Result<RequestChange> {
        let (verb, window, key, amount): (String, Window, String, u64) = request.body().json()?;
        let limits = &self.limits;
        let change = match &*verb {
            "take" => limits.take(window, &key, amount, 10)?.into(),
            "check" => limits.check(window, &key, amount)?.into(),
            "hold" => limits.hold(request, &key, amount)?.into(),
            "add" => limits.add(window, &key, amount).map(|()| RequestChange::new())?,
            "reset" => limits.reset(window, &key).map(|()| RequestChange::new())?,
            _ => RequestChange::new(),
        };
        let figures = format!("{} {}", limits.used(window, &key)?, limits.in_flight(&key)?);
        Ok(change.header("x-figures", &figures))
    }
}

pub fn start(settings: &str) -> Harness {
    let setup = Harness::plugin::<Obedient>().id("obedient").time("2030-01-31T23:58:00Z");
    setup.config(settings).start().unwrap()
}

pub fn order(verb: &str, window: &str, key: &str, amount: u64) -> TestRequest {
    TestRequest::new("chat-completions", json!([verb, window, key, amount]))
}

#[track_caller]
pub fn admits(host: &Harness, request: &TestRequest) -> bool {
    let outcome = host.intercept_before(request);
    assert!(outcome.error().is_none(), "{:?}", host.logs());
    assert!(!outcome.is_refused() || outcome.status() == 429);
    !outcome.is_refused()
}

/// The count and the slots in use.
#[track_caller]
pub fn figures(host: &Harness, window: &str, key: &str) -> String {
    let outcome = host.intercept_before(&order("look", window, key, 0));
    outcome.header("x-figures").expect("no error").to_owned()
}

pub fn counters_keep_to_their_key_and_window(settings: &str) {
    let host = start(settings);
    let take = |amount| admits(&host, &order("take", "minute", "a", amount));
    assert_eq!(
        [take(7), take(4), take(3), take(1), take(u64::MAX)],
        [true, false, true, false, false]
    );
    for window in ["day", "month"] {
        admits(&host, &order("add", window, "a", 25));
    }
    assert_eq!(figures(&host, "minute", "b"), "0 0");
    assert!(admits(&host, &order("check", "day", "a", 26)));
    assert!(!admits(&host, &order("check", "day", "a", 25)));

    let host = host.restart().unwrap();
    let all = || ["minute", "day", "month"].map(|window| figures(&host, window, "a"));
    assert_eq!(all(), ["10 0", "25 0", "25 0"]);
    host.advance(Duration::from_secs(60));
    admits(&host, &order("reset", "day", "a", 0));
    assert_eq!(all(), ["0 0", "0 0", "25 0"]);
    host.advance(Duration::from_secs(60));
    assert_eq!(all(), ["0 0", "0 0", "0 0"]);
}

pub fn many_at_once_get_exactly_the_limit(settings: &str) {
    let host = start(settings);
    for (verb, amount, admitted) in [("take", 1, 10), ("hold", 3, 3)] {
        let ask = || admits(&host, &order(verb, "month", "crowd", amount));
        let answers = thread::scope(|threads| {
            [(); 24].map(|()| threads.spawn(ask)).map(|it| it.join().unwrap())
        });
        assert_eq!(answers.iter().filter(|answer| **answer).count(), admitted, "{verb}");
    }
}

pub fn a_slot_lasts_as_long_as_its_request(settings: &str) {
    let host = start(settings);
    let hold = || order("hold", "day", "one", 1);
    let first = hold();
    assert!(admits(&host, &first) && admits(&host, &first), "asking again takes no second slot");
    assert!(admits(&host, &hold().nested()));
    assert!(!admits(&host, &hold()));
    assert_eq!(figures(&host, "day", "one"), "0 1");
    host.complete(&first, "failed").unwrap();
    assert_eq!(figures(&host, "day", "one"), "0 0");
    assert!(admits(&host, &hold()));
}
