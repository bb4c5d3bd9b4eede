use elitea_policy::access::Role;
use elitea_policy_control::Options;
use elitea_policy_testkit::{
    DIGEST, Database, PROJECT, SUSPENSIONS, in_project, on_both_databases,
};
use serde_json::{Value, json};

use crate::world::{World, assert_has, each};

on_both_databases! {
    a_project_admin_stops_and_resumes_an_agent,
    each_scope_cancels_the_runs_that_it_covers,
    a_suspended_toolkit_type_is_frozen_into_new_runs,
    a_run_that_did_not_declare_a_suspended_type_still_cannot_call_it,
    a_toolkit_name_does_not_hide_a_suspended_type,
    bad_requests_change_nothing,
    the_resume_rules_hold,
    a_replica_that_cannot_read_the_table_admits_nothing,
}

fn project_route(rest: &str) -> String {
    in_project(PROJECT, "execution_suspensions", rest)
}

async fn a_project_admin_stops_and_resumes_an_agent(database: &Database) {
    let world = World::new(database).await;
    let owner = world.user("grace", Role::Admin, Some(PROJECT)).await;
    let run = world.worker.start(json!({"agent_id": 31})).await;
    world.worker.pause(&run, "p").await.is(200);

    let request = json!({"scope": "agent", "application_id": 31, "reason": " it loops "});
    let created = owner
        .post(&project_route(""), request.clone())
        .await
        .is(201);
    let expected = json!({
        "id": 1, "scope": "agent", "project_id": 7, "application_id": 31, "toolkit_type": null,
        "reason": "it loops", "actor_id": 3, "source": "manual", "resume_requires": "any_admin",
        "created_at": created["created_at"], "cancelled_runs": 1, "active": true,
        "resumed_at": null, "resumed_by": null, "resume_reason": null, "breaker": null,
        "resume_approved_by": null, "resume_approved_at": null,
    });
    assert_eq!(created, expected);
    let again = owner
        .post(&project_route(""), request)
        .await
        .refused(409, "already_suspended");
    assert_eq!(again["suspension"], expected);
    let message = "An administrator stopped this agent.";
    assert_eq!(
        world.worker.admit(json!({"agent_id": 31})).await.is(409),
        json!({
            "error": message, "code": "execution_suspended", "message": message,
            "scope": "agent", "scope_key": "31", "suspension_id": 1,
        })
    );
    let lease = world.worker.to_run(&run, "lease", json!({})).await.is(200);
    assert_has(&lease, json!({"state": "cancelled", "run_token": null}));
    assert_eq!(
        world.worker.ledger_outcomes(&run).await,
        ["paused", "cancelled"]
    );
    assert!(
        world.has_metric(r#"elitea_safety_suspensions_active{scope="agent",source="manual"} 1"#)
    );
    let agent = world
        .worker
        .get(&in_project(PROJECT, "agent_registry", "/31"))
        .await
        .is(200);
    assert_eq!(agent["stopped_by"]["suspension_id"], 1);

    let resumed = owner
        .post(&project_route("/1:resume"), json!({"reason": "fixed"}))
        .await
        .is(200);
    assert_has(
        &resumed,
        json!({"active": false, "resumed_by": 3, "resume_reason": "fixed"}),
    );
    assert_eq!(
        owner
            .post(&project_route("/1:resume"), json!({}))
            .await
            .is(409)
            .get("code"),
        None
    );
    world.worker.start(json!({"agent_id": 31})).await;
    assert_eq!(world.worker.run(&run).await["state"], "cancelled");
    assert_eq!(
        owner.get(&project_route("?active=true")).await.is(200),
        json!({"suspensions": []})
    );
    assert_eq!(
        owner.get(&project_route("")).await.is(200),
        json!({"suspensions": [resumed]})
    );
    let actions = each(&world.events(PROJECT, "safety.").await, "action");
    assert_eq!(
        actions,
        json!(["safety.suspension.created", "safety.suspension.resumed"])
    );
}

async fn each_scope_cancels_the_runs_that_it_covers(database: &Database) {
    let world = World::new(database).await;
    world.set_policy("toolkits: {code: {type: github}}").await;
    let runs = [
        (
            7,
            json!({"agent_id": 1, "toolkit_types": ["slack", "Git_Hub"]}),
        ),
        (7, json!({"toolkit_types": ["github_enterprise"]})),
        (8, json!({"agent_id": 1, "toolkit_types": ["code"]})),
    ];
    for (mut request, cancelled) in [
        (
            json!({"scope": "agent", "project_id": 7, "application_id": 1}),
            [true, false, false],
        ),
        (
            json!({"scope": "project", "project_id": 7}),
            [true, true, false],
        ),
        (
            json!({"scope": "toolkit_type", "toolkit_type": "GitHub"}),
            [true, false, true],
        ),
        (
            json!({"scope": "platform", "confirm": "STOP"}),
            [true, true, true],
        ),
    ] {
        let mut paths = Vec::new();
        for (project, run) in &runs {
            let admitted = world
                .admin
                .post(&in_project(*project, "runs", ""), run.clone())
                .await
                .is(201);
            paths.push(in_project(
                *project,
                "runs",
                &format!("/{}", admitted["run_id"].as_str().unwrap()),
            ));
        }
        request["reason"] = "a test".into();
        let created = world.admin.post(SUSPENSIONS, request.clone()).await.is(201);
        assert_eq!(
            created["cancelled_runs"],
            cancelled.iter().filter(|&&one| one).count(),
            "{request}"
        );
        for (path, is_cancelled) in paths.iter().zip(cancelled) {
            let ended = world
                .admin
                .post(&format!("{path}/end"), json!({"state": "succeeded"}))
                .await
                .is(200);
            assert_eq!(
                ended["state"],
                if is_cancelled {
                    "cancelled"
                } else {
                    "succeeded"
                },
                "{request}"
            );
        }
        world.admin.resume(&created["id"]).await.is(200);
    }
}

async fn a_suspended_toolkit_type_is_frozen_into_new_runs(database: &Database) {
    let world = World::new(database).await;
    let request = |name| json!({"scope": "toolkit_type", "toolkit_type": name, "reason": "a leak"});
    world
        .admin
        .post(SUSPENSIONS, request("github"))
        .await
        .is(201);
    world
        .admin
        .post(SUSPENSIONS, request("Git-Hub"))
        .await
        .refused(409, "already_suspended");
    let admitted = world
        .worker
        .admit(json!({"toolkit_types": ["github"]}))
        .await
        .is(201);
    assert_eq!(admitted["suspended_toolkit_types"], json!(["github"]));
    let direct = world
        .worker
        .admit(json!({"direct_toolkit_type": "GitHub"}))
        .await;
    assert_has(
        &direct.refused(409, "execution_suspended"),
        json!({"scope": "toolkit_type", "scope_key": "github"}),
    );
}

async fn a_run_that_did_not_declare_a_suspended_type_still_cannot_call_it(database: &Database) {
    let World { worker, admin, .. } = World::new(database).await;
    let run = worker.start(json!({})).await;
    worker.pause(&run, "p").await.is(200);
    admin
        .to_pause(&run, "p", "decision", json!({"action": "approve"}))
        .await
        .is(200);
    let request = json!({"scope": "toolkit_type", "toolkit_type": "slack", "reason": "a leak"});
    let suspension = admin.post(SUSPENSIONS, request).await.is(201);
    let lease = worker.to_run(&run, "lease", json!({})).await.is(200);
    assert_has(
        &lease,
        json!({"state": "running", "suspended_toolkit_types": ["slack"]}),
    );
    let claim = async || {
        worker
            .to_pause(&run, "p", "claim", json!({"argument_digest": DIGEST}))
            .await
    };
    claim().await.refused(409, "execution_suspended");
    admin.resume(&suspension["id"]).await.is(200);
    claim().await.is(200);
}

async fn a_toolkit_name_does_not_hide_a_suspended_type(database: &Database) {
    let world = World::new(database).await;
    world
        .set_policy("toolkits: {ops-chat: {type: slack}}")
        .await;
    let World { worker, admin, .. } = &world;
    let run = worker.start(json!({})).await;
    let pause = json!({"pause_id": "p", "toolkit": "ops-chat", "tool": "send_message", "argument_digest": DIGEST});
    let route = in_project(PROJECT, "approvals", &format!("/{run}"));
    worker.post(&route, pause).await.is(200);
    let approve = json!({"action": "approve"});
    admin.to_pause(&run, "p", "decision", approve).await.is(200);
    let request = json!({"scope": "toolkit_type", "toolkit_type": "slack", "reason": "a leak"});
    admin.post(SUSPENSIONS, request).await.is(201);
    let claim = json!({"argument_digest": DIGEST});
    let claimed = worker.to_pause(&run, "p", "claim", claim).await;
    claimed.refused(409, "execution_suspended");
    let direct = worker
        .admit(json!({"direct_toolkit_type": "ops-chat"}))
        .await;
    direct.refused(409, "execution_suspended");
}

async fn bad_requests_change_nothing(database: &Database) {
    let world = World::new(database).await;
    for body in [
        r#"{"scope": "project", "project_id": -1, "reason": "r"}"#,
        r#"{"scope": "project", "project_id": "7", "reason": "r"}"#,
        r#"{"scope": "project", "project_id": 99999999999, "reason": "r"}"#,
        r#"{"scope": "project", "project_id": 7, "project_id": 8, "reason": "r"}"#,
        r#"{"scope": "project", "project_id": 7, "reason": "r", "force": true}"#,
        r#"{"scope": "project", "project_id": 7, "reason": "a\u0000b"}"#,
        r#"{"scope": "everything", "reason": "r"}"#,
        r#"["project", 7, null, null, "r", null, null]"#,
        "{",
    ] {
        assert!(
            world
                .admin
                .send("POST", SUSPENSIONS, body.into())
                .await
                .is(400)["error"]
                .is_string()
        );
    }
    let platform = json!({"scope": "platform", "reason": "r"});
    world
        .admin
        .post(SUSPENSIONS, platform.clone())
        .await
        .refused(400, "confirmation_required");
    world.admin.post(&project_route(""), platform).await.is(403);
    world
        .admin
        .get(&in_project(0, "execution_suspensions", ""))
        .await
        .is(400);
    world.admin.resume(&json!(1)).await.is(404);
    let too_large = world
        .admin
        .send("POST", SUSPENSIONS, " ".repeat((5 << 20) + 1))
        .await;
    too_large.refused(413, "request_too_large");
    assert_eq!(world.active_suspensions().await, [Value::Null; 0]);
}

async fn the_resume_rules_hold(database: &Database) {
    let world = World::new(database).await;
    let owner = world.user("grace", Role::Admin, Some(PROJECT)).await;
    let request = |rule| json!({"scope": "project", "reason": "r", "resume_requires": rule});

    let id = &owner
        .post(&project_route(""), request("governance_role"))
        .await
        .is(201)["id"];
    owner
        .post(&project_route(&format!("/{id}:resume")), json!({}))
        .await
        .refused(403, "resume_forbidden");
    world.admin.resume(id).await.is(200);

    let id = &world
        .admin
        .post(&project_route(""), request("two_person"))
        .await
        .is(201)["id"];
    world
        .admin
        .resume(id)
        .await
        .refused(403, "second_person_required");
    let second_token = world.user("ADA", Role::SuperAdmin, None).await;
    second_token
        .resume(id)
        .await
        .refused(403, "second_person_required");
    world
        .user("alan", Role::Admin, None)
        .await
        .resume(id)
        .await
        .is(200);
}

async fn a_replica_that_cannot_read_the_table_admits_nothing(database: &Database) {
    let old = World::new(database).await;
    old.admin.suspend_agent(31).await.is(201);
    old.sql("ALTER TABLE execution_suspensions RENAME TO elsewhere")
        .await;
    let new = old.replica(database, Options::default()).await;
    new.worker
        .admit(json!({"agent_id": 1}))
        .await
        .refused(503, "suspension_state_unavailable");
    new.worker.get("/readyz").await.is(503);
    assert!(old.control.reread().await.is_err());
    old.worker
        .admit(json!({"agent_id": 31}))
        .await
        .refused(409, "execution_suspended");

    old.sql("ALTER TABLE elsewhere RENAME TO execution_suspensions")
        .await;
    new.worker.get("/readyz").await.is(200);
    new.worker.admit(json!({"agent_id": 1})).await.is(201);
}
