//! The final answer: its contract, then its grounding.

use serde::{Deserialize, Serialize};

use super::error::RunError;
use super::record::{RecordKind, RecordStatus, StepRecord};
use super::{AgentId, AgentKind, Message, Reply, Role, Run};
use crate::caps::{Cap, CapReached};
use crate::contract::Validation;
use crate::grounding::{Citations, Grounding, grounding};
use crate::guardrail::mask_secrets;
use crate::{PolicyError, Timestamp, sha256_digest};

/// What becomes of a final answer.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[must_use]
pub enum End {
    /// Show it.
    Done {
        /// The answer, as the output guardrails left it.
        text: String,
        /// How well it is tied to its sources, for a root agent that must cite and has any.
        grounding: Option<Grounding>,
    },
    /// Do not show it: it breaks the contract, and the model gets one more try.
    Retry {
        /// Add these to the conversation and call the model again.
        retry_messages: Vec<Message>,
    },
}

impl Run {
    /// Checks the root agent's final answer.
    ///
    /// # Errors
    /// `OUTPUT_CONTRACT_VIOLATION`, or `CAP_REACHED` after too many records, which end the run; or
    /// the error that ended it before.
    pub fn finish(&mut self, answer: &str, now: Timestamp) -> Result<End, PolicyError> {
        self.finish_agent(AgentId::ROOT, answer, now)
    }

    /// Checks the final answer of any agent or LLM node. For a node whose answer was cut at the
    /// output limit and continued, give the joined answer.
    pub fn finish_agent(
        &mut self,
        agent: AgentId,
        answer: &str,
        now: Timestamp,
    ) -> Result<End, PolicyError> {
        self.ensure_running(now)?;
        // Time and money are spent whether or not the answer is shown. Records would go out with it.
        let most_records = self.caps().limit(Cap::MaxRecordsRead);
        if most_records.is_some_and(|most| self.used().records_read > most) {
            return Err(self.halt(CapReached(Cap::MaxRecordsRead), now));
        }
        let digest = sha256_digest(answer);
        let text = self.screened_answer(agent, answer, &digest)?;
        if let Some(retry_messages) = self.check_contract(agent, &text, digest, now)? {
            return Ok(End::Retry { retry_messages });
        }
        let cites = self.citations(agent) == Citations::Required;
        let turn = &mut self.agent_mut(agent)?.turn;
        (turn.answered, turn.retry_used, turn.cut) = (true, false, false);
        let grounding = cites.then(|| grounding(&text, turn.sources)).flatten();
        if let Some(counts) = &grounding {
            let record = self
                .output_record(agent, "grounding_check", RecordStatus::Ok)?
                .with("sources_available", counts.sources_available)
                .with("sources_cited", counts.sources_cited)
                .with("claim_spans", counts.claim_spans)
                .with("uncited_spans", counts.uncited_spans)
                .with("invalid_markers", counts.invalid_markers);
            self.state.records.append(record, now);
        }
        if agent == AgentId::ROOT {
            self.cancel_pauses(now);
        }
        Ok(End::Done { text, grounding })
    }

    /// An answer that is not the last reply, such as one joined from pieces, has not met the
    /// guardrails as a whole.
    fn screened_answer(
        &self,
        agent: AgentId,
        answer: &str,
        digest: &str,
    ) -> Result<String, PolicyError> {
        let last = self.agent(agent)?.turn.last_reply.as_ref();
        let mut reply = Reply {
            text: answer.to_owned(),
            ..Reply::default()
        };
        if last.is_none_or(|last| last.digest != digest) {
            let model = last.map_or("", |last| &last.model);
            let provider = last.and_then(|last| last.provider.as_deref());
            self.screen_output(model, provider, &mut reply)?;
        }
        Ok(reply.text)
    }

    /// The messages for a retry, or `None` when the answer stands.
    fn check_contract(
        &mut self,
        id: AgentId,
        answer: &str,
        digest: String,
        now: Timestamp,
    ) -> Result<Option<Vec<Message>>, PolicyError> {
        let agent = self.agent(id)?;
        let Some(contract) = &agent.contract else {
            return Ok(None);
        };
        let is_node = agent.kind == AgentKind::LlmNode;
        let is_cut_short = agent.turn.cut && !is_node;
        let is_final = agent.turn.retry_used || (agent.turn.cut && is_node);
        let mut validation = if is_cut_short {
            Validation::output_limit()
        } else {
            contract.validate(answer)
        };
        // The path can hold keys of the answer, and it goes into the record and the error.
        validation.path = validation.path.map(|path| mask_secrets(&path).into_owned());
        let status = if validation.valid {
            RecordStatus::Ok
        } else {
            RecordStatus::Failed
        };
        let mut record = self
            .output_record(id, "output_contract_check", status)?
            .with("contract_type", contract.contract_type())
            .with("attempt", 1 + u8::from(agent.turn.retry_used))
            .with("valid", validation.valid);
        record.input_digest = Some(digest);
        if validation.valid {
            self.state.records.append(record, now);
            return Ok(None);
        }

        let request = contract.retry_message(&validation);
        let record = record
            .with("keyword", validation.keyword.clone())
            .with("path", validation.path.clone());
        self.state
            .records
            .append(record.with("final", is_final), now);
        if is_final {
            return Err(self.halt(validation.into_violation(), now));
        }
        let turn = &mut self.agent_mut(id)?.turn;
        (turn.retry_used, turn.cut) = (true, false);
        turn.retry_requests.push(sha256_digest(&request));
        // Providers refuse an empty assistant message.
        let shown = (!is_cut_short && !answer.trim().is_empty())
            .then(|| Message::new(Role::Assistant, answer));
        Ok(Some(
            shown
                .into_iter()
                .chain([Message::new(Role::User, request)])
                .collect(),
        ))
    }

    fn output_record(
        &self,
        agent: AgentId,
        name: &str,
        status: RecordStatus,
    ) -> Result<StepRecord, RunError> {
        Ok(StepRecord::new(
            RecordKind::Output,
            name,
            status,
            &self.agent(agent)?.callers,
        ))
    }
}
