use std::sync::{Arc, Mutex};

use axum::http::{HeaderMap, StatusCode};
use elitea_policy_control::{Options, Webhook};
use elitea_policy_testkit::{Database, PROJECT, on_both_databases};
use serde_json::{Value, json};

use crate::world::{World, assert_has, listen};

on_both_databases! {
    a_run_with_no_approver_fails_or_skips,
    a_wait_times_out_under_the_setting_that_its_run_started_with,
    a_failing_expiry_does_not_stop_the_others,
    a_notification_is_retried_until_the_webhook_takes_it,
}

pub(crate) async fn waiting_run(world: &World) -> String {
    let request =
        json!({"origin": "schedule", "on_approval_required": "notify_and_wait", "owner": "ada"});
    let run = world.worker.start(request).await;
    world.worker.pause(&run, "p").await.is(200);
    run
}

async fn a_run_with_no_approver_fails_or_skips(database: &Database) {
    let world = World::new(database).await;
    let failed = ("unattended_failed", json!("approval_required_unattended"));
    for (setting, owner, (outcome, stop)) in [
        (None, "ada", failed.clone()),
        (Some("skip"), "ada", ("unattended_skipped", Value::Null)),
        (Some("skip"), "nobody", failed.clone()),
        (Some("notify_and_wait"), "nobody", failed),
    ] {
        let run = world
            .worker
            .start(json!({"origin": "webhook", "on_approval_required": setting, "owner": owner}))
            .await;
        assert_has(
            &world.worker.pause(&run, "p").await.is(200),
            json!({"outcome": outcome, "decided_by": null}),
        );
        assert_eq!(
            world.worker.to_run(&run, "lease", json!({})).await.is(200)["stop"]["code"],
            stop
        );
        assert_eq!(
            world.worker.ledger_outcomes(&run).await,
            ["paused", outcome]
        );
        world
            .admin
            .to_pause(&run, "p", "decision", json!({"action": "approve"}))
            .await
            .is(409);
    }
    let skipped = &world
        .events(PROJECT, "agent.approval.unattended_skipped")
        .await[0];
    assert_has(
        skipped,
        json!({"effect": "deny", "principal_ref": "system:elitea-main"}),
    );
    assert_eq!(skipped["reasons"][3], "approval_skipped_unattended");
}

async fn a_wait_times_out_under_the_setting_that_its_run_started_with(database: &Database) {
    let world = World::new(database).await;
    world
        .set_policy("approvals: {unattended_default: notify_and_wait, unattended_wait_hours: 2}")
        .await;
    let mut runs = Vec::new();
    for _ in 0..3 {
        runs.push(
            world
                .worker
                .start(json!({"origin": "schedule", "owner": "ada"}))
                .await,
        );
    }
    world
        .set_policy("approvals: {unattended_default: skip, unattended_wait_hours: 1}")
        .await;
    for run in &runs {
        world.worker.pause(run, "p").await.is(200);
    }
    let approve = async |run| {
        world
            .admin
            .to_pause(run, "p", "decision", json!({"action": "approve"}))
            .await
    };
    world.advance(7000);
    world.control.expire().await.unwrap();
    approve(&runs[0]).await.is(200);
    world.advance(200);
    // The deadline holds even before the routine has noticed it.
    approve(&runs[1])
        .await
        .refused(409, "approval_already_decided");
    world.control.expire().await.unwrap();
    for run in &runs[1..] {
        assert_eq!(
            world.worker.ledger_outcomes(run).await,
            ["paused", "unattended_waiting", "timed_out"]
        );
        assert_has(
            &world.worker.run(run).await,
            json!({"state": "failed", "end_reason": "approval_timed_out"}),
        );
    }
}

async fn a_failing_expiry_does_not_stop_the_others(database: &Database) {
    let world = World::new(database).await;
    let (first, second) = (waiting_run(&world).await, waiting_run(&world).await);
    let when = format!("NEW.execution_id = '{first}' AND NEW.outcome = 'timed_out'");
    let sqlite = format!("WHEN {when} BEGIN SELECT RAISE(ABORT, 'no'); END");
    let postgres = format!("WHEN ({when}) EXECUTE FUNCTION refuse_change()");
    let refusal = database.dialect(&sqlite, &postgres);
    world
        .sql(&format!(
            "CREATE TRIGGER failing BEFORE INSERT ON approval_ledger FOR EACH ROW {refusal}"
        ))
        .await;
    world.advance(24 * 3600);
    world.control.expire().await.unwrap();
    assert_eq!(
        world.worker.pause(&second, "p").await.is(200)["outcome"],
        "timed_out"
    );
    assert_has(
        &world.worker.pause(&first, "p").await.is(200),
        json!({"outcome": null, "expiry_failure": "expiry_failed"}),
    );
    world
        .admin
        .to_pause(&first, "p", "decision", json!({"action": "approve"}))
        .await
        .is(200);
}

async fn a_notification_is_retried_until_the_webhook_takes_it(database: &Database) {
    let received = Arc::new(Mutex::new(Vec::new()));
    let log = received.clone();
    let fail_once = move |headers: HeaderMap, axum::Json(body): axum::Json<Value>| async move {
        assert_eq!(headers["authorization"], "Bearer hook");
        let mut log = log.lock().unwrap();
        log.push(body);
        if log.len() == 1 {
            StatusCode::BAD_GATEWAY
        } else {
            StatusCode::OK
        }
    };
    let url = listen(axum::Router::new().fallback(fail_once)).await;
    let options = || Options {
        webhook: Some(Webhook::new(&url, Some("hook".into())).unwrap()),
        ..Options::default()
    };
    let world = World::new(database).await;
    let (one, other) = (
        world.replica(database, options()).await,
        world.replica(database, options()).await,
    );
    let run = waiting_run(&world).await;
    for (seconds, calls) in [(0, 1), (1, 1), (10, 2), (3600, 2)] {
        world.advance(seconds);
        tokio::try_join!(
            one.control.deliver_notifications(),
            other.control.deliver_notifications()
        )
        .unwrap();
        assert_eq!(received.lock().unwrap().len(), calls, "after {seconds} s");
    }
    let received = received.lock().unwrap();
    assert_eq!(
        (&received[0], &received[0]["type"]),
        (&received[1], &json!("approval.waiting"))
    );
    assert_has(
        &received[0]["data"],
        json!({"run_id": run, "tool": "send_message", "owner_user_id": 1}),
    );
    assert!(!received[0].to_string().contains("for display only"));
}
