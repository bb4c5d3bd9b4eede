//! When the service does the work that nobody asks for.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::after;
use crate::PolicyError;
use crate::request::invalid;

/// How soon a suspension must hold everywhere. The self-test fails past it.
pub const STOP_TARGET: Duration = Duration::from_secs(10);

const LONGEST_PERIOD_SECONDS: u32 = 31 * 24 * 3600;
/// A routine that has never run waits for its period, but no longer than this.
const FIRST_RUN_WITHIN: SignedDuration = SignedDuration::from_mins(10);
const FIRST_RETRY_SECONDS: i64 = 10;
const LONGEST_RETRY_SECONDS: i64 = 600;
const GIVE_UP_AFTER: SignedDuration = SignedDuration::from_hours(72);

/// Work that one replica does at intervals.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Routine {
    /// Its name.
    pub name: String,
    /// Whether it runs on its schedule.
    pub enabled: bool,
    /// How often.
    pub every_seconds: u32,
    /// When it last started.
    #[schemars(with = "Option<String>")]
    pub last_started_at: Option<Timestamp>,
    /// When it last succeeded.
    #[schemars(with = "Option<String>")]
    pub last_success_at: Option<Timestamp>,
}

/// A change to a routine's schedule. What is left out stays as it is.
#[derive(Debug, Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RoutineChange {
    /// Whether it runs.
    pub enabled: Option<bool>,
    /// How often, from a second to 31 days.
    pub every_seconds: Option<u32>,
}

impl Routine {
    /// Applies a change.
    pub fn change(&mut self, change: RoutineChange) -> Result<(), PolicyError> {
        let every_seconds = change.every_seconds.unwrap_or(self.every_seconds);
        if !(1..=LONGEST_PERIOD_SECONDS).contains(&every_seconds) {
            let problem = format!("`every_seconds` must be from 1 to {LONGEST_PERIOD_SECONDS}");
            return Err(invalid(problem));
        }
        self.enabled = change.enabled.unwrap_or(self.enabled);
        self.every_seconds = every_seconds;
        Ok(())
    }

    /// Whether a replica that has been up since `up_since` should start it.
    pub fn is_due(&self, up_since: Timestamp, now: Timestamp) -> bool {
        let period = SignedDuration::from_secs(self.every_seconds.into());
        let next_start = match self.last_started_at {
            Some(last) => after(last, period),
            None => after(up_since, period.min(FIRST_RUN_WITHIN)),
        };
        self.enabled && next_start <= now
    }
}

/// A notification.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Notification {
    /// Its id, by which a receiver can drop a repeat.
    pub id: String,
    /// The JSON to send.
    pub body: String,
    /// When it was written.
    pub created_at: Timestamp,
    /// How many times it was tried.
    pub attempts: u32,
    /// When it is next tried.
    pub due_at: Timestamp,
}

impl Notification {
    /// When to try again if an attempt at `now` fails. `None` gives the notification up.
    pub fn retry_at(&self, now: Timestamp) -> Option<Timestamp> {
        let doubled = FIRST_RETRY_SECONDS << self.attempts.min(10);
        let pause = SignedDuration::from_secs(doubled.min(LONGEST_RETRY_SECONDS));
        (now < after(self.created_at, GIVE_UP_AFTER)).then(|| after(now, pause))
    }
}
