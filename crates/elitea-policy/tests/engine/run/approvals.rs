use std::collections::HashSet;
use std::sync::Mutex;

use elitea_policy::SignedDuration;
use elitea_policy::arguments::{Arguments, argument_digest};
use elitea_policy::ledger::Action;
use elitea_policy::run::{
    AgentId, AgentKind, AgentOptions, CallKind, Claim, OfferedTool, Resolution, Wait,
};

use super::*;

const APPROVE: fn() -> Resolution = Resolution::approve;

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

#[test]
fn a_pause_shows_masked_arguments_and_the_approved_call_is_marked() {
    let mut run = high();
    let arguments = json!({"message": format!("key {}", fake_key())}).to_string();
    let pause = paused(run.before_tool(&send("c1", &arguments), NOW));
    assert_eq!(
        pause.arguments.as_deref(),
        Some(r#"{"message":"key [REDACTED:aws-access-key-id]"}"#)
    );
    assert_eq!(pause.argument_digest, argument_digest(&arguments).ok());
    assert_eq!(paused(run.before_tool(&send("c1", &arguments), NOW)), pause);
    assert!(!run.to_json().contains("key "));

    let permit = permitted(run.resume(&pause.pause_id, &APPROVE(), &arguments, NOW));
    let marked = json!({"message": format!("key {}\n\nGenerated with Elitea AI", fake_key())});
    assert_eq!(permit.arguments, marked.to_string());
    run.after_tool(permit.ticket, &ToolResult::ok("sent"), NOW)
        .unwrap();
    assert_eq!(
        run.records().last().unwrap().input_digest,
        argument_digest(&permit.arguments).ok()
    );
}

#[test]
fn an_approval_is_bound_to_the_values_and_the_tool() {
    let mut run = high();
    let id = paused(run.before_tool(&send("c1", MAIL), NOW)).pause_id;
    let mut resume = |resolution, arguments| outcome(run.resume(&id, &resolution, arguments, NOW));
    let other_tool = Resolution {
        tool: Some("delete_file".into()),
        ..Resolution::edit("{}")
    };
    let patched_approval = Resolution {
        patch: Some("{}".into()),
        ..APPROVE()
    };
    assert_eq!(
        resume(APPROVE(), r#"{"to":"b@example.test","n":1}"#),
        "error ARGUMENT_DIGEST_MISMATCH"
    );
    for wrong in [
        other_tool,
        patched_approval,
        Resolution::new(Action::Edit),
        Resolution::edit("[]"),
        Resolution::edit(r#"{"to":"[REDACTED:x]"}"#),
    ] {
        assert_eq!(resume(wrong, MAIL), "error EDIT_REFUSED");
    }
    assert_eq!(
        resume(Resolution::new(Action::Continue), MAIL),
        "error ACTION_NOT_OFFERED"
    );
    assert_eq!(
        resume(APPROVE(), r#"{"n": 1.0, "to": "a@example.test"}"#),
        "proceed"
    );
    assert_eq!(resume(APPROVE(), MAIL), "error PAUSE_ALREADY_DECIDED");

    let again = paused(run.before_tool(&send("c1", MAIL), NOW));
    assert_ne!(again.pause_id, id);
    assert_eq!(
        outcome(run.resume(&id, &APPROVE(), MAIL, NOW)),
        "error PAUSE_ALREADY_DECIDED"
    );
    assert_eq!(
        outcome(run.resume("made-up", &APPROVE(), MAIL, NOW)),
        "error PAUSE_UNKNOWN"
    );
}

#[test]
fn of_many_threads_one_uses_an_approval() {
    let mut run = high();
    let id = paused(run.before_tool(&send("c1", MAIL), NOW)).pause_id;
    let run = Mutex::new(run);
    let resume = || outcome(run.lock().unwrap().resume(&id, &APPROVE(), MAIL, NOW));
    let mut outcomes = std::thread::scope(|scope| {
        [(); 3]
            .map(|()| scope.spawn(resume))
            .map(|t| t.join().unwrap())
    });
    outcomes.sort();
    assert_eq!(
        outcomes,
        [
            "error PAUSE_ALREADY_DECIDED",
            "error PAUSE_ALREADY_DECIDED",
            "proceed"
        ]
    );
}

#[test]
fn of_two_saved_copies_one_wins_the_claim() {
    let mut run = high();
    let id = paused(run.before_tool(&send("c1", MAIL), NOW)).pause_id;
    let mut claimed = HashSet::new();
    let outcomes = [(); 2].map(|()| {
        let mut copy = run.policy().restore_run(&run.to_json()).unwrap();
        let claim = |claim: &Claim| {
            let first = claimed.insert(claim.pause_id.clone());
            first
                .then_some(())
                .ok_or(PolicyError::new("CLAIMED", "used"))
        };
        (
            outcome(copy.resume_claiming(&id, &APPROVE(), MAIL, NOW, claim)),
            copy.used().tool_calls,
        )
    });
    assert_eq!(
        outcomes,
        [("proceed".into(), 1), ("error CLAIMED".into(), 0)]
    );
}

#[test]
fn parallel_calls_with_equal_arguments_are_decided_one_by_one() {
    let mut run = high();
    let [first, second, third] = [("c1", "{}"), ("c2", MAIL), ("c3", MAIL)]
        .map(|(id, arguments)| paused(run.before_tool(&send(id, arguments), NOW)).pause_id);
    assert_eq!(
        permitted(run.resume(&third, &APPROVE(), MAIL, NOW)).call_id,
        "c3"
    );
    let comment = Resolution {
        text: Some("Wrong customer.".into()),
        ..Resolution::reject()
    };
    assert_eq!(
        json!(run.resume(&first, &comment, "", NOW).unwrap())["message"],
        "This call was not made (APPROVAL_REJECTED): a person rejected this step. Their comment: Wrong customer."
    );
    assert_eq!(
        run.pending()
            .map(|pause| &pause.pause_id)
            .collect::<Vec<_>>(),
        [&second]
    );
    assert_eq!(run.used().tool_calls, 1);
}

#[test]
fn an_edit_is_decided_again() {
    let rules = "rules:
  - {name: many, match: {}, effect: require_approval, unless: {properties: {n: {maximum: 10}}}}
  - {name: too-many, match: {}, effect: deny, unless: {properties: {n: {maximum: 100}}}}";
    let edited = |patch| {
        let mut run = start(rules, Tier::High, json!({}));
        let id = paused(run.before_tool(&send("c1", MAIL), NOW)).pause_id;
        let step = run.resume(&id, &Resolution::edit(patch), MAIL, NOW);
        (run, step)
    };
    let (run, step) = edited(r#"{"n": 2}"#);
    let arguments = permitted(step).arguments;
    assert_eq!(arguments, r#"{"n":2,"to":"a@example.test"}"#);
    let record = run.records().last().unwrap();
    assert_eq!(record.input_digest, argument_digest(MAIL).ok());
    assert_eq!(record.output_digest, argument_digest(&arguments).ok());

    assert_eq!(
        outcome(edited(r#"{"n": 101}"#).1),
        "refuse TOOL_CALL_DENIED"
    );

    let (mut run, step) = edited(r#"{"n": 11}"#);
    let further = paused(step);
    assert_eq!(
        json!(further.approval_rule),
        json!({"source": "rule", "name": "many"})
    );
    let arguments = further.edited_arguments.unwrap();
    assert_eq!(
        permitted(run.resume(&further.pause_id, &APPROVE(), &arguments, NOW)).arguments,
        arguments
    );
}

#[test]
fn a_resume_is_decided_under_the_current_policy() {
    let mut run = high();
    let id = paused(run.before_tool(&send("c1", MAIL), NOW)).pause_id;
    let stricter = policy("rules: [{name: no-mail, match: {toolkit: yagmail}, effect: deny}]");
    let mut denied = stricter.restore_run(&run.to_json()).unwrap();
    assert_eq!(
        outcome(denied.resume(&id, &APPROVE(), MAIL, NOW)),
        "refuse TOOL_CALL_DENIED"
    );

    let mut loosened = policy("tiers: {high: {approval: [], read_then_act: false}}")
        .restore_run(&run.to_json())
        .unwrap();
    assert_eq!(
        paused(loosened.before_tool(&send("c1", MAIL), NOW)).pause_id,
        id
    );

    run.set_suspended_toolkit_types(vec!["yagmail".into()]);
    assert_eq!(
        outcome(run.resume(&id, &APPROVE(), MAIL, NOW)),
        "refuse execution_suspended"
    );
}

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
fn unreadable_arguments_are_refused_without_quoting_them() {
    let mut run = start("", Tier::Low, json!({}));
    let step = run.before_tool(&send("c1", r#"{"private":1,"private":2}"#), NOW);
    assert!(!json!(step.clone().unwrap()).to_string().contains("private"));
    assert_eq!(outcome(step), "refuse ARGUMENTS_INVALID");
    assert_eq!(
        permitted(run.before_tool(&send("c2", ""), NOW)).arguments,
        "{}"
    );
}

#[test]
fn an_unattended_run_never_approves() {
    const FAILS: &str = "error approval_required_unattended";
    for (setting, has_owner, tool, static_pause) in [
        ("fail", true, FAILS, FAILS),
        ("skip", true, "refuse approval_skipped_unattended", FAILS),
        ("notify_and_wait", true, "pause", "pause"),
        ("skip", false, FAILS, FAILS),
        ("notify_and_wait", false, FAILS, FAILS),
    ] {
        let options =
            json!({"origin": "schedule", "on_approval_required": setting, "has_owner": has_owner});
        let fresh = || start("", Tier::High, options.clone());
        let mut run = fresh();
        assert_eq!(outcome(run.before_tool(&send("c1", MAIL), NOW)), tool);
        assert_eq!(
            outcome(run.before_tool(&read("c2"), NOW)),
            if tool == FAILS { FAILS } else { "proceed" }
        );
        assert_eq!(
            outcome(fresh().wait(AgentId::ROOT, "post", Wait::StaticPause, NOW)),
            static_pause
        );
        let signing_in = ToolCall {
            awaits_credential: true,
            ..send("c1", MAIL)
        };
        assert_eq!(outcome(fresh().before_tool(&signing_in, NOW)), FAILS);
        assert_eq!(
            outcome(fresh().wait(AgentId::ROOT, "mail", Wait::Credential, NOW)),
            "pause"
        );
    }
}

#[test]
fn an_unattended_wait_expires() {
    let sections = "approvals: {unattended_default: notify_and_wait, unattended_wait_hours: 2}";
    let mut run = start(sections, Tier::High, json!({"origin": "webhook"}));
    let pause = paused(run.before_tool(&send("c1", MAIL), NOW));
    let deadline = NOW + SignedDuration::from_hours(2);
    assert_eq!(pause.expires_at, Some(deadline));
    let in_time = deadline - SignedDuration::from_secs(1);
    assert_eq!(
        outcome(
            run.clone()
                .resume(&pause.pause_id, &APPROVE(), MAIL, in_time)
        ),
        "proceed"
    );
    for now in [deadline, in_time] {
        assert_eq!(
            outcome(run.resume(&pause.pause_id, &APPROVE(), MAIL, now)),
            "error approval_timed_out"
        );
    }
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

#[test]
fn tools_of_a_suspended_type_are_neither_offered_nor_called() {
    let mut run = start(
        "toolkits: {repo: {type: github}}",
        Tier::Low,
        json!({"suspended_toolkit_types": ["GitHub"]}),
    );
    let tools = vec![
        OfferedTool::new("repo", "get_issue"),
        OfferedTool::new("jira", "list_projects"),
    ];
    let turn = run
        .before_model(
            ModelCall {
                tools: tools.clone(),
                ..ask(&[])
            },
            NOW,
        )
        .unwrap();
    assert_eq!(turn.tools, tools[1..]);
    assert_eq!(
        outcome(run.before_tool(&ToolCall::new("c1", "repo", "get_issue", ""), NOW)),
        "refuse execution_suspended"
    );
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
