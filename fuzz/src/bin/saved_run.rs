//! A saved run is refused, or it saves again unchanged and takes every kind of step. Whatever it
//! holds, a call that the policy gates at its tier does not proceed without an approval.
#![no_main]

use std::sync::LazyLock;

use elitea_policy::run::{ModelCall, Reply, Resolution, Run, Step, ToolCall, ToolResult};
use elitea_policy::{Policy, Timestamp};

static POLICY: LazyLock<Policy> = LazyLock::new(|| {
    Policy::from_yaml("{version: 1, sensitive_tools: {yagmail: [send_gmail_message]}}").unwrap()
});

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(mut run) = POLICY.restore_run(text) else {
        return;
    };
    let saved = run.to_json();
    assert_eq!(Run::from_json(&POLICY, &saved).unwrap().to_json(), saved);

    let now = Timestamp::UNIX_EPOCH;
    let arguments = r#"{"to":"a@example.test","n":1}"#;
    let step = run.before_tool(
        &ToolCall::new("new", "yagmail", "send_gmail_message", arguments),
        now,
    );
    assert!(!matches!(step, Ok(Step::Proceed(_))));
    let pauses: Vec<_> = run.pending().map(|pause| pause.pause_id.clone()).collect();
    for pause_id in pauses {
        if run
            .resume(&pause_id, &Resolution::approve(), arguments, now)
            .is_ok_and(|step| matches!(step, Step::Proceed(_)))
        {
            assert!(
                run.resume(&pause_id, &Resolution::approve(), arguments, now)
                    .is_err()
            );
        }
    }
    let _ = run.before_model(ModelCall::default(), now);
    for ticket in 0..8 {
        let _ = run.after_tool(ticket, &ToolResult::failure("no"), now);
        let _ = run.after_model(ticket, Reply::default(), now);
    }
    let _ = run.finish("Done [1].", now);
    run.expire(Timestamp::MAX);
    POLICY.restore_run(&run.to_json()).unwrap();
});
