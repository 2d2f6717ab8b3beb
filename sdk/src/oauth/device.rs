//! The device flow (RFC 8628). The panel polls at its own pace, so this keeps the provider's.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::{Duration, Instant, SystemTime};

use http::StatusCode;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::exchange::{Reply, required, seconds, text, unusable};
use super::{OAuth, Step, random, with_query};
use crate::capability::auth_provider::{Login, LoginPoll};
use crate::error::{Error, ErrorKind, Result};
use crate::host::Context;
use crate::sync::lock;
use crate::types::Secret;

const GRANT_TYPE: &str = "urn:ietf:params:oauth:grant-type:device_code";
/// The RFC's default interval, and what each `slow_down` adds.
const FIVE_SECONDS: Duration = Duration::from_secs(5);
/// The host forgets a login after this long.
const LONGEST_LOGIN: Duration = Duration::from_secs(30 * 60);

/// By state, with when each was last set. The host keeps a login's session as it was at the start.
static PACES: Mutex<BTreeMap<String, (Instant, Pace)>> = Mutex::new(BTreeMap::new());

#[derive(Serialize, Deserialize)]
struct Session {
    device_code: Secret,
    pace: Pace,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Pace {
    interval: Duration,
    next_poll: SystemTime,
    expires: SystemTime,
}

pub(super) fn start(oauth: &OAuth, cx: &Context, device_url: &str) -> Result<Login> {
    let params = oauth.params.iter().map(|(name, value)| (&**name, &**value));
    let reply = oauth.post(cx, Step::StartDevice, device_url, params)?.granted()?;
    let (page, user_code) = (page(&reply)?, required(&reply, "user_code")?);
    log::info!("to log in, open {page} and confirm the code {user_code}");

    let interval = seconds(&reply, "interval").unwrap_or(FIVE_SECONDS);
    let expires = cx.now() + seconds(&reply, "expires_in").unwrap_or(LONGEST_LOGIN);
    let pace = Pace { interval, next_poll: cx.now() + interval, expires };
    let session = Session { device_code: required(&reply, "device_code")?.into(), pace };
    Ok(Login::new(page, random()?).session(&session).expires_at(expires))
}

/// The panel shows nothing of a login but this address, so the user code must be in it.
fn page(reply: &Value) -> Result<String> {
    let user_code = required(reply, "user_code")?;
    // Google spells it with an `l`.
    let given = text(reply, "verification_uri_complete").or(text(reply, "verification_url"));
    match given.map_or_else(|| required(reply, "verification_uri"), Ok)? {
        page if !page.starts_with("https://") && !page.starts_with("http://") => {
            Err(unusable("has a verification address that is not a web page"))
        }
        page if page.contains(user_code) => Ok(page.into()),
        page if page.contains("user_code=") => with_query(page, &[("your_code", user_code)]),
        page => with_query(page, &[("user_code", user_code)]),
    }
}

pub(super) fn poll(oauth: &OAuth, cx: &Context, request: &LoginPoll) -> Result<Option<Value>> {
    let Session { device_code, pace } = request.session()?;
    let ended = |why| Err(Error::new(StatusCode::UNAUTHORIZED, why));
    if cx.now() >= pace.expires {
        return ended("the code expired before the login was approved");
    }
    let Some(pace) = take_turn(request.state(), pace, cx.now()) else { return Ok(None) };

    let params = [("grant_type", GRANT_TYPE), ("device_code", device_code.expose())];
    let backed_off = (pace.interval * 2).max(Duration::from_secs(1));
    let interval = match oauth.post(cx, Step::PollDevice, &oauth.token_url, params) {
        Err(error) if matches!(error.kind(), ErrorKind::Host | ErrorKind::TimedOut) => {
            log::warn!("polling a login: {error}");
            backed_off
        }
        Err(error) => return Err(error),
        Ok(reply) => match reply.refusal.as_deref() {
            Some("authorization_pending") => pace.interval,
            Some("slow_down") => pace.interval + FIVE_SECONDS,
            Some("access_denied") => return ended("the login was refused: access_denied"),
            Some("expired_token") => {
                return ended("the code expired before the login was approved");
            }
            _ if is_overloaded(&reply) => backed_off,
            _ => return reply.granted().map(Some),
        },
    };
    let pace = Pace { interval, next_poll: cx.now() + interval, ..pace };
    lock(&PACES).insert(request.state().into(), (Instant::now(), pace));
    Ok(None)
}

/// The login's pace, if a poll is due. No other is due until this one sets the next.
fn take_turn(state: &str, first: Pace, now: SystemTime) -> Option<Pace> {
    let mut paces = lock(&PACES);
    paces.retain(|_, (set, _)| set.elapsed() < LONGEST_LOGIN);
    let (_, pace) = paces.entry(state.into()).or_insert((Instant::now(), first));
    (now >= pace.next_poll)
        .then(|| std::mem::replace(pace, Pace { next_poll: pace.expires, ..*pace }))
}

fn is_overloaded(reply: &Reply) -> bool {
    reply.status.is_server_error() || reply.status == StatusCode::TOO_MANY_REQUESTS
}
