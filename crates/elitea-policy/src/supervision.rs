//! A run as a service sees it from outside: how it ends, what it has spent and when it may pass
//! a cap.

use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::caps::{Cap, CapReached, RunCaps, Used};
use crate::ledger::Outcome;
use crate::named::named_enum;
use crate::{Money, PolicyError, Refusal};

/// How long an override of a cap waits for the next run of its conversation.
pub const OVERRIDE_LIFETIME: SignedDuration = SignedDuration::from_hours(1);

named_enum! {
    /// Whether a run goes on, and if not, how it ended.
    pub enum RunState {
        /// It is in flight, or paused.
        Running = "running",
        /// It finished.
        Succeeded = "succeeded",
        /// It ended with an error.
        Failed = "failed",
        /// It was stopped from outside.
        Cancelled = "cancelled",
    }
}

/// How a run ended.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Ending {
    /// `succeeded`, `failed` or `cancelled`.
    pub state: RunState,
    /// A code that says why, such as `suspended` or the code of the worker's error.
    pub reason: Option<String>,
    /// The cap that stopped it.
    pub cap: Option<Cap>,
}

impl Ending {
    /// A stop from outside the run.
    pub fn cancelled(reason: &str) -> Self {
        Self {
            state: RunState::Cancelled,
            reason: Some(reason.to_owned()),
            cap: None,
        }
    }

    /// A failure with this code.
    pub fn failed(reason: &str) -> Self {
        Self {
            state: RunState::Failed,
            ..Self::cancelled(reason)
        }
    }

    /// A stop at a cap. The wall and spend caps cancel a run; the others fail it.
    pub fn at_cap(cap: Cap) -> Self {
        let ending = match cap {
            Cap::MaxWallSeconds | Cap::MaxSpend => Self::cancelled("cap_reached"),
            _ => Self::failed("cap_reached"),
        };
        Self {
            cap: Some(cap),
            ..ending
        }
    }

    /// The end that this outcome of a pause brings to its run, if any.
    pub fn after(outcome: Outcome) -> Option<Self> {
        let ends_run = matches!(outcome, Outcome::UnattendedFailed | Outcome::TimedOut);
        outcome
            .unattended_reason()
            .filter(|_| ends_run)
            .map(Self::failed)
    }

    /// The ending that stands when `reported` arrives after this one. The first stands, except
    /// that a cap which the worker had already reached is not hidden by a cancel.
    #[must_use]
    pub fn then(self, reported: Self) -> Self {
        let plain_cancel = self.state == RunState::Cancelled && self.cap.is_none();
        if plain_cancel && reported.cap.is_some() {
            reported
        } else {
            self
        }
    }

    /// Whether the breaker's error rate counts the run as failed. `None` leaves it out.
    pub fn counts_as_failed(&self) -> Option<bool> {
        match self.state {
            _ if self.cap.is_some() => None,
            RunState::Failed => Some(true),
            RunState::Succeeded => Some(false),
            RunState::Running | RunState::Cancelled => None,
        }
    }

    /// What a worker that tries to go on is told.
    pub fn refusal(&self) -> PolicyError {
        if let Some(cap) = self.cap {
            return CapReached(cap).into();
        }
        let reason = self.reason.as_deref();
        let mut unattended = Outcome::ALL
            .iter()
            .filter_map(|outcome| outcome.unattended_reason());
        if let Some(code) = unattended.find(|&code| Some(code) == reason) {
            return PolicyError::new(code, "the run needed an approval, and no person gave one");
        }
        let (code, what) = match self.state {
            RunState::Cancelled => ("run_cancelled", "was cancelled"),
            _ => ("run_ended", "has ended"),
        };
        let why = reason
            .map(|reason| format!(": {reason}"))
            .unwrap_or_default();
        PolicyError::new(code, format!("the run {what}{why}"))
    }
}

/// A run's spend as two witnesses report it. Both see the model calls that pass the gateway.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Spend {
    /// Everything that the worker counted.
    pub worker: Money,
    /// The part of that which did not pass the gateway, such as metered tools.
    pub outside_gateway: Money,
    /// What the gateway counted.
    pub gateway: Money,
}

impl Spend {
    /// The total, in which a call counts once whether one witness reports it or both.
    pub fn total(&self) -> Money {
        self.worker
            .max(self.gateway.saturating_add(self.outside_gateway))
    }

    /// Takes a worker's running totals. A repeated or late report changes nothing.
    pub fn report(&mut self, worker: Money, outside_gateway: Money) {
        self.worker = self.worker.max(worker);
        self.outside_gateway = self.outside_gateway.max(outside_gateway);
    }
}

impl RunCaps {
    /// The wall or spend cap that a run is past. The other caps are the worker's to enforce.
    pub fn passed(&self, admitted_at: Timestamp, spend: &Spend, now: Timestamp) -> Option<Cap> {
        let used = Used {
            spend: spend.total(),
            ..Used::default()
        };
        self.exceeded_by(&used, now.duration_since(admitted_at))
    }
}

/// What is known when someone asks to let the next run of a conversation past a cap.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct OverrideFacts {
    /// The cap that stopped the answer.
    pub cap: Option<Cap>,
    /// Whether the answer belongs to a conversation.
    pub has_conversation: bool,
    /// Whether the answer has had an override.
    pub already_overridden: bool,
    /// Whether the conversation has an override that is neither used nor expired.
    pub unused_override: bool,
}

/// Why a cap is not overridden.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum OverrideRefused {
    /// There is no cap to raise.
    #[error("no run cap stopped this answer")]
    NotStoppedByCap,
    /// There is no next run to raise it for.
    #[error("this run was admitted without a `conversation_id`, so it has no next run")]
    NoConversation,
    /// One override for each answer.
    #[error("this answer has already had its override")]
    AlreadyOverridden,
    /// One unused override for each conversation.
    #[error("this conversation already has an unused override")]
    Pending,
}

impl Refusal for OverrideRefused {
    fn code(&self) -> &'static str {
        match self {
            Self::NotStoppedByCap => "not_stopped_by_cap",
            Self::NoConversation => "no_conversation",
            Self::AlreadyOverridden => "already_overridden",
            Self::Pending => "override_pending",
        }
    }
}

impl OverrideFacts {
    /// The cap that the next run gets twice of.
    pub fn grant(&self) -> Result<Cap, OverrideRefused> {
        match self.cap {
            None => Err(OverrideRefused::NotStoppedByCap),
            Some(_) if !self.has_conversation => Err(OverrideRefused::NoConversation),
            Some(_) if self.already_overridden => Err(OverrideRefused::AlreadyOverridden),
            Some(_) if self.unused_override => Err(OverrideRefused::Pending),
            Some(cap) => Ok(cap),
        }
    }
}
