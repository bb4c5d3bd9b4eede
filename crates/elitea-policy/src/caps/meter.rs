//! Counting what a run uses against its caps.

use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Cap, RunCaps};
use crate::{Money, Refusal};

/// A run has reached a cap.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error(
    "The run stopped because it reached the maximum {} an administrator set. \
     The task may be incomplete. Check what it completed before you continue.",
    match .0 {
        Cap::MaxWallSeconds => "run time",
        Cap::MaxToolCalls => "number of tool calls",
        Cap::MaxModelTurns => "number of model turns",
        Cap::MaxSpend => "spend",
        Cap::MaxRecordsRead => "number of records read",
    }
)]
pub struct CapReached(pub Cap);

impl Refusal for CapReached {
    fn code(&self) -> &'static str {
        "CAP_REACHED"
    }

    fn details(&self) -> Vec<(&'static str, Value)> {
        vec![("cap", self.0.as_str().into()), ("retryable", false.into())]
    }
}

/// What a run has used so far.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Used {
    /// Calls of toolkit and MCP tools.
    pub tool_calls: u64,
    /// Model calls.
    pub model_turns: u64,
    /// Records that tools returned.
    pub records_read: u64,
    /// Dollars spent.
    pub spend: Money,
}

impl RunCaps {
    /// The first cap that this use is past. Reaching a cap exactly is allowed.
    pub(crate) fn exceeded_by(&self, used: &Used, elapsed: SignedDuration) -> Option<Cap> {
        let is_past = |&cap: &Cap| {
            self.limit(cap)
                .is_some_and(|limit| used.toward(cap, elapsed) > limit)
        };
        Cap::ALL.into_iter().find(is_past)
    }
}

/// Money set aside for a call in flight. Hand it back with [`Meter::settle`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[must_use = "an unsettled reservation stays set aside"]
pub(crate) struct Reservation(Money);

/// The counters of one run. The first cap that it reaches refuses every later call.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Meter {
    caps: RunCaps,
    started_at: Timestamp,
    used: Used,
    reserved: Money,
    reached: Option<Cap>,
}

impl Meter {
    /// A meter for a run that starts `now`.
    pub(crate) fn new(caps: RunCaps, now: Timestamp) -> Self {
        Self {
            caps,
            started_at: now,
            used: Used::default(),
            reserved: Money::ZERO,
            reached: None,
        }
    }

    /// The caps in force.
    pub(crate) fn caps(&self) -> &RunCaps {
        &self.caps
    }

    /// What has been used.
    pub(crate) fn used(&self) -> &Used {
        &self.used
    }

    /// The cap that has refused a call.
    pub(crate) fn reached(&self) -> Option<Cap> {
        self.reached
    }

    /// Counts a call, unless it or an earlier overshoot passes a cap. `call.spend` is an
    /// estimate, which is only set aside.
    pub(crate) fn admit(&mut self, call: Used, now: Timestamp) -> Result<Reservation, CapReached> {
        self.check(call, now)?;
        self.used = self.used.plus(Used {
            spend: Money::ZERO,
            ..call
        });
        self.reserved = self.reserved.saturating_add(call.spend);
        Ok(Reservation(call.spend))
    }

    /// Refuses what [`admit`](Self::admit) would refuse, and counts nothing.
    pub(crate) fn check(&mut self, call: Used, now: Timestamp) -> Result<(), CapReached> {
        let mut after = self.used.plus(call);
        after.spend = after.spend.saturating_add(self.reserved);
        let elapsed = now.duration_since(self.started_at);
        self.reached = self
            .reached
            .or_else(|| self.caps.exceeded_by(&after, elapsed));
        self.reached.map_or(Ok(()), |cap| Err(CapReached(cap)))
    }

    /// Records what a call really cost and read. An overshoot stops the next call.
    pub(crate) fn settle(&mut self, reservation: Reservation, spend: Money, records_read: u64) {
        self.reserved = self.reserved.saturating_sub(reservation.0);
        self.used = self.used.plus(Used {
            spend,
            records_read,
            ..Used::default()
        });
    }

    /// Takes a spend total that is kept elsewhere, if it is higher than this meter's.
    pub(crate) fn observe_spend(&mut self, total: Money) {
        self.used.spend = self.used.spend.max(total);
    }
}

impl Used {
    /// What counts toward `cap`, in the units of [`RunCaps::limit`]. A started second counts.
    pub fn toward(&self, cap: Cap, elapsed: SignedDuration) -> u64 {
        match cap {
            Cap::MaxWallSeconds => u64::try_from(elapsed.as_millis())
                .unwrap_or(0)
                .div_ceil(1000),
            Cap::MaxToolCalls => self.tool_calls,
            Cap::MaxModelTurns => self.model_turns,
            Cap::MaxSpend => self.spend.nanos(),
            Cap::MaxRecordsRead => self.records_read,
        }
    }

    fn plus(self, more: Self) -> Self {
        Self {
            tool_calls: self.tool_calls.saturating_add(more.tool_calls),
            model_turns: self.model_turns.saturating_add(more.model_turns),
            records_read: self.records_read.saturating_add(more.records_read),
            spend: self.spend.saturating_add(more.spend),
        }
    }
}
