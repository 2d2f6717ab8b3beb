//! The order of the lifecycle's hooks, and timers under new settings.

use std::time::Duration;

use cliproxy_sdk::{Lifecycle, Timers, lifecycle, prelude::*, testing::*};
use serde::Deserialize;

#[derive(Default, Deserialize, Config)]
#[serde(default)]
struct Settings {
    every: Duration,
    /// The hook that does not return while this names it.
    hold: String,
}

#[lifecycle]
#[scheduler]
#[plugin(export = false)]
struct Worker {
    #[config]
    settings: Live<Settings>,
}

impl Scheduler for Worker {
    fn pick(&self, _: &Context, _: &PickRequest) -> Result<Pick> {
        Ok(Pick::Pass)
    }
}

impl Worker {
    fn hook(&self, name: &str) -> Result<()> {
        log::info!("<{name}");
        cliproxy_tests::wait_until("other settings", || self.settings.get().hold != name);
        log::info!("{name}>");
        Ok(())
    }
}

impl Lifecycle for Worker {
    fn start(&self, _: &Context, timers: &mut Timers<Self>) -> Result<()> {
        timers.every_with(
            |plugin| plugin.settings.get().every,
            |_, _| {
                log::info!("tick");
                Ok(())
            },
        );
        self.hook("start")
    }

    fn settings_changed(&self, _: &Context) -> Result<()> {
        self.hook("changed")
    }

    fn stop(&self, _: &Context) -> Result<()> {
        self.hook("stop")
    }
}

fn hooks(host: &Harness) -> String {
    let logs = host.logs();
    let words = logs.iter().filter_map(|line| line.rsplit(' ').next());
    words.filter(|word| word.contains(['<', '>'])).collect::<Vec<_>>().join(" ")
}

#[test]
fn hooks_never_overlap() {
    let host = Harness::new::<Worker>("every: 1h\nhold: start");
    host.wait_until(|host| hooks(host) == "<start");
    host.configure("every: 2h\nhold: start").unwrap();
    host.configure("every: 1h\nhold: changed").unwrap();
    host.wait_until(|host| hooks(host) == "<start start> <changed");
    host.quiesce().unwrap();
    assert_eq!(hooks(&host), "<start start> <changed");
    host.configure("every: 1h").unwrap();
    let resumed = "<start start> <changed changed> <stop stop> <start start>";
    host.wait_until(|host| hooks(host) == resumed);
}

#[test]
fn a_new_interval_applies_to_the_wait_that_is_under_way() {
    let host = Harness::new::<Worker>("every: 100h");
    let ticks = |host: &Harness| host.logs().iter().filter(|line| line.ends_with("tick")).count();
    host.configure("every: 50h").unwrap();
    host.wait_until(|host| host.logged("changed>"));
    host.advance(Duration::from_secs(2 * 3600));
    host.configure("every: 1h").unwrap();
    host.wait_until(|host| ticks(host) == 1);
}
