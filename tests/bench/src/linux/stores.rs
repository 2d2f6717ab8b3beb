//! The plugin's CPU time for one use of limits, on both stores, and of the database.

use cliproxy_sdk::database::Database;
use cliproxy_sdk::limits::{Limits, RedisUrl, Window};
use cliproxy_sdk::prelude::*;
use cliproxy_sdk::testing::{Harness, TestRequest};
use cliproxy_tests::Redis;

use super::measure::{cpu_per_run, heading, median, time};

const TABLE: &str = "CREATE TABLE usage (client TEXT PRIMARY KEY, requests INTEGER)";
const COUNT: &str =
    "INSERT INTO usage VALUES (?, 1) ON CONFLICT DO UPDATE SET requests = requests + 1";
const READ: &str = "SELECT requests FROM usage WHERE client = ?";

#[derive(serde::Deserialize, Config)]
struct Settings {
    redis_url: Option<RedisUrl>,
}

/// Prints the table when it gets a request.
#[request_interceptor]
#[plugin(export = false)]
struct Stores {
    #[config]
    settings: Live<Settings>,
    #[init(Limits::new(cx)?.redis(&settings, |settings| &settings.redis_url))]
    limits: Limits,
    #[init(Database::new(cx, "usage", &[TABLE])?)]
    database: Database,
}

pub fn report() {
    heading(&["Use", "Among 10 keys", "Among 20,000"]);
    let redis = Redis::start();
    for settings in [String::new(), format!("redis_url: {}", redis.url())] {
        let outcome = Harness::new::<Stores>(&settings).intercept_before(&TestRequest::chat("go"));
        assert_eq!(outcome.error(), None);
    }
}

impl RequestInterceptor for Stores {
    fn intercept_request(&self, _: &Context, _: &InterceptRequest) -> Result<RequestChange> {
        let is_embedded = self.settings.get().redis_url.is_none();
        let store = if is_embedded { "embedded" } else { "on Redis" };
        rows(
            [&format!("Add to a counter, {store}"), &format!("Read it, {store}")],
            |key| self.limits.add(Window::Month, key, 1),
            |key| self.limits.used(Window::Month, key),
        );
        if is_embedded {
            let database = &self.database;
            rows(
                ["Count a row in SQLite", "Read it"],
                |key| database.with(|db| db.prepare_cached(COUNT)?.execute([key]).map(drop)),
                |key| database.with(|db| db.prepare_cached(READ)?.query_row([key], |it| it.get(0))),
            );
        }
        Ok(RequestChange::new())
    }
}

fn rows(names: [&str; 2], add: impl Fn(&str) -> Result<()>, read: impl Fn(&str) -> Result<u64>) {
    let [small, large] = [10, 20_000].map(|count| {
        let keys: Vec<_> = (0..count).map(|number| format!("client-{number}")).collect();
        keys.iter().try_for_each(|key| add(key)).unwrap();
        let timed = |work: &dyn Fn(&str)| {
            let mut keys = keys.iter().cycle();
            median((0..3).map(|_| cpu_per_run(|| work(keys.next().unwrap()))).collect())
        };
        [timed(&|key| add(key).unwrap()), timed(&|key| assert!(read(key).unwrap() > 0))]
    });
    for (row, name) in names.iter().enumerate() {
        println!("| {name} | {} | {} |", time(small[row]), time(large[row]));
    }
}
