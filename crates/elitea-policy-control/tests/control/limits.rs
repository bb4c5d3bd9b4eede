//! Limits of `docs/limits.md` that no test of their own topic tries, each at its edge and past it.

use elitea_policy_testkit::{Database, PROJECT, in_project, on_both_databases};
use serde_json::json;

use crate::world::{World, each};

on_both_databases! {
    the_breakers_first_pass_reads_ten_minutes_back,
    the_breaker_leaves_a_suspended_agent_alone,
    an_undelivered_notification_is_dropped_after_three_days,
    a_period_a_name_and_a_reason_have_a_largest_size,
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
    let request =
        json!({"origin": "schedule", "on_approval_required": "notify_and_wait", "owner": "ada"});
    let run = world.worker.start(request).await;
    world.worker.pause(&run, "p").await.is(200);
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
