//! Before a tool call.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::error::RunError;
use super::record::{RecordKind, RecordStatus, StepRecord};
use super::{AgentId, AgentKind, Permit, Refused, Run, Step};
use crate::approval::{ApprovalRule, Call, Decision, Effect, Standing};
use crate::arguments::{Arguments, JsonError, argument_digest};
use crate::caps::{Reservation, Used};
use crate::named::named_enum;
use crate::suspension::Suspended;
use crate::tools::{Category, MatchKey, Tool, ToolRef};
use crate::{Money, PolicyError, Timestamp};

named_enum! {
    /// What is being called. Every result is enveloped; only toolkit calls count toward the caps.
    #[derive(Default)]
    pub enum CallKind {
        /// A tool of a toolkit or an MCP server.
        #[default]
        Toolkit = "toolkit",
        /// The host's planner.
        Planner = "planner",
        /// A file that the user attached.
        Attachment = "attachment",
        /// An agent or pipeline, called as a tool.
        Agent = "agent",
    }
}

/// A tool call that is about to be made.
#[derive(Debug, Clone, Copy)]
pub struct ToolCall<'a> {
    /// The model's id for the call, or the id of a pipeline's tool node.
    pub id: &'a str,
    /// The tool.
    pub tool: ToolRef<'a>,
    /// The arguments as JSON text. Empty text is no arguments.
    pub arguments: &'a str,
    /// What is being called.
    pub kind: CallKind,
    /// Whether the host has its own reason to ask a person.
    pub host_requires_approval: bool,
    /// Whether the call also waits for someone to sign in. An unattended run then never waits.
    pub awaits_credential: bool,
    /// Money to set aside until the call is settled. The tool's price, if that is higher.
    pub estimate: Money,
    /// For a tool node, the pipeline's step number, which its digest is bound to.
    pub pipeline_step: u64,
    /// The agent that calls.
    pub agent: AgentId,
}

impl<'a> ToolCall<'a> {
    /// A call of a toolkit's tool by the root agent.
    pub fn new(id: &'a str, toolkit: &'a str, tool: &'a str, arguments: &'a str) -> Self {
        Self {
            id,
            tool: ToolRef::new(toolkit, tool),
            arguments,
            kind: CallKind::Toolkit,
            host_requires_approval: false,
            awaits_credential: false,
            estimate: Money::ZERO,
            pipeline_step: 0,
            agent: AgentId::ROOT,
        }
    }
}

/// All of a call but its arguments.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct CallFacts {
    pub(super) agent: AgentId,
    pub(super) id: String,
    pub(super) toolkit: String,
    pub(super) toolkit_name: Option<String>,
    pub(super) tool: String,
    pub(super) pinned: Option<Category>,
    pub(super) kind: CallKind,
    pub(super) host_requires_approval: bool,
    pub(super) awaits_credential: bool,
    pub(super) after_read: bool,
    pub(super) estimate: Money,
    pub(super) pipeline_step: u64,
}

impl CallFacts {
    pub(super) fn names(&self) -> ToolRef<'_> {
        ToolRef {
            toolkit: &self.toolkit,
            toolkit_name: self.toolkit_name.as_deref(),
            name: &self.tool,
            pinned: self.pinned,
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct InFlight {
    pub(super) call: CallFacts,
    pub(super) reservation: Reservation,
    /// The number that the model may cite the result by.
    pub(super) source: u32,
    /// Of the arguments with their disclosure marker.
    pub(super) argument_digest: String,
    pub(super) observed: Vec<String>,
}

/// A call that no suspension, cap or denial stops. It may still need a person.
pub(super) struct Cleared {
    pub(super) decision: Decision,
    /// Every rule that asks for a person.
    pub(super) rules: Vec<ApprovalRule>,
    charge: Used,
}

/// Arguments as the host wrote them, and as they are compared.
pub(super) struct Written<'a> {
    pub(super) text: &'a str,
    pub(super) parsed: Arguments,
}

impl<'a> Written<'a> {
    pub(super) fn parse(text: &'a str) -> Result<Self, JsonError> {
        let text = if text.trim_start().is_empty() {
            "{}"
        } else {
            text
        };
        let parsed = Arguments::parse(text)?;
        Ok(Self { text, parsed })
    }
}

impl Run {
    /// Decides a tool call: suspended toolkit types, then caps, then approvals.
    ///
    /// Asking again about a call that is paused gives the same pause.
    ///
    /// # Errors
    /// The error that ended the run, such as `approval_required_unattended`. A cap is a
    /// [`Step::Refuse`] instead, so that every call of a batch gets its result.
    pub fn before_tool(&mut self, call: &ToolCall, now: Timestamp) -> Result<Step, PolicyError> {
        let is_tool_node = self.agent(call.agent)?.kind == AgentKind::Pipeline;
        let facts = CallFacts {
            agent: call.agent,
            id: call.id.to_owned(),
            toolkit: call.tool.toolkit.to_owned(),
            toolkit_name: call.tool.toolkit_name.map(str::to_owned),
            tool: call.tool.name.to_owned(),
            pinned: call.tool.pinned,
            kind: call.kind,
            host_requires_approval: call.host_requires_approval,
            awaits_credential: call.awaits_credential,
            // No model chose a tool node's call, so no injected instruction did either.
            after_read: self.state.has_read && !is_tool_node,
            estimate: call.estimate,
            pipeline_step: call.pipeline_step,
        };
        if self.state.meter.reached().is_none() {
            self.ensure_running(now)?;
        }
        let arguments = Written::parse(call.arguments);
        let text = arguments.as_ref().ok().map(|arguments| arguments.text);
        let cleared = match self.clear(&facts, text, now) {
            Ok(cleared) => cleared,
            Err(refusal) => return self.refuse(&facts, refusal, now),
        };
        match arguments {
            Err(unreadable) => self.refuse(&facts, unreadable.into(), now),
            Ok(arguments)
                if cleared.decision.effect == Effect::Allow
                    && !self.is_paused_on(&facts, &arguments)? =>
            {
                self.permit(facts, &arguments, cleared, now)
            }
            Ok(arguments) => self.pause_call(facts, &arguments, cleared, now),
        }
    }

    /// Whether a tool may be offered to the model, which it may unless its type is suspended.
    pub fn offers(&self, tool: ToolRef<'_>) -> bool {
        self.state.settings.suspended_toolkit_types.is_empty()
            || self.suspended_type(&self.policy.tool(tool)).is_none()
    }

    fn suspended_type(&self, tool: &Tool<'_>) -> Option<&String> {
        let mut suspended = self.state.settings.suspended_toolkit_types.iter();
        suspended.find(|name| {
            let suspended = MatchKey::of_toolkit(name);
            tool.toolkit_keys().any(|key| *key == suspended)
        })
    }

    /// Refuses a call that could not run even with an approval.
    pub(super) fn clear(
        &mut self,
        call: &CallFacts,
        arguments: Option<&str>,
        now: Timestamp,
    ) -> Result<Cleared, PolicyError> {
        let tool = self.policy.tool(call.names());
        if let Some(toolkit_type) = self.suspended_type(&tool) {
            return Err(Suspended::toolkit_type(toolkit_type).into());
        }
        let charge = Used {
            tool_calls: (call.kind == CallKind::Toolkit).into(),
            spend: call.estimate.max(self.policy.tool_price(&tool)),
            ..Used::default()
        };
        let question = Call {
            arguments,
            after_read: call.after_read,
            host_requires_approval: call.host_requires_approval,
            ..Call::of(call.names(), self.tier())
        };
        let mut rules = Vec::new();
        let decision = self.policy.decide_tool(&tool, &question, |ground| {
            rules.extend((ground.standing == Standing::Applied).then(|| ground.rule.clone()));
        });
        self.within_caps(|meter| meter.check(charge, now), now)?;
        match decision {
            Decision {
                effect: Effect::Deny,
                approval_rule: Some(rule),
                ..
            } => Err(RunError::Denied(rule).into()),
            decision => Ok(Cleared {
                decision,
                rules,
                charge,
            }),
        }
    }

    pub(super) fn permit(
        &mut self,
        call: CallFacts,
        arguments: &Written,
        cleared: Cleared,
        now: Timestamp,
    ) -> Result<Step, PolicyError> {
        let project = self.state.settings.disclosure.as_ref();
        let marked = self
            .policy
            .disclose(call.names(), arguments.text, self.id(), project);
        let marked = marked.and_then(|marked| match marked {
            Cow::Borrowed(same) => Ok((arguments.parsed.digest(), same.to_owned())),
            Cow::Owned(marked) => Ok((argument_digest(&marked)?, marked)),
        });
        let (argument_digest, arguments) = match marked {
            Ok(marked) => marked,
            Err(unreadable) => return self.refuse(&call, unreadable.into(), now),
        };
        let reservation = self.within_caps(|meter| meter.admit(cleared.charge, now), now)?;
        let turn = &mut self.agent_mut(call.agent)?.turn;
        turn.sources = turn.sources.saturating_add(1);
        let source = turn.sources;
        let permit = Permit {
            ticket: self.next_ticket(),
            call_id: call.id.clone(),
            arguments,
            category: cleared.decision.category,
            observed: cleared.decision.observed,
        };
        let in_flight = InFlight {
            call,
            reservation,
            source,
            argument_digest,
            observed: permit
                .observed
                .iter()
                .map(|rule| rule.name.to_string())
                .collect(),
        };
        self.state.tool_calls.insert(permit.ticket, in_flight);
        Ok(Step::Proceed(permit))
    }

    pub(super) fn refuse(
        &mut self,
        call: &CallFacts,
        reason: PolicyError,
        now: Timestamp,
    ) -> Result<Step, PolicyError> {
        let draft = self.tool_record(call, RecordStatus::Refused)?;
        self.state
            .records
            .append(draft.with("code", reason.code()), now);
        Ok(Step::Refuse(Refused::new(reason)))
    }

    pub(super) fn tool_record(
        &self,
        call: &CallFacts,
        status: RecordStatus,
    ) -> Result<StepRecord, RunError> {
        let callers = &self.agent(call.agent)?.callers;
        let mut draft = StepRecord::new(RecordKind::Tool, &call.tool, status, callers);
        draft.toolkit = Some(call.toolkit_name.as_ref().unwrap_or(&call.toolkit).clone());
        draft.call_id = Some(call.id.clone());
        Ok(draft.with("call_kind", call.kind.as_str()))
    }
}
