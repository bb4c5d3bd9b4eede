//! Runs that no person watches. No setting approves a step.

use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Outcome, PauseKind};
use crate::SettingError;
use crate::named::named_enum;
use crate::setting::in_range;

named_enum! {
    /// What started a run.
    #[derive(Default)]
    pub enum Origin {
        /// A person, who can answer its pauses.
        #[default]
        Manual = "manual",
        /// A schedule.
        Schedule = "schedule",
        /// A webhook trigger.
        Webhook = "webhook",
    }
}

named_enum! {
    /// What an unattended run does at a step that needs approval.
    #[derive(Default)]
    pub enum OnApprovalRequired {
        /// End the run with `approval_required_unattended`.
        #[default]
        Fail = "fail",
        /// Refuse the step and tell the model.
        Skip = "skip",
        /// Pause and notify the run's owner.
        NotifyAndWait = "notify_and_wait",
    }
}

/// Approvals in runs that a schedule or a webhook started.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "ApprovalSettings")]
pub struct Settings {
    /// What a run does when it has no `on_approval_required` of its own.
    pub unattended_default: OnApprovalRequired,
    /// How long `notify_and_wait` waits.
    #[schemars(range(min = 1, max = 720))]
    pub unattended_wait_hours: u32,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            unattended_default: OnApprovalRequired::Fail,
            unattended_wait_hours: 24,
        }
    }
}

impl Settings {
    /// Checks the ranges.
    pub fn validate(&self) -> Result<(), SettingError> {
        in_range("unattended_wait_hours", self.unattended_wait_hours, 1..=720).map(drop)
    }

    /// When a wait that starts at `now` times out.
    pub fn wait_deadline(&self, now: Timestamp) -> Timestamp {
        let wait = SignedDuration::from_hours(self.unattended_wait_hours.into());
        now.checked_add(wait).unwrap_or(Timestamp::MAX)
    }
}

/// The facts about a pause that bear on how it is handled.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Circumstances {
    /// What started the run.
    pub origin: Origin,
    /// The setting that the run started with.
    pub on_approval_required: OnApprovalRequired,
    /// Why the run paused.
    #[serde(default)]
    pub kind: PauseKind,
    /// Whether the run has an owner who can be notified and acted for.
    pub has_owner: bool,
    /// Whether the pause also waits for someone to sign in to a toolkit.
    #[serde(default)]
    pub awaits_credential: bool,
}

named_enum! {
    /// What happens to a pause.
    pub enum Handling {
        /// The run waits for the person who started it, without a deadline.
        Wait = "wait",
        /// The run waits for its owner until [`Settings::wait_deadline`].
        NotifyAndWait = "notify_and_wait",
        /// The step is refused and the run goes on.
        Skip = "skip",
        /// The run ends.
        Fail = "fail",
    }
}

impl Handling {
    /// The ledger row that follows the pause row at once.
    pub fn outcome(self) -> Option<Outcome> {
        match self {
            Self::Wait => None,
            Self::NotifyAndWait => Some(Outcome::UnattendedWaiting),
            Self::Skip => Some(Outcome::UnattendedSkipped),
            Self::Fail => Some(Outcome::UnattendedFailed),
        }
    }
}

/// Says what happens to a pause.
pub fn handle_pause(pause: Circumstances) -> Handling {
    if pause.origin == Origin::Manual {
        return Handling::Wait;
    }
    match pause.on_approval_required {
        _ if pause.awaits_credential || !pause.has_owner => Handling::Fail,
        OnApprovalRequired::NotifyAndWait => Handling::NotifyAndWait,
        OnApprovalRequired::Skip if pause.kind.can_be_refused() => Handling::Skip,
        OnApprovalRequired::Skip | OnApprovalRequired::Fail => Handling::Fail,
    }
}
