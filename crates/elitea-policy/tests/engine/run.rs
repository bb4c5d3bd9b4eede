mod answers;
mod approvals;
mod limits;
mod pauses;
mod properties;
mod read_then_act;
mod refusals;
mod saved;
mod unattended;

use elitea_policy::run::{
    AgentId, AgentKind, AgentOptions, Message, ModelCall, Pause, Permit, Reply, Resolution, Role,
    Run, RunOptions, Step, ToolCall, ToolResult, Turn,
};
use elitea_policy::{PolicyError, Tier, Timestamp};
use serde_json::{Value, json};

use crate::support::policy;

const NOW: Timestamp = Timestamp::constant(1_800_000_000, 0);
const MAIL: &str = r#"{"to":"a@example.test","n":1}"#;
const APPROVE: fn() -> Resolution = Resolution::approve;

fn start(sections: &str, tier: Tier, mut options: Value) -> Run {
    (options["run_id"], options["tier"]) = (json!("r1"), json!(tier));
    let options: RunOptions = serde_json::from_value(options).unwrap();
    policy(sections).start_run(options, NOW).unwrap()
}

fn high() -> Run {
    start("", Tier::High, json!({}))
}

fn child(run: &mut Run, caller: AgentId, name: &str, kind: AgentKind) -> AgentId {
    let options = AgentOptions {
        kind: Some(kind),
        ..AgentOptions::new(name)
    };
    run.delegate(caller, options).unwrap()
}

fn send<'a>(id: &'a str, arguments: &'a str) -> ToolCall<'a> {
    ToolCall::new(id, "yagmail", "send_gmail_message", arguments)
}

fn read(id: &str) -> ToolCall<'_> {
    ToolCall::new(id, "github", "get_issue", "{}")
}

/// The step's kind, or the code of its refusal or error.
fn outcome(step: Result<Step, PolicyError>) -> String {
    match step {
        Ok(Step::Refuse(refused)) => format!("refuse {}", refused.error.code()),
        Ok(step) => json!(step)["kind"].as_str().unwrap().to_owned(),
        Err(error) => format!("error {}", error.code()),
    }
}

#[track_caller]
fn paused(step: Result<Step, PolicyError>) -> Pause {
    let mut step = json!(step.unwrap());
    assert_eq!(
        step.as_object_mut().unwrap().remove("kind").unwrap(),
        "pause"
    );
    serde_json::from_value(step).unwrap()
}

#[track_caller]
fn permitted(step: Result<Step, PolicyError>) -> Permit {
    let step = json!(step.unwrap());
    assert_eq!(step["kind"], "proceed");
    serde_json::from_value(step).unwrap()
}

fn call_tool(run: &mut Run, call: &ToolCall, result: ToolResult) -> String {
    let permit = permitted(run.before_tool(call, NOW));
    run.after_tool(permit.ticket, &result, NOW).unwrap()
}

fn ask(messages: &[Message]) -> ModelCall<'static> {
    ModelCall {
        model: "m",
        instructions: "Help.",
        messages: messages.to_vec(),
        ..ModelCall::default()
    }
}

fn user(text: &str) -> Message {
    Message::new(Role::User, text)
}

fn says(text: &str) -> Reply {
    Reply {
        text: text.into(),
        ..Reply::default()
    }
}

fn call_model(run: &mut Run, call: ModelCall, reply: Reply) -> Result<(Turn, Reply), PolicyError> {
    let turn = run.before_model(call, NOW)?;
    let reply = run.after_model(turn.ticket, reply, NOW)?;
    Ok((turn, reply))
}

fn fake_key() -> String {
    "AKIA".to_owned() + &"FAKE".repeat(4)
}
