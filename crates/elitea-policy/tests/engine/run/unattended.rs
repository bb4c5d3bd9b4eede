use elitea_policy::SignedDuration;
use elitea_policy::run::Wait;

use super::*;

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
