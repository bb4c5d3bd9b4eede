//! Rate limits per agent, user and project.
//!
//! [`ceilings`] says which counters a call must pass, and in which order. [`Counters`] keeps
//! those counters in memory. A host that shares them between replicas keeps one number per
//! [`Counter`] and [`Minute`], and asks [`Ceiling::check`] about it.

mod counters;
mod spec;

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use counters::{Admission, Counters};
pub use spec::{Limits, RateLimitSpec, validate};

use crate::scope::{Caller, CallingAgent, Selection};
use crate::{Refusal, Timestamp};

/// The group of a rate limit entry. A call is checked in this order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Class {
    /// The entry names agents.
    Agent,
    /// The entry names users, and no agents.
    User,
    /// The entry names neither.
    Project,
}

/// What a counter counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Unit {
    /// Calls, counted when they are admitted.
    Requests,
    /// Input and output tokens, counted when a call ends.
    Tokens,
}

/// The identity of one count. Calls with equal counters share it.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Counter {
    /// The name of the entry.
    pub rule: String,
    /// The group of the entry.
    pub class: Class,
    /// What is counted.
    pub unit: Unit,
    /// The counted project, or the one that owns the counted agent.
    pub project_id: Option<u32>,
    /// The counted agent.
    pub agent_id: Option<u32>,
    /// The counted user.
    pub user_id: Option<u32>,
}

/// A counter, and the most that it may reach in a minute.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ceiling {
    /// The count that is limited.
    #[serde(flatten)]
    pub counter: Counter,
    /// A call is refused once the count has reached this.
    pub limit: u64,
}

/// The ceilings that one call must pass.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ceilings {
    /// In the order in which they are checked: agent, user, project.
    pub ordered: Vec<Ceiling>,
    /// An agent throttle could apply, but the agent of the call is not known, so it is left out.
    pub agent_unresolved: bool,
}

/// One window of the clock, as whole minutes since 1970.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Minute(pub i64);

/// A call that found a counter at its ceiling.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error(
    "the {} rate limit `{}` allows {} {} a minute; retry in {retry_after_seconds} s",
    ceiling.counter.class, ceiling.counter.rule.escape_debug(), ceiling.limit, ceiling.counter.unit,
)]
pub struct RateLimited {
    /// The first ceiling that refused the call.
    pub ceiling: Ceiling,
    /// Its count at that moment.
    pub used: u64,
    /// The seconds until the minute ends, rounded up.
    pub retry_after_seconds: u32,
}

/// The ceilings of a call: for each class and unit, that of the narrowest entry that selects the
/// call and limits that unit. Between equally narrow entries, the first name wins.
pub fn ceilings(entries: &[RateLimitSpec], caller: &Caller<'_>) -> Ceilings {
    let mut found = Ceilings::default();
    let mut selected = Vec::new();
    for entry in entries.iter().filter(|entry| entry.limits_something()) {
        match entry.scope.select(caller) {
            Selection::Selected => selected.push(entry),
            Selection::AgentUnresolved => found.agent_unresolved = true,
            Selection::NotSelected => {}
        }
    }
    selected.sort_by_key(|entry| (std::cmp::Reverse(entry.scope.narrowness()), &entry.name));
    for class in [Class::Agent, Class::User, Class::Project] {
        // Tokens come first: that check counts nothing, so its refusal has less to give back.
        for unit in [Unit::Tokens, Unit::Requests] {
            let narrowest = selected
                .iter()
                .find(|entry| entry.class() == class && entry.rate_limit.of(unit) > 0);
            let ceiling = narrowest.map(|entry| Ceiling::new(entry, unit, caller));
            found.ordered.extend(ceiling);
        }
    }
    found
}

impl Ceiling {
    fn new(entry: &RateLimitSpec, unit: Unit, caller: &Caller<'_>) -> Self {
        let class = entry.class();
        let (project_id, agent_id) = match (class, caller.agent) {
            (
                Class::Agent,
                CallingAgent::Known {
                    project_id,
                    agent_id,
                },
            ) => (Some(project_id), Some(agent_id)),
            (Class::Project, _) => (caller.project_id, None),
            _ => (None, None),
        };
        let counter = Counter {
            rule: entry.name.clone(),
            class,
            unit,
            project_id,
            agent_id,
            user_id: caller.user_id.filter(|_| !entry.scope.user_ids.is_empty()),
        };
        let limit = entry.rate_limit.of(unit);
        Self { counter, limit }
    }

    /// Whether a call may pass while the counter stands at `used`.
    pub fn check(&self, used: u64, now: Timestamp) -> Result<(), RateLimited> {
        if used < self.limit {
            return Ok(());
        }
        let into_minute = whole_seconds(now).rem_euclid(60);
        Err(RateLimited {
            ceiling: self.clone(),
            used,
            retry_after_seconds: u32::try_from(60 - into_minute).unwrap_or(60),
        })
    }
}

impl Minute {
    /// The minute that holds `now`.
    pub fn of(now: Timestamp) -> Self {
        Self(whole_seconds(now).div_euclid(60))
    }
}

/// Rounded down, also before 1970.
fn whole_seconds(now: Timestamp) -> i64 {
    now.as_second() - i64::from(now.subsec_nanosecond() < 0)
}

impl Refusal for RateLimited {
    fn code(&self) -> &'static str {
        "rate_limit_exceeded"
    }

    fn details(&self) -> Vec<(&'static str, Value)> {
        let counter = &self.ceiling.counter;
        vec![
            ("rule", counter.rule.as_str().into()),
            ("class", counter.class.to_string().into()),
            ("unit", counter.unit.to_string().into()),
            ("limit", self.ceiling.limit.into()),
            ("retry_after_seconds", self.retry_after_seconds.into()),
        ]
    }
}

impl fmt::Display for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Unit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
