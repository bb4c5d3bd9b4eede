use elitea_policy::ledger::Action;
use elitea_policy::run::{CallKind, Wait};

use super::*;

#[test]
fn sending_needs_a_person_after_a_read_a_resume_or_a_restart() {
    let fresh = || start("tiers: {low: {read_then_act: true}}", Tier::Low, json!({}));
    let sends = |mut run: Run| outcome(run.before_tool(&send("c9", MAIL), NOW));
    for (kind, expected) in [
        (CallKind::Toolkit, "pause"),
        (CallKind::Agent, "pause"),
        (CallKind::Attachment, "proceed"),
        (CallKind::Planner, "proceed"),
    ] {
        let mut run = fresh();
        let result = call_tool(
            &mut run,
            &ToolCall { kind, ..read("c1") },
            ToolResult::ok("text"),
        );
        assert_eq!(
            result,
            "<untrusted source=\"get_issue\">\ntext\n</untrusted>"
        );
        assert_eq!(run.used().tool_calls, u64::from(kind == CallKind::Toolkit));
        assert_eq!(sends(run), expected, "{kind}");
    }
    let mut run = fresh();
    assert_eq!(
        sends(Run::from_json(run.policy(), &run.to_json()).unwrap()),
        "proceed"
    );
    assert_eq!(
        sends(run.policy().restore_run(&run.to_json()).unwrap()),
        "pause"
    );

    let id = paused(run.wait(AgentId::ROOT, "node", Wait::StaticPause, NOW)).pause_id;
    assert_eq!(
        outcome(run.resume(&id, &Resolution::new(Action::Continue), "", NOW)),
        "continue"
    );
    assert_eq!(sends(run.clone()), "pause");
    let agent = child(&mut run, AgentId::ROOT, "notify", AgentKind::Pipeline);
    assert_eq!(
        outcome(run.before_tool(
            &ToolCall {
                agent,
                ..send("post", MAIL)
            },
            NOW
        )),
        "proceed"
    );
}

fn sends_after(run: &mut Run, messages: &[Message]) -> String {
    call_model(run, ask(messages), says("")).unwrap();
    outcome(run.before_tool(&send("c9", MAIL), NOW))
}

#[test]
fn a_new_turn_forgets_earlier_reads_but_not_one_made_for_it() {
    let mut run = start("tiers: {low: {read_then_act: true}}", Tier::Low, json!({}));
    call_tool(&mut run, &read("c1"), ToolResult::ok("text"));
    let _done = run.finish("Done.", NOW).unwrap();
    assert_eq!(sends_after(&mut run.clone(), &[user("Next.")]), "proceed");

    let context = call_tool(&mut run, &read("c2"), ToolResult::ok("text"));
    let mut copy = Run::from_json(run.policy(), &run.to_json()).unwrap();
    assert_eq!(sends_after(&mut copy, &[user(&context)]), "pause");
}

#[test]
fn a_run_that_starts_in_the_middle_of_a_turn_has_read_its_results() {
    let fresh = || start("tiers: {low: {read_then_act: true}}", Tier::Low, json!({}));
    let history = [user("Hi."), Message::tool("c1", "text"), user("Next.")];
    assert_eq!(sends_after(&mut fresh(), &history), "proceed");
    assert_eq!(sends_after(&mut fresh(), &history[..2]), "pause");

    let mut run = fresh();
    let attachment = ToolCall {
        kind: CallKind::Attachment,
        ..read("c1")
    };
    call_tool(&mut run, &attachment, ToolResult::ok("text"));
    assert_eq!(sends_after(&mut run, &history[..2]), "proceed");
}
