//! Approval evidence: what can happen to a paused step, and what a run with no approver does.

mod outcome;
mod standing;
mod unattended;

pub use outcome::{Action, Outcome, PauseKind, PausePath, Phase};
pub use standing::{LedgerError, Standing};
pub use unattended::{Circumstances, Handling, OnApprovalRequired, Origin, Settings, handle_pause};
