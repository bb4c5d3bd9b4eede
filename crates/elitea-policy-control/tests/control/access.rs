use std::collections::BTreeSet;

use elitea_policy::access::Role;
use elitea_policy_control::{api, tokens};
use elitea_policy_testkit::{Client, DIGEST, Database, PROJECT, in_project, on_both_databases};
use serde_json::{Value, json};

use crate::world::{World, assert_has};

on_both_databases! {
    every_route_refuses_every_role_that_should_not_have_it,
    no_id_reaches_into_another_project,
    a_token_is_stored_hashed_and_can_be_revoked,
}

/// Each operation, and the roles that may use it: admin, editor, viewer, worker. A route without
/// a project needs the role on the whole platform.
const ALLOWED: &[(&str, &str)] = &[
    (
        "aevw",
        "get_caller list_runs get_run list_steps list_all_approvals list_approvals",
    ),
    (
        "aevw",
        "get_approval get_ledger list_agents get_agent get_disclosure list_users",
    ),
    (
        "aw",
        "admit_run renew_lease end_run record_steps pause claim get_run_policy",
    ),
    ("ae", "decide cancel_run"),
    (
        "av",
        "list_audit_events verify_audit list_platform_audit_events verify_platform_audit",
    ),
    (
        "a",
        "list_suspensions suspend resume override_cap change_agent save_disclosure",
    ),
    (
        "a",
        "list_project_suspensions suspend_in_project resume_in_project",
    ),
    (
        "a",
        "get_policy save_policy list_policy_revisions list_preamble_revisions",
    ),
    (
        "a",
        "list_routines change_routine run_routine get_maintenance set_maintenance",
    ),
];

/// A body that gets as far as the operation, and then changes nothing that matters here.
fn body_of(operation: &str) -> Value {
    match operation {
        "suspend" | "suspend_in_project" => json!({"scope": "project", "reason": ""}),
        "end_run" => json!({"state": "failed"}),
        "record_steps" => json!({"steps": []}),
        "override_cap" => json!({"message_id": "m"}),
        "pause" => json!({"pause_id": "p"}),
        "decide" => json!({"action": "approve"}),
        "set_maintenance" => json!({"enabled": false}),
        _ => json!({}),
    }
}

/// The id, method and path of every operation in the OpenAPI description.
fn operations() -> Vec<(String, String, String)> {
    let (description, mut found) = (api::openapi(), Vec::new());
    for (template, item) in description["paths"].as_object().unwrap() {
        let path = template
            .replace("{project_id}", "7")
            .replace("{agent_id}", "1")
            .replace("{id}", "1");
        let path = path.replace(['{', '}'], "");
        for (method, operation) in item
            .as_object()
            .unwrap()
            .iter()
            .filter(|(key, _)| *key != "parameters")
        {
            found.push((
                operation["operationId"].as_str().unwrap().into(),
                method.to_uppercase(),
                path.clone(),
            ));
        }
    }
    found
}

async fn every_route_refuses_every_role_that_should_not_have_it(database: &Database) {
    let world = World::new(database).await;
    let allowed = |id: &str| {
        ALLOWED
            .iter()
            .find(|(_, ids)| ids.split(' ').any(|one| one == id))
            .unwrap()
            .0
    };
    let operations = operations();
    let listed: BTreeSet<_> = ALLOWED.iter().flat_map(|(_, ids)| ids.split(' ')).collect();
    assert_eq!(
        listed,
        operations.iter().map(|(id, ..)| id.as_str()).collect()
    );

    for (&role, letter) in Role::ALL.iter().zip(['a', 'a', 'e', 'v', 'w']) {
        for project in [None, Some(PROJECT), Some(PROJECT + 1)] {
            let caller = world.user("someone", role, project).await;
            for (id, method, path) in &operations {
                let reaches = project.is_none()
                    || id == "get_caller"
                    || (project == Some(PROJECT) && path.contains("/prompt_lib/"));
                let reply = caller.send(method, path, body_of(id).to_string()).await;
                let context = format!("{role} of {project:?}: {method} {path}: {reply:?}");
                assert_eq!(
                    reply.status != 403,
                    reaches && allowed(id).contains(letter),
                    "{context}"
                );
                assert!(
                    matches!(reply.status, 200 | 201 | 400 | 403 | 404 | 422),
                    "{context}"
                );
            }
        }
    }
    let admitted = world.worker.admit(json!({})).await.is(201);
    for token in ["", "ept_unknown", admitted["run_token"].as_str().unwrap()] {
        let stranger = Client::new(&world.base, token);
        for (id, method, path) in &operations {
            stranger
                .send(method, path, body_of(id).to_string())
                .await
                .refused(401, "unauthenticated");
        }
    }
}

async fn no_id_reaches_into_another_project(database: &Database) {
    let world = World::new(database).await;
    let run = world.worker.start(json!({"agent_id": 1})).await;
    world.worker.pause(&run, "p").await.is(200);
    let suspension = world.admin.suspend_agent(2).await.is(201);
    let neighbour = world.user("eve", Role::Admin, Some(8)).await;
    let ids = [
        ("run_id", run.clone()),
        ("pause_id", "p".into()),
        ("1:", format!("{}:", suspension["id"])),
    ];
    for (id, method, path) in operations().iter().filter(|(.., path)| path.contains("/7")) {
        let path = ids
            .iter()
            .fold(path.replace("/7", "/8"), |path, (name, value)| {
                path.replace(name, value)
            });
        let body = match id.as_str() {
            "pause" => json!({"pause_id": "p", "tool": "t", "argument_digest": DIGEST}),
            _ => body_of(id),
        };
        let reply = neighbour.send(method, &path, body.to_string()).await;
        assert!(!reply.body.to_string().contains(&run), "{path}");
        if path.contains(&run) || path.ends_with(":resume") {
            assert_eq!(reply.status, 404, "{method} {path}");
        }
    }
    let filtered = neighbour
        .get(&in_project(8, "execution_suspensions", "?project_id=7"))
        .await;
    assert_eq!(filtered.is(200), json!({"suspensions": []}));
    let filtered = neighbour
        .get(&in_project(8, "approvals", &format!("?run_id={run}")))
        .await;
    assert_eq!(filtered.is(200), json!({"approvals": []}));
    assert_eq!(world.worker.run(&run).await["state"], "running");
}

async fn a_token_is_stored_hashed_and_can_be_revoked(database: &Database) {
    let world = World::new(database).await;
    let store = world.control.store();
    let text = tokens::create(store, " Ada", Role::Worker, Some(9))
        .await
        .unwrap();
    let client = Client::new(&world.base, &text);
    let ada = world.admin.get("/api/v2/me").await.is(200);
    assert_has(
        &client.get("/api/v2/me").await.is(200),
        json!({"user_id": ada["user_id"], "role": "worker"}),
    );
    assert_eq!(
        world
            .control
            .identify_model_caller(&text)
            .await
            .unwrap()
            .project_id,
        Some(9)
    );
    let stored = store
        .read()
        .await
        .unwrap()
        .tokens()
        .await
        .unwrap()
        .pop()
        .unwrap();
    assert!(!format!("{stored:?}").contains(&text[4..]));

    tokens::revoke(store, stored.id).await.unwrap();
    client
        .get("/api/v2/me")
        .await
        .refused(401, "unauthenticated");
    world.advance(2);
    assert!(world.control.identify_model_caller(&text).await.is_err());
    assert_eq!(world.events(9, "config.token").await.len(), 2);
    assert!(
        tokens::create(store, &"n".repeat(129), Role::Viewer, None)
            .await
            .is_err()
    );
}

#[test]
fn the_published_openapi_description_is_current() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../contracts/openapi.json");
    if std::env::var_os("UPDATE_CONTRACTS").is_some() {
        std::fs::write(path, format!("{:#}\n", api::openapi())).unwrap();
    }
    let published: Value = serde_json::from_str(&std::fs::read_to_string(path).unwrap()).unwrap();
    assert!(
        published == api::openapi(),
        "openapi.json is stale: run this test with UPDATE_CONTRACTS=1"
    );
}
