//! `audit verify` and `audit export`.

use std::fs;

use elitea_policy::Timestamp;
use elitea_policy_store::Store;
use elitea_policy_testkit::{Database, on_both_databases};
use tempfile::TempDir;

use crate::support::{command, finish, token};

on_both_databases! {
    verify_finds_an_edit_and_with_saved_heads_a_rewind,
    an_export_goes_on_where_it_stopped,
}

struct Auditor<'a> {
    database: &'a Database,
    folder: TempDir,
}

impl<'a> Auditor<'a> {
    /// Three events in chain 7, and one in the platform's.
    fn new(database: &'a Database) -> Self {
        for project in [Some(7), Some(7), Some(7), None] {
            token(&database.url, "ada", "viewer", project);
        }
        Self {
            database,
            folder: TempDir::new().unwrap(),
        }
    }

    fn audit(&self, arguments: &str) -> (i32, String) {
        let mut audit = command();
        audit
            .current_dir(&self.folder)
            .env("ELITEA_POLICY_DATABASE", &self.database.url);
        finish(audit.arg("audit").args(arguments.split(' ')))
    }

    #[track_caller]
    fn expect(&self, arguments: &str, code: i32, words: &str) {
        let found = self.audit(arguments);
        assert!(
            found.0 == code && found.1.contains(words),
            "{arguments}: {found:?}"
        );
    }

    async fn sql(&self, sql: &str) {
        let store = Store::open(&self.database.url).await.unwrap();
        let mut writer = store.write(Timestamp::now()).await.unwrap();
        writer.script(sql).await.unwrap();
        writer.commit().await.unwrap();
    }
}

async fn verify_finds_an_edit_and_with_saved_heads_a_rewind(database: &Database) {
    let auditor = Auditor::new(database);
    auditor.expect(
        "verify --save-heads heads.json",
        0,
        "chain 7 is intact: 3 events",
    );
    token(&database.url, "ada", "viewer", Some(7));
    auditor.expect(
        "verify --heads heads.json",
        0,
        "chain 7 is intact: 4 events",
    );
    auditor.expect("verify --heads missing.json", 1, "missing.json");
    auditor.expect("verify --no-such-flag", 2, "--no-such-flag");

    auditor.sql(&database.unprotect("audit_events")).await;
    auditor
        .sql("UPDATE audit_events SET event = REPLACE(event, 'viewer', 'admin') WHERE sequence = 2")
        .await;
    auditor.expect(
        "verify",
        3,
        "audit chain 7 breaks at event 2: it was edited",
    );
    auditor.expect("verify --project 0", 0, "intact");
    auditor.expect("export", 3, "it was edited");
    auditor.expect("export --project 7 --after 2", 0, "00000000000000000004");

    auditor.sql("DELETE FROM audit_events WHERE project_id = 7; DELETE FROM audit_heads WHERE project_id = 7").await;
    auditor.expect("verify", 0, "intact");
    auditor.expect(
        "verify --heads heads.json --save-heads heads.json",
        3,
        "chain 7 breaks at event 1",
    );
    auditor.expect("verify --heads heads.json", 3, "cut off");
}

async fn an_export_goes_on_where_it_stopped(database: &Database) {
    let auditor = Auditor::new(database);
    let path = auditor.folder.path().join("events.jsonl");
    auditor.expect("export --output events.jsonl", 0, "");
    let whole = fs::read_to_string(&path).unwrap();
    assert_eq!(
        (whole.lines().count(), &whole),
        (4, &auditor.audit("export").1)
    );
    auditor.expect("verify --save-heads heads.json", 0, "intact");

    for cut in [0, 1, 40, whole.lines().last().unwrap().len() + 1] {
        fs::write(&path, &whole[..whole.len() - cut]).unwrap();
        let code = auditor
            .audit("verify --export events.jsonl --heads heads.json")
            .0;
        assert_eq!(code != 0, cut > 1, "{cut}");
        auditor.expect("export --output events.jsonl", 0, "");
        assert_eq!(fs::read_to_string(&path).unwrap(), whole);
    }
    token(&database.url, "ada", "viewer", None);
    fs::write(
        &path,
        format!("\u{feff}{}\r\n", whole.replace('\n', "\r\n")),
    )
    .unwrap();
    auditor.expect("export --output events.jsonl", 0, "");
    auditor.expect(
        "verify --export events.jsonl",
        0,
        "chain 0 is intact: 2 events",
    );

    fs::write(&path, whole.replace("viewer", "editor")).unwrap();
    auditor.expect("verify --export events.jsonl", 3, "it was edited");
    let (first, rest) = whole.split_once('\n').unwrap();
    for (excess, code, words) in [(0, 0, "intact"), (1, 1, "longer than 1 MiB")] {
        let padding = " ".repeat((1 << 20) + excess - first.len());
        fs::write(&path, format!("{first}{padding}\n{rest}")).unwrap();
        auditor.expect("verify --export events.jsonl", code, words);
    }
    fs::write(&path, "").unwrap();
    auditor.expect("verify --export events.jsonl", 1, "the file is empty");
    for other_file in [
        "my notes".to_owned(),
        whole.replace('\n', "\r"),
        "x".repeat((1 << 20) + 1),
    ] {
        fs::write(&path, &other_file).unwrap();
        auditor.expect(
            "export --output events.jsonl",
            1,
            "line 1 is not an exported audit event",
        );
        assert!(fs::read_to_string(&path).unwrap() == other_file);
    }
}
