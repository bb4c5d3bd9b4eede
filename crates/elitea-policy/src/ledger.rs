//! Approval evidence: what can happen to a paused step, and what a run with no approver does.

mod approval;
mod outcome;
mod report;
mod unattended;

pub use approval::{Approval, Claim, Decision, LedgerError};
pub use outcome::{Action, Outcome, PauseKind, PausePath, Phase};
pub use report::PauseReport;
pub use unattended::{Circumstances, Handling, OnApprovalRequired, Origin, Settings, handle_pause};
