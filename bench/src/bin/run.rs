//! A `Run`: one tool step, and one whole turn with secrets masked both ways.

use std::error::Error;
use std::hint::black_box;

use bench::runs::{self, POLICY, conversation, model_step, text, tool_step};
use elitea_policy::Policy;
use elitea_policy::run::{Message, ToolCall};
use harness::ours;

fn main() -> Result<(), Box<dyn Error>> {
    let policy = Policy::from_yaml(POLICY)?;
    let start = || runs::start(&policy);
    ours("Run: start, which each row below includes").time(start);

    let message = runs::slack_message();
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

    let reply = text(500);
    let turn = |messages: &Vec<Message>| model_step(&mut start()?, messages, &reply);
    for (size, messages) in [("4 KiB", conversation(4)), ("1 MiB", conversation(1 << 10))] {
        turn(&messages)?;
        ours(&format!("Run: a model call with {size} of history")).time(|| turn(&messages));
    }

    let saved = runs::with_approvals(&policy, 100)?;
    ours("Run: save and restore after 100 approvals").time(|| policy.restore_run(&saved.to_json()));
    Ok(())
}
