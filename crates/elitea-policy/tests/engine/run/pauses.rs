use elitea_policy::arguments::Arguments;
use elitea_policy::ledger::Action;
use elitea_policy::run::Wait;

use super::*;

#[test]
fn nested_agents_pause_at_the_root_tier_up_to_three_delegations() {
    let mut run = start("", Tier::High, json!({"name": "desk"}));
    let one = child(&mut run, AgentId::ROOT, "triage", AgentKind::Agent);
    let two = child(&mut run, one, "refunds", AgentKind::Agent);
    let three = child(&mut run, two, "notify", AgentKind::Pipeline);
    let node = child(&mut run, three, "draft", AgentKind::LlmNode);
    let four = child(&mut run, node, "deep", AgentKind::Agent);
    let mut call_from = |agent| {
        run.before_tool(
            &ToolCall {
                agent,
                pipeline_step: 7,
                ..send("c1", MAIL)
            },
            NOW,
        )
    };
    let arguments = Arguments::parse(MAIL).unwrap();

    let pause = paused(call_from(node));
    assert_eq!(
        pause.callers,
        ["desk", "triage", "refunds", "notify", "draft"]
    );
    assert_eq!(
        pause.argument_digest.unwrap(),
        arguments.llm_node_digest("c1", "send_gmail_message")
    );
    let pause = paused(call_from(three));
    assert_eq!(
        pause.argument_digest.unwrap(),
        arguments.tool_node_digest("c1", 7, "send_gmail_message")
    );
    assert!(!pause.actions.contains(&Action::Edit));
    assert_eq!(outcome(call_from(four)), "refuse PAUSE_UNSUPPORTED");
}

#[test]
fn a_gated_call_that_cannot_pause_is_refused() {
    let mut run = start("", Tier::High, json!({"can_pause": false}));
    assert_eq!(
        outcome(run.before_tool(&send("c1", MAIL), NOW)),
        "refuse PAUSE_UNSUPPORTED"
    );
    assert_eq!(
        outcome(run.wait(AgentId::ROOT, "review", Wait::HitlNode, NOW)),
        "error PAUSE_UNSUPPORTED"
    );

    let mut crowded = high();
    let mut next = |n: usize| outcome(crowded.before_tool(&send(&n.to_string(), "{}"), NOW));
    assert!((0..1000).all(|n| next(n) == "pause"));
    assert_eq!(next(1000), "refuse PAUSE_UNSUPPORTED");
}

#[test]
fn signing_in_approves_nothing() {
    let mut run = high();
    let pause = paused(run.wait(AgentId::ROOT, "c1", Wait::Credential, NOW));
    assert!(!pause.is_approval);
    assert_eq!(
        outcome(run.resume(&pause.pause_id, &APPROVE(), MAIL, NOW)),
        "error ACTION_NOT_OFFERED"
    );
    assert_eq!(
        outcome(run.resume(
            &pause.pause_id,
            &Resolution::new(Action::Authorize),
            MAIL,
            NOW
        )),
        "continue"
    );
    assert_eq!(outcome(run.before_tool(&send("c1", MAIL), NOW)), "pause");
}

#[test]
fn a_question_is_answered_and_a_static_pause_continued() {
    let mut run = high();
    for (wait, action) in [
        (Wait::Question, Action::Answer),
        (Wait::StaticPause, Action::Continue),
        (Wait::HitlNode, Action::Edit),
    ] {
        let id = paused(run.wait(AgentId::ROOT, "node", wait, NOW)).pause_id;
        let text = Some("blue".to_owned());
        let resolution = Resolution {
            text: text.clone(),
            ..Resolution::new(action)
        };
        assert_eq!(
            run.resume(&id, &resolution, "", NOW),
            Ok(Step::Continue { action, text })
        );
    }
}

#[test]
fn stopping_a_run_cancels_its_pauses() {
    let mut run = high();
    let id = paused(run.before_tool(&send("c1", MAIL), NOW)).pause_id;
    run.stop(PolicyError::new("cancelled", "stopped by an operator"), NOW);
    assert_eq!(run.pending().count(), 0);
    assert_eq!(
        outcome(run.resume(&id, &APPROVE(), MAIL, NOW)),
        "error cancelled"
    );
    assert_eq!(
        outcome(run.before_tool(&read("c2"), NOW)),
        "error cancelled"
    );
}
