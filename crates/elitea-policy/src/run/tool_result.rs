//! After a tool call.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::error::RunError;
use super::record::RecordStatus;
use super::tool::CallFacts;
use super::{AgentId, CallKind, Run, counting};
use crate::grounding::Citations;
use crate::{Money, PolicyError, Timestamp, sha256_digest, untrusted};

/// What a tool returned.
#[derive(Debug, Clone, Copy, Default)]
pub struct ToolResult<'a> {
    /// The result, or the error. Give a structured result as JSON.
    pub content: &'a str,
    /// Whether the tool failed.
    pub failed: bool,
    /// How many records it returned. If not given, the built-in search tools are counted from
    /// their content, and others count none.
    pub records: Option<u64>,
    /// What the call cost, if not its price in the policy.
    pub cost: Option<Money>,
}

impl<'a> ToolResult<'a> {
    /// A successful result.
    pub fn ok(content: &'a str) -> Self {
        Self {
            content,
            ..Self::default()
        }
    }

    /// A failure.
    pub fn failure(content: &'a str) -> Self {
        Self {
            failed: true,
            ..Self::ok(content)
        }
    }
}

/// Failures of one tool with no success of that tool between them.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FailureStreak {
    /// The toolkit.
    pub toolkit: String,
    /// The tool.
    pub tool: String,
    /// How many failures.
    pub failures: u32,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Streaks {
    /// By toolkit, then by tool.
    open: BTreeMap<String, BTreeMap<String, u32>>,
    longest: Option<FailureStreak>,
}

impl Streaks {
    fn note(&mut self, call: &CallFacts, failed: bool) {
        let toolkit = call.toolkit_name.as_ref().unwrap_or(&call.toolkit);
        if !failed {
            self.open
                .get_mut(toolkit)
                .map(|tools| tools.remove(&call.tool));
            return;
        }
        let tools = self.open.entry(toolkit.clone()).or_default();
        let failures = tools.entry(call.tool.clone()).or_default();
        *failures = failures.saturating_add(1);
        if self
            .longest
            .as_ref()
            .is_none_or(|longest| *failures > longest.failures)
        {
            self.longest = Some(FailureStreak {
                toolkit: toolkit.clone(),
                tool: call.tool.clone(),
                failures: *failures,
            });
        }
    }
}

impl Run {
    /// Records what a permitted call read and cost, and returns its result in the envelope, for
    /// the model. A result that passes a cap is still returned; the next step is refused.
    pub fn after_tool(
        &mut self,
        ticket: u64,
        result: &ToolResult<'_>,
        now: Timestamp,
    ) -> Result<String, PolicyError> {
        let in_flight = self
            .state
            .tool_calls
            .remove(&ticket)
            .ok_or(RunError::UnknownCall)?;
        let call = &in_flight.call;
        let is_counted = call.kind == CallKind::Toolkit;
        let tool = self.policy.tool(call.names());
        let records = match result.records {
            Some(records) => records,
            None if result.failed || !is_counted => 0,
            None => counting::records(&tool, result.content),
        };
        let cost = result.cost.unwrap_or_else(|| self.policy.tool_price(&tool));
        self.state
            .meter
            .settle(in_flight.reservation, cost, records);
        // An error text can carry an injected instruction too, and so can an agent's answer.
        if is_counted || call.kind == CallKind::Agent {
            self.state.has_read = true;
            let turn = &mut self.agent_mut(AgentId::ROOT)?.turn;
            turn.read_ahead = turn.answered;
        }
        self.state.streaks.note(call, result.failed);

        let status = if result.failed {
            RecordStatus::Failed
        } else {
            RecordStatus::Ok
        };
        let mut draft = self.tool_record(call, status)?;
        draft.input_digest = Some(in_flight.argument_digest);
        draft.output_digest = Some(sha256_digest(result.content));
        draft = draft
            .with("records", records)
            .with("cost", cost.to_string());
        if !in_flight.observed.is_empty() {
            draft = draft.with("observed", in_flight.observed);
        }
        self.state.records.append(draft, now);
        Ok(match self.citations(call.agent) {
            Citations::Off => untrusted::envelope(&call.tool, result.content),
            Citations::Required => {
                untrusted::numbered_envelope(in_flight.source, &call.tool, result.content)
            }
        })
    }

    /// The longest run of failures that any one tool has had, for the circuit breaker.
    pub fn failure_streak(&self) -> Option<&FailureStreak> {
        self.state.streaks.longest.as_ref()
    }
}
