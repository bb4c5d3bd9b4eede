//! Approval evidence: what can happen to a paused step, and what a run with no approver does.

mod outcome;
mod unattended;

pub use outcome::{Action, Outcome, PauseKind, Phase};
pub use unattended::{Circumstances, Handling, OnApprovalRequired, Origin, Settings, handle_pause};
