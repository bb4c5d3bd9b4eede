use elitea_policy::document;
use elitea_policy_control::Options;
use elitea_policy_testkit::{Database, SUSPENSIONS, on_both_databases};
use serde_json::json;

use crate::world::World;

on_both_databases! {
    one_replica_runs_the_self_test_each_day,
    nothing_runs_in_maintenance_mode_or_when_turned_off,
    a_failed_pass_is_counted,
}

const SELF_TEST: &str = "/api/v2/admin/routines/main.kill_switch_selftest";
const DAY: i64 = 24 * 3600;

async fn self_tests_after(worlds: &[&World], seconds: i64) -> usize {
    worlds[0].advance(seconds);
    let rounds = worlds.iter().map(|world| world.control.run_due_routines());
    futures_util::future::try_join_all(rounds).await.unwrap();
    worlds[0]
        .events(0, "safety.kill_switch.selftest")
        .await
        .len()
}

async fn one_replica_runs_the_self_test_each_day(database: &Database) {
    let one = World::new(database).await;
    let other = one.replica(database, Options::default()).await;
    assert_eq!(self_tests_after(&[&one, &other], 600).await, 1);
    assert_eq!(self_tests_after(&[&one, &other], DAY - 100).await, 1);
    assert!(one.active_suspensions().await.is_empty());
    // A real stop of the platform neither fails the test nor is ended by it.
    one.admin
        .post(
            SUSPENSIONS,
            json!({"scope": "platform", "confirm": "STOP", "reason": "r"}),
        )
        .await
        .is(201);
    assert_eq!(self_tests_after(&[&one, &other], 100).await, 2);
    assert_eq!(one.active_suspensions().await.len(), 1);
    for event in one.events(0, "safety.kill_switch.selftest").await {
        assert_eq!(
            event["reasons"].as_array().unwrap()[..3],
            ["passed:true", "refused:true", "resumed:true"]
        );
    }
    self_tests_after(&[&one, &other], 0).await;
    let routines = one
        .control
        .store()
        .read()
        .await
        .unwrap()
        .routines()
        .await
        .unwrap();
    let passed_at = routines[1].last_success_at.unwrap().as_second();
    let gauge = format!("elitea_kill_switch_selftest_last_success_timestamp {passed_at}");
    assert!(one.has_metric(&gauge) && other.has_metric(&gauge));
}

async fn nothing_runs_in_maintenance_mode_or_when_turned_off(database: &Database) {
    let world = World::new(database).await;
    let set_maintenance = async |on| {
        world
            .admin
            .put("/api/v2/admin/maintenance", json!({"enabled": on}))
            .await
            .is(200)
    };
    set_maintenance(true).await;
    assert_eq!(self_tests_after(&[&world], DAY).await, 0);
    world
        .admin
        .post(&format!("{SELF_TEST}/run"), json!({}))
        .await
        .refused(409, "maintenance_mode");
    world.admin.suspend_agent(1).await.is(201);
    set_maintenance(false).await;
    world
        .admin
        .put(SELF_TEST, json!({"enabled": false}))
        .await
        .is(200);
    assert_eq!(self_tests_after(&[&world], DAY).await, 0);
    world
        .admin
        .put(SELF_TEST, json!({"every_seconds": 0}))
        .await
        .is(400);
    world
        .admin
        .put(SELF_TEST, json!({"enabled": true, "every_seconds": 60}))
        .await
        .is(200);
    assert_eq!(self_tests_after(&[&world], 0).await, 1);
    assert_eq!(self_tests_after(&[&world], 60).await, 2);
}

async fn a_failed_pass_is_counted(database: &Database) {
    let world = World::new(database).await;
    world.sql("DROP TABLE agent_spend").await;
    assert_eq!(self_tests_after(&[&world], 600).await, 1);
    assert!(world.has_metric("elitea_breaker_pass_failures_total 1"));
}

#[tokio::test]
async fn every_alert_reads_a_metric_that_is_served() {
    let metrics = World::new(&Database::sqlite()).await.control.metrics_text();
    let file =
        document::parse(include_str!("../../../../contracts/alerts.yaml")).unwrap()[0].to_json();
    let rules = file["groups"][0]["rules"].as_array().unwrap();
    assert_eq!(rules.len(), 6);
    for rule in rules {
        let words = rule["expr"]
            .as_str()
            .unwrap()
            .split(|c: char| !c.is_alphanumeric() && c != '_');
        let names: Vec<_> = words.filter(|word| word.starts_with("elitea_")).collect();
        let is_served = |name: &&str| {
            metrics
                .lines()
                .any(|line| line.split([' ', '{']).next() == Some(name))
        };
        assert!(!names.is_empty() && names.iter().all(is_served), "{rule}");
    }
}
