use std::collections::HashSet;
use std::sync::Mutex;

use elitea_policy::arguments::argument_digest;
use elitea_policy::ledger::Action;
use elitea_policy::run::Claim;

use super::*;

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
            first.ok_or(PolicyError::new("CLAIMED", "used"))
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
