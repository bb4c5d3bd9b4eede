//! How a run ends.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Usage;
use crate::caps::{Cap, CapReached, Used};
use crate::ledger::Outcome;
use crate::named::named_enum;
use crate::request::invalid;
use crate::{Money, PolicyError};

const LONGEST_CODE: usize = 128;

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
    pub(super) fn refusal(&self) -> PolicyError {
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

/// A worker's word that its run is over.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EndReport {
    /// `succeeded`, `failed` or `cancelled`.
    pub state: RunState,
    /// The code of the error: letters, digits and `_.:-`, never a message.
    pub reason: Option<String>,
    /// The cap that stopped the run.
    pub cap: Option<Cap>,
    /// Everything that the worker has counted.
    #[serde(default)]
    pub used: Used,
    /// The part of `used.spend` that did not pass the gateway.
    #[serde(default)]
    pub spend_outside_gateway: Money,
}

impl EndReport {
    /// The final totals.
    pub fn usage(&self) -> Usage {
        Usage {
            used: self.used,
            spend_outside_gateway: self.spend_outside_gateway,
        }
    }

    /// The ending that the worker reports, if it is one.
    pub fn ending(&self) -> Result<Ending, PolicyError> {
        let is_code = |reason: &String| {
            (1..=LONGEST_CODE).contains(&reason.len())
                && reason
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || "_.:-".contains(c))
        };
        let problem = match (self.state, self.cap) {
            _ if !self.reason.iter().all(is_code) => "`reason` must be a short code, not a message",
            (RunState::Running, _) => "`state` must be `succeeded`, `failed` or `cancelled`",
            (RunState::Succeeded, Some(_)) => "a run that a `cap` stopped has not succeeded",
            (_, Some(cap)) => return Ok(Ending::at_cap(cap)),
            _ if self.reason.as_deref() == Some("CAP_REACHED") => "`CAP_REACHED` needs its `cap`",
            (state, cap) => {
                let reason = self.reason.clone();
                return Ok(Ending { state, reason, cap });
            }
        };
        Err(invalid(problem))
    }
}
