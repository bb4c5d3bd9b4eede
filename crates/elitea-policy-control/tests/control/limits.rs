//! Limits of `docs/limits.md` that no test of their own topic tries, each at its edge and past it.

use std::time::Duration;

use elitea_policy::access::{Role, RunTokenKey};
use elitea_policy::sha256_digest;
use elitea_policy_control::{Options, Wait, Webhook, console, tokens};
use elitea_policy_testkit::{Database, PROJECT, SUSPENSIONS, in_project, on_both_databases};
use serde_json::json;
use tokio::time::{Instant, advance};

use crate::unattended::waiting_run;
use crate::world::{World, each, listen};

on_both_databases! {
    the_breakers_first_pass_reads_ten_minutes_back,
    the_breaker_leaves_a_suspended_agent_alone,
    an_undelivered_notification_is_dropped_after_three_days,
    a_period_a_name_and_a_reason_have_a_largest_size,
    a_worker_s_ids_names_and_texts_have_a_largest_size,
}

const BREAKER: &str = "/api/v2/admin/routines/main.agent_breaker";

async fn fail_five_runs(world: &World, agent: u32) {
    let window = "circuit_breaker: {error_rate_window_runs: 5}";
    world.set_policy(window).await;
    for _ in 0..5 {
        let run = world.worker.start(json!({"agent_id": agent})).await;
        let report = json!({"state": "failed", "reason": "boom"});
        world.worker.to_run(&run, "end", report).await.is(200);
    }
}

async fn pass(world: &World) {
    let route = format!("{BREAKER}/run");
    world.admin.post(&route, json!({})).await.is(200);
}

async fn the_breakers_first_pass_reads_ten_minutes_back(database: &Database) {
    let world = World::new(database).await;
    fail_five_runs(&world, 1).await;
    // The clock also moves by itself, so the later runs get a minute's margin.
    world.advance(61);
    fail_five_runs(&world, 2).await;
    world.advance(540);
    pass(&world).await;
    let stopped = world.active_suspensions().await;
    assert_eq!(each(&stopped, "application_id"), json!([2]));
}

async fn the_breaker_leaves_a_suspended_agent_alone(database: &Database) {
    let world = World::new(database).await;
    fail_five_runs(&world, 1).await;
    world.admin.suspend_agent(1).await.is(201);
    world.advance(30);
    pass(&world).await;
    let stopped = world.active_suspensions().await;
    assert_eq!(each(&stopped, "source"), json!(["manual"]));
    assert!(world.events(PROJECT, "agent.breaker").await.is_empty());
}

async fn an_undelivered_notification_is_dropped_after_three_days(database: &Database) {
    let world = World::new(database).await;
    waiting_run(&world).await;
    // Retries are at most ten minutes apart, so after that whatever is kept is due.
    for (seconds, kept) in [(72 * 3600 - 600, 1), (0, 0)] {
        world.advance(seconds);
        world.control.deliver_notifications().await.unwrap();
        world.advance(600);
        let mut reader = world.control.store().read().await.unwrap();
        let due = reader.due_notifications(world.control.now(), 9).await;
        assert_eq!(due.unwrap().len(), kept);
    }
}

async fn a_period_a_name_and_a_reason_have_a_largest_size(database: &Database) {
    let World { admin, worker, .. } = World::new(database).await;
    let run = worker.start(json!({})).await;
    let registry = in_project(PROJECT, "agent_registry", "/31");
    for (excess, status) in [(1, 400), (0, 200)] {
        let period = json!({"every_seconds": 31 * 24 * 3600 + excess});
        admin.put(BREAKER, period).await.is(status);
        let name = json!({"name": "n".repeat(256 + excess)});
        admin.put(&registry, name).await.is(status);
        let report = json!({"state": "failed", "reason": "r".repeat(128 + excess)});
        worker.to_run(&run, "end", report).await.is(status);
    }
}

async fn a_worker_s_ids_names_and_texts_have_a_largest_size(database: &Database) {
    let World { admin, worker, .. } = World::new(database).await;
    let run = worker.start(json!({})).await;
    let pauses = in_project(PROJECT, "approvals", &format!("/{run}"));
    for (excess, created, done) in [(1, 400, 400), (0, 201, 200)] {
        let text = |longest: usize| json!("t".repeat(longest + excess));
        for key in [
            "conversation_id",
            "message_id",
            "agent_name",
            "owner",
            "direct_toolkit_type",
        ] {
            worker.admit(json!({key: text(256)})).await.is(created);
        }
        for types in [json!([text(256)]), json!(vec!["t"; 256 + excess])] {
            worker
                .admit(json!({"toolkit_types": types}))
                .await
                .is(created);
        }
        for (key, value) in [
            ("pause_id", text(256)),
            ("callers", json!(vec![json!("c".repeat(4096)); 32 + excess])),
            ("callers", json!([text(4096)])),
            ("toolkit", text(4096)),
            ("tool", text(4096)),
            ("call_id", text(4096)),
            ("masked_arguments", text(1 << 20)),
        ] {
            let pause_id = format!("{key}-{}", value.to_string().len());
            let mut report = json!({"kind": "hitl_node", "pause_id": pause_id});
            if key == "tool" {
                report["argument_digest"] = json!(elitea_policy::sha256_digest("{}"));
            }
            report[key] = value;
            worker.post(&pauses, report).await.is(done);
        }
        worker.pause(&run, "p").await.is(200);
        let decision = json!({"action": "reject", "text": text(64 << 10)});
        admin
            .to_pause(&run, "p", "decision", decision)
            .await
            .is(done);
        let stop = json!({"scope": "toolkit_type", "toolkit_type": text(128), "reason": "r"});
        admin.post(SUSPENSIONS, stop).await.is(created);
    }
}

#[tokio::test]
async fn a_body_a_user_s_name_and_the_run_token_key_have_their_edge() {
    let database = Database::sqlite();
    let World {
        worker, control, ..
    } = World::new(&database).await;
    let runs = in_project(PROJECT, "runs", "");
    for (excess, status) in [(0, 201), (1, 413)] {
        worker
            .send("POST", &runs, " ".repeat((5 << 20) + excess))
            .await
            .is(status);
        let name = "n".repeat(128 + excess);
        let token = tokens::create(control.store(), &name, Role::Viewer, None).await;
        let key = RunTokenKey::new(&vec![7; 32 - excess]);
        assert_eq!([token.is_ok(), key.is_ok()], [excess == 0; 2]);
    }
}

#[tokio::test]
async fn a_console_session_lasts_12_hours_and_its_forms_hold_256_kib() {
    let database = Database::sqlite();
    let world = World::new(&database).await;
    let base = listen(console::router(world.control.clone())).await;
    let token = tokens::create(world.control.store(), "ada", Role::Admin, None)
        .await
        .unwrap();
    let post = |page: &str, form: String| {
        let request = elitea_policy_testkit::http().post(format!("{base}/console/{page}"));
        request
            .header("content-type", "application/x-www-form-urlencoded")
            .body(form)
    };
    let signed_in = post("sign-in", format!("token={token}"))
        .send()
        .await
        .unwrap();
    let (cookie, terms) = signed_in.headers()["set-cookie"]
        .to_str()
        .unwrap()
        .split_once(';')
        .unwrap();
    assert!(terms.contains(" Max-Age=43200;"), "{terms}");

    let proof = sha256_digest(format!("console form:{token}"));
    let form = format!("form_token={proof}&scope=project&project=7&reason=r&padding=");
    for (excess, status, stopped) in [(1, 413, 0), (0, 303, 1)] {
        let padded = form.clone() + &"p".repeat((256 << 10) + excess - form.len());
        let answer = post("kill-switch", padded)
            .header("cookie", cookie)
            .send()
            .await
            .unwrap();
        assert_eq!(
            (
                answer.status().as_u16(),
                world.active_suspensions().await.len()
            ),
            (status, stopped)
        );
    }
}

/// Until this is dropped, tokio's clock moves only by `advance`. A blocking task keeps it from
/// jumping to the next timeout whenever the test waits for the database or a socket.
fn freeze_clock() -> impl Sized {
    tokio::time::pause();
    let (guard, dropped) = std::sync::mpsc::channel::<()>();
    tokio::task::spawn_blocking(move || dropped.recv_timeout(Duration::from_secs(60)));
    guard
}

#[tokio::test]
async fn one_wait_for_a_decision_lasts_at_most_60_seconds() {
    let database = Database::sqlite();
    let World {
        control, worker, ..
    } = World::new(&database).await;
    let run = worker.start(json!({})).await;
    worker.pause(&run, "p").await.is(200);
    let viewer = serde_json::from_value(json!({"user_id": 1, "role": "viewer"})).unwrap();
    let (_frozen, start) = (freeze_clock(), Instant::now());
    let waiting = async {
        let pause = control.approval(&viewer, PROJECT, &run, "p", Wait { wait: 61 });
        (pause.await.unwrap().outcome, start.elapsed().as_secs())
    };
    let passing = async {
        for _ in 0..120 {
            worker.run(&run).await;
            advance(Duration::from_millis(501)).await;
        }
    };
    assert_eq!(tokio::join!(biased; waiting, passing).0, (None, 60));
}

#[tokio::test]
async fn a_webhook_has_5_seconds_to_answer() {
    let database = Database::sqlite();
    let first = World::new(&database).await;
    let _frozen = freeze_clock();
    for (milliseconds, failures) in [(4990, 0), (5010, 1)] {
        let slow = move || advance(Duration::from_millis(milliseconds));
        let url = listen(axum::Router::new().fallback(slow)).await;
        let options = Options {
            webhook: Some(Webhook::new(&url, None).unwrap()),
            ..Options::default()
        };
        let world = first.replica(&database, options).await;
        waiting_run(&world).await;
        world.control.deliver_notifications().await.unwrap();
        let counted = format!("elitea_notification_failures_total {failures}");
        assert!(world.has_metric(&counted), "after {milliseconds} ms");
    }
}
