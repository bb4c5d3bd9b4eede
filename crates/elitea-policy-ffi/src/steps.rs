//! The steps that a run takes all the time. Texts are typed; the rarely given options are JSON.

use elitea_policy::guardrail::Verdict;
use elitea_policy::run::{
    AgentId, CallKind, ModelCall, OfferedTool, Purpose, Run, RunOptions, Step, ToolCall, ToolResult,
};
use elitea_policy::tools::{Category, ToolRef};
use elitea_policy::{Money, Policy, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::data::Edits;
use crate::reply::CheckedCall;
use crate::wire::{Answer, options, typed};
use crate::{Conversation, HostReply, read};

/// Starts a run. `more` holds any other `RunOptions`.
pub fn start(
    policy: &Policy,
    tier: &str,
    run_id: &str,
    more: Option<&str>,
    now: Timestamp,
) -> Answer<Run> {
    let mut options = RunOptions::new(run_id, tier.parse()?);
    if let Some(more) = more {
        let mut all: Map<String, Value> = read(more)?;
        all.extend([("tier", tier), ("run_id", run_id)].map(|(key, it)| (key.into(), it.into())));
        options = typed(&all.into())?;
    }
    policy.start_run(options, now)
}

/// A model call as a host describes it.
#[derive(Debug)]
pub struct HostCall<'a> {
    /// The index of the agent that calls.
    pub agent: u32,
    /// The model.
    pub model: &'a str,
    /// The author's system prompt.
    pub instructions: &'a str,
    /// The messages so far.
    pub conversation: Conversation,
    /// A tool that names no toolkit has an empty one, and is always offered.
    pub tools: Vec<OfferedTool>,
}

/// A `Turn` that says how the host's own messages and tools change.
#[derive(Debug, Serialize)]
pub struct HostTurn {
    ticket: u64,
    system: String,
    edits: Edits,
    /// For each tool, whether to offer it.
    offered: Vec<bool>,
    response_format: Option<Value>,
    may_stream: bool,
    verdicts: Vec<Verdict>,
}

/// `more` may hold `provider`, `purpose` and `estimate`.
pub fn before_model(
    run: &mut Run,
    call: HostCall<'_>,
    more: Option<&str>,
    now: Timestamp,
) -> Answer<HostTurn> {
    #[derive(Default, Deserialize)]
    #[serde(deny_unknown_fields)]
    struct More {
        provider: Option<String>,
        purpose: Option<Purpose>,
        estimate: Option<Money>,
    }

    let more: More = options(more)?;
    let Conversation { messages, origins } = call.conversation;
    let request = ModelCall {
        model: call.model,
        instructions: call.instructions,
        messages,
        tools: Vec::new(),
        provider: more.provider.as_deref(),
        purpose: more.purpose.unwrap_or_default(),
        estimate: more.estimate.unwrap_or_default(),
        agent: agent_id(call.agent)?,
    };
    let turn = run.before_model(request, now)?;
    let offers = |tool: &OfferedTool| {
        run.offers(ToolRef {
            toolkit_name: tool.toolkit_name.as_deref(),
            ..ToolRef::new(&tool.toolkit, &tool.name)
        })
    };
    Ok(HostTurn {
        ticket: turn.ticket,
        system: turn.system,
        edits: origins.edits(&turn.messages)?,
        offered: call.tools.iter().map(offers).collect(),
        response_format: turn.response_format,
        may_stream: turn.may_stream,
        verdicts: turn.verdicts,
    })
}

/// Gives the reply's text and calls, as the output guardrails left them.
pub fn after_model(
    run: &mut Run,
    ticket: u64,
    HostReply { reply, paths }: HostReply,
    now: Timestamp,
) -> Answer<(String, Vec<CheckedCall>)> {
    let sent = reply.tool_calls.clone();
    let reply = run.after_model(ticket, reply, now)?;
    let calls = reply.tool_calls.into_iter().zip(sent).zip(paths);
    let calls = calls.map(|((call, sent), path)| CheckedCall {
        masked: (call.arguments != sent.arguments).then_some(call.arguments),
        id: call.id,
        name: call.name,
        path,
    });
    Ok((reply.text, calls.collect()))
}

/// `more` may hold the other fields of a [`ToolCall`].
pub fn before_tool(
    run: &mut Run,
    agent: u32,
    [id, toolkit, tool, arguments]: [&str; 4],
    more: Option<&str>,
    now: Timestamp,
) -> Answer<Step> {
    #[derive(Default, Deserialize)]
    #[serde(deny_unknown_fields)]
    struct More {
        toolkit_name: Option<String>,
        pinned: Option<Category>,
        kind: Option<CallKind>,
        host_requires_approval: Option<bool>,
        awaits_credential: Option<bool>,
        estimate: Option<Money>,
        pipeline_step: Option<u64>,
    }

    let more: More = options(more)?;
    let call = ToolCall {
        id,
        tool: ToolRef {
            toolkit_name: more.toolkit_name.as_deref(),
            pinned: more.pinned,
            ..ToolRef::new(toolkit, tool)
        },
        arguments,
        kind: more.kind.unwrap_or_default(),
        host_requires_approval: more.host_requires_approval.unwrap_or_default(),
        awaits_credential: more.awaits_credential.unwrap_or_default(),
        estimate: more.estimate.unwrap_or_default(),
        pipeline_step: more.pipeline_step.unwrap_or_default(),
        agent: agent_id(agent)?,
    };
    run.before_tool(&call, now)
}

/// `more` may hold `failed`, `records` and `cost`.
pub fn after_tool(
    run: &mut Run,
    ticket: u64,
    content: &str,
    more: Option<&str>,
    now: Timestamp,
) -> Answer<String> {
    #[derive(Default, Deserialize)]
    #[serde(deny_unknown_fields)]
    struct More {
        failed: Option<bool>,
        records: Option<u64>,
        cost: Option<Money>,
    }

    let more: More = options(more)?;
    let result = ToolResult {
        content,
        failed: more.failed.unwrap_or_default(),
        records: more.records,
        cost: more.cost,
    };
    run.after_tool(ticket, &result, now)
}

fn agent_id(index: u32) -> Answer<AgentId> {
    serde_json::from_value(index.into()).map_err(|_| crate::panicked())
}
