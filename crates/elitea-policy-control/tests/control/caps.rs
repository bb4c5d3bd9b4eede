use elitea_policy::Money;
use elitea_policy_testkit::{Database, PROJECT, Reply, in_project, on_both_databases};
use serde_json::{Value, json};

use crate::world::{World, assert_has};

on_both_databases! {
    the_lease_carries_the_wall_cap,
    worker_and_gateway_share_one_spend_total,
    an_override_doubles_one_cap_for_one_run,
    an_unused_override_expires,
}

async fn the_lease_carries_the_wall_cap(database: &Database) {
    let world = World::new(database).await;
    world.set_policy("max_wall_seconds: 60").await;
    let run = world.worker.start(json!({})).await;
    world.set_policy("max_wall_seconds: 600").await;
    let lease = world.worker.to_run(&run, "lease", json!({})).await.is(200);
    assert_has(&lease, json!({"stop": null, "policy_revision": 2}));
    world.advance(61);
    let lease = world.worker.to_run(&run, "lease", json!({})).await.is(200);
    assert_has(
        &lease["stop"],
        json!({"code": "CAP_REACHED", "cap": "max_wall_seconds", "retryable": false}),
    );
    world
        .admin
        .to_run(&run, "cancel", json!({}))
        .await
        .refused(409, "CAP_REACHED");
    let ended = world
        .worker
        .to_run(&run, "end", json!({"state": "failed"}))
        .await
        .is(200);
    assert_has(
        &ended,
        json!({"state": "cancelled", "end_reason": "cap_reached", "cap": "max_wall_seconds"}),
    );
    assert!(world.has_metric(r#"elitea_runtime_run_caps_reached_total{cap="max_wall_seconds"} 1"#));
}

async fn worker_and_gateway_share_one_spend_total(database: &Database) {
    let world = World::new(database).await;
    world
        .set_policy("prices: {models: {free: {input_per_million: 0, output_per_million: 0}}}")
        .await;
    let World {
        control, worker, ..
    } = world;
    let admitted = worker
        .admit(json!({"run_caps": {"max_spend": 1}}))
        .await
        .is(201);
    let run = admitted["run_id"].as_str().unwrap();
    let caller = control
        .identify_model_caller(admitted["run_token"].as_str().unwrap())
        .await
        .unwrap();
    let dime = Money::from_f64(0.1).unwrap();
    let charges = (0..8).map(|_| control.add_gateway_spend(PROJECT, run, dime));
    futures_util::future::try_join_all(charges).await.unwrap();
    // The same eight calls, and a tool that cost twenty cents.
    let usage = json!({"used": {"spend": 1, "model_turns": 8}, "spend_outside_gateway": 0.2});
    for _ in 0..2 {
        assert_has(
            &worker.to_run(run, "lease", usage.clone()).await.is(200),
            json!({"spend": 1, "stop": null}),
        );
    }
    control.admit_model_call(&caller, "free").await.unwrap();
    control.add_gateway_spend(PROJECT, run, dime).await.unwrap();
    assert_eq!(
        control
            .admit_model_call(&caller, "free")
            .await
            .unwrap_err()
            .refusal()
            .code(),
        "CAP_REACHED"
    );
    let lease = worker.to_run(run, "lease", json!({})).await.is(200);
    assert_eq!(
        (&lease["spend"], &lease["stop"]["cap"]),
        (&json!(1.1), &json!("max_spend"))
    );
}

async fn stop_at_cap(world: &World, conversation: Option<&str>, message: &str) {
    let run = world
        .worker
        .start(json!({"conversation_id": conversation, "message_id": message}))
        .await;
    world
        .worker
        .to_run(
            &run,
            "end",
            json!({"state": "failed", "cap": "max_tool_calls"}),
        )
        .await
        .is(200);
}

async fn grant(world: &World, message: &str) -> Reply {
    world
        .admin
        .post(
            &in_project(PROJECT, "run_cap_overrides", ""),
            json!({"message_id": message}),
        )
        .await
}

async fn next_caps(world: &World, conversation: &str) -> Value {
    world
        .worker
        .admit(json!({"conversation_id": conversation}))
        .await
        .is(201)["run_caps"]
        .take()
}

async fn an_override_doubles_one_cap_for_one_run(database: &Database) {
    let world = World::new(database).await;
    world
        .set_policy("tiers: {low: {run_caps: {max_model_turns: 9}}}")
        .await;
    for (conversation, message) in [(Some("c"), "m1"), (Some("c"), "m2"), (None, "alone")] {
        stop_at_cap(&world, conversation, message).await;
    }
    world
        .worker
        .start(json!({"conversation_id": "c", "message_id": "fine"}))
        .await;
    grant(&world, "fine")
        .await
        .refused(422, "not_stopped_by_cap");
    grant(&world, "alone").await.refused(422, "no_conversation");
    assert_eq!(grant(&world, "m1").await.is(201)["cap"], "max_tool_calls");
    grant(&world, "m2").await.refused(409, "override_pending");

    assert_eq!(next_caps(&world, "another").await["max_tool_calls"], 200);
    let racing = futures_util::future::join_all((0..8).map(|_| next_caps(&world, "c"))).await;
    let doubled: Vec<_> = racing
        .iter()
        .filter(|caps| caps["max_tool_calls"] != 200)
        .collect();
    assert_eq!(doubled.len(), 1);
    assert_has(
        doubled[0],
        json!({"max_tool_calls": 400, "max_model_turns": 9}),
    );
    grant(&world, "m1").await.refused(409, "already_overridden");
    let event = json!({
        "action": "agent.cap.override.granted", "effect": "allow", "principal_ref": "user:1",
        "resource_type": "chat_message", "resource_id": "m1", "decision_id": "1",
        "reasons": ["cap:max_tool_calls", "raise:double", "ttl_seconds:3600"],
    });
    assert_has(&world.events(PROJECT, "agent.cap").await[0], event);
}

async fn an_unused_override_expires(database: &Database) {
    let world = World::new(database).await;
    stop_at_cap(&world, Some("c"), "m1").await;
    stop_at_cap(&world, Some("c"), "m2").await;
    grant(&world, "m1").await.is(201);
    world.advance(3600);
    assert_eq!(next_caps(&world, "c").await["max_tool_calls"], 200);
    grant(&world, "m1").await.refused(409, "already_overridden");
    grant(&world, "m2").await.is(201);
    let first = world
        .control
        .store()
        .read()
        .await
        .unwrap()
        .override_of(PROJECT, "m1")
        .await;
    assert!(first.unwrap().unwrap().lapsed_at.is_some());
    assert_eq!(next_caps(&world, "c").await["max_tool_calls"], 400);
}
