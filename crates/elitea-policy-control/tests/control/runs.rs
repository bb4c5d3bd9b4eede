use elitea_policy::run::{Run, Step, ToolCall, ToolResult};
use elitea_policy_testkit::{Client, Database, PROJECT, Reply, in_project, on_both_databases};
use serde_json::{Value, json};

use crate::world::{World, assert_has, each};

on_both_databases! {
    a_run_has_the_higher_tier_and_the_lower_caps,
    an_ungated_send_in_a_pipeline_does_not_start,
    steps_form_one_chain,
    a_silent_worker_loses_its_run,
    runs_are_listed_a_page_at_a_time,
    a_report_that_makes_no_sense_is_refused,
}

/// Makes one call of a tool that needs no approval.
pub(crate) fn call_tool(run: &mut Run, tool: &str, result: ToolResult) {
    let (now, id) = (
        elitea_policy::Timestamp::now(),
        format!("call-{}", run.used().tool_calls),
    );
    if let Ok(Step::Proceed(permit)) = run.before_tool(&ToolCall::new(&id, "kit", tool, "{}"), now)
    {
        run.after_tool(permit.ticket, &result, now).unwrap();
    }
}

pub(crate) async fn send_steps(worker: &Client, run: &str, steps: Value) -> Reply {
    worker
        .post(
            &in_project(PROJECT, "run_steps", &format!("/{run}")),
            json!({"steps": steps}),
        )
        .await
}

async fn a_run_has_the_higher_tier_and_the_lower_caps(database: &Database) {
    let world = World::new(database).await;
    world
        .set_policy("tiers: {high: {run_caps: {max_tool_calls: 80, max_spend: 5}}}")
        .await;
    world
        .admin
        .put(
            &in_project(PROJECT, "agent_registry", "/31"),
            json!({"tier": "high"}),
        )
        .await
        .is(200);
    let request =
        json!({"agent_id": 31, "tier": "low", "owner": "Ada", "run_caps": {"max_spend": 0.5}});
    let admitted = world.worker.admit(request).await.is(201);
    assert_has(
        &admitted,
        json!({"tier": "high", "owner_user_id": 1, "policy_revision": 1}),
    );
    assert_has(
        &admitted["run_caps"],
        json!({"max_tool_calls": 80, "max_spend": 0.5}),
    );
    let caller = world
        .control
        .identify_model_caller(admitted["run_token"].as_str().unwrap())
        .await
        .unwrap();
    assert_eq!(
        (caller.project_id, caller.agent_id, caller.user_id),
        (Some(7), Some(31), 1)
    );
    let stated = world
        .worker
        .admit(json!({"agent_id": 31, "tier": "critical"}))
        .await
        .is(201);
    assert_eq!(stated["tier"], "critical");

    let above = world
        .worker
        .admit(json!({"agent_id": 31, "run_caps": {"max_tool_calls": 100}}))
        .await;
    let details =
        json!({"cap": "max_tool_calls", "tier": "high", "tier_cap": 80, "requested": 100});
    assert_has(&above.refused(422, "RUN_CAP_ABOVE_TIER"), details);
    world
        .worker
        .admit(json!({"run_caps": {"max_spend": -1}}))
        .await
        .refused(422, "RUN_CAP_INVALID");
}

async fn an_ungated_send_in_a_pipeline_does_not_start(database: &Database) {
    let world = World::new(database).await;
    world
        .set_policy("tiers: {high: {require_hitl: true}}")
        .await;
    let yaml = "entry_point: post\nnodes:\n- {id: post, type: toolkit, toolkit_name: chat, tool: send_message, transition: END}";
    let request = |tier| json!({"tier": tier, "pipeline": {"yaml": yaml, "toolkits": [{"name": "chat", "type": "slack"}]}});
    let refusal = world
        .worker
        .admit(request("high"))
        .await
        .refused(422, "PIPELINE_HITL_REQUIRED");
    assert_eq!(refusal["node_id"], "post");
    assert_eq!(
        world
            .worker
            .get(&in_project(PROJECT, "runs", ""))
            .await
            .is(200),
        json!({"runs": []})
    );
    assert_eq!(
        world.worker.admit(request("low")).await.is(201)["toolkit_types"],
        json!(["slack"])
    );
}

async fn steps_form_one_chain(database: &Database) {
    let world = World::new(database).await;
    let mut run = world.engine_run(json!({})).await;
    let id = run.id().to_owned();
    call_tool(&mut run, "first", ToolResult::ok("a"));
    let mut copy = world.control.policy().restore_run(&run.to_json()).unwrap();
    for _ in 0..2 {
        call_tool(&mut run, "next", ToolResult::ok("b"));
    }
    call_tool(&mut copy, "another_course", ToolResult::ok("c"));
    let records = run.records();
    let send = async |steps: Value| send_steps(&world.worker, &id, steps).await;

    send(json!(records[1..]))
        .await
        .refused(409, "STEP_CHAIN_BROKEN");
    let mut edited = json!(records);
    edited[1]["name"] = "other".into();
    send(edited).await.refused(409, "STEP_CHAIN_BROKEN");
    send(json!(records[..2])).await.is(200);
    send(json!(copy.records()))
        .await
        .refused(409, "STEP_CHAIN_BROKEN");
    assert_eq!(
        send(json!(records)).await.is(200)["last_hash"],
        run.chain_head()
    );
    let page = world
        .worker
        .get(&in_project(PROJECT, "run_steps", &format!("/{id}?after=1")))
        .await
        .is(200);
    assert_eq!(page["steps"], json!(records[1..]));
    send(json!(vec![&records[0]; 1000])).await.is(200);
    send(json!(vec![&records[0]; 1001])).await.is(400);
}

async fn a_silent_worker_loses_its_run(database: &Database) {
    let world = World::new(database).await;
    let mut runs = Vec::new();
    for _ in 0..3 {
        runs.push(world.worker.start(json!({})).await);
    }
    world.worker.pause(&runs[2], "p").await.is(200);
    world.advance(200);
    world
        .worker
        .to_run(&runs[1], "lease", json!({}))
        .await
        .is(200);
    world.advance(101);
    world.control.expire().await.unwrap();
    assert_has(
        &world.worker.run(&runs[0]).await,
        json!({"state": "failed", "end_reason": "lease_expired"}),
    );
    assert_eq!(world.worker.run(&runs[1]).await["state"], "running");
    world.advance(30 * 24 * 3600);
    world.control.expire().await.unwrap();
    assert_eq!(world.worker.run(&runs[2]).await["state"], "running");

    world
        .admin
        .to_pause(&runs[2], "p", "decision", json!({"action": "approve"}))
        .await
        .is(200);
    world.advance(7 * 24 * 3600);
    world.control.expire().await.unwrap();
    assert_eq!(world.worker.run(&runs[2]).await["state"], "failed");
}

async fn runs_are_listed_a_page_at_a_time(database: &Database) {
    let world = World::new(database).await;
    let mut ids = Vec::new();
    for agent in (1..=2).cycle().take(201) {
        ids.insert(
            0,
            world
                .worker
                .start(json!({"agent_id": agent, "agent_name": "triage"}))
                .await,
        );
    }
    let list = async |query: &str| {
        let page = world
            .worker
            .get(&in_project(PROJECT, "runs", query))
            .await
            .is(200);
        each(page["runs"].as_array().unwrap(), "run_id")
    };
    assert_eq!(list("").await, json!(ids[..200]));
    assert_eq!(
        list(&format!("?before={}", ids[199])).await,
        json!(ids[200..])
    );
    world
        .admin
        .to_run(&ids[1], "cancel", json!({}))
        .await
        .is(200);
    assert_eq!(list("?agent_id=2&running=false").await, json!([ids[1]]));
    assert_eq!(
        list("?running=true").await.as_array().unwrap()[..2],
        [&*ids[0], &*ids[2]]
    );
    let agents = world
        .worker
        .get(&in_project(PROJECT, "agent_registry", ""))
        .await
        .is(200);
    assert_eq!(
        each(agents["agents"].as_array().unwrap(), "name"),
        json!(["triage", "triage"])
    );
}

async fn a_report_that_makes_no_sense_is_refused(database: &Database) {
    let World { worker, .. } = World::new(database).await;
    let run = worker.start(json!({})).await;
    for request in [
        json!({"agent_id": 0}),
        json!({"on_approval_required": "approve"}),
    ] {
        worker.admit(request).await.is(400);
    }
    for report in [
        json!({"state": "running"}),
        json!({"state": "failed", "reason": "a message, with what the model wrote"}),
        json!({"state": "failed", "reason": "CAP_REACHED"}),
        json!({"state": "failed", "used": {"spend": -1}}),
    ] {
        worker.to_run(&run, "end", report).await.is(400);
    }
    for report in [
        json!({"pause_id": "p", "tool": "t"}),
        json!({"pause_id": "p", "tool": "t", "argument_digest": "sha256:short"}),
    ] {
        worker
            .post(
                &in_project(PROJECT, "approvals", &format!("/{run}")),
                report,
            )
            .await
            .is(400);
    }
}
