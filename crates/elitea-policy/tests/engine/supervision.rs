use elitea_policy::breaker::Period;
use elitea_policy::caps::Cap;
use elitea_policy::supervision::{
    Admission, Applicant, Ending, Notification, OverrideFacts, RunRecord, Usage,
};
use elitea_policy::{Policy, SignedDuration, Timestamp};

fn at(seconds: i64) -> Timestamp {
    Timestamp::from_second(seconds).unwrap()
}

fn admitted() -> RunRecord {
    let request = Admission {
        conversation_id: Some("c".into()),
        ..Admission::default()
    };
    let applicant = Applicant {
        run_id: "r".into(),
        project_id: 7,
        admitted_by: 1,
        owner_user_id: None,
        registered_tier: None,
        policy_revision: 0,
    };
    request
        .freeze(applicant, &Policy::default(), at(0))
        .unwrap()
}

#[test]
fn a_lease_lasts_five_minutes_from_its_last_renewal() {
    let mut run = admitted();
    assert_eq!(run.ending_at_lease(at(299)), None);
    assert_eq!(
        run.ending_at_lease(at(300)),
        Some(Ending::failed("lease_expired"))
    );
    let is_stored = [29, 30].map(|second| run.is_changed_by(Usage::default(), at(second)));
    assert_eq!(is_stored, [false, true]);
    run.renew(Usage::default(), at(200));
    assert_eq!(run.lease_expires_at, Some(at(500)));
    run.end(Ending::cancelled("stopped"), at(201));
    run.renew(Usage::default(), at(202));
    assert_eq!(run.ending_at_lease(at(9999)), None);
}

#[test]
fn a_token_lasts_a_day_an_override_an_hour_and_a_decision_a_week() {
    let mut run = admitted();
    assert_eq!(run.claims(at(0)).expires_at, at(24 * 3600));
    assert_eq!(RunRecord::lease_after_decision(at(0)), at(7 * 24 * 3600));
    run.end(Ending::at_cap(Cap::MaxToolCalls), at(0));
    let facts = OverrideFacts {
        already_overridden: false,
        unused_override: false,
    };
    assert_eq!(
        run.grant_override(facts, 1, at(0)).unwrap().expires_at,
        at(3600)
    );
}

#[test]
fn a_pass_of_the_breaker_leaves_the_last_30_seconds_to_the_next() {
    let first = Period::since(None, at(4000));
    assert_eq!(
        (first.after, first.until, first.hour_ago),
        (at(3400), at(3970), at(400))
    );
    let on_a_slow_clock = Period::since(Some(first.until), at(3990));
    assert_eq!(
        (on_a_slow_clock.after, on_a_slow_clock.until),
        (at(3970), at(3970))
    );
}

#[test]
fn a_notification_is_retried_ever_later_for_three_days() {
    let pause = |attempts, second| {
        let (id, body) = Default::default();
        let notification = Notification {
            id,
            body,
            created_at: at(0),
            attempts,
            due_at: at(0),
        };
        let retry_at = notification.retry_at(at(second));
        retry_at.map(|retry_at| retry_at.duration_since(at(second)))
    };
    for (attempts, seconds) in [(0, 10), (1, 20), (6, 600), (u32::MAX, 600)] {
        assert_eq!(
            pause(attempts, 72 * 3600 - 1),
            Some(SignedDuration::from_secs(seconds))
        );
    }
    assert_eq!(pause(0, 72 * 3600), None);
}
