//! A run behind a lock.

use std::sync::{Mutex, MutexGuard};

use elitea_policy::guardrail::{Guardrail, Stage};
use elitea_policy::run::{
    AgentId, AgentOptions, CallKind, Claim, Message, ModelCall, OfferedTool, Purpose, Reply,
    Resolution, Run, ToolCall, ToolResult, Wait,
};
use elitea_policy::tools::{Category, ToolRef};
use elitea_policy::{Money, Policy, PolicyError, Timestamp};
use serde_json::json;

use crate::wire::{Answer, operations, unknown_operation};
use crate::{panicked, read};

/// A run that threads can share.
#[derive(Debug)]
pub struct SharedRun(Mutex<Run>);

impl From<Run> for SharedRun {
    fn from(run: Run) -> Self {
        Self(Mutex::new(run))
    }
}

impl SharedRun {
    /// Starts a run. `options` are its `RunOptions` in JSON.
    pub fn start(policy: &Policy, options: &str, now: Timestamp) -> Result<Self, PolicyError> {
        policy.start_run(read(options)?, now).map(Self::from)
    }

    /// The run itself. One that a panic left half changed is refused from then on.
    pub fn lock(&self) -> Result<MutexGuard<'_, Run>, PolicyError> {
        self.0.lock().map_err(|_| panicked())
    }

    /// The guardrail of this run's calls. `request` has `stage`, `model` and maybe `provider`.
    pub fn guardrail(&self, request: &str) -> Result<Guardrail, PolicyError> {
        #[derive(serde::Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Request {
            stage: Stage,
            model: String,
            provider: Option<String>,
        }

        let Request {
            stage,
            model,
            provider,
        } = read(request)?;
        Ok(self.lock()?.guardrail(stage, &model, provider.as_deref()))
    }

    /// Takes one step. Without an `agent`, it is the root's.
    pub fn call(
        &self,
        operation: &str,
        request: &str,
        now: Timestamp,
    ) -> Result<String, PolicyError> {
        let run = &mut *self.lock()?;
        let tables = [model_steps, tool_steps, upkeep];
        let answer = tables
            .iter()
            .find_map(|table| table(run, operation, request, now).transpose());
        answer.unwrap_or_else(|| Err(unknown_operation(operation)))
    }
}

fn model_steps(
    run: &mut Run,
    operation: &str,
    request: &str,
    now: Timestamp,
) -> Answer<Option<String>> {
    operations! { operation, request;
        "before_model" {
            model: String,
            instructions: String,
            messages: Vec<Message>,
            tools: Vec<OfferedTool>,
            provider: Option<String>,
            purpose: Option<Purpose>,
            estimate: Option<Money>,
            agent: Option<AgentId>,
        } => {
            let call = ModelCall {
                model: &model,
                instructions: &instructions,
                messages,
                tools,
                provider: provider.as_deref(),
                purpose: purpose.unwrap_or_default(),
                estimate: estimate.unwrap_or_default(),
                agent: agent.unwrap_or_default(),
            };
            run.before_model(call, now)?
        },
        "after_model" { ticket: u64, reply: Reply } => run.after_model(ticket, reply, now)?,
        "model_failed" { ticket: u64 } => run.model_failed(ticket, now)?,
        "finish" { answer: String, agent: Option<AgentId> } =>
            run.finish_agent(agent.unwrap_or_default(), &answer, now)?,
        "delegate" { options: AgentOptions, agent: Option<AgentId> } =>
            run.delegate(agent.unwrap_or_default(), options)?,
    }
}

fn tool_steps(
    run: &mut Run,
    operation: &str,
    request: &str,
    now: Timestamp,
) -> Answer<Option<String>> {
    operations! { operation, request;
        "before_tool" {
            id: String,
            toolkit: String,
            tool: String,
            arguments: String,
            toolkit_name: Option<String>,
            pinned: Option<Category>,
            kind: Option<CallKind>,
            host_requires_approval: Option<bool>,
            awaits_credential: Option<bool>,
            estimate: Option<Money>,
            pipeline_step: Option<u64>,
            agent: Option<AgentId>,
        } => {
            let toolkit_name = toolkit_name.as_deref();
            let call = ToolCall {
                id: &id,
                tool: ToolRef { toolkit: &toolkit, toolkit_name, name: &tool, pinned },
                arguments: &arguments,
                kind: kind.unwrap_or_default(),
                host_requires_approval: host_requires_approval.unwrap_or_default(),
                awaits_credential: awaits_credential.unwrap_or_default(),
                estimate: estimate.unwrap_or_default(),
                pipeline_step: pipeline_step.unwrap_or_default(),
                agent: agent.unwrap_or_default(),
            };
            run.before_tool(&call, now)?
        },
        "after_tool" {
            ticket: u64,
            content: String,
            failed: Option<bool>,
            records: Option<u64>,
            cost: Option<Money>,
        } => {
            let failed = failed.unwrap_or_default();
            run.after_tool(ticket, &ToolResult { content: &content, failed, records, cost }, now)?
        },
        "wait" { id: String, wait: Wait, agent: Option<AgentId> } =>
            run.wait(agent.unwrap_or_default(), &id, wait, now)?,
        "resume" { pause_id: String, resolution: Resolution, arguments: String } =>
            run.resume(&pause_id, &resolution, &arguments, now)?,
        "claim_for" { pause_id: String, resolution: Resolution, arguments: String } =>
            claim_for(run.clone(), &pause_id, &resolution, &arguments, now)?,
    }
}

/// The claim that a resume would make, for a host whose claim hook has to wait for an answer.
fn claim_for(
    mut copy: Run,
    pause_id: &str,
    resolution: &Resolution,
    arguments: &str,
    now: Timestamp,
) -> Answer<Option<Claim>> {
    let mut wanted = None;
    let _step = copy.resume_claiming(pause_id, resolution, arguments, now, |claim| {
        wanted = Some(claim.clone());
        Ok(())
    })?;
    Ok(wanted)
}

fn upkeep(run: &mut Run, operation: &str, request: &str, now: Timestamp) -> Answer<Option<String>> {
    run.expire(now);
    operations! { operation, request;
        "status" {} => json!({
            "id": run.id(),
            "tier": run.tier(),
            "caps": run.caps(),
            "used": run.used(),
            "stopped": run.stopped(),
            "chain_head": run.chain_head(),
            "failure_streak": run.failure_streak(),
        }),
        "pending" {} => run.pending().collect::<Vec<_>>(),
        "records" {} => run.records(),
        "take_records" {} => run.take_records(),
        "to_json" {} => run.to_json(),
        "stop" { reason: PolicyError } => run.stop(reason, now),
        "observe_spend" { total: Money } => run.observe_spend(total),
        "set_suspended_toolkit_types" { toolkit_types: Vec<String> } =>
            run.set_suspended_toolkit_types(toolkit_types),
    }
}
