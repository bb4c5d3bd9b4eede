//! What a run refuses, apart from what the single controls do.

use serde_json::Value;

use super::MAX_DELEGATIONS_ABOVE_PAUSE;
use crate::Refusal;
use crate::approval::ApprovalRule;
use crate::ledger::Action;

#[derive(Debug, thiserror::Error)]
pub(super) enum RunError {
    #[error("{0}")]
    Invalid(String),
    #[error("this run has no such agent")]
    UnknownAgent,
    #[error("this run has no such call in flight; each one is reported once")]
    UnknownCall,
    #[error("the agent reached its step limit of {0} model calls")]
    StepLimit(u32),
    #[error("the policy does not allow this call: {0}")]
    Denied(ApprovalRule),
    #[error("this step needs a person's approval, and this run cannot pause for one")]
    CannotPause,
    #[error(
        "this step needs a person, and a run can pause at most {MAX_DELEGATIONS_ABOVE_PAUSE} \
         delegations below its root"
    )]
    TooDeepToPause,
    #[error("this step needs a person, and {0} steps of this run are waiting already")]
    TooManyPauses(usize),
    #[error("this step needs a person's approval, and the run has no approver")]
    NoApprover,
    #[error("this step was skipped, because it needs approval and the run has no approver")]
    Skipped,
    #[error("nobody answered the approval request in time")]
    TimedOut,
    #[error("a person rejected this step")]
    Rejected,
    #[error("this run has no such pause")]
    UnknownPause,
    #[error("this pause has been decided already")]
    AlreadyDecided,
    #[error("this pause does not offer `{0}`; it offers {offered}", offered = list(.1))]
    NotOffered(Action, &'static [Action]),
    #[error("these are not the arguments that the run paused on")]
    DigestMismatch,
    #[error("{0}")]
    BadEdit(&'static str),
    #[error("the saved run cannot be read: {0}")]
    Unreadable(String),
}

impl Refusal for RunError {
    fn code(&self) -> &'static str {
        match self {
            Self::Invalid(_) | Self::UnknownAgent | Self::UnknownCall => "RUN_INVALID",
            Self::StepLimit(_) => "STEP_LIMIT_REACHED",
            Self::Denied(_) => "TOOL_CALL_DENIED",
            Self::CannotPause | Self::TooDeepToPause | Self::TooManyPauses(_) => {
                "PAUSE_UNSUPPORTED"
            }
            Self::NoApprover => "approval_required_unattended",
            Self::Skipped => "approval_skipped_unattended",
            Self::TimedOut => "approval_timed_out",
            Self::Rejected => "APPROVAL_REJECTED",
            Self::UnknownPause => "PAUSE_UNKNOWN",
            Self::AlreadyDecided => "PAUSE_ALREADY_DECIDED",
            Self::NotOffered(..) => "ACTION_NOT_OFFERED",
            Self::DigestMismatch => "ARGUMENT_DIGEST_MISMATCH",
            Self::BadEdit(_) => "EDIT_REFUSED",
            Self::Unreadable(_) => "SAVED_RUN_INVALID",
        }
    }

    fn details(&self) -> Vec<(&'static str, Value)> {
        match self {
            Self::StepLimit(limit) => vec![("step_limit", (*limit).into())],
            Self::Denied(rule) => vec![("approval_rule", serde_json::json!(rule))],
            _ => Vec::new(),
        }
    }
}

fn list(actions: &[Action]) -> String {
    let names: Vec<_> = actions.iter().map(|action| action.as_str()).collect();
    names.join(", ")
}
