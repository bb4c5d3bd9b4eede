//! Replicas, NATS and the database going away.

use std::sync::{Arc, Mutex};

use elitea_policy_testkit::{
    Client, Database, Nats, PROJECT, Postgres, in_project, on_both_databases,
};
use serde_json::json;
use tokio::task::JoinSet;

use crate::support::{Server, command, finish, within};

on_both_databases!(after_kill_9_every_acknowledged_write_is_there);

/// Approves one step after another until the server is gone, and notes what it was promised:
/// each run, and how many ledger rows it has at least.
async fn approve_until_refused(admin: Client, promised: Arc<Mutex<Vec<(String, usize)>>>) {
    loop {
        let admitted = admin.admit(json!({})).await;
        let Some(run) = admitted.body["run_id"].as_str() else {
            return;
        };
        let paused = admin.pause(run, "p").await.status == 200;
        let decided = admin
            .to_pause(run, "p", "decision", json!({"action": "approve"}))
            .await
            .status
            == 200;
        promised
            .lock()
            .unwrap()
            .push((run.to_owned(), usize::from(paused) + usize::from(decided)));
    }
}

async fn assert_kept(admin: &Client, database: &str, promised: Vec<(String, usize)>) {
    let mut ledger_rows = 0;
    for (run, rows) in promised {
        let outcomes = admin.ledger_outcomes(&run).await;
        assert_eq!(outcomes[..rows], ["paused", "approved"][..rows], "{run}");
        ledger_rows += outcomes.len();
    }
    let (code, report) = finish(command().args(["audit", "verify", "--database", database]));
    assert_eq!(code, 0, "{report}");
    assert!(
        report.contains(&format!("chain 7 is intact: {ledger_rows} events")),
        "{ledger_rows}: {report}"
    );
}

async fn start_load(admins: &[Client; 2]) -> (JoinSet<()>, Arc<Mutex<Vec<(String, usize)>>>) {
    let promised = Arc::new(Mutex::new(Vec::new()));
    let workers = admins
        .iter()
        .cycle()
        .take(8)
        .map(|admin| approve_until_refused(admin.clone(), promised.clone()));
    let workers = JoinSet::from_iter(workers);
    within(60, "the load gets going", async || {
        promised.lock().unwrap().len() >= 60
    })
    .await;
    (workers, promised)
}

async fn after_kill_9_every_acknowledged_write_is_there(database: &Database) {
    let (mut servers, admins) = Server::pair(&database.url, &[]);
    let (workers, promised) = start_load(&admins).await;
    servers[0].kill();
    within(60, "the other replica goes on", async || {
        promised.lock().unwrap().len() >= 100
    })
    .await;
    servers[1].kill();
    workers.join_all().await;
    let restarted = Server::start(&database.url, &[]);
    let promised = promised.lock().unwrap().clone();
    assert_kept(&admins[0].at(&restarted.base), &database.url, promised).await;
}

#[tokio::test]
async fn a_database_that_crashes_under_load_loses_nothing_and_heals() {
    let postgres = Arc::new(Postgres::start());
    let (_servers, admins) = Server::pair(&postgres.url(), &[]);
    let (workers, promised) = start_load(&admins).await;
    let crashing = postgres.clone();
    tokio::task::spawn_blocking(move || crashing.stop())
        .await
        .unwrap();
    let (refused, ()) = tokio::join!(admins[0].admit(json!({})), async {
        drop(workers.join_all().await)
    });
    refused.refused(503, "database_unavailable");
    admins[0].get("/healthz").await.is(200);

    postgres.restart();
    for admin in &admins {
        within(10, "runs are admitted again", async || {
            admin.admit(json!({})).await.status == 201
        })
        .await;
    }
    let promised = promised.lock().unwrap().clone();
    assert_kept(&admins[1], &postgres.url(), promised).await;
    admins[0].suspend_agent(1).await.is(201);
    within(10, "the other replica rereads", async || {
        knows_of(&admins[1], 1).await
    })
    .await;
}

/// Whether a replica's own copy, which its gateway asks, holds this many agent suspensions.
async fn knows_of(client: &Client, suspensions: u32) -> bool {
    let series = format!(
        "elitea_safety_suspensions_active{{scope=\"agent\",source=\"manual\"}} {suspensions}\n"
    );
    client
        .get("/metrics")
        .await
        .is(200)
        .as_str()
        .unwrap()
        .contains(&series)
}

#[tokio::test]
async fn a_stop_and_a_policy_reach_the_other_replica_with_nats_up_or_down() {
    let (database, mut nats) = (Database::postgres(), Nats::start());
    let (_servers, [one, other]) = Server::pair(&database.url, &["--nats", &nats.url()]);
    for (agent, is_up) in [(1, true), (2, false)] {
        if !is_up {
            nats.stop();
        }
        let run = other.start(json!({"agent_id": agent})).await;
        one.suspend_agent(agent).await.is(201);
        other
            .admit(json!({"agent_id": agent}))
            .await
            .refused(409, "execution_suspended");
        assert_eq!(
            other.to_run(&run, "lease", json!({})).await.is(200)["state"],
            "cancelled"
        );
        one.send(
            "PUT",
            "/api/v2/admin/policy",
            format!("version: 1\npreamble: v{agent}"),
        )
        .await
        .is(200);
        within(10, "the copy holds the stop", async || {
            knows_of(&other, agent).await
        })
        .await;
        let is_live = async || other.admit(json!({})).await.is(201)["policy_revision"] == agent;
        within(15, "the policy is in force", is_live).await;

        let run = other.start(json!({})).await;
        other.pause(&run, "p").await.is(200);
        let wait = in_project(PROJECT, "approvals", &format!("/{run}/p?wait=10"));
        let (heard, _) = tokio::join!(
            other.get(&wait),
            one.to_pause(&run, "p", "decision", json!({"action": "reject"}))
        );
        assert_eq!(heard.is(200)["outcome"], "rejected");
    }
    let late = Server::start(&database.url, &["--nats", &nats.url()]);
    assert!(knows_of(&one.at(&late.base), 2).await);
}

#[tokio::test]
async fn a_suspension_is_announced_on_its_subject_again_after_an_outage() {
    use futures_util::{FutureExt, StreamExt};
    let (database, mut nats) = (Database::sqlite(), Nats::start());
    let (_servers, [admin, _]) = Server::pair(&database.url, &["--nats", &nats.url()]);
    nats.restart();
    let listener = async_nats::connect(nats.url()).await.unwrap();
    let messages = Mutex::new(
        listener
            .subscribe("elitea.rt.v1.safety.suspension")
            .await
            .unwrap(),
    );
    within(30, "the replica reconnects and announces", async || {
        admin
            .resume(&admin.suspend_agent(1).await.is(201)["id"])
            .await
            .is(200);
        messages.lock().unwrap().next().now_or_never().is_some()
    })
    .await;
}
