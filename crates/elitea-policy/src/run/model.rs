//! Before and after a model call.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::agents::LastReply;
use super::error::RunError;
use super::record::{RecordKind, RecordStatus, StepRecord, digest_of};
use super::{AgentId, AgentKind, Message, OfferedTool, Reply, Role, Run};
use crate::caps::{Reservation, Used};
use crate::contract::Provider;
use crate::grounding::Citations;
use crate::guardrail::Verdict;
use crate::named::named_enum;
use crate::prices::Usage;
use crate::{Money, PolicyError, Timestamp, preamble, sha256_digest, untrusted};

/// For a reply that comes with no token counts.
const BYTES_PER_TOKEN: u64 = 4;

named_enum! {
    /// Why a model is called.
    #[derive(Default)]
    pub enum Purpose {
        /// A step of the agent's loop.
        #[default]
        Turn = "turn",
        /// To summarise. It costs money, but is not a turn and has no contract.
        Summary = "summary",
        /// To shorten the history. It counts as a summary does.
        Compaction = "compaction",
    }
}

/// A model call that is about to be made.
#[derive(Debug, Clone, Default)]
pub struct ModelCall<'a> {
    /// The model.
    pub model: &'a str,
    /// The author's system prompt.
    pub instructions: &'a str,
    /// The conversation so far.
    pub messages: Vec<Message>,
    /// The agent's tools.
    pub tools: Vec<OfferedTool>,
    /// The provider, for guardrail scopes. `anthropic` also selects that response format, as does
    /// a `claude` model when no provider is given.
    pub provider: Option<&'a str>,
    /// Why the model is called.
    pub purpose: Purpose,
    /// Money to set aside until the call is settled.
    pub estimate: Money,
    /// The agent that calls.
    pub agent: AgentId,
}

/// What to send to the model.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    /// Names this call to [`Run::after_model`].
    pub ticket: u64,
    /// The system prompt, with the preambles and the citation rule.
    pub system: String,
    /// The same messages in the same order, as the input guardrails left them.
    pub messages: Vec<Message>,
    /// The tools to offer: all but the suspended ones.
    pub tools: Vec<OfferedTool>,
    /// The response format to send, where the provider can follow the output contract.
    pub response_format: Option<Value>,
    /// Whether the answer may be shown as it arrives, through the output guardrail's stream.
    pub may_stream: bool,
    /// What the input guardrails found.
    pub verdicts: Vec<Verdict>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct InFlight {
    agent: AgentId,
    model: String,
    provider: Option<String>,
    purpose: Purpose,
    reservation: Reservation,
    input_bytes: u64,
    input_digest: String,
}

impl Run {
    /// Checks the caps and the step limit, applies the input guardrails and builds the request.
    ///
    /// # Errors
    /// `CAP_REACHED`, `STEP_LIMIT_REACHED`, `MODEL_NOT_PRICED`, a guardrail's refusal, or the error
    /// that ended the run. A refused call is not counted.
    pub fn before_model(&mut self, call: ModelCall, now: Timestamp) -> Result<Turn, PolicyError> {
        self.ensure_running(now)?;
        let ModelCall {
            model,
            provider,
            mut messages,
            mut tools,
            ..
        } = call;
        let is_turn = call.purpose == Purpose::Turn;
        if is_turn {
            self.find_current_turn(call.agent, &mut messages)?;
            self.check_step_limit(call.agent, now)?;
        }
        let charge = Used {
            model_turns: is_turn.into(),
            spend: call
                .estimate
                .max(self.policy.least_model_cost(self.caps(), model)?),
            ..Used::default()
        };
        self.within_caps(|meter| meter.check(charge, now), now)?;

        let mut instructions = call.instructions.to_owned();
        let callers = self.agent(call.agent)?.callers.clone();
        let screened = self.screen_input(model, provider, &mut instructions, &mut messages);
        let verdicts = screened.inspect_err(|refusal| {
            let draft = StepRecord::new(RecordKind::Model, model, RecordStatus::Refused, &callers);
            self.state
                .records
                .append(draft.with("code", refusal.code()), now);
        })?;
        let citations = if is_turn {
            self.citations(call.agent)
        } else {
            Citations::Off
        };
        let system =
            preamble::system_prompt(&self.state.settings.preamble, &instructions, citations);
        tools.retain(|tool| self.offers(tool.names()));

        let reservation = self.within_caps(|meter| meter.admit(charge, now), now)?;
        let (input_digest, input_bytes) = digest_of(&system, &messages);
        let ticket = self.next_ticket();
        let in_flight = InFlight {
            agent: call.agent,
            model: model.to_owned(),
            provider: provider.map(str::to_owned),
            purpose: call.purpose,
            reservation,
            input_bytes,
            input_digest,
        };
        self.state.model_calls.insert(ticket, in_flight);
        let agent = self.agent_mut(call.agent)?;
        agent.turn.steps = agent.turn.steps.saturating_add(is_turn.into());
        let contract = agent.contract.as_ref().filter(|_| is_turn);
        Ok(Turn {
            ticket,
            system,
            messages,
            tools,
            response_format: contract.and_then(|c| c.response_format(wire_format(model, provider))),
            may_stream: contract.is_none(),
            verdicts,
        })
    }

    /// Records the cost of a model call and applies the output guardrails to its reply.
    ///
    /// # Errors
    /// A guardrail's refusal. The cost is recorded all the same.
    pub fn after_model(
        &mut self,
        ticket: u64,
        mut reply: Reply,
        now: Timestamp,
    ) -> Result<Reply, PolicyError> {
        let call = self.end_model_call(ticket)?;
        let screened = self.screen_output(&call.model, call.provider.as_deref(), &mut reply);
        let (output_digest, output_bytes) = digest_of("", &[reply.to_message()]);
        // Clients fill in zeros for a provider that sends no counts.
        let counted = reply.usage.filter(|usage| *usage != Usage::default());
        let usage = counted.unwrap_or(Usage {
            input_tokens: call.input_bytes.div_ceil(BYTES_PER_TOKEN),
            output_tokens: output_bytes.div_ceil(BYTES_PER_TOKEN),
            ..Usage::default()
        });
        let priced = || Some(self.policy.model_price(&call.model)?.cost(&usage));
        let cost = reply.cost.or_else(priced).unwrap_or_default();
        let status = if screened.is_ok() {
            RecordStatus::Ok
        } else {
            RecordStatus::Refused
        };
        let mut draft = self
            .model_record(&call, status)?
            .with("input_tokens", usage.input_tokens)
            .with("output_tokens", usage.output_tokens)
            .with("cost", cost.to_string());
        draft.output_digest = Some(output_digest);
        draft = match &screened {
            Ok(verdicts) => draft.with_labels(verdicts),
            Err(refusal) => draft.with("code", refusal.code()),
        };
        self.state.records.append(draft, now);
        self.state.meter.settle(call.reservation, cost, 0);
        screened?;
        if call.purpose == Purpose::Turn {
            let agent = self.agent_mut(call.agent)?;
            // A node's cut answer is continued, and stays a cut one until it is finished.
            let continues = agent.kind == AgentKind::LlmNode && agent.turn.cut;
            agent.turn.cut = reply.tool_calls.is_empty() && (reply.truncated || continues);
            agent.turn.last_reply = Some(LastReply {
                digest: sha256_digest(&reply.text),
                model: call.model,
                provider: call.provider,
            });
        }
        Ok(reply)
    }

    /// Reports a model call that gave no reply, and frees the money set aside for it.
    pub fn model_failed(&mut self, ticket: u64, now: Timestamp) -> Result<(), PolicyError> {
        let call = self.end_model_call(ticket)?;
        let draft = self.model_record(&call, RecordStatus::Failed)?;
        self.state.records.append(draft, now);
        self.state.meter.settle(call.reservation, Money::ZERO, 0);
        Ok(())
    }

    fn end_model_call(&mut self, ticket: u64) -> Result<InFlight, RunError> {
        let call = self.state.model_calls.remove(&ticket);
        call.ok_or(RunError::UnknownCall)
    }

    fn model_record(&self, call: &InFlight, status: RecordStatus) -> Result<StepRecord, RunError> {
        let callers = &self.agent(call.agent)?.callers;
        let mut draft = StepRecord::new(RecordKind::Model, &call.model, status, callers);
        draft.input_digest = Some(call.input_digest.clone());
        Ok(draft.with("purpose", call.purpose.as_str()))
    }

    /// Takes the numbers off results of earlier turns, and notices when a new turn has begun.
    fn find_current_turn(&mut self, id: AgentId, messages: &mut [Message]) -> Result<(), RunError> {
        let numbered = self.citations(id) == Citations::Required;
        let turn = &mut self.agent_mut(id)?.turn;
        let starts_turn = |message: &Message| {
            let retries = &turn.retry_requests;
            message.role == Role::User
                && (retries.is_empty() || !retries.contains(&sha256_digest(&message.content)))
        };
        let start = messages.iter().rposition(starts_turn).unwrap_or(0);
        let (earlier, current) = messages.split_at_mut(start);
        let is_result = |message: &Message| message.role == Role::Tool;
        for result in earlier.iter_mut().filter(|m| numbered && is_result(m)) {
            if let Cow::Owned(content) = untrusted::without_number(&result.content) {
                result.content = content;
            }
        }
        let results = current.iter().filter(|message| is_result(message)).count();
        if turn.answered && results == 0 && current.first().is_some_and(|m| m.role == Role::User) {
            let read_ahead = std::mem::take(turn).read_ahead;
            self.state.has_read &= id != AgentId::ROOT || read_ahead;
        } else if turn.steps == 0 && results > turn.sources as usize {
            // The turn began before this run did, as when a worker restarts with no saved run.
            self.state.has_read = true;
        }
        Ok(())
    }

    fn check_step_limit(&mut self, id: AgentId, now: Timestamp) -> Result<(), PolicyError> {
        let agent = self.agent(id)?;
        let Some(limit) = agent.step_limit.filter(|&limit| agent.turn.steps >= limit) else {
            return Ok(());
        };
        // The caller of a nested agent can go on without it.
        if id != AgentId::ROOT {
            return Err(RunError::StepLimit(limit).into());
        }
        Err(self.halt(RunError::StepLimit(limit), now))
    }
}

fn wire_format(model: &str, provider: Option<&str>) -> Provider {
    let is_anthropic = match provider {
        Some(provider) => provider.eq_ignore_ascii_case("anthropic"),
        None => model.starts_with("claude"),
    };
    if is_anthropic {
        Provider::Anthropic
    } else {
        Provider::OpenAi
    }
}
