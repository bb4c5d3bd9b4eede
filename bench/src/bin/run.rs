//! A `Run`: one tool step, and one whole turn with secrets masked both ways.

use std::error::Error;
use std::hint::black_box;

use elitea_policy::run::{
    Message, ModelCall, Reply, Resolution, Role, Run, RunOptions, Step, ToolCall, ToolResult,
};
use elitea_policy::{Policy, PolicyError, Tier, Timestamp};
use harness::text::sentences;
use harness::{growth, ours};

const POLICY: &str = "
version: 1
guardrails:
  - {name: in, guardrail: {stage: input, detectors: [{type: secrets, action: mask}]}}
  - {name: out, guardrail: {stage: output, detectors: [{type: secrets, action: mask}]}}
";
const NOW: Timestamp = Timestamp::UNIX_EPOCH;

fn text(bytes: usize) -> String {
    sentences(bytes, &[". ", ".\n"])
}

/// Asks, approves if the run pauses, and hands in the result.
fn tool_step(run: &mut Run, call: &ToolCall, result: &str) -> Result<String, PolicyError> {
    let mut step = run.before_tool(call, NOW)?;
    if let Step::Pause(pause) = &step {
        step = run.resume(&pause.pause_id, &Resolution::approve(), call.arguments, NOW)?;
    }
    let Step::Proceed(permit) = step else {
        return Err(PolicyError::new("BENCHMARK", "the call did not proceed"));
    };
    run.after_tool(permit.ticket, &ToolResult::ok(result), NOW)
}

fn model_step(run: &mut Run, messages: &[Message], reply: &str) -> Result<Reply, PolicyError> {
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

fn main() -> Result<(), Box<dyn Error>> {
    let policy = Policy::from_yaml(POLICY)?;
    let start = || policy.start_run(RunOptions::new("r1", Tier::High), NOW);
    ours("Run: start, which each row below includes").time(start);

    let message = serde_json::json!({"channel": "support", "message": text(250)}).to_string();
    let read = ToolCall::new("c1", "github", "get_issue", r#"{"issue_number": 12}"#);
    let send = ToolCall::new("c2", "slack", "send_message", &message);
    for (work, call, result) in [
        ("a read with a 1 KiB result", &read, text(1 << 10)),
        ("a read with a 1 MiB result", &read, text(1 << 20)),
        ("a send, paused, approved and marked", &send, text(20)),
    ] {
        let step = || tool_step(&mut start()?, black_box(call), &result);
        step()?;
        ours(&format!("Run: {work}")).time(step);
    }

    let conversation = |messages| vec![Message::new(Role::User, text(1 << 10)); messages];
    let reply = text(500);
    let turn = |messages: &Vec<Message>| model_step(&mut start()?, messages, &reply);
    for (size, messages) in [("4 KiB", conversation(4)), ("1 MiB", conversation(1 << 10))] {
        turn(&messages)?;
        ours(&format!("Run: a model call with {size} of history")).time(|| turn(&messages));
    }
    growth("Run: a model call", 200, conversation, turn);

    let steps = |&count: &usize| {
        let mut run = start()?;
        for number in 0..count {
            let id = number.to_string();
            tool_step(&mut run, &ToolCall { id: &id, ..send }, "sent")?;
        }
        Ok::<_, PolicyError>(run)
    };
    let saved = steps(&100)?;
    ours("Run: save and restore after 100 approvals").time(|| policy.restore_run(&saved.to_json()));
    growth("Run: approvals in one run", 10, |count| count, steps);
    Ok(())
}
