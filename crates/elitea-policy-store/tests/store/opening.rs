use elitea_policy::access::{Role, token_digest};
use elitea_policy::breaker::Rule;
use elitea_policy::ledger::Outcome;
use elitea_policy_store::{Store, StoreError};
use elitea_policy_testkit::{Database, on_both_databases};

use crate::run_sql;

on_both_databases! {
    replicas_can_start_together,
    a_database_of_a_later_release_is_refused,
    looking_creates_nothing,
    a_database_of_version_2_gets_the_indexes_of_the_routines,
}

async fn replicas_can_start_together(database: &Database) {
    let open = || Store::open(&database.url);
    let (first, second, third) = tokio::try_join!(open(), open(), open()).unwrap();
    for store in [first, second, third] {
        assert_eq!(
            store.read().await.unwrap().routines().await.unwrap().len(),
            2
        );
    }
}

async fn a_database_of_a_later_release_is_refused(database: &Database) {
    let store = Store::open(&database.url).await.unwrap();
    run_sql(&store, "INSERT INTO schema_migrations VALUES (1000)")
        .await
        .unwrap();
    let refusal = Store::open(&database.url).await.unwrap_err();
    assert!(
        matches!(refusal, StoreError::NewerSchema { found: 1000, .. }),
        "{refusal}"
    );
}

async fn a_database_of_version_2_gets_the_indexes_of_the_routines(database: &Database) {
    let downgrade = "DROP INDEX counted_runs_of_agent; DROP INDEX runs_by_lease;
        DROP INDEX timed_approvals; DELETE FROM schema_migrations WHERE version > 2";
    for _ in 0..2 {
        let store = Store::open(&database.url).await.unwrap();
        run_sql(&store, downgrade).await.unwrap();
    }
}

async fn looking_creates_nothing(database: &Database) {
    assert!(Store::open_existing(&database.url).await.is_err());
    assert!(!std::path::Path::new(&database.url).exists());
    Store::open(&database.url).await.unwrap();
    Store::open_existing(&format!(
        "{}{}",
        database.dialect("sqlite://", ""),
        database.url
    ))
    .await
    .unwrap();
}

#[tokio::test]
async fn what_is_not_a_database_is_named() {
    let database = Database::sqlite();
    std::fs::write(&database.url, "version: 1\n".repeat(100)).unwrap();
    let refusal = Store::open(&database.url).await.unwrap_err().to_string();
    assert!(refusal.contains("not a database"), "{refusal}");
    for mistyped in ["host=h password=FAKE", "postgres:/u:FAKE@h/db"] {
        let refusal = Store::open(mistyped).await.unwrap_err().to_string();
        assert!(!refusal.contains("FAKE"), "{refusal}");
    }
    for address in ["", "sqlite::memory:", "mysql://localhost/x"] {
        assert!(
            matches!(Store::open(address).await, Err(StoreError::Address(_))),
            "{address}"
        );
    }
}

#[tokio::test]
async fn a_seventeenth_reader_of_postgres_is_told_to_try_again() {
    let database = Database::postgres();
    let store = Store::open(&database.url).await.unwrap();
    let mut held = Vec::new();
    for _ in 0..16 {
        held.push(store.read().await.unwrap());
    }
    let refusal = store.read().await.map(drop).unwrap_err();
    assert!(refusal.is_transient(), "{refusal}");
    assert!(refusal.to_string().contains("within 5s"), "{refusal}");
}

/// The fixture was written by a server with schema version 1, and is never regenerated.
#[tokio::test]
async fn a_database_of_version_1_still_opens() {
    let database = Database::sqlite();
    std::fs::write(
        &database.url,
        include_bytes!("../fixtures/version-1.sqlite"),
    )
    .unwrap();
    let store = Store::open(&database.url).await.unwrap();
    let mut reader = store.read().await.unwrap();
    let admin = reader
        .principal(&token_digest("fixture"))
        .await
        .unwrap()
        .unwrap();
    assert_eq!((admin.user.as_str(), admin.role), ("ada", Role::Admin));
    let policy = reader.policy_revision(1).await.unwrap().unwrap();
    assert_eq!(
        elitea_policy::Policy::from_yaml(&policy.text)
            .unwrap()
            .digest(),
        policy.digest
    );
    assert_eq!(
        reader.preamble_of(1).await.unwrap().unwrap().text,
        "Be brief."
    );
    assert_eq!(
        reader.agents(7, None).await.unwrap()[0]
            .circuit_breaker
            .runs_per_hour,
        Some(1)
    );
    let tripped = reader.active_suspensions().await.unwrap().remove(0);
    assert_eq!(tripped.breaker.unwrap().rule, Rule::SpendPerHour);
    let run = reader.runs(7, &Default::default()).await.unwrap().remove(0);
    assert_eq!(run.used.spend.to_string(), "2.5");
    let approval = reader
        .approvals(Some(7), &Default::default())
        .await
        .unwrap()
        .remove(0);
    assert_eq!(approval.patch.unwrap().get(), r#"{"text":"hello"}"#);
    let ledger = reader.ledger(&run.run_id).await.unwrap();
    let outcomes: Vec<_> = ledger.iter().map(|row| row.outcome).collect();
    assert_eq!(
        outcomes,
        [Outcome::Paused, Outcome::UnattendedWaiting, Outcome::Edited]
    );
    assert!(reader.override_of(7, "m1").await.unwrap().is_some());
    assert_eq!(reader.chains().await.unwrap(), [0, 7]);
    for chain in [0, 7] {
        assert!(store.verify_chain(chain, None).await.unwrap().intact);
    }
}
