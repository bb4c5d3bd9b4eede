//! A step has one decision, and an approval has one use.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::{Action, Outcome, PauseKind, PausePath};
use crate::approval::ApprovalRule;
use crate::arguments::Arguments;
use crate::audit::{Actor, ApprovalEvidence};
use crate::guardrail::MARKER_PREFIX;
use crate::request::{check_digest, check_length};
use crate::supervision::RunRecord;
use crate::{PolicyError, Refusal};

const LONGEST_TEXT: usize = 64 << 10;

/// A paused step and its decision.
#[derive(Debug, Clone, Default, Serialize, JsonSchema)]
pub struct Approval {
    /// Its number.
    pub id: u64,
    /// The run's project.
    pub project_id: u32,
    /// The run.
    pub run_id: String,
    /// The run's root agent.
    pub agent_id: Option<u32>,
    /// The run's conversation.
    pub conversation_id: Option<String>,
    /// The worker's name for the pause, unique in the run.
    pub pause_id: String,
    /// Why the run paused.
    pub kind: PauseKind,
    /// Where in the run it paused.
    pub path: PausePath,
    /// The model's id for the call.
    pub call_id: Option<String>,
    /// The call's toolkit.
    pub toolkit: Option<String>,
    /// The call's tool.
    pub tool: Option<String>,
    /// The digest of the unmasked arguments.
    pub argument_digest: Option<String>,
    /// The rule that asks for the approval.
    pub approval_rule: Option<ApprovalRule>,
    /// The agents above the one that paused, root first.
    pub callers: Vec<String>,
    /// The arguments for display, as JSON text. They are in neither the ledger nor the audit chain.
    pub masked_arguments: Option<String>,
    /// When the run paused.
    #[schemars(with = "String")]
    pub paused_at: Timestamp,
    /// When an unattended wait times out.
    #[schemars(with = "Option<String>")]
    pub expires_at: Option<Timestamp>,
    /// `expiry_failed` if the wait could not be timed out. It then waits for a person.
    pub expiry_failure: Option<String>,
    /// The decision. Null while the step waits.
    pub outcome: Option<Outcome>,
    /// What the person did.
    pub action: Option<Action>,
    /// The user who decided. Null if the platform did.
    pub decided_by: Option<u32>,
    /// That user's name.
    pub decided_by_name: Option<String>,
    /// When it was decided.
    #[schemars(with = "Option<String>")]
    pub decided_at: Option<Timestamp>,
    /// The person's comment or answer.
    pub text: Option<String>,
    /// For an edit, a JSON merge patch of the unmasked arguments.
    #[schemars(with = "Option<serde_json::Map<String, serde_json::Value>>")]
    pub patch: Option<Box<RawValue>>,
    /// When a worker used the approval.
    #[schemars(with = "Option<String>")]
    pub claimed_at: Option<Timestamp>,
    /// The digest of the arguments that then ran.
    pub claimed_digest: Option<String>,
}

/// A person's answer to a pause.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Decision {
    /// One of the actions that the pause's kind offers.
    pub action: Action,
    /// For an edit of a tool call: a JSON merge patch to its unmasked arguments.
    #[schemars(with = "Option<serde_json::Map<String, serde_json::Value>>")]
    pub patch: Option<Box<RawValue>>,
    /// A comment for the model, the answer to a question, or a review node's edit.
    pub text: Option<String>,
}

/// A worker is about to use an approval.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Claim {
    /// The digest that the run paused on.
    pub argument_digest: Option<String>,
    /// The digest after an edit.
    pub edited_digest: Option<String>,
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
    /// The run has another step under the pause's id.
    #[error("this run has another step with this `pause_id`")]
    PauseIdReused,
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
            Self::PauseIdReused => "pause_id_reused",
        }
    }
}

impl Approval {
    /// Whether the wait has run out with no decision, and can still be timed out.
    pub fn is_overdue(&self, now: Timestamp) -> bool {
        let is_timed = self.outcome.is_none() && self.expiry_failure.is_none();
        is_timed && self.expires_at.is_some_and(|deadline| deadline <= now)
    }

    /// Checks that a report under this pause's id is of the same step: an approval must never
    /// pass to another call.
    pub fn require_same_step(&self, reported: &Self) -> Result<(), LedgerError> {
        let [known, reported] = [self, reported].map(|step| {
            (
                step.kind,
                &step.call_id,
                &step.toolkit,
                &step.tool,
                &step.argument_digest,
            )
        });
        (known == reported).ok_or(LedgerError::PauseIdReused)
    }

    /// Takes a person's answer, and says with which outcome to [`close`](Self::close) the pause.
    /// A step is decided only once, so a `patch` that the run could not apply is refused here,
    /// while the person can still correct it.
    pub fn decide(&mut self, decision: Decision, person: &str) -> Result<Outcome, PolicyError> {
        let Decision {
            action,
            patch,
            text,
        } = decision;
        let text = text.filter(|text| !text.is_empty());
        check_length("text", text.as_deref(), LONGEST_TEXT)?;
        if let Some(winner) = self.outcome {
            return Err(LedgerError::AlreadyDecided(winner).into());
        }
        if !self.kind.actions().contains(&action) {
            return Err(LedgerError::NotOffered(self.kind, action).into());
        }
        match (action == Action::Edit && self.tool.is_some(), &patch) {
            (true, Some(patch)) => check_patch(patch.get()),
            (true, None) => Err("an edit needs a `patch` to the arguments"),
            (false, Some(_)) => Err("a `patch` goes only with an edit of a tool call"),
            (false, None) => Ok(()),
        }
        .map_err(LedgerError::BadEdit)?;
        (self.action, self.patch, self.text) = (Some(action), patch, text);
        self.decided_by_name = Some(person.to_owned());
        Ok(action.outcome())
    }

    /// Records the pause's one decision.
    pub fn close(&mut self, outcome: Outcome, actor: Actor, now: Timestamp) {
        self.outcome = Some(outcome);
        (self.decided_by, self.decided_at) = (actor.user_id(), Some(now));
    }

    /// Uses the approval. The worker alone holds the unmasked arguments, so after an edit it
    /// states their new digest.
    pub fn claim(&mut self, claim: Claim, now: Timestamp) -> Result<(), PolicyError> {
        check_digest("edited_digest", claim.edited_digest.as_deref())?;
        let was_edited = self.tool.is_some() && self.outcome == Some(Outcome::Edited);
        if !self.outcome.is_some_and(Outcome::allows) {
            return Err(LedgerError::NotApproved.into());
        }
        if self.claimed_at.is_some() {
            return Err(LedgerError::AlreadyClaimed.into());
        }
        if claim.argument_digest != self.argument_digest
            || claim.edited_digest.is_some() != was_edited
        {
            return Err(LedgerError::DigestMismatch.into());
        }
        self.claimed_at = Some(now);
        self.claimed_digest = claim.edited_digest.or(claim.argument_digest);
        Ok(())
    }

    /// The facts that audit events hold.
    pub fn evidence<'a>(&'a self, run: &'a RunRecord) -> ApprovalEvidence<'a> {
        ApprovalEvidence {
            project_id: run.project_id,
            run_id: &run.run_id,
            message_id: &run.message_id,
            origin: run.origin,
            pause_id: &self.pause_id,
            kind: self.kind,
            path: self.path,
            toolkit: self.toolkit.as_deref(),
            tool: self.tool.as_deref(),
            argument_digest: self.argument_digest.as_deref(),
        }
    }
}

fn check_patch(patch: &str) -> Result<(), &'static str> {
    match Arguments::parse(patch).as_ref().map(Arguments::canonical) {
        Ok(patch) if patch.contains(MARKER_PREFIX) => {
            Err("the `patch` holds a masked value from the display; leave that key out")
        }
        Ok(patch) if patch.starts_with('{') => Ok(()),
        _ => Err("a `patch` is a JSON object of the changed arguments, with no key twice"),
    }
}
