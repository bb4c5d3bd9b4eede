use elitea_policy::{Policy, sha256_digest};
use elitea_policy_control::Options;
use elitea_policy_testkit::{Database, PROJECT, in_project, on_both_databases};
use serde_json::json;

use crate::world::{World, assert_has, each};

on_both_databases! {
    a_bad_policy_never_replaces_a_good_one,
    a_restart_does_not_undo_a_change,
    each_change_of_the_preamble_is_a_revision,
    a_project_s_disclosure_settings_reach_its_runs,
}

async fn a_bad_policy_never_replaces_a_good_one(database: &Database) {
    let world = World::new(database).await;
    let good = world.set_policy("max_wall_seconds: 60").await;
    let bad = world
        .admin
        .send("PUT", "/api/v2/admin/policy", "version: 1\ntier: {}".into())
        .await;
    assert_has(
        &bad.refused(422, "POLICY_INVALID"),
        json!({"line": 2, "column": 1}),
    );
    assert_eq!(world.set_policy("max_wall_seconds: 60").await, good);
    assert_eq!(
        world
            .worker
            .get(&in_project(PROJECT, "policy", ""))
            .await
            .is(200),
        good
    );
    assert_eq!(
        world
            .worker
            .get(&in_project(PROJECT, "policy", "?revision=0"))
            .await
            .is(200)["text"],
        "version: 1\n"
    );

    // As a later release might write it.
    world
        .sql("INSERT INTO policy_revisions VALUES (2, '', 'version: 99', NULL, 0, '')")
        .await;
    assert!(world.control.reread().await.is_err());
    assert_eq!(
        world.worker.admit(json!({})).await.is(201)["run_caps"]["max_wall_seconds"],
        60
    );
}

async fn a_restart_does_not_undo_a_change(database: &Database) {
    let world = World::new(database).await;
    let file = Policy::from_yaml("version: 1\nmax_wall_seconds: 60").unwrap();
    assert!(world.control.import_policy(&file).await.unwrap());
    let changed = world.set_policy("max_wall_seconds: 90").await;
    let restarted = world.replica(database, Options::default()).await;
    assert!(!restarted.control.import_policy(&file).await.unwrap());
    assert_eq!(restarted.control.policy().digest(), changed["digest"]);
    let events = world.events(0, "config.policy.revised").await;
    assert_eq!(
        each(&events, "principal_ref"),
        json!(["system:command_line", "user:1"])
    );
}

async fn each_change_of_the_preamble_is_a_revision(database: &Database) {
    let world = World::new(database).await;
    for sections in [
        "",
        "preamble: Be brief.",
        "preamble: ' Be brief. '\nmax_wall_seconds: 60",
        "preamble: Be kind.",
    ] {
        world.set_policy(sections).await;
    }
    let list = world
        .admin
        .get("/api/v2/admin/preamble_revisions")
        .await
        .is(200);
    assert_eq!(
        each(list["revisions"].as_array().unwrap(), "text"),
        json!(["Be kind.", "Be brief."])
    );
    let digest = sha256_digest("Be kind.");
    let frozen = json!({"revision": 2, "text": "Be kind.", "sha256": digest});
    assert_has(
        &world.worker.admit(json!({})).await.is(201)["preamble"],
        frozen,
    );
    let events = world.events(0, "config.platform_preamble.revised").await;
    assert_has(
        &events[1],
        json!({"resource_type": "platform_preamble", "reasons": ["revision:2", digest]}),
    );
    assert!(!json!(events).to_string().contains("Be "));
}

async fn a_project_s_disclosure_settings_reach_its_runs(database: &Database) {
    let world = World::new(database).await;
    let (route, settings) = (
        in_project(PROJECT, "ai_disclosure", ""),
        json!({"marker_text": "By a bot", "opt_out_toolkit_types": []}),
    );
    world
        .admin
        .put(&route, json!({"marker_text": "m".repeat(201)}))
        .await
        .is(400);
    world.admin.put(&route, settings.clone()).await.is(200);
    assert_eq!(
        world.worker.admit(json!({})).await.is(201)["disclosure"],
        settings
    );
    let elsewhere = world
        .admin
        .post(&in_project(8, "runs", ""), json!({}))
        .await
        .is(201);
    assert!(elsewhere["disclosure"].is_null());
    assert_eq!(world.events(PROJECT, "config.ai_disclosure").await.len(), 1);
}
