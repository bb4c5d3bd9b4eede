use elitea_policy::PolicyError;
use elitea_policy::access::Role;
use elitea_policy::run::{Resolution, Step, ToolCall};
use elitea_policy_testkit::{DIGEST, Database, PROJECT, in_project, on_both_databases};
use serde_json::{Value, json};

use crate::world::{World, assert_has, each};

on_both_databases! {
    two_copies_of_a_saved_run_execute_an_edited_call_once,
    a_late_decision_is_told_who_won,
    an_approval_is_bound_to_its_step_and_its_run,
    whatever_ends_a_run_closes_its_pauses,
    every_kind_of_pause_takes_its_own_actions,
    a_decision_that_cannot_be_recorded_is_refused,
}

async fn two_copies_of_a_saved_run_execute_an_edited_call_once(database: &Database) {
    let world = World::new(database).await;
    let (now, arguments) = (
        world.control.now(),
        r#"{"channel": "ops", "message": "pay 100"}"#,
    );
    let mut run = world.engine_run(json!({"tier": "high"})).await;
    let step = run
        .before_tool(
            &ToolCall::new("c1", "slack", "send_message", arguments),
            now,
        )
        .unwrap();
    let Step::Pause(pause) = step else {
        unreachable!("{step:?}")
    };
    let report = json!({
        "pause_id": pause.pause_id, "tool": pause.tool, "toolkit": pause.toolkit,
        "argument_digest": pause.argument_digest, "approval_rule": pause.approval_rule,
        "callers": pause.callers, "masked_arguments": pause.arguments,
    });
    let (id, route) = (
        run.id(),
        in_project(PROJECT, "approvals", &format!("/{}", run.id())),
    );
    world.worker.post(&route, report).await.is(200);
    let pending = world
        .admin
        .get("/api/v2/admin/approvals?pending=true")
        .await
        .is(200);
    assert_eq!(
        pending["approvals"][0]["approval_rule"]["category"],
        "external_send"
    );

    let wait = format!("{route}/{}?wait=60", pause.pause_id);
    let edit = json!({"action": "edit", "patch": {"message": "pay 10"}});
    let (decided, _) = tokio::join!(
        world.worker.get(&wait),
        world.admin.to_pause(id, &pause.pause_id, "decision", edit)
    );
    let resolution = Resolution::edit(decided.is(200)["patch"].to_string());

    let mut executions = Vec::new();
    for _ in 0..2 {
        let mut copy = world.control.policy().restore_run(&run.to_json()).unwrap();
        let (worker, resolution, pause_id) = (
            world.worker.clone(),
            resolution.clone(),
            pause.pause_id.clone(),
        );
        executions.push(tokio::task::spawn_blocking(move || {
            copy.resume_claiming(&pause_id, &resolution, arguments, now, |claim| {
                let body = json!({"argument_digest": claim.argument_digest, "edited_digest": claim.edited_digest});
                let request = worker.to_pause(&claim.run_id, &claim.pause_id, "claim", body);
                let reply = tokio::runtime::Handle::current().block_on(request);
                serde_json::from_value::<PolicyError>(reply.body).map_or(Ok(()), Err)
            })
        }));
    }
    let mut results = futures_util::future::try_join_all(executions)
        .await
        .unwrap();
    results.sort_by_key(Result::is_err);
    assert!(
        matches!(&results[0], Ok(Step::Proceed(permit)) if permit.arguments.contains(r"pay 10\n")),
        "{results:?}"
    );
    assert_eq!(
        results[1].as_ref().unwrap_err().code(),
        "approval_already_claimed"
    );

    let events = world.events(PROJECT, "agent.approval").await;
    let actions = ["paused", "edited", "claimed"].map(|what| format!("agent.approval.{what}"));
    assert_eq!(each(&events, "action"), json!(actions));
    let original = pause.argument_digest.unwrap();
    assert_eq!(events[1]["arguments_digest"], original);
    assert_ne!(events[2]["arguments_digest"], original);
    assert!(
        events[2]["reasons"]
            .to_string()
            .contains(&format!("edited_from:{original}"))
    );
    let ledger = world
        .worker
        .get(&in_project(PROJECT, "approval_ledger", &format!("/{id}")))
        .await
        .is(200);
    assert!(!format!("{ledger}{events:?}").contains("pay 1"));
}

async fn a_late_decision_is_told_who_won(database: &Database) {
    let world = World::new(database).await;
    let editor = world.user("grace", Role::Editor, Some(PROJECT)).await;
    let run = world.worker.start(json!({})).await;
    world.worker.pause(&run, "p").await.is(200);
    let comment = json!({"action": "block_with_comment", "text": "not on Fridays"});
    editor
        .to_pause(&run, "p", "decision", comment)
        .await
        .is(200);
    let late = world
        .admin
        .to_pause(&run, "p", "decision", json!({"action": "approve"}))
        .await;
    let winner =
        json!({"outcome": "rejected", "decided_by_name": "grace", "text": "not on Fridays"});
    assert_has(
        &late.refused(409, "approval_already_decided")["approval"],
        winner.clone(),
    );
    assert_has(&world.worker.pause(&run, "p").await.is(200), winner);
    let claim = world
        .worker
        .to_pause(&run, "p", "claim", json!({"argument_digest": DIGEST}))
        .await;
    claim.refused(409, "approval_not_granted");
    let ledger = world
        .worker
        .get(&in_project(PROJECT, "approval_ledger", &format!("/{run}")))
        .await
        .is(200);
    assert_eq!(
        each(ledger["rows"].as_array().unwrap(), "actor_kind"),
        json!(["system", "user"])
    );
}

async fn an_approval_is_bound_to_its_step_and_its_run(database: &Database) {
    let world = World::new(database).await;
    let run = world.worker.start(json!({"agent_id": 31})).await;
    let claim = async |digest: &str| {
        world
            .worker
            .to_pause(&run, "p", "claim", json!({"argument_digest": digest}))
            .await
    };
    world.worker.pause(&run, "p").await.is(200);
    claim(DIGEST).await.refused(409, "approval_not_granted");
    world
        .admin
        .to_pause(&run, "p", "decision", json!({"action": "approve"}))
        .await
        .is(200);
    claim(&DIGEST.replace("aa", "bb"))
        .await
        .refused(409, "approval_digest_mismatch");
    let other_tool = json!({"pause_id": "p", "toolkit": "slack", "tool": "delete_channel", "argument_digest": DIGEST});
    let reused = world
        .worker
        .post(
            &in_project(PROJECT, "approvals", &format!("/{run}")),
            other_tool,
        )
        .await;
    reused.refused(409, "pause_id_reused");
    world.admin.suspend_agent(31).await.is(201);
    claim(DIGEST).await.refused(409, "run_cancelled");
    world
        .worker
        .pause(&run, "later")
        .await
        .refused(409, "run_cancelled");
}

async fn whatever_ends_a_run_closes_its_pauses(database: &Database) {
    let World { worker, admin, .. } = World::new(database).await;
    let mut runs = Vec::new();
    for conversation in ["ended", "stopped", "continued", "untouched"] {
        let run = worker.start(json!({"conversation_id": conversation})).await;
        worker.pause(&run, "p").await.is(200);
        runs.push(run);
    }
    worker
        .to_run(&runs[0], "end", json!({"state": "succeeded"}))
        .await
        .is(200);
    admin.to_run(&runs[1], "cancel", json!({})).await.is(200);
    worker.start(json!({"conversation_id": "continued"})).await;
    let expected = [
        json!({"outcome": "cancelled", "reason": "run_ended", "actor_kind": "system"}),
        json!({"outcome": "cancelled", "actor_user_id": 1}),
        json!({"outcome": "superseded"}),
        json!({"outcome": "paused"}),
    ];
    for (run, last_row) in runs.iter().zip(expected) {
        let ledger = worker
            .get(&in_project(PROJECT, "approval_ledger", &format!("/{run}")))
            .await
            .is(200);
        assert_has(ledger["rows"].as_array().unwrap().last().unwrap(), last_row);
    }
    assert_has(
        &worker.run(&runs[2]).await,
        json!({"state": "cancelled", "end_reason": "superseded"}),
    );
}

async fn every_kind_of_pause_takes_its_own_actions(database: &Database) {
    let world = World::new(database).await;
    let run = world.worker.start(json!({})).await;
    let odd_tool = ["Bearer ", "\0\n", &"x".repeat(300)].concat();
    for (pause, (mut report, refused, taken, outcome)) in [
        (
            json!({"kind": "static_pause"}),
            "reject",
            "continue",
            "approved",
        ),
        (
            json!({"kind": "hitl_node", "path": "interrupt"}),
            "continue",
            "edit",
            "edited",
        ),
        (json!({"kind": "question"}), "approve", "answer", "answered"),
        (
            json!({"kind": "question", "path": "desktop"}),
            "edit",
            "other",
            "other",
        ),
        (
            json!({"kind": "pipeline_tool", "tool": odd_tool, "argument_digest": DIGEST}),
            "edit",
            "approve",
            "approved",
        ),
    ]
    .into_iter()
    .enumerate()
    {
        let pause = pause.to_string();
        report["pause_id"] = Value::from(&*pause);
        world
            .worker
            .post(
                &in_project(PROJECT, "approvals", &format!("/{run}")),
                report,
            )
            .await
            .is(200);
        let decide = async |action| {
            world
                .admin
                .to_pause(&run, &pause, "decision", json!({"action": action}))
                .await
        };
        decide(refused)
            .await
            .refused(400, "approval_action_not_offered");
        assert_eq!(decide(taken).await.is(200)["outcome"], outcome);
    }
    assert_eq!(world.events(PROJECT, "agent.approval").await.len(), 10);
}

async fn a_decision_that_cannot_be_recorded_is_refused(database: &Database) {
    let world = World::new(database).await;
    let run = world.worker.start(json!({})).await;
    world.worker.pause(&run, "p").await.is(200);
    world
        .sql("ALTER TABLE audit_events RENAME TO elsewhere")
        .await;
    world
        .admin
        .to_pause(&run, "p", "decision", json!({"action": "approve"}))
        .await
        .is(503);
    world.admin.suspend_agent(1).await.is(503);
    assert_eq!(
        world.worker.pause(&run, "p").await.is(200)["outcome"],
        Value::Null
    );
    assert_eq!(world.worker.ledger_outcomes(&run).await, ["paused"]);
    assert!(world.active_suspensions().await.is_empty());
}
