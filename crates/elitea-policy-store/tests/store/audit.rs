use elitea_policy::Timestamp;
use elitea_policy::audit::{Actor, Draft, Fault, Head, Kind};
use elitea_policy_store::Store;
use elitea_policy_testkit::{Database, on_both_databases};

use crate::run_sql;

on_both_databases! {
    writers_that_race_over_two_chains_leave_both_intact,
    an_invalid_event_discards_its_whole_transaction,
    an_edited_removed_or_cut_off_event_is_detected,
    a_chain_longer_than_one_read_is_checked_to_its_end,
}

fn event(project_id: u32) -> Draft {
    Draft::new(Kind::Lifecycle, "test.happened", project_id, Actor::User(4))
}

async fn append(store: &Store, chains: impl IntoIterator<Item = u32>) {
    let mut writer = store.write(Timestamp::now()).await.unwrap();
    for chain in chains {
        writer.audit(event(chain));
    }
    writer.commit().await.unwrap();
}

async fn first_break(store: &Store, chain: u32, saved: Option<Head>) -> Option<(u64, Fault)> {
    let report = store.verify_chain(chain, saved).await.unwrap();
    assert_eq!(report.intact, report.first_break.is_none());
    report
        .first_break
        .map(|found| (found.sequence, found.fault))
}

async fn writers_that_race_over_two_chains_leave_both_intact(database: &Database) {
    let stores = [
        Store::open(&database.url).await.unwrap(),
        Store::open(&database.url).await.unwrap(),
    ];
    let mut writers = tokio::task::JoinSet::new();
    for (store, chains) in stores
        .iter()
        .cloned()
        .zip([[1, 2], [2, 1]])
        .cycle()
        .take(40)
    {
        writers.spawn(async move {
            append(&store, chains).await;
            assert_eq!(first_break(&store, 1, None).await, None);
        });
    }
    writers.join_all().await;
    for chain in [1, 2] {
        let report = stores[0].verify_chain(chain, None).await.unwrap();
        assert_eq!((report.intact, report.head.last_seq), (true, 40));
    }
}

async fn an_invalid_event_discards_its_whole_transaction(database: &Database) {
    let store = Store::open(&database.url).await.unwrap();
    let mut writer = store.write(Timestamp::now()).await.unwrap();
    writer.set_setting("recorded", &true).await.unwrap();
    writer.audit(event(1));
    writer.audit(Draft::new(Kind::Lifecycle, "", 1, Actor::Platform));
    assert!(!writer.commit().await.unwrap_err().is_transient());
    let mut reader = store.read().await.unwrap();
    assert_eq!(reader.setting::<bool>("recorded").await.unwrap(), None);
    assert_eq!(reader.chains().await.unwrap(), [0u32; 0]);
}

async fn an_edited_removed_or_cut_off_event_is_detected(database: &Database) {
    let store = Store::open(&database.url).await.unwrap();
    run_sql(&store, &database.unprotect("audit_events"))
        .await
        .unwrap();
    let rewind = "DELETE FROM audit_events WHERE THIS AND sequence > 3;
        UPDATE audit_heads SET last_seq = 3,
            last_hash = (SELECT hash FROM audit_events WHERE THIS AND sequence = 3) WHERE THIS";
    let edit = "UPDATE audit_events SET event = REPLACE(event, 'user:4', 'user:5') WHERE THIS AND sequence = 2";
    let erase = "DELETE FROM audit_events WHERE THIS; DELETE FROM audit_heads WHERE THIS";
    // The damage, where it shows, and whether it shows without a head that was saved elsewhere.
    let cases = [
        (edit, (2, Fault::Hash), true),
        (
            "DELETE FROM audit_events WHERE THIS AND sequence = 1",
            (1, Fault::Sequence),
            true,
        ),
        (
            "DELETE FROM audit_events WHERE THIS AND sequence = 3",
            (3, Fault::Sequence),
            true,
        ),
        (
            "DELETE FROM audit_events WHERE THIS AND sequence > 3",
            (4, Fault::Truncated),
            true,
        ),
        (
            "DELETE FROM audit_heads WHERE THIS",
            (1, Fault::HeadMismatch),
            true,
        ),
        (rewind, (4, Fault::Truncated), false),
        (erase, (1, Fault::Truncated), false),
    ];
    for (chain, (damage, expected, shows_alone)) in (1..).zip(cases) {
        append(&store, [chain; 5]).await;
        let saved = store.verify_chain(chain, None).await.unwrap().head;
        run_sql(
            &store,
            &damage.replace("THIS", &format!("project_id = {chain}")),
        )
        .await
        .unwrap();
        assert_eq!(
            first_break(&store, chain, None).await,
            shows_alone.then_some(expected),
            "{damage}"
        );
        assert_eq!(
            first_break(&store, chain, Some(saved)).await,
            Some(expected),
            "{damage}"
        );
    }
}

async fn a_chain_longer_than_one_read_is_checked_to_its_end(database: &Database) {
    let store = Store::open(&database.url).await.unwrap();
    append(&store, [1; 2001]).await;
    let damage = "UPDATE audit_events SET event = '{}' WHERE sequence = 2001";
    run_sql(&store, &(database.unprotect("audit_events") + damage))
        .await
        .unwrap();
    assert_eq!(
        first_break(&store, 1, None).await,
        Some((2001, Fault::Undecodable))
    );
}
