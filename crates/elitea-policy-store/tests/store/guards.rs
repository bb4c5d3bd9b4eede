use std::future::poll_fn;
use std::task::Poll;
use std::time::Duration;

use elitea_policy::Timestamp;
use elitea_policy::audit::{Actor, ApprovalEvidence};
use elitea_policy::ledger::Outcome;
use elitea_policy::suspension::{ResumeRule, Source, Suspension, Target};
use elitea_policy_store::{Result, Store, StoreError};
use elitea_policy_testkit::{Database, on_both_databases};

use crate::run_sql;

on_both_databases! {
    the_database_enforces_the_two_person_rule,
    the_ledger_takes_one_decision_and_no_change,
    a_writer_that_is_alone_waits_for_the_others,
    work_that_is_given_up_leaves_no_lock_and_no_trace,
    text_is_stored_as_text,
}

async fn add(store: &Store, agent: u32, actor_id: u32, reason: &str) -> Result<u32> {
    let now = Timestamp::now();
    let suspension = Suspension {
        actor_id,
        resume_requires: ResumeRule::TwoPerson,
        ..Suspension::new(Target::agent(7, agent), Source::Manual, reason.into(), now)
    };
    let mut writer = store.write_alone(now).await?;
    let id = writer.add_suspension(&suspension).await?;
    writer.commit().await.map(|()| id)
}

async fn the_database_enforces_the_two_person_rule(database: &Database) {
    let store = Store::open(&database.url).await.unwrap();
    let (by_person, by_breaker) = (
        add(&store, 1, 4, "r").await.unwrap(),
        add(&store, 2, 0, "r").await.unwrap(),
    );
    assert!(add(&store, 1, 5, "the same target").await.is_err());
    for (id, change, is_allowed) in [
        (by_person, "resumed_by = 4", false),
        (by_person, "resumed_by = NULL", false),
        (by_person, "resumed_by = 0", false),
        (
            by_person,
            "resumed_by = 4, resume_requires = 'any_admin'",
            false,
        ),
        (by_person, "resumed_by = 4, actor_id = 5", false),
        (by_person, "resumed_by = 5", true),
        (by_breaker, "resumed_by = 5", false),
        (by_breaker, "resumed_by = 5, resume_approved_by = 5", false),
        (by_breaker, "resumed_by = 5, resume_approved_by = 4", true),
    ] {
        let sql =
            format!("UPDATE execution_suspensions SET resumed_at = 1, {change} WHERE id = {id}");
        assert_eq!(run_sql(&store, &sql).await.is_ok(), is_allowed, "{sql}");
    }
    assert!(
        run_sql(&store, "DELETE FROM execution_suspensions")
            .await
            .is_err()
    );
}

async fn the_ledger_takes_one_decision_and_no_change(database: &Database) {
    let store = Store::open(&database.url).await.unwrap();
    let record = async |outcome| {
        let pause = ApprovalEvidence {
            project_id: 7,
            run_id: "r",
            message_id: "m",
            origin: Default::default(),
            pause_id: "p",
            kind: Default::default(),
            path: Default::default(),
            toolkit: None,
            tool: None,
            argument_digest: None,
        };
        let mut writer = store.write(Timestamp::now()).await?;
        writer
            .add_to_ledger(pause, outcome, Actor::User(4), None, None)
            .await?;
        writer.commit().await
    };
    record(Outcome::Paused).await.unwrap();
    record(Outcome::Rejected).await.unwrap();
    assert!(record(Outcome::Approved).await.is_err());
    for change in [
        "UPDATE approval_ledger SET outcome = 'approved'",
        "DELETE FROM approval_ledger",
        "UPDATE audit_events SET hash = ''",
        "DELETE FROM audit_events",
    ] {
        let refusal = run_sql(&store, change).await.unwrap_err();
        assert!(
            refusal.to_string().contains("is append-only"),
            "{change}: {refusal}"
        );
        assert!(!refusal.is_transient(), "{change}");
    }
    let mut reader = store.read().await.unwrap();
    let (ledger, events) = (
        reader.ledger("r").await.unwrap(),
        reader.audit_rows(7, None).await.unwrap(),
    );
    assert_eq!((ledger.len(), events.len()), (2, 2));
    assert_eq!(ledger[1].audit_event_id, events[0].event_id);
    assert_eq!(
        ledger[1].id.to_string(),
        events[0].decode().unwrap().event.data.decision_id
    );
}

async fn a_writer_that_is_alone_waits_for_the_others(database: &Database) {
    let (one, other) = (
        Store::open(&database.url).await.unwrap(),
        Store::open(&database.url).await.unwrap(),
    );
    let mut first = one.write(Timestamp::now()).await.unwrap();
    let alone = tokio::spawn(async move {
        let mut alone = other.write_alone(Timestamp::now()).await.unwrap();
        alone.setting::<bool>("written").await.unwrap()
    });
    tokio::time::sleep(Duration::from_millis(200)).await;
    first.set_setting("written", &true).await.unwrap();
    first.commit().await.unwrap();
    assert_eq!(alone.await.unwrap(), Some(true));
}

async fn work_that_is_given_up_leaves_no_lock_and_no_trace(database: &Database) {
    let [one, other] = [
        Store::open(&database.url).await.unwrap(),
        Store::open(&database.url).await.unwrap(),
    ];
    // Each round gives up later: while it connects, begins, writes, fails or reads.
    for round in 0..40 {
        let work = async {
            let mut writer = one.write(Timestamp::now()).await.unwrap();
            writer.set_setting("dropped", &true).await.unwrap();
            assert!(writer.script("SELECT nothing").await.is_err());
            drop(writer);
            one.read().await.unwrap().routines().await.unwrap();
        };
        let (mut work, mut polls) = (Box::pin(work), 0..round);
        poll_fn(|context| {
            polls
                .next()
                .map_or(Poll::Ready(()), |_| work.as_mut().poll(context))
        })
        .await;
        drop(work);
        for store in [&one, &other] {
            let mut alone = store.write_alone(Timestamp::now()).await.unwrap();
            alone.set_setting("round", &round).await.unwrap();
            alone.commit().await.unwrap();
            let mut reader = one.read().await.unwrap();
            assert_eq!(reader.setting::<bool>("dropped").await.unwrap(), None);
            assert_eq!(reader.setting("round").await.unwrap(), Some(round));
        }
    }
}

async fn text_is_stored_as_text(database: &Database) {
    let store = Store::open(&database.url).await.unwrap();
    let reason = "it's \"$1\"; -- 100% ñ雪🦊\r\n\\";
    let id = add(&store, 1, 4, reason).await.unwrap();
    assert_eq!(
        store
            .read()
            .await
            .unwrap()
            .suspension(id)
            .await
            .unwrap()
            .unwrap()
            .reason,
        reason
    );
    assert!(matches!(
        add(&store, 2, 4, "a\0b").await,
        Err(StoreError::Nul)
    ));
}
