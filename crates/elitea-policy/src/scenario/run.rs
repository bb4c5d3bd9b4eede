//! The steps of a run. The file plays the model, the tools and the approver.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::calls::DEFAULT_RUN_ID;
use super::file::Fields;
use super::world::{Action, Halt, Json, Outcome, World, parsed};
use super::{expect, inline_policy};
use crate::prices::Usage;
use crate::run::{
    AgentId, AgentKind, AgentOptions, CallKind, Message, ModelCall, OfferedTool, Purpose, Reply,
    Resolution, Run, Step, ToolCall, ToolResult, Wait,
};
use crate::{Money, document, ledger};

/// A run, and what a host would remember about it.
pub(super) struct Host {
    run: Run,
    agents: HashMap<String, AgentId>,
    calls: HashMap<String, OpenCall>,
    latest_call: String,
    turn: Option<u64>,
}

#[derive(Default)]
struct OpenCall {
    arguments: String,
    pause_id: Option<String>,
    ticket: Option<u64>,
}

fn host(host: &mut Option<Host>) -> Result<&mut Host, Halt> {
    host.as_mut()
        .ok_or_else(|| Halt::Stuck("no run has started; begin with `start_run`".into()))
}

impl Host {
    fn agent(&self, name: Option<&String>) -> Result<AgentId, Halt> {
        name.map_or(Ok(AgentId::ROOT), |name| {
            let unknown = || Halt::Stuck(format!("no `delegate` step has named {name:?}"));
            self.agents.get(name).copied().ok_or_else(unknown)
        })
    }

    fn call(&self, id: Option<&String>) -> Result<(String, &OpenCall), Halt> {
        let id = id.unwrap_or(&self.latest_call);
        let unknown = || Halt::Stuck(format!("no earlier step has the id {id:?}"));
        Ok((id.clone(), self.calls.get(id).ok_or_else(unknown)?))
    }

    /// Remembers what later steps need from `step`, and gives it as a result.
    fn note(&mut self, id: String, step: &Step) -> Value {
        let call = self.calls.entry(id.clone()).or_default();
        self.latest_call = id;
        let mut result = json!(step);
        match step {
            Step::Proceed(permit) => call.ticket = Some(permit.ticket),
            Step::Pause(pause) => {
                call.pause_id = Some(pause.pause_id.clone());
                if let Some(edited) = &pause.edited_arguments {
                    call.arguments.clone_from(edited);
                }
            }
            Step::Refuse(refused) => {
                result = expect::of_error(&refused.error);
                if let Some(fields) = result.as_object_mut() {
                    fields.insert("kind".into(), "refuse".into());
                    fields.insert("message".into(), refused.message.as_str().into());
                }
            }
            Step::Continue { .. } => {}
        }
        if let Some(arguments) = result.get_mut("arguments") {
            *arguments = arguments.as_str().map(parsed).into();
        }
        result
    }
}

/// The options of a run, such as `tier`, `run_caps`, `origin` and `output_contract`. Gives `caps`.
#[derive(Deserialize, JsonSchema)]
#[serde(transparent)]
pub(super) struct StartRun(Fields);

impl Action for StartRun {
    fn take(&self, world: &mut World) -> Outcome {
        let mut options = self.0.clone();
        options.entry("run_id").or_insert(DEFAULT_RUN_ID.into());
        let options = document::from_json(&options.into()).map_err(Halt::Invalid)?;
        let run = world.policy.start_run(options, world.now)?;
        let result = json!({"caps": run.caps()});
        world.host = Some(Host {
            run,
            agents: HashMap::new(),
            calls: HashMap::new(),
            latest_call: String::new(),
            turn: None,
        });
        Ok(result)
    }
}

/// Later steps name the new agent under `agent`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Delegate {
    name: String,
    /// The agent that calls it. The root, if not given.
    agent: Option<String>,
    kind: Option<AgentKind>,
    step_limit: Option<u32>,
    output_contract: Option<Value>,
}

impl Action for Delegate {
    fn take(&self, world: &mut World) -> Outcome {
        let host = host(&mut world.host)?;
        let mut options = AgentOptions::new(&self.name);
        (options.kind, options.step_limit) = (self.kind, self.step_limit);
        options.output_contract.clone_from(&self.output_contract);
        let id = host
            .run
            .delegate(host.agent(self.agent.as_ref())?, options)?;
        host.agents.insert(self.name.clone(), id);
        Ok(json!({}))
    }
}

/// Gives `system`, `messages`, `tools`, `response_format`, `may_stream` and `verdicts`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct BeforeModel {
    model: String,
    provider: Option<String>,
    #[serde(default)]
    instructions: String,
    /// Each has a `role` and `content`.
    #[serde(default)]
    #[schemars(with = "Vec<Fields>")]
    messages: Vec<Message>,
    /// Each has a `toolkit` and a `name`.
    #[serde(default)]
    #[schemars(with = "Vec<Fields>")]
    tools: Vec<OfferedTool>,
    #[serde(default)]
    purpose: Purpose,
    /// Dollars to set aside under the spend cap.
    #[serde(default)]
    estimate: Money,
    agent: Option<String>,
}

impl Action for BeforeModel {
    fn take(&self, world: &mut World) -> Outcome {
        let host = host(&mut world.host)?;
        let call = ModelCall {
            model: &self.model,
            provider: self.provider.as_deref(),
            instructions: &self.instructions,
            messages: self.messages.clone(),
            tools: self.tools.clone(),
            purpose: self.purpose,
            estimate: self.estimate,
            agent: host.agent(self.agent.as_ref())?,
        };
        let turn = host.run.before_model(call, world.now)?;
        host.turn = Some(turn.ticket);
        Ok(json!(turn))
    }
}

/// The reply to the latest `before_model`. Gives its `text` after the output guardrails.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct AfterModel {
    #[serde(default)]
    text: String,
    usage: Option<Usage>,
    cost: Option<Money>,
    /// Whether the provider stopped at the output token limit.
    #[serde(default)]
    truncated: bool,
}

impl Action for AfterModel {
    fn take(&self, world: &mut World) -> Outcome {
        let host = host(&mut world.host)?;
        let ticket = host
            .turn
            .take()
            .ok_or_else(|| Halt::Stuck("no model call is under way".into()))?;
        let reply = Reply {
            text: self.text.clone(),
            usage: self.usage,
            cost: self.cost,
            truncated: self.truncated,
            ..Reply::default()
        };
        Ok(json!({"text": host.run.after_model(ticket, reply, world.now)?.text}))
    }
}

/// Gives `kind`: `proceed` with `arguments`, `pause` with `approval_rule`, or `refuse` with `error`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct BeforeTool {
    /// The call's id. `call-1`, `call-2` and so on, if not given.
    id: Option<String>,
    toolkit: String,
    toolkit_name: Option<String>,
    tool: String,
    #[serde(default)]
    arguments: Json,
    #[serde(default)]
    kind: CallKind,
    #[serde(default)]
    host_requires_approval: bool,
    /// Dollars to set aside under the spend cap.
    #[serde(default)]
    estimate: Money,
    agent: Option<String>,
}

impl Action for BeforeTool {
    fn take(&self, world: &mut World) -> Outcome {
        let host = host(&mut world.host)?;
        let id = self
            .id
            .clone()
            .unwrap_or_else(|| format!("call-{}", host.calls.len() + 1));
        let arguments = self.arguments.text()?;
        let mut call = ToolCall::new(&id, &self.toolkit, &self.tool, &arguments);
        call.tool.toolkit_name = self.toolkit_name.as_deref();
        (call.kind, call.estimate) = (self.kind, self.estimate);
        call.host_requires_approval = self.host_requires_approval;
        call.agent = host.agent(self.agent.as_ref())?;
        let step = host.run.before_tool(&call, world.now)?;
        host.calls.insert(
            id.clone(),
            OpenCall {
                arguments,
                ..OpenCall::default()
            },
        );
        Ok(host.note(id, &step))
    }
}

/// Gives the same as `before_tool`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct WaitFor {
    /// Names the node, question or toolkit.
    id: String,
    kind: Wait,
    agent: Option<String>,
}

impl Action for WaitFor {
    fn take(&self, world: &mut World) -> Outcome {
        let host = host(&mut world.host)?;
        let step = host.run.wait(
            host.agent(self.agent.as_ref())?,
            &self.id,
            self.kind,
            world.now,
        )?;
        Ok(host.note(self.id.clone(), &step))
    }
}

/// Gives the same as `before_tool`, or `kind: continue` after a `wait`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Resume {
    /// The paused call. The latest, if not given.
    id: Option<String>,
    action: ledger::Action,
    /// For `edit`: a JSON merge patch of the arguments.
    patch: Option<Json>,
    /// An answer or a comment.
    text: Option<String>,
    /// The tool that an edit names.
    tool: Option<String>,
    /// The arguments that the host resumes with. Those of the call, if not given.
    arguments: Option<Json>,
}

impl Action for Resume {
    fn take(&self, world: &mut World) -> Outcome {
        let host = host(&mut world.host)?;
        let (id, call) = host.call(self.id.as_ref())?;
        let pause_id = call.pause_id.clone();
        let pause_id =
            pause_id.ok_or_else(|| Halt::Stuck(format!("the call {id:?} did not pause")))?;
        let arguments = self
            .arguments
            .as_ref()
            .map_or(Ok(call.arguments.clone()), Json::text)?;
        let mut resolution = Resolution::new(self.action);
        resolution.patch = self.patch.as_ref().map(Json::text).transpose()?;
        (resolution.text, resolution.tool) = (self.text.clone(), self.tool.clone());
        let step = host
            .run
            .resume(&pause_id, &resolution, &arguments, world.now)?;
        Ok(host.note(id, &step))
    }
}

/// Gives the `text` that the model reads.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct AfterTool {
    /// The permitted call. The latest, if not given.
    id: Option<String>,
    #[serde(default)]
    content: Json,
    #[serde(default)]
    failed: bool,
    /// How many records it read, for a tool that is not counted by itself.
    records: Option<u64>,
    cost: Option<Money>,
}

impl Action for AfterTool {
    fn take(&self, world: &mut World) -> Outcome {
        let host = host(&mut world.host)?;
        let (id, call) = host.call(self.id.as_ref())?;
        let ticket = call
            .ticket
            .ok_or_else(|| Halt::Stuck(format!("the call {id:?} was not permitted")))?;
        let content = self.content.text()?;
        let mut result = ToolResult::ok(&content);
        (result.failed, result.records, result.cost) = (self.failed, self.records, self.cost);
        Ok(json!({"text": host.run.after_tool(ticket, &result, world.now)?}))
    }
}

/// Gives `kind`: `done` with `text` and `grounding`, or `retry` with `retry_messages`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Finish {
    answer: String,
    agent: Option<String>,
}

impl Action for Finish {
    fn take(&self, world: &mut World) -> Outcome {
        let host = host(&mut world.host)?;
        let agent = host.agent(self.agent.as_ref())?;
        Ok(json!(host.run.finish_agent(
            agent,
            &self.answer,
            world.now
        )?))
    }
}

/// Gives the same as `status`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Restart {
    /// The policy in force from here on, if it has changed.
    policy: Option<Fields>,
}

impl Action for Restart {
    fn take(&self, world: &mut World) -> Outcome {
        world.policy = inline_policy(self.policy.as_ref(), &world.policy).map_err(Halt::Invalid)?;
        let host = host(&mut world.host)?;
        host.run = world.policy.restore_run(&host.run.to_json())?;
        Status {}.take(world)
    }
}

/// Gives `used`, the ids of the `pending` calls, the code that `stopped` the run, and its `records`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Status {}

impl Action for Status {
    fn take(&self, world: &mut World) -> Outcome {
        let run = &host(&mut world.host)?.run;
        Ok(json!({
            "used": run.used(),
            "pending": Vec::from_iter(run.pending().map(|pause| &pause.call_id)),
            "stopped": run.stopped().map(|error| error.code()),
            "records": world.expects_records.then(|| run.records()),
        }))
    }
}
