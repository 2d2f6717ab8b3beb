//! Sessions, triggers, reloads of the proxy, and a scheduler that is no guard.

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::Duration;

use cliproxy_sdk::{
    Lifecycle, Timers, lifecycle, prelude::*, sessions::Sessions, sync::Mutex, testing::*,
    timers::Trigger,
};

const HOUR: Duration = Duration::from_secs(3600);

#[derive(Default, serde::Deserialize, Config)]
#[serde(default)]
struct Settings {
    fail: bool,
}

#[scheduler(on_error = "pass")]
#[lifecycle]
#[management]
#[plugin(export = false)]
struct Pool {
    #[config]
    settings: Live<Settings>,
    sessions: Sessions,
    refresh: Trigger,
    runs: AtomicU32,
    hooks: Mutex<Vec<&'static str>>,
}

impl Scheduler for Pool {
    fn pick(&self, cx: &Context, request: &PickRequest) -> Result<Pick> {
        if self.settings.get().fail {
            return Err(Error::new(StatusCode::FORBIDDEN, "the pick failed"));
        }
        Ok(self.sessions.choose(cx, request, request.candidates(), HOUR).context("none")?.into())
    }
}

impl Lifecycle for Pool {
    fn start(&self, _: &Context, timers: &mut Timers<Self>) -> Result<()> {
        (0..3).for_each(|_| self.refresh.fire());
        timers.every_or_on(&self.refresh, |_| HOUR, Self::run);
        Ok(())
    }

    fn settings_changed(&self, _: &Context) -> Result<()> {
        self.hooks.lock().push("settings");
        Ok(())
    }

    fn proxy_reloaded(&self, _: &Context) -> Result<()> {
        self.hooks.lock().push("proxy");
        Ok(())
    }
}

impl Pool {
    fn run(&self, _: &Context) -> Result<()> {
        if self.runs.fetch_add(1, SeqCst) == 1 {
            (0..3).for_each(|_| self.refresh.fire());
        }
        Ok(())
    }
}

impl Management for Pool {
    fn routes(routes: &mut Routes<Self>) {
        routes
            .get("/fire", |pool, _, ()| {
                pool.refresh.fire();
                Ok(())
            })
            .get("/runs", |pool, _, ()| Ok(pool.runs.load(SeqCst)))
            .get("/hooks", |pool, _, ()| Ok(pool.hooks.lock().join(" ")))
            .get("/sessions", |pool, cx, ()| Ok(pool.sessions.count(cx)));
    }
}

fn get(host: &Harness, path: &str) -> Value {
    host.manage(&TestRequest::get(path)).json()
}

fn pick(host: &Harness, request: TestRequest, among: &str) -> String {
    match host.pick(&request.candidates(among.split(' '))) {
        Ok(Picked::Candidate(id)) => id,
        other => panic!("{other:?}"),
    }
}

fn session(id: &str) -> TestRequest {
    TestRequest::chat("hi").header("X-Session-ID", id)
}

#[test]
fn a_session_moves_only_when_its_credential_is_gone_or_it_was_idle() {
    let host = Harness::new::<Pool>("");
    assert_eq!(pick(&host, session("s"), "a b c"), "a");
    assert_eq!(pick(&host, session("s").model("other"), "x y"), "x");
    for _ in 0..2 {
        host.advance(HOUR * 2 / 3);
        assert_eq!(pick(&host, session("s"), "a b c"), "a");
    }
    assert_eq!(get(&host, "/sessions"), 1);
    assert_eq!(pick(&host, session("s"), "b c"), "c");
    assert_eq!(pick(&host, session("s"), "a b c"), "c");
    host.advance(HOUR);
    assert_eq!(pick(&host, session("s"), "a c"), "a");
}

#[test]
fn each_model_takes_its_own_turns_within_the_highest_priority() {
    let host = Harness::new::<Pool>("");
    let picks = ["m", "n", "m", "n"].map(|model| pick(&host, session(" ").model(model), "a b"));
    assert_eq!((picks.concat(), get(&host, "/sessions")), ("aabb".into(), json!(0)));

    let tiers = [TestCredential::from("spare"), TestCredential::from("main").priority(1)];
    for id in ["s", "t"] {
        let picked = host.pick(&session(id).candidates(tiers.clone()));
        assert_eq!(picked, Ok(Picked::Candidate("main".into())));
    }
}

#[test]
fn a_trigger_gives_one_run_for_any_number_of_calls_and_the_interval_still_holds() {
    let host = Harness::new::<Pool>("");
    host.wait_until(|_| get(&host, "/runs") == 1);
    // The second run fires it again.
    get(&host, "/fire");
    host.wait_until(|_| get(&host, "/runs") == 3);
    host.wait_until(|_| {
        host.advance(HOUR);
        get(&host, "/runs") != 3
    });
}

#[test]
fn a_reload_is_heard_after_the_settings_and_also_without_them() {
    let host = Harness::new::<Pool>("");
    let hooks = || get(&host, "/hooks").as_str().unwrap().to_owned();
    host.configure("fail: true").unwrap();
    host.wait_until(|_| hooks().contains("settings proxy"));
    let before = hooks();
    host.configure("fail: true").unwrap();
    host.wait_until(|_| hooks() != before);
    assert_eq!(hooks().matches("settings").count(), 1);
}

#[test]
fn a_scheduler_that_passes_on_errors_is_no_guard() {
    let request = TestRequest::chat("hi").candidates(["a"]);
    let host = Harness::new::<Pool>("fail: true\nleft_over: 1");
    assert_eq!(host.pick(&request), Ok(Picked::Pass));
    assert!(host.logged("the pick failed") && host.logged("`left_over` is not a setting"));

    let host = Harness::plugin::<Pool>().load().unwrap();
    host.configure("fail: perhaps").unwrap_err();
    assert!(host.logged("this plugin serves nothing"));
}
