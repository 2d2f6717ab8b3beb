//! Saved state loses nothing to backups, rollbacks, bad values, panics or other proxies.

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, Barrier};
use std::{fs, path::PathBuf, thread};

use cliproxy_sdk::{Saved, State, prelude::*, sync::Mutex, testing::*};
use serde::{Deserialize, Serialize};

/// Declares a plugin with one `Saved<$state>`, and `$open`, which starts it and lends out the field.
macro_rules! keeper {
    ($open:ident, $state:ty) => {
        fn $open() -> (Harness, Arc<Saved<$state>>, PathBuf) {
            thread_local!(static LENT: Mutex<Option<Arc<Saved<$state>>>> = Mutex::default());

            #[scheduler]
            #[plugin(export = false)]
            struct Keeper {
                #[init(cliproxy_sdk::__private::Field::create(cx, "kept").map(Arc::new)?)]
                kept: Arc<Saved<$state>>,
            }

            impl Scheduler for Keeper {
                fn pick(&self, _: &Context, _: &PickRequest) -> Result<Pick> {
                    LENT.with(|lent| *lent.lock() = Some(self.kept.clone()));
                    Ok(Pick::Pass)
                }
            }

            let host = Harness::new::<Keeper>("");
            host.pick(&TestRequest::chat("hi").candidates(["a"])).unwrap();
            let file = host.folder().join("data/kept.state");
            (host, LENT.with(|lent| lent.lock().take()).unwrap(), file)
        }
    };
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
struct Ledger {
    total: u64,
    wide: u128,
    debt: i64,
    costs: Vec<f64>,
    by_model: BTreeMap<String, Entry>,
    by_day: BTreeMap<u32, bool>,
    plans: Vec<Plan>,
    note: Option<String>,
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
struct Entry {
    requests: u64,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
enum Plan {
    Free,
    Paid { seats: u8 },
}

impl State for Ledger {
    const VERSION: u32 = 2;
}

keeper!(ledger, Ledger);

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Tally {
    #[serde(alias = "number")]
    count: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    mean: Option<f64>,
    #[serde(skip_serializing_if = "HashSet::is_empty")]
    seen: HashSet<u32>,
}

impl State for Tally {}

keeper!(tally, Tally);

fn add(saved: &Saved<Tally>) -> Result<u64> {
    saved.update(|tally| {
        tally.count += 1;
        tally.count
    })
}

fn stored(count: u64) -> String {
    format!(r#"{{"version":1,"value":{{"count":{count}}}}}"#)
}

fn read(file: &PathBuf) -> String {
    fs::read_to_string(file).unwrap_or_default()
}

#[test]
fn a_file_from_the_first_release_opens_whole_and_is_written_back_the_same() {
    let released = include_str!("../../stored/ledger-0.1.0.state");
    let (_host, saved, file) = ledger();
    fs::write(&file, released).unwrap();
    let expected = Ledger {
        total: u64::MAX,
        wide: u128::MAX,
        debt: i64::MIN,
        costs: vec![0.1 + 0.2, 1.0715660391465826e-75, 5e-324, -0.0, 212.91890726713459],
        by_model: [("模型 \"a\"\n😀".into(), Entry { requests: 3 })].into(),
        by_day: [(20270104, true)].into(),
        plans: vec![Plan::Free, Plan::Paid { seats: 4 }],
        note: None,
    };
    saved.update(|ledger| assert_eq!(*ledger, expected)).unwrap();
    saved.flush().unwrap();
    assert_eq!(read(&file), released);
}

#[test]
fn a_backup_that_is_copied_in_wins_and_a_deleted_file_stays_deleted() {
    let (host, saved, file) = tally();
    let count = || saved.read(|tally| tally.count).ok();
    add(&saved).and_then(|_| saved.flush()).unwrap();
    fs::write(&file, stored(7)).unwrap();
    host.wait_until(|_| count() == Some(7));

    // With a change that is not written yet.
    saved.update(|tally| (tally.count += 1, fs::write(&file, stored(5)))).unwrap().1.unwrap();
    assert!(saved.flush().unwrap_err().to_string().contains("was replaced or deleted"));
    assert_eq!((read(&file), count()), (stored(5), Some(5)));
    assert!(host.logged("was replaced or deleted"));

    let folder = file.parent().unwrap();
    saved.update(|tally| (tally.count += 1, fs::remove_dir_all(folder))).unwrap().1.unwrap();
    assert!(saved.flush().is_err());
    assert!(!file.exists());
    add(&saved).and_then(|_| saved.flush()).unwrap();
    assert_eq!(read(&file), stored(1));
}

#[test]
fn a_rollback_keeps_the_fields_of_the_newer_version() {
    let (_host, saved, file) = tally();
    let seen: Vec<_> = (0..50).collect();
    let newer =
        json!({"version": 1, "value": {"count": 1, "mean": 0.5, "seen": seen, "by_key": {"a": 1}}});
    fs::write(&file, newer.to_string()).unwrap();
    for count in [2, 3] {
        saved.update(|tally| *tally = Tally { count, ..Tally::default() }).unwrap();
        saved.flush().unwrap();
        let expected = format!(r#"{{"version":1,"value":{{"count":{count},"by_key":{{"a":1}}}}}}"#);
        assert_eq!(read(&file), expected);
    }
}

#[test]
fn a_renamed_field_is_not_kept_under_its_old_name() {
    let (_host, saved, file) = tally();
    fs::write(&file, r#"{"version":1,"value":{"number":1}}"#).unwrap();
    add(&saved).and_then(|_| saved.flush()).unwrap();
    assert_eq!(read(&file), stored(2));
}

#[test]
fn a_caller_hears_of_a_nan_and_saving_goes_on() {
    for bad in [f64::NAN, f64::INFINITY] {
        let (host, saved, file) = tally();
        add(&saved).and_then(|_| saved.flush()).unwrap();
        saved.update(|tally| tally.mean = Some(bad)).unwrap();
        host.wait_until(|host| host.logged("are lost"));
        assert!(add(&saved).unwrap_err().to_string().contains("a NaN or an infinity"));
        assert_eq!(add(&saved).unwrap(), 2);
        host.wait_until(|_| read(&file) == stored(2));
    }
}

#[test]
fn callers_hear_of_failed_writes_until_one_succeeds() {
    let (host, saved, file) = tally();
    fs::create_dir(file.with_extension("unfinished")).unwrap();
    add(&saved).unwrap();
    host.wait_until(|host| host.logged("cannot write"));
    assert!(add(&saved).is_err() && add(&saved).is_err() && saved.flush().is_err());
    fs::remove_dir(file.with_extension("unfinished")).unwrap();
    host.wait_until(|_| read(&file) == stored(1));
    saved.flush().unwrap();
    assert_eq!(add(&saved).unwrap(), 2);
}

#[test]
fn a_panic_in_an_update_goes_back_to_the_written_value() {
    let (host, saved, file) = tally();
    add(&saved).and_then(|_| saved.flush()).unwrap();
    let half = || saved.update(|tally| (tally.count = 99, tally.mean.unwrap()));
    assert!(thread::scope(|scope| scope.spawn(half).join().is_err()));
    saved.flush().unwrap();
    assert_eq!((read(&file), add(&saved).unwrap()), (stored(1), 2));
    host.shutdown();
    assert_eq!(read(&file), stored(2));
}

#[test]
fn each_caller_whose_change_was_lost_hears_of_it_when_it_flushes() {
    let (_host, saved, file) = tally();
    let (both_have_changed, flush) = (Barrier::new(2), || saved.flush().is_err());
    let change_and_flush = || {
        // If the writer has already dropped the other's change, the first try hears of that.
        let spoil = || saved.update(|tally| tally.mean = Some(f64::NAN));
        spoil().or_else(|_| spoil()).unwrap();
        both_have_changed.wait();
        flush()
    };
    thread::scope(|scope| {
        let callers = [scope.spawn(change_and_flush), scope.spawn(change_and_flush)];
        assert_eq!(callers.map(|caller| caller.join().unwrap()), [true, true]);
    });
    add(&saved).and_then(|_| saved.flush()).unwrap();
    assert_eq!(read(&file), stored(1));
}

#[test]
fn callers_give_up_on_a_paused_proxy_and_recover_after_it() {
    let (_host, saved, file) = tally();
    let paused = fs::File::create(file.with_extension("lock")).unwrap();
    paused.lock().unwrap();
    // If their waits added up, these would take five minutes.
    thread::scope(|scope| {
        for _ in 0..100 {
            scope.spawn(|| assert!(add(&saved).unwrap_err().to_string().contains("paused")));
        }
    });
    drop(paused);
    assert_eq!(add(&saved).unwrap(), 1);
}

/// Its serialisation meets the test at the barrier, once as it begins and once to go on.
#[derive(Clone, Default, Deserialize)]
struct Slow(#[serde(skip)] Option<Arc<Barrier>>, u8);

impl Serialize for Slow {
    fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        if let Some(barrier) = &self.0 {
            barrier.wait();
            barrier.wait();
        }
        [self.1].serialize(out)
    }
}

impl State for Slow {
    fn snapshot(&self) -> Option<Self> {
        Some(self.clone())
    }
}

keeper!(slow, Slow);

#[test]
fn callers_do_not_wait_while_a_snapshot_is_serialised() {
    let (host, saved, file) = slow();
    let barrier = Arc::new(Barrier::new(2));
    saved.update(|slow| *slow = Slow(Some(barrier.clone()), 1)).unwrap();
    barrier.wait();
    saved.update(|slow| *slow = Slow(None, 2)).unwrap();
    barrier.wait();
    host.wait_until(|_| read(&file) == r#"{"version":1,"value":[2]}"#);
}
