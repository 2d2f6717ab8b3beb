//! Connections to the server, and failing fast while it is down.

use std::time::{Duration, Instant};
use std::{fmt, str::FromStr};

use http::StatusCode;
use redis::{Client, Connection, FromRedisValue, ScriptInvocation};
use serde::{Deserialize, Deserializer, de};

use crate::error::{Error, Result};
use crate::sync::Mutex;
use crate::types::Secret;

const TIMEOUT: Duration = Duration::from_secs(1);
/// For this long after a failure nobody waits for the server.
const RETRY_AFTER: Duration = Duration::from_millis(250);
const MOST_IDLE_CONNECTIONS: usize = 32;

/// Where Redis or Valkey is, as a setting: `redis://[[user]:password@]host[:port][/database]`, or
/// `unix:///path`. `redis://` can be left out. `Debug` hides the password.
#[derive(Clone)]
pub struct RedisUrl {
    text: Secret,
    /// `None` for a setting that was left blank.
    pub(super) client: Option<Client>,
}

impl FromStr for RedisUrl {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim();
        let url = if text.contains(":/") { text.to_owned() } else { format!("redis://{text}") };
        let client = (!text.is_empty()).then(|| Client::open(url)).transpose().map_err(|error| {
            Error::internal(format_args!(
                "expected a URL such as redis://:password@host:6379, with any `#`, `/` or `?` in \
                 the password percent-encoded ({error})"
            ))
        })?;
        Ok(Self { text: text.into(), client })
    }
}

impl<'de> Deserialize<'de> for RedisUrl {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Secret::deserialize(deserializer)?.expose().parse().map_err(de::Error::custom)
    }
}

impl PartialEq for RedisUrl {
    fn eq(&self, other: &Self) -> bool {
        self.text.expose() == other.text.expose()
    }
}

impl fmt::Debug for RedisUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("RedisUrl").field(&self.text).finish()
    }
}

#[derive(Clone)]
pub(super) enum Failure {
    /// The server did nothing, so the script can be sent again.
    NotRun(Error),
    /// The script was sent, and no answer came.
    Unanswered(Error),
}

impl From<Failure> for Error {
    fn from((Failure::NotRun(error) | Failure::Unanswered(error)): Failure) -> Self {
        error
    }
}

pub(super) struct Server {
    client: Client,
    idle: Mutex<Vec<Connection>>,
    outage: Mutex<Option<(Instant, Error)>>,
}

impl Server {
    pub fn new(client: &Client) -> Result<Self> {
        let info = client.get_connection_info().clone();
        // Two commands fewer to time out on.
        let settings = info.redis_settings().clone().set_skip_set_lib_name();
        let client = Client::open(info.set_redis_settings(settings))?;
        Ok(Self { client, idle: Mutex::default(), outage: Mutex::default() })
    }

    pub fn run<T: FromRedisValue>(&self, script: &ScriptInvocation) -> Result<T, Failure> {
        if let Some((since, error)) = &*self.outage.lock()
            && since.elapsed() < RETRY_AFTER
        {
            return Err(Failure::NotRun(error.clone()));
        }
        loop {
            let idle = self.idle.lock().pop();
            let was_idle = idle.is_some();
            let mut connection = match idle.map_or_else(|| self.connect(), Ok) {
                Ok(connection) => connection,
                Err(error) => return Err(Failure::NotRun(self.begin_outage(&error))),
            };
            match script.invoke(&mut connection) {
                Ok(answer) => {
                    let mut idle = self.idle.lock();
                    if idle.len() < MOST_IDLE_CONNECTIONS {
                        idle.push(connection);
                    }
                    return Ok(answer);
                }
                // The server has restarted, or closes connections that are idle.
                Err(error) if was_idle && error.is_connection_dropped() => self.idle.lock().clear(),
                Err(error) if error.is_io_error() => {
                    return Err(Failure::Unanswered(self.begin_outage(&error)));
                }
                Err(error) => return Err(Failure::NotRun(self.describe(&error))),
            }
        }
    }

    fn connect(&self) -> redis::RedisResult<Connection> {
        // It holds for each of `AUTH` and `SELECT`.
        let connection = self.client.get_connection_with_timeout(TIMEOUT / 2)?;
        connection.set_read_timeout(Some(TIMEOUT))?;
        connection.set_write_timeout(Some(TIMEOUT))?;
        Ok(connection)
    }

    fn begin_outage(&self, cause: &redis::RedisError) -> Error {
        self.idle.lock().clear();
        self.outage.lock().insert((Instant::now(), self.describe(cause))).1.clone()
    }

    fn describe(&self, cause: &redis::RedisError) -> Error {
        let address = self.client.get_connection_info().addr();
        let cause: &dyn fmt::Display = if cause.is_timeout() { &"no answer" } else { cause };
        Error::internal(format_args!("Redis at {address}: {cause}"))
            .with_status(StatusCode::SERVICE_UNAVAILABLE)
    }
}

#[test]
fn a_url_needs_no_scheme_and_its_error_shows_no_password() {
    let client = "127.0.0.1:6380".parse::<RedisUrl>().unwrap().client.unwrap();
    assert_eq!(client.get_connection_info().addr().to_string(), "127.0.0.1:6380");
    let error = "redis://:top#secret@127.0.0.1".parse::<RedisUrl>().unwrap_err().to_string();
    assert!(error.contains("percent-encoded") && !error.contains("secret"), "{error}");
}
