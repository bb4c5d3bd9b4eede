//! Opening and closing pauses.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::error::RunError;
use super::record::{RecordKind, RecordStatus, StepRecord};
use super::tool::{CallFacts, Cleared, Written};
use super::{AgentId, AgentKind, MAX_DELEGATIONS_ABOVE_PAUSE, Pause, Refused, Run, Step};
use crate::approval::ApprovalRule;
use crate::arguments::Arguments;
use crate::guardrail::mask_secrets_in_arguments;
use crate::ledger::{self, Action, Circumstances, Handling, Outcome, PauseKind};
use crate::named::named_enum;
use crate::{PolicyError, Timestamp, sha256_digest};

const MAX_PENDING: usize = 1000;
const ID_HEX_DIGITS: usize = 32;

named_enum! {
    /// A pause that holds no tool call.
    pub enum Wait {
        /// A pipeline's review node.
        HitlNode = "hitl_node",
        /// A pipeline's `interrupt_before` or `interrupt_after`.
        StaticPause = "static_pause",
        /// A question to the person.
        Question = "question",
        /// Someone must sign in to a toolkit. It is not an approval.
        Credential = "credential",
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Pauses {
    /// Oldest first.
    pending: Vec<Pending>,
    /// How often each step has been decided, so that its next pause gets a new id.
    decided: BTreeMap<String, u32>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Pending {
    pub(super) pause: Pause,
    pub(super) gated: Option<Gated>,
}

/// What an approval is bound to.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Gated {
    pub(super) call: CallFacts,
    pub(super) value_digest: String,
    /// The rules that the person is asked about.
    pub(super) rules: Vec<ApprovalRule>,
}

impl Pauses {
    /// The id of the step's pending pause, or of its next one.
    fn id(&self, step: &str) -> String {
        format!("{step}-{}", self.decided.get(step).copied().unwrap_or(0))
    }

    pub(super) fn find(&self, pause_id: &str) -> Result<&Pending, RunError> {
        let mut pending = self.pending.iter();
        pending
            .find(|pending| pending.pause.pause_id == pause_id)
            .ok_or_else(|| {
                if self.decided.contains_key(step_of(pause_id)) {
                    RunError::AlreadyDecided
                } else {
                    RunError::UnknownPause
                }
            })
    }
}

fn step_of(pause_id: &str) -> &str {
    pause_id.rsplit_once('-').map_or(pause_id, |(step, _)| step)
}

impl Run {
    /// Pauses at a step that is no tool call. `id` names the node, question or toolkit.
    ///
    /// # Errors
    /// As [`before_tool`](Self::before_tool).
    pub fn wait(
        &mut self,
        agent: AgentId,
        id: &str,
        wait: Wait,
        now: Timestamp,
    ) -> Result<Step, PolicyError> {
        self.ensure_running(now)?;
        self.ensure_within_caps(now)?;
        let pause_kind = match wait {
            Wait::HitlNode => PauseKind::HitlNode,
            Wait::StaticPause => PauseKind::StaticPause,
            Wait::Question | Wait::Credential => PauseKind::Question,
        };
        let pause = Pause {
            pause_id: self.pause_id(agent, &[id, wait.as_str()])?,
            pause_kind,
            is_approval: wait != Wait::Credential,
            call_id: id.to_owned(),
            ..Pause::default()
        };
        self.open(agent, Pending { pause, gated: None }, now)
    }

    /// The pauses that wait for a person, oldest first, without their arguments.
    pub fn pending(&self) -> impl Iterator<Item = &Pause> {
        self.state
            .pauses
            .pending
            .iter()
            .map(|pending| &pending.pause)
    }

    /// Ends the run with `approval_timed_out` if an unattended wait is over. Every step checks
    /// this too.
    pub fn expire(&mut self, now: Timestamp) {
        let is_over = |pause: &&Pause| pause.expires_at.is_some_and(|deadline| now >= deadline);
        let expired = self.pending().find(is_over).cloned();
        if let Some(pause) = expired {
            self.close(&pause, Outcome::TimedOut, |record| record, now);
            self.halt(RunError::TimedOut, now);
        }
    }

    /// Whether this very call waits already, so that only its resume can release it.
    pub(super) fn is_paused_on(
        &self,
        call: &CallFacts,
        arguments: &Written,
    ) -> Result<bool, RunError> {
        if self.pending().all(|pause| pause.call_id != call.id) {
            return Ok(false);
        }
        let pause_id = self.call_pause_id(call, &arguments.parsed.value_digest())?;
        Ok(self.state.pauses.find(&pause_id).is_ok())
    }

    pub(super) fn pause_call(
        &mut self,
        call: CallFacts,
        arguments: &Written,
        cleared: Cleared,
        now: Timestamp,
    ) -> Result<Step, PolicyError> {
        let value_digest = arguments.parsed.value_digest();
        let pause = Pause {
            pause_id: self.call_pause_id(&call, &value_digest)?,
            pause_kind: match self.agent(call.agent)?.kind {
                AgentKind::Pipeline => PauseKind::PipelineTool,
                AgentKind::Agent | AgentKind::LlmNode => PauseKind::SensitiveTool,
            },
            is_approval: true,
            call_id: call.id.clone(),
            toolkit: Some(call.toolkit.clone()),
            toolkit_name: call.toolkit_name.clone(),
            tool: Some(call.tool.clone()),
            category: Some(cleared.decision.category),
            approval_rule: cleared.decision.approval_rule,
            argument_digest: Some(self.bound_digest(&call, &arguments.parsed)?),
            ..Pause::default()
        };
        let gated = Gated {
            rules: cleared.rules,
            value_digest,
            call,
        };
        let (agent, gated) = (gated.call.agent, Some(gated));
        let mut step = self.open(agent, Pending { pause, gated }, now)?;
        if let Step::Pause(pause) = &mut step {
            pause.arguments = Some(mask_secrets_in_arguments(arguments.text).into_owned());
        }
        Ok(step)
    }

    /// The digest in the form that the caller's kind prescribes.
    pub(super) fn bound_digest(
        &self,
        call: &CallFacts,
        arguments: &Arguments,
    ) -> Result<String, RunError> {
        Ok(match self.agent(call.agent)?.kind {
            AgentKind::Agent => arguments.digest(),
            AgentKind::LlmNode => arguments.llm_node_digest(&call.id, &call.tool),
            AgentKind::Pipeline => {
                arguments.tool_node_digest(&call.id, call.pipeline_step, &call.tool)
            }
        })
    }

    fn call_pause_id(&self, call: &CallFacts, value_digest: &str) -> Result<String, RunError> {
        let toolkit_name = call.toolkit_name.as_deref().unwrap_or_default();
        let step = call.pipeline_step.to_string();
        let identity = [
            &call.id,
            &call.toolkit,
            toolkit_name,
            &call.tool,
            &step,
            value_digest,
        ];
        self.pause_id(call.agent, &identity)
    }

    fn pause_id(&self, agent: AgentId, step: &[&str]) -> Result<String, RunError> {
        let identity = serde_json::json!([self.id(), self.agent(agent)?.callers, step]);
        let digest = sha256_digest(identity.to_string());
        let digits = digest
            .trim_start_matches("sha256:")
            .chars()
            .take(ID_HEX_DIGITS);
        Ok(self.state.pauses.id(&digits.collect::<String>()))
    }

    fn open(
        &mut self,
        agent: AgentId,
        mut pending: Pending,
        now: Timestamp,
    ) -> Result<Step, PolicyError> {
        if let Ok(same) = self.state.pauses.find(&pending.pause.pause_id) {
            return Ok(Step::Pause(Box::new(same.pause.clone())));
        }
        let call = pending.gated.as_ref().map(|gated| &gated.call);
        if let Err(obstacle) = self.check_can_pause(agent) {
            return match call {
                Some(call) => self.refuse(call, obstacle.into(), now),
                // A pipeline has no result to go on with, so it must not go on.
                None => Err(obstacle.into()),
            };
        }
        let pause = &mut pending.pause;
        pause.callers = self.agent(agent)?.callers.clone();
        pause.actions = offered_actions(pause).to_vec();
        let settings = &self.state.settings;
        let handling = ledger::handle_pause(Circumstances {
            origin: settings.origin,
            on_approval_required: settings.on_approval_required,
            kind: pause.pause_kind,
            has_owner: settings.has_owner,
            awaits_credential: call.is_some_and(|call| call.awaits_credential),
        });
        let handling = if pause.is_approval {
            handling
        } else {
            Handling::Wait
        };
        let record = pause_record(pause, Outcome::Paused);
        self.state.records.append(record, now);
        match handling {
            Handling::Wait => {}
            Handling::NotifyAndWait => {
                pause.expires_at = Some(self.policy.file().approvals.wait_deadline(now));
                let notice = pause_record(pause, Outcome::UnattendedWaiting);
                self.state.records.append(notice, now);
            }
            Handling::Skip => {
                self.close(pause, Outcome::UnattendedSkipped, |record| record, now);
                return Ok(Step::Refuse(Refused::new(RunError::Skipped)));
            }
            Handling::Fail => {
                self.close(pause, Outcome::UnattendedFailed, |record| record, now);
                return Err(self.halt(RunError::NoApprover, now));
            }
        }
        let step = Step::Pause(Box::new(pause.clone()));
        self.state.pauses.pending.push(pending);
        Ok(step)
    }

    fn check_can_pause(&self, agent: AgentId) -> Result<(), RunError> {
        if !self.state.settings.can_pause {
            Err(RunError::CannotPause)
        } else if self.agent(agent)?.delegations > MAX_DELEGATIONS_ABOVE_PAUSE {
            Err(RunError::TooDeepToPause)
        } else if self.state.pauses.pending.len() >= MAX_PENDING {
            Err(RunError::TooManyPauses(MAX_PENDING))
        } else {
            Ok(())
        }
    }

    /// Uses a pause up, and records how it ended.
    pub(super) fn close(
        &mut self,
        pause: &Pause,
        outcome: Outcome,
        annotate: impl FnOnce(StepRecord) -> StepRecord,
        now: Timestamp,
    ) {
        let pauses = &mut self.state.pauses;
        pauses
            .pending
            .retain(|pending| pending.pause.pause_id != pause.pause_id);
        let decided = pauses
            .decided
            .entry(step_of(&pause.pause_id).to_owned())
            .or_default();
        *decided = decided.saturating_add(1);
        self.state
            .records
            .append(annotate(pause_record(pause, outcome)), now);
    }

    pub(super) fn cancel_pauses(&mut self, now: Timestamp) {
        for pending in std::mem::take(&mut self.state.pauses.pending) {
            self.close(&pending.pause, Outcome::Cancelled, |record| record, now);
        }
    }
}

pub(super) fn offered_actions(pause: &Pause) -> &'static [Action] {
    if pause.is_approval {
        pause.pause_kind.actions()
    } else {
        &[Action::Authorize, Action::Skip]
    }
}

fn pause_record(pause: &Pause, outcome: Outcome) -> StepRecord {
    let status = match outcome {
        Outcome::Paused | Outcome::UnattendedWaiting => RecordStatus::Paused,
        _ if outcome.allows() => RecordStatus::Ok,
        _ => RecordStatus::Refused,
    };
    let kind = if pause.is_approval {
        RecordKind::Approval
    } else {
        RecordKind::Credential
    };
    let name = pause.tool.as_deref().unwrap_or(pause.pause_kind.as_str());
    let mut draft = StepRecord::new(kind, name, status, &pause.callers);
    draft.toolkit = pause.toolkit_name.clone().or_else(|| pause.toolkit.clone());
    draft.call_id = Some(pause.call_id.clone());
    draft.input_digest = pause.argument_digest.clone();
    draft = draft
        .with("pause_id", pause.pause_id.as_str())
        .with("outcome", outcome.as_str());
    match &pause.approval_rule {
        Some(rule) => draft.with("approval_rule", serde_json::json!(rule)),
        None => draft,
    }
}
