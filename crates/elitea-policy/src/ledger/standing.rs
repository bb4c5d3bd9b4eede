//! A step has one decision, and an approval has one use.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Action, Outcome, PauseKind};
use crate::Refusal;
use crate::arguments::Arguments;

/// Where a pause stands.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Standing {
    /// Why the run paused.
    pub kind: PauseKind,
    /// Whether it holds a tool call.
    pub is_tool_call: bool,
    /// The digest of the paused call's arguments.
    pub argument_digest: Option<String>,
    /// When an unattended wait times out.
    pub expires_at: Option<Timestamp>,
    /// The decision, once there is one.
    pub outcome: Option<Outcome>,
    /// Whether a worker has used the approval.
    pub claimed: bool,
}

/// Why a decision or a claim is refused.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum LedgerError {
    /// Another decision came first.
    #[error("this step is already decided: {0}")]
    AlreadyDecided(Outcome),
    /// The pause does not offer the action.
    #[error("a `{0}` pause does not offer `{1}`")]
    NotOffered(PauseKind, Action),
    /// The edit cannot be applied.
    #[error("{0}")]
    BadEdit(&'static str),
    /// No person has let the step run.
    #[error("this step is not approved")]
    NotApproved,
    /// The approval was used.
    #[error("this approval was already used")]
    AlreadyClaimed,
    /// The approval is for other arguments.
    #[error("these are not the arguments that were approved")]
    DigestMismatch,
}

impl Refusal for LedgerError {
    fn code(&self) -> &'static str {
        match self {
            Self::AlreadyDecided(_) => "approval_already_decided",
            Self::NotOffered(..) => "approval_action_not_offered",
            Self::BadEdit(_) => "approval_edit_invalid",
            Self::NotApproved => "approval_not_granted",
            Self::AlreadyClaimed => "approval_already_claimed",
            Self::DigestMismatch => "approval_digest_mismatch",
        }
    }
}

impl Standing {
    /// Whether the wait has run out with no decision.
    pub fn is_overdue(&self, now: Timestamp) -> bool {
        self.outcome.is_none() && self.expires_at.is_some_and(|deadline| deadline <= now)
    }

    /// What a person's action records. A step is decided only once, so a `patch` that the run
    /// could not apply is refused here, while the person can still correct it.
    pub fn decide(&self, action: Action, patch: Option<&str>) -> Result<Outcome, LedgerError> {
        if let Some(winner) = self.outcome {
            return Err(LedgerError::AlreadyDecided(winner));
        }
        if !self.kind.actions().contains(&action) {
            return Err(LedgerError::NotOffered(self.kind, action));
        }
        match (action == Action::Edit && self.is_tool_call, patch) {
            (true, Some(patch)) => check_patch(patch),
            (true, None) => Err("an edit needs a `patch` to the arguments"),
            (false, Some(_)) => Err("a `patch` goes only with an edit of a tool call"),
            (false, None) => Ok(()),
        }
        .map_err(LedgerError::BadEdit)?;
        Ok(action.outcome())
    }

    /// Whether a worker may now run the step that it paused with `argument_digest`. It alone holds
    /// the unmasked arguments, so after an edit it states their new digest.
    pub fn claim(
        &self,
        argument_digest: Option<&str>,
        edited_digest: Option<&str>,
    ) -> Result<(), LedgerError> {
        let was_edited = self.is_tool_call && self.outcome == Some(Outcome::Edited);
        if !self.outcome.is_some_and(Outcome::allows) {
            Err(LedgerError::NotApproved)
        } else if self.claimed {
            Err(LedgerError::AlreadyClaimed)
        } else if argument_digest != self.argument_digest.as_deref()
            || edited_digest.is_some() != was_edited
        {
            Err(LedgerError::DigestMismatch)
        } else {
            Ok(())
        }
    }
}

fn check_patch(patch: &str) -> Result<(), &'static str> {
    match Arguments::parse(patch).as_ref().map(Arguments::canonical) {
        Ok(patch) if patch.contains("[REDACTED:") => {
            Err("the `patch` holds a masked value from the display; leave that key out")
        }
        Ok(patch) if patch.starts_with('{') => Ok(()),
        _ => Err("a `patch` is a JSON object of the changed arguments, with no key twice"),
    }
}
