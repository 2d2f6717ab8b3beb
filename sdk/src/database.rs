//! SQLite in the data folder, for history that outgrows [`Saved`](crate::Saved). Needs the `sqlite`
//! feature.

// An update loads a second copy of SQLite into the process. SQLite's file locks belong to the
// process, so the two copies do not exclude each other, and one that closes the file deletes the
// other's write-ahead log. So only the instance that holds the baton has the file open at all.

use std::fmt;
use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

pub use rusqlite;
use rusqlite::{Connection, TransactionBehavior};

use crate::error::{Error, Result};
use crate::host::{Context, Link};
use crate::state::baton::{Baton, PATIENCE};
use crate::state::disk::{self, private_file};
use crate::sync::Mutex;

/// How soon an instance notices that another is waiting for the file.
const HANDOVER_POLL: Duration = Duration::from_millis(20);
const CLOSE_WHEN_IDLE: Duration = Duration::from_secs(5);
/// How long a version's last calls may still write after its successor has migrated the file.
const LAST_CALLS: Duration = Duration::from_secs(10);

/// An SQLite database that loses no row to an update, a rollback or a `kill -9`.
///
/// ```
/// use cliproxy_sdk::database::Database;
/// use cliproxy_sdk::{prelude::*, testing::*};
///
/// const MIGRATIONS: &[&str] = &["CREATE TABLE requests (model TEXT NOT NULL)"];
///
/// #[request_interceptor]
/// struct Audit {
///     #[init(Database::new(cx, "audit", MIGRATIONS)?)]
///     audit: Database,
/// }
///
/// impl RequestInterceptor for Audit {
///     fn intercept_request(&self, _: &Context, request: &InterceptRequest) -> Result<RequestChange> {
///         let row = self.audit.with(|db| {
///             db.execute("INSERT INTO requests VALUES (?)", [request.model()])?;
///             Ok(db.last_insert_rowid())
///         })?;
///         Ok(RequestChange::new().header("x-audit-row", &row.to_string()))
///     }
/// }
///
/// # fn main() {
/// let outcome = Harness::new::<Audit>("").intercept_before(&TestRequest::chat("hi"));
/// assert_eq!(outcome.header("x-audit-row"), Some("1"));
/// # }
/// ```
pub struct Database(Arc<Shared>);

struct Shared {
    link: Arc<Link>,
    path: PathBuf,
    baton: Baton,
    migrations: &'static [&'static str],
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    open: Option<Open>,
    /// When the file was last open and of this instance's version.
    last_current: Option<Instant>,
}

/// Fields drop in order, so the connection closes before the baton passes.
struct Open {
    connection: Connection,
    last_used: Instant,
    is_current: bool,
    _baton: File,
}

impl Database {
    /// The database `<name>.sqlite` in the [data folder](Context::data_dir), readable by its owner
    /// only. It is opened when first used.
    ///
    /// Each migration is SQL that runs once, in order. Add to the list and never change it: the
    /// file's `user_version` says how many have run. A file that has had more is from a newer
    /// version of the plugin. It is left alone, and every use fails with the reason.
    pub fn new(cx: &Context, name: &str, migrations: &'static [&'static str]) -> Result<Self> {
        // A mistake in the SQL fails the registration, and not the first request.
        migrate(&mut Connection::open_in_memory()?, migrations, 0)?;
        let folder = cx.data_dir()?;
        disk::ensure_writable(folder).unwrap_or_else(|error| error.report("database"));
        let path = folder.join(format!("{name}.sqlite"));
        // Not `<name>.lock`, which is that of a saved value with this name.
        let baton = Baton::new(&path.with_extension("sqlite.baton"));
        let link = Arc::clone(&cx.link);
        Ok(Self(Arc::new(Shared { link, path, baton, migrations, state: Mutex::default() })))
    }

    /// Works on the one connection. Other users of it wait, so make no host call in `work`.
    ///
    /// What is committed survives a crash of the proxy. A transaction that is left open is undone.
    pub fn with<R>(&self, work: impl FnOnce(&mut Connection) -> rusqlite::Result<R>) -> Result<R> {
        let began = Instant::now();
        let mut state = self.0.state.lock();
        let open = match state.open.take() {
            Some(open) => open,
            None => {
                self.0.open(began, state.last_current).map_err(|error| self.0.failure(&error))?
            }
        };
        let open = state.open.insert(open);
        if !open.connection.is_autocommit() {
            open.connection.execute_batch("ROLLBACK")?;
        }
        open.last_used = Instant::now();
        work(&mut open.connection).map_err(|error| self.0.failure(&error))
    }
}

impl Shared {
    fn open(self: &Arc<Self>, began: Instant, last_current: Option<Instant>) -> Result<Open> {
        let baton = self.baton.take(PATIENCE.saturating_sub(began.elapsed()))?;
        // SQLite gives its other files this one's permissions.
        private_file().open(&self.path)?;
        let mut connection = Connection::open(&self.path)?;
        let version: usize =
            connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
        let (known, now) = (self.migrations.len(), self.link.clock.instant());
        if version > known && last_current.is_none_or(|last| now - last > LAST_CALLS) {
            return Err(Error::internal(format_args!(
                "it has had {version} migrations, and this version of the plugin knows only \
                 {known}; it is left as it is: install the newer version, or move the file away"
            )));
        }
        connection.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")?;
        migrate(&mut connection, self.migrations, version)?;

        let shared = self.clone();
        self.link.spawn("database", move || {
            while !shared.close_if_due() {
                std::thread::sleep(HANDOVER_POLL);
            }
            Ok(())
        })?;
        let is_current = version <= known;
        Ok(Open { connection, last_used: Instant::now(), is_current, _baton: baton })
    }

    fn close_if_due(&self) -> bool {
        let must_close = self.link.is_closing() || self.baton.is_wanted().unwrap_or(false);
        let mut state = self.state.lock();
        let is_due = |open: &mut Open| must_close || open.last_used.elapsed() > CLOSE_WHEN_IDLE;
        if state.open.take_if(is_due).is_some_and(|closed| closed.is_current) {
            state.last_current = Some(self.link.clock.instant());
        }
        state.open.is_none()
    }

    fn failure(&self, cause: &dyn fmt::Display) -> Error {
        Error::internal(format_args!("{}: {cause}", self.path.display()))
    }
}

/// Runs all that are due or none, so that after a failure the previous version still has its file.
fn migrate(connection: &mut Connection, migrations: &[&str], version: usize) -> Result<()> {
    if version >= migrations.len() {
        return Ok(());
    }
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    for (number, sql) in (1..).zip(migrations).skip(version) {
        transaction
            .execute_batch(sql)
            .map_err(|error| Error::internal(format_args!("migration {number}: {error}")))?;
    }
    transaction.pragma_update(None, "user_version", migrations.len())?;
    Ok(transaction.commit()?)
}

impl fmt::Debug for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Database").field(&self.0.path).finish()
    }
}
