//! The agents, pipelines and nodes of one run. They share the root's tier and counters.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Run;
use super::error::RunError;
use crate::PolicyError;
use crate::contract::OutputContract;
use crate::grounding::Citations;
use crate::named::named_enum;

/// The most delegations that may stand above a pause.
pub(super) const MAX_DELEGATIONS_ABOVE_PAUSE: u32 = 3;

const MAX_CALLERS: usize = 32;
const MAX_NAME_BYTES: usize = 256;

/// One of the agents in a run. The default is the root.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct AgentId(pub(super) usize);

impl AgentId {
    /// The agent that the run started with.
    pub const ROOT: Self = Self(0);
}

named_enum! {
    /// What makes the calls.
    #[derive(Default)]
    pub enum AgentKind {
        /// An agent's loop.
        #[default]
        Agent = "agent",
        /// A pipeline. Its own tool calls are those of its tool nodes.
        Pipeline = "pipeline",
        /// An LLM node of a pipeline. It is part of that pipeline, not a delegation.
        LlmNode = "llm_node",
    }
}

/// An agent, pipeline or LLM node that another one calls.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AgentOptions {
    /// Its name in a path of callers.
    pub name: String,
    /// An agent, if not given.
    pub kind: Option<AgentKind>,
    /// The most model calls in its loop.
    pub step_limit: Option<u32>,
    /// The contract of its answer.
    pub output_contract: Option<Value>,
}

impl AgentOptions {
    /// An agent with no limit and no contract of its own.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            kind: None,
            step_limit: None,
            output_contract: None,
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Agent {
    /// From the root down to this agent.
    pub(super) callers: Vec<String>,
    pub(super) delegations: u32,
    pub(super) kind: AgentKind,
    pub(super) step_limit: Option<u32>,
    pub(super) contract: Option<OutputContract>,
    pub(super) turn: TurnState,
}

/// What starts again with each user message.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct TurnState {
    pub(super) steps: u32,
    /// Tool results so far, which is also the number of the latest.
    pub(super) sources: u32,
    pub(super) last_reply: Option<LastReply>,
    /// Whether the answer at hand ran into the output token limit.
    pub(super) cut: bool,
    pub(super) retry_used: bool,
    /// Digests of the retry requests, which are user messages that start no turn.
    pub(super) retry_requests: Vec<String>,
    pub(super) answered: bool,
    /// Whether a result arrived after the answer, as when a host fetches context for the next turn.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) read_ahead: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct LastReply {
    /// Of the text as the output guardrails left it.
    pub(super) digest: String,
    pub(super) model: String,
    pub(super) provider: Option<String>,
}

impl Agent {
    pub(super) fn new(caller: Option<&Self>, options: AgentOptions) -> Result<Self, PolicyError> {
        let invalid = |problem: String| Err(RunError::Invalid(problem).into());
        let kind = options.kind.unwrap_or_default();
        let mut callers = caller.map_or_else(Vec::new, |caller| caller.callers.clone());
        if callers.len() >= MAX_CALLERS {
            return invalid(format!("agents nest at most {MAX_CALLERS} deep"));
        }
        if options.name.len() > MAX_NAME_BYTES {
            return invalid(format!("an agent's name is at most {MAX_NAME_BYTES} bytes"));
        }
        if options.step_limit == Some(0) {
            return invalid("`step_limit` must be at least 1".into());
        }
        if kind == AgentKind::Pipeline && options.output_contract.is_some() {
            return invalid("a pipeline has no contract of its own: set it on an LLM node".into());
        }
        callers.push(options.name);
        let is_delegation = u32::from(kind != AgentKind::LlmNode);
        let contract = options.output_contract.as_ref().map(OutputContract::new);
        Ok(Self {
            callers,
            delegations: caller
                .map_or(0, |caller| caller.delegations.saturating_add(is_delegation)),
            kind,
            step_limit: options.step_limit,
            contract: contract.transpose()?,
            turn: TurnState::default(),
        })
    }
}

impl Run {
    /// Adds an agent, pipeline or LLM node that `caller` calls. Name the returned id in its calls.
    pub fn delegate(
        &mut self,
        caller: AgentId,
        options: AgentOptions,
    ) -> Result<AgentId, PolicyError> {
        let agent = Agent::new(Some(self.agent(caller)?), options)?;
        self.state.agents.push(agent);
        Ok(AgentId(self.state.agents.len() - 1))
    }

    /// Only a root agent cites its sources.
    pub(super) fn citations(&self, agent: AgentId) -> Citations {
        let is_agent = |agent: &Agent| agent.kind == AgentKind::Agent;
        if agent == AgentId::ROOT && self.agent(agent).is_ok_and(is_agent) {
            return self.state.settings.citations;
        }
        Citations::Off
    }
}
