//! Two replicas, asked for conflicting things at once.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use elitea_policy_testkit::{
    Client, DIGEST, Database, PROJECT, Reply, in_project, on_both_databases,
};
use serde_json::{Value, json};
use tokio::task::JoinSet;

use crate::support::{Server, command, finish, token};

on_both_databases! {
    no_admission_escapes_a_suspension,
    fifty_decisions_have_one_winner_and_one_use,
    a_busy_mix_of_writers_never_deadlocks,
}

/// Sends `count` requests at once, to each replica in turn.
async fn at_once<F>(
    clients: &[Client; 2],
    count: usize,
    request: impl Fn(Client, usize) -> F,
) -> Vec<Reply>
where
    F: Future<Output = Reply> + Send + 'static,
{
    JoinSet::from_iter((0..count).map(|n| request(clients[n % 2].clone(), n)))
        .join_all()
        .await
}

async fn no_admission_escapes_a_suspension(database: &Database) {
    let (_servers, admins) = Server::pair(&database.url, &[]);
    // Ten races of a hundred admissions give the gap ten chances to show.
    for agent in 1..=10 {
        let answered = Arc::new(AtomicUsize::new(0));
        let mut workers = JoinSet::new();
        for worker in admins.iter().cloned().cycle().take(10) {
            let answered = answered.clone();
            workers.spawn(async move {
                let mut replies = Vec::new();
                for _ in 0..10 {
                    replies.push(worker.admit(json!({"agent_id": agent})).await);
                    answered.fetch_add(1, Ordering::SeqCst);
                }
                replies
            });
        }
        while answered.load(Ordering::SeqCst) < 20 {
            tokio::task::yield_now().await;
        }
        let suspension = admins[agent as usize % 2]
            .suspend_agent(agent)
            .await
            .is(201);
        let replies = workers.join_all().await.concat();
        let (admitted, refused): (Vec<_>, Vec<_>) =
            replies.into_iter().partition(|reply| reply.status == 201);
        for reply in refused {
            reply.refused(409, "execution_suspended");
        }
        assert_eq!(suspension["cancelled_runs"], admitted.len());
        let stored = admins[0]
            .get(&in_project(PROJECT, "runs", &format!("?agent_id={agent}")))
            .await
            .is(200);
        let states: Vec<_> = stored["runs"]
            .as_array()
            .unwrap()
            .iter()
            .map(|run| &run["state"])
            .collect();
        assert_eq!(states, vec!["cancelled"; admitted.len()]);
    }
}

async fn fifty_decisions_have_one_winner_and_one_use(database: &Database) {
    let (servers, admins) = Server::pair(&database.url, &[]);
    let worker = Client::new(
        &servers[0].base,
        &token(&database.url, "worker", "worker", Some(PROJECT)),
    );
    let run = worker.start(json!({})).await;
    worker.pause(&run, "contested").await.is(200);
    let replies = at_once(&admins, 50, |admin, n| {
        let (run, action) = (run.clone(), ["approve", "reject", "reject"][n % 3]);
        async move {
            admin
                .to_pause(
                    &run,
                    "contested",
                    "decision",
                    json!({"action": action, "text": n.to_string()}),
                )
                .await
        }
    });
    let (mut winners, losers): (Vec<_>, Vec<_>) = replies
        .await
        .into_iter()
        .partition(|reply| reply.status == 200);
    assert_eq!((winners.len(), losers.len()), (1, 49));
    let winner = winners.remove(0).body;
    for loser in losers {
        assert_eq!(
            loser.refused(409, "approval_already_decided")["approval"],
            winner
        );
    }
    assert_eq!(
        worker.ledger_outcomes(&run).await,
        [json!("paused"), winner["outcome"].clone()]
    );

    worker.pause(&run, "approved").await.is(200);
    admins[1]
        .to_pause(&run, "approved", "decision", json!({"action": "approve"}))
        .await
        .is(200);
    let workers = [worker.clone(), worker.at(&servers[1].base)];
    let claims = at_once(&workers, 50, |worker, _| {
        let run = run.clone();
        async move {
            worker
                .to_pause(
                    &run,
                    "approved",
                    "claim",
                    json!({"argument_digest": DIGEST}),
                )
                .await
        }
    });
    let mut statuses: Vec<_> = claims.await.iter().map(|reply| reply.status).collect();
    statuses.sort_unstable();
    assert_eq!(statuses, [vec![200], vec![409; 49]].concat());
}

async fn a_busy_mix_of_writers_never_deadlocks(database: &Database) {
    let (_servers, admins) = Server::pair(&database.url, &[]);
    let done = at_once(&admins, 16, |admin, n| async move {
        let mut replies = Vec::new();
        for round in 0..6 {
            let admitted = admin
                .admit(json!({"agent_id": 1 + n % 2, "conversation_id": format!("c{}", n % 3)}))
                .await;
            let run = admitted.body["run_id"]
                .as_str()
                .unwrap_or("refused")
                .to_owned();
            replies.extend([
                admitted,
                admin.pause(&run, "a").await,
                admin.pause(&run, "b").await,
            ]);
            replies.push(
                admin
                    .to_pause(&run, "a", "decision", json!({"action": "approve"}))
                    .await,
            );
            if (n + round) % 8 == 0 {
                let suspension = admin.suspend_agent(1).await;
                replies.extend([admin.resume(&suspension.body["id"]).await, suspension]);
            }
            replies.push(
                admin
                    .to_run(
                        &run,
                        "end",
                        json!({"state": "succeeded", "used": {"spend": 1}}),
                    )
                    .await,
            );
        }
        replies
            .into_iter()
            .max_by_key(|reply| reply.status.wrapping_sub(1))
            .unwrap()
    });
    for worst in done.await {
        assert!((200..500).contains(&worst.status), "{worst:?}");
    }
    let pending = admins[0]
        .get(&in_project(PROJECT, "approvals", "?pending=true"))
        .await
        .is(200);
    assert_eq!(pending["approvals"], Value::Array(Vec::new()));
    assert_eq!(
        finish(command().args(["audit", "verify", "--database", &database.url])).0,
        0
    );
}
