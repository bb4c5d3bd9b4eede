//! The steps of a `Run`, with secrets masked both ways.

use elitea_policy::run::{
    Message, ModelCall, Reply, Resolution, Role, Run, RunOptions, Step, ToolCall, ToolResult,
};
use elitea_policy::{Policy, PolicyError, Tier, Timestamp};
use harness::text::sentences;

pub const POLICY: &str = "
version: 1
guardrails:
  - {name: in, guardrail: {stage: input, detectors: [{type: secrets, action: mask}]}}
  - {name: out, guardrail: {stage: output, detectors: [{type: secrets, action: mask}]}}
";
const NOW: Timestamp = Timestamp::UNIX_EPOCH;

pub fn text(bytes: usize) -> String {
    sentences(bytes, &[". ", ".\n"])
}

/// Asks, approves if the run pauses, and hands in the result.
pub fn tool_step(run: &mut Run, call: &ToolCall, result: &str) -> Result<String, PolicyError> {
    let mut step = run.before_tool(call, NOW)?;
    if let Step::Pause(pause) = &step {
        step = run.resume(&pause.pause_id, &Resolution::approve(), call.arguments, NOW)?;
    }
    let Step::Proceed(permit) = step else {
        return Err(PolicyError::new("BENCHMARK", "the call did not proceed"));
    };
    run.after_tool(permit.ticket, &ToolResult::ok(result), NOW)
}

pub fn model_step(run: &mut Run, messages: &[Message], reply: &str) -> Result<Reply, PolicyError> {
    let call = ModelCall {
        model: "some-model",
        instructions: "You run the help desk.",
        messages: messages.to_vec(),
        ..ModelCall::default()
    };
    let turn = run.before_model(call, NOW)?;
    run.after_model(
        turn.ticket,
        Reply {
            text: reply.to_owned(),
            ..Reply::default()
        },
        NOW,
    )
}

pub fn start(policy: &Policy) -> Result<Run, PolicyError> {
    policy.start_run(RunOptions::new("r1", Tier::High), NOW)
}

/// This many messages of 1 KiB.
pub fn conversation(messages: usize) -> Vec<Message> {
    vec![Message::new(Role::User, text(1 << 10)); messages]
}

/// A run in which `count` messages were approved and sent.
pub fn with_approvals(policy: &Policy, count: usize) -> Result<Run, PolicyError> {
    let (mut run, message) = (start(policy)?, slack_message());
    for number in 0..count {
        let id = number.to_string();
        let send = ToolCall::new(&id, "slack", "send_message", &message);
        tool_step(&mut run, &send, "sent")?;
    }
    Ok(run)
}

pub fn slack_message() -> String {
    serde_json::json!({"channel": "support", "message": text(250)}).to_string()
}
