use elitea_policy::Money;
use elitea_policy::access::Role;
use elitea_policy::run::ToolResult;
use elitea_policy_control::Options;
use elitea_policy_testkit::{Database, PROJECT, in_project, on_both_databases};
use serde_json::{Value, json};

use crate::runs::{call_tool, send_steps};
use crate::world::{World, assert_has, each};

on_both_databases! {
    a_failing_critical_agent_stops_until_two_people_agree,
    cancels_and_cap_stops_do_not_count,
    a_streak_is_read_from_the_steps,
    a_storm_stops_only_the_agents_that_overspend,
    each_run_is_read_once_by_all_replicas_together,
    an_override_only_tightens,
}

const PASS: &str = "/api/v2/admin/routines/main.agent_breaker/run";
const SMALL_WINDOW: &str = "circuit_breaker: {error_rate_window_runs: 5, storm_limit: 2}";

async fn end_runs(world: &World, agent: u32, count: usize, report: Value) {
    for _ in 0..count {
        let run = world.worker.start(json!({"agent_id": agent})).await;
        world
            .worker
            .to_run(&run, "end", report.clone())
            .await
            .is(200);
    }
}

async fn fail_runs(world: &World, agent: u32, count: usize) {
    end_runs(
        world,
        agent,
        count,
        json!({"state": "failed", "reason": "boom"}),
    )
    .await;
}

/// Lets the ended runs settle, runs a pass, and lists the suspensions in force.
async fn pass(world: &World) -> Vec<Value> {
    world.advance(30);
    world.admin.post(PASS, json!({})).await.is(200);
    world.active_suspensions().await
}

fn registry(agent: u32) -> String {
    in_project(PROJECT, "agent_registry", &format!("/{agent}"))
}

async fn a_failing_critical_agent_stops_until_two_people_agree(database: &Database) {
    let world = World::new(database).await;
    world
        .admin
        .put(&registry(31), json!({"tier": "critical"}))
        .await
        .is(200);
    end_runs(&world, 31, 9, json!({"state": "succeeded"})).await;
    fail_runs(&world, 31, 10).await;
    assert!(pass(&world).await.is_empty());
    fail_runs(&world, 31, 1).await;
    let in_flight = world.worker.start(json!({"agent_id": 31})).await;
    world.admin.post(PASS, json!({})).await.is(200);
    assert!(
        world.active_suspensions().await.is_empty(),
        "the last run has not settled"
    );

    let tripped = pass(&world).await.remove(0);
    assert_has(
        &tripped,
        json!({"source": "breaker", "actor_id": 0, "resume_requires": "two_person", "cancelled_runs": 1}),
    );
    assert_has(
        &tripped["breaker"],
        json!({"rule": "error_rate", "observed": 55, "tier": "critical"}),
    );
    assert_eq!(world.worker.run(&in_flight).await["state"], "cancelled");
    let refusal = world
        .worker
        .admit(json!({"agent_id": 31}))
        .await
        .refused(409, "execution_suspended");
    assert_eq!(
        refusal["message"],
        "The agent circuit breaker stopped this agent. An administrator must resume it."
    );
    let event = json!({
        "principal_ref": "system:agent_breaker", "resource_type": "agent", "resource_id": "31",
        "reasons": [
            "rule:error_rate", "observed:55", "threshold:50", "unit:percent", "tier:critical",
            "resume_requires:two_person", "suspension:1", "window_runs:20", "failed_runs:11",
        ],
    });
    assert_has(
        &world.events(PROJECT, "agent.breaker.tripped").await[0],
        event,
    );
    assert!(world.has_metric(r#"elitea_breaker_trips_total{rule="error_rate"} 1"#));
    let outbox = world
        .control
        .store()
        .read()
        .await
        .unwrap()
        .due_notifications(world.control.now(), 9)
        .await;
    assert!(
        outbox.unwrap()[0]
            .body
            .contains("55% of the latest runs failed, limit 50%")
    );

    let id = &tripped["id"];
    assert_has(
        &world.admin.resume(id).await.is(202),
        json!({"active": true, "resume_approved_by": 1}),
    );
    world
        .admin
        .resume(id)
        .await
        .refused(403, "second_person_required");
    world.worker.admit(json!({"agent_id": 31})).await.is(409);
    world
        .user("alan", Role::Admin, None)
        .await
        .resume(id)
        .await
        .is(200);
    assert_eq!(
        world
            .events(PROJECT, "safety.suspension.resume_approved")
            .await
            .len(),
        1
    );

    fail_runs(&world, 31, 19).await;
    assert!(pass(&world).await.is_empty(), "the window starts again");
    fail_runs(&world, 31, 1).await;
    assert_eq!(pass(&world).await[0]["breaker"]["observed"], 100);
}

async fn cancels_and_cap_stops_do_not_count(database: &Database) {
    let world = World::new(database).await;
    world.set_policy(SMALL_WINDOW).await;
    fail_runs(&world, 1, 4).await;
    end_runs(&world, 1, 5, json!({"state": "cancelled"})).await;
    end_runs(
        &world,
        1,
        5,
        json!({"state": "failed", "cap": "max_model_turns"}),
    )
    .await;
    assert!(pass(&world).await.is_empty());
    end_runs(&world, 1, 1, json!({"state": "succeeded"})).await;
    assert_eq!(pass(&world).await[0]["breaker"]["observed"], 80);

    world
        .set_policy("circuit_breaker: {enabled: false, error_rate_window_runs: 5}")
        .await;
    fail_runs(&world, 2, 5).await;
    assert_eq!(pass(&world).await.len(), 1);
}

async fn a_streak_is_read_from_the_steps(database: &Database) {
    let world = World::new(database).await;
    // Agent 1's fifth call and all after it are refused at the cap, which is no failure.
    for (agent, cap) in [(1, 8), (2, 9)] {
        let mut run = world
            .engine_run(json!({"agent_id": agent, "run_caps": {"max_tool_calls": cap}}))
            .await;
        for _ in 0..6 {
            call_tool(&mut run, "flaky", ToolResult::failure("no"));
            call_tool(&mut run, "steady", ToolResult::ok("yes"));
        }
        send_steps(&world.worker, run.id(), json!(run.records()))
            .await
            .is(200);
        world
            .worker
            .to_run(run.id(), "end", json!({"state": "succeeded"}))
            .await
            .is(200);
    }
    let tripped = pass(&world).await;
    assert_eq!(each(&tripped, "application_id"), json!([2]));
    assert_has(
        &tripped[0]["breaker"],
        json!({"rule": "tool_failure_streak", "tool_name": "flaky", "observed": 5}),
    );
}

async fn a_storm_stops_only_the_agents_that_overspend(database: &Database) {
    let world = World::new(database).await;
    world.set_policy(&format!("{SMALL_WINDOW}\ntiers: {{low: {{circuit_breaker: {{spend_per_hour_usd: 1, runs_per_hour: 6}}}}}}")).await;
    end_runs(
        &world,
        4,
        1,
        json!({"state": "succeeded", "used": {"spend": 0.9}}),
    )
    .await;
    world.advance(3600);
    end_runs(
        &world,
        4,
        1,
        json!({"state": "succeeded", "used": {"spend": 0.9}}),
    )
    .await;
    end_runs(
        &world,
        5,
        1,
        json!({"state": "succeeded", "used": {"spend": 0.5}}),
    )
    .await;
    let spending = world.worker.start(json!({"agent_id": 5})).await;
    world
        .control
        .add_gateway_spend(PROJECT, &spending, Money::from_f64(0.75).unwrap())
        .await
        .unwrap();
    end_runs(&world, 6, 7, json!({"state": "succeeded"})).await;
    for agent in 1..=3 {
        fail_runs(&world, agent, 5).await;
    }
    let tripped = pass(&world).await;
    assert_eq!(each(&tripped, "application_id"), json!([6, 5]));
    assert_has(
        &tripped[0]["breaker"],
        json!({"rule": "runs_per_hour", "observed": 7, "window_seconds": 3600}),
    );
    assert_has(
        &tripped[1]["breaker"],
        json!({"rule": "spend_per_hour", "observed": 1.25, "unit": "usd"}),
    );
    assert!(world.has_metric("elitea_breaker_storms_total 1"));

    world.admin.resume(&tripped[1]["id"]).await.is(200);
    fail_runs(&world, 1, 1).await;
    assert_eq!(each(&pass(&world).await, "application_id"), json!([1, 6]));
}

async fn each_run_is_read_once_by_all_replicas_together(database: &Database) {
    let one = World::new(database).await;
    one.set_policy(SMALL_WINDOW).await;
    let other = one.replica(database, Options::default()).await;
    for agent in 1..=3 {
        fail_runs(&one, agent, 5).await;
    }
    for _ in 0..2 {
        one.advance(60);
        let passes = [&one, &other, &one, &other].map(|world| world.admin.post(PASS, json!({})));
        for reply in futures_util::future::join_all(passes).await {
            reply.is(200);
        }
    }
    let mut storms = [&one, &other]
        .map(|world| [0, 1].map(|n| world.has_metric(&format!("elitea_breaker_storms_total {n}"))));
    storms.sort_unstable();
    assert_eq!(storms, [[false, true], [true, false]]);
}

async fn an_override_only_tightens(database: &Database) {
    let world = World::new(database).await;
    let put = async |own: Value| {
        world
            .admin
            .put(&registry(31), json!({"circuit_breaker": own}))
            .await
    };
    let loose = put(json!({"error_rate_percent": 60, "spend_per_hour_usd": 5})).await;
    assert_eq!(
        loose.refused(422, "circuit_breaker_override_loosens")["fields"],
        json!(["error_rate_percent"])
    );
    put(json!({"storm_limit": 1})).await.is(400);
    put(json!({"error_rate_window_runs": 4})).await.is(400);
    put(json!({"error_rate_percent": 10, "error_rate_window_runs": 5}))
        .await
        .is(200);
    end_runs(&world, 31, 4, json!({"state": "succeeded"})).await;
    fail_runs(&world, 31, 1).await;
    assert_has(
        &pass(&world).await[0]["breaker"],
        json!({"observed": 20, "threshold": 10}),
    );
    assert_eq!(
        put(json!({})).await.is(200)["limits"]["error_rate_percent"],
        50
    );
    assert_eq!(
        world
            .events(PROJECT, "agent.registry.breaker_override_changed")
            .await
            .len(),
        2
    );
}
