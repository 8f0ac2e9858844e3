//! Trying again after a fault that may pass: how long to wait, and when to give up.

use std::time::{Duration, Instant, SystemTime};

use plimsoll_tasks::CancellationToken;
use reqwest::{Response, StatusCode};

use super::Hub;
use super::connection::{Stop, header};
use crate::Retry;
use crate::progress::in_words;

/// Each pause is twice the one before, up to this many times the first.
const MAX_GROWTH: u32 = 60;

/// A fault that another try may not meet.
pub(crate) struct Interruption {
    /// To follow a colon, as in "the server answered 503 Service Unavailable".
    pub cause: String,
    /// How long the server asked to be left alone.
    pub wanted_pause: Option<Duration>,
    /// What it comes to if it does not pass.
    pub outcome: Stop,
}

pub struct BackOff<'a> {
    first_pause: Duration,
    cancel: &'a CancellationToken,
    max_pauses: u32,
    max_wanted_pause: Duration,
    /// Since a try last got further than any before it.
    pauses: u32,
    furthest: u64,
}

impl<'a> BackOff<'a> {
    /// Nobody need watch a download, so it sits out some five minutes in which nothing arrives.
    pub fn for_download(hub: &Hub, cancel: &'a CancellationToken) -> Self {
        Self { max_pauses: 10, max_wanted_pause: Duration::from_secs(3600), ..Self::for_query(hub, cancel) }
    }

    /// Someone is waiting for the answer.
    pub fn for_query(hub: &Hub, cancel: &'a CancellationToken) -> Self {
        let (max_pauses, max_wanted_pause) = (3, Duration::from_secs(60));
        Self { first_pause: hub.first_pause, cancel, max_pauses, max_wanted_pause, pauses: 0, furthest: 0 }
    }

    /// Returns when it is time for the next try, or with the reason why there is none. `arrived_bytes` is
    /// how far all tries have got. `tell` hears of each second of the wait, and with none, of its end.
    pub fn wait(
        &mut self,
        stop: Stop,
        arrived_bytes: u64,
        tell: &mut dyn FnMut(Option<Retry>),
    ) -> Result<(), Stop> {
        let Stop::Interrupted(interruption) = stop else { return Err(stop) };
        let Interruption { cause, wanted_pause, outcome } = *interruption;
        if arrived_bytes > self.furthest {
            (self.furthest, self.pauses) = (arrived_bytes, 0);
        }
        let wanted_pause = wanted_pause.unwrap_or_default();
        if self.pauses >= self.max_pauses || wanted_pause > self.max_wanted_pause {
            return Err(outcome.adding(&match whole_seconds(wanted_pause) {
                0 => format!("Plimsoll tried {} times in a row and got no further.", self.pauses + 1),
                seconds => {
                    format!("The server asks Plimsoll to wait for {} before trying again.", in_words(seconds))
                }
            }));
        }
        let pause = wanted_pause.max(self.first_pause * (1 << self.pauses).min(MAX_GROWTH));
        self.pauses += 1;

        let (started, seconds) = (Instant::now(), whole_seconds(pause));
        for seconds_left in (1..=seconds).rev() {
            tell(Some(Retry { cause: cause.clone(), seconds, seconds_left }));
            let next = pause.saturating_sub(Duration::from_secs(seconds_left - 1));
            plimsoll_tasks::pause(self.cancel, next.saturating_sub(started.elapsed()))?;
        }
        tell(None);
        Ok(())
    }
}

/// Whether the same request may be answered later.
pub fn is_passing(status: StatusCode) -> bool {
    let is_lasting = [
        StatusCode::NOT_IMPLEMENTED,
        StatusCode::HTTP_VERSION_NOT_SUPPORTED,
        StatusCode::NETWORK_AUTHENTICATION_REQUIRED,
    ]
    .contains(&status);
    status.is_server_error() && !is_lasting
        || [StatusCode::REQUEST_TIMEOUT, StatusCode::TOO_MANY_REQUESTS].contains(&status)
}

/// The longer of `Retry-After` and the hub's own `RateLimit: "api";r=0;t=55`, where `t` is the seconds until
/// the limit lifts. The hub sends that with other answers too, while there are requests left.
pub fn wanted_pause(response: &Response) -> Option<Duration> {
    let seconds = |text: &str| text.trim().parse().ok().map(Duration::from_secs);
    let date = |text: &str| httpdate::parse_http_date(text.trim()).ok();
    // By the server's own clock, since this computer's may be wrong.
    let now = header(response, "date").and_then(date).unwrap_or_else(SystemTime::now);
    let retry_after = header(response, "retry-after")
        .and_then(|text| seconds(text).or_else(|| date(text)?.duration_since(now).ok()));
    let rate_limit = header(response, "ratelimit")
        .filter(|_| response.status() == StatusCode::TOO_MANY_REQUESTS)
        .and_then(|limit| seconds(limit.split(';').find_map(|part| part.trim().strip_prefix("t="))?));
    retry_after.max(rate_limit)
}

fn whole_seconds(time: Duration) -> u64 {
    time.as_secs().saturating_add((time.subsec_nanos() > 0).into())
}
