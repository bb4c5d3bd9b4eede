//! A worker reports that a step waits for a person.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Approval, Circumstances, Handling, PauseKind, PausePath, Settings, handle_pause};
use crate::PolicyError;
use crate::approval::ApprovalRule;
use crate::request::{LONGEST_ID, check_digest, check_length, invalid};
use crate::supervision::RunRecord;

const LONGEST_NAME: usize = 4096;
const MOST_CALLERS: usize = 32;
const LONGEST_ARGUMENTS: usize = 1 << 20;

/// A paused step. Reporting it again returns what has become of it.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PauseReport {
    /// The worker's name for the pause, unique in the run.
    pub pause_id: String,
    /// Why the run paused.
    #[serde(default)]
    pub kind: PauseKind,
    /// Where in the run it paused.
    #[serde(default)]
    pub path: PausePath,
    /// The model's id for the call.
    pub call_id: Option<String>,
    /// The call's toolkit.
    pub toolkit: Option<String>,
    /// The call's tool.
    pub tool: Option<String>,
    /// The digest of the unmasked arguments. A tool call must have one.
    pub argument_digest: Option<String>,
    /// The rule that asks for the approval.
    pub approval_rule: Option<ApprovalRule>,
    /// The agents that led here, root first.
    #[serde(default)]
    pub callers: Vec<String>,
    /// The arguments to show to the person, as JSON text with secrets masked.
    pub masked_arguments: Option<String>,
    /// Whether the step also waits for someone to sign in to a toolkit.
    #[serde(default)]
    pub awaits_credential: bool,
}

impl PauseReport {
    fn validate(&self) -> Result<(), PolicyError> {
        check_length("pause_id", Some(&self.pause_id), LONGEST_ID)?;
        check_length(
            "masked_arguments",
            self.masked_arguments.as_deref(),
            LONGEST_ARGUMENTS,
        )?;
        check_digest("argument_digest", self.argument_digest.as_deref())?;
        let is_call = matches!(
            self.kind,
            PauseKind::SensitiveTool | PauseKind::PipelineTool
        );
        if (is_call || self.tool.is_some())
            && (self.tool.is_none() || self.argument_digest.is_none())
        {
            return Err(invalid(
                "a paused tool call needs `tool` and `argument_digest`",
            ));
        }
        let mut names = [&self.call_id, &self.toolkit, &self.tool]
            .into_iter()
            .flatten()
            .chain(&self.callers);
        if self.callers.len() > MOST_CALLERS || names.any(|name| name.len() > LONGEST_NAME) {
            let problem = format!(
                "a pause has at most {MOST_CALLERS} callers, and names of at most {LONGEST_NAME} bytes"
            );
            return Err(invalid(problem));
        }
        Ok(())
    }

    /// The record of this pause of `run`, not yet numbered, and what is to happen to it.
    pub fn open(
        self,
        run: &RunRecord,
        now: Timestamp,
    ) -> Result<(Approval, Handling), PolicyError> {
        self.validate()?;
        let handling = handle_pause(Circumstances {
            origin: run.origin,
            on_approval_required: run.on_approval_required,
            kind: self.kind,
            has_owner: run.owner_user_id.is_some(),
            awaits_credential: self.awaits_credential,
        });
        let frozen = Settings {
            unattended_default: run.on_approval_required,
            unattended_wait_hours: run.unattended_wait_hours,
        };
        // A model chooses these names, and no name may keep a step from its approver.
        let storable = |name: Option<String>| name.map(|name| name.replace('\0', "\u{fffd}"));
        let pause = Approval {
            project_id: run.project_id,
            run_id: run.run_id.clone(),
            agent_id: run.agent_id,
            conversation_id: run.conversation_id.clone(),
            pause_id: self.pause_id,
            kind: self.kind,
            path: self.path,
            call_id: storable(self.call_id),
            toolkit: storable(self.toolkit),
            tool: storable(self.tool),
            argument_digest: self.argument_digest,
            approval_rule: self.approval_rule,
            callers: self.callers,
            masked_arguments: self.masked_arguments,
            paused_at: now,
            expires_at: (handling == Handling::NotifyAndWait).then(|| frozen.wait_deadline(now)),
            ..Approval::default()
        };
        Ok((pause, handling))
    }
}
