use elitea_policy::Policy;
use elitea_policy::run::{Resolution, verify_records};

use super::*;

/// Written by the first release. It must never change.
const VERSION_1: &str = include_str!("saved-v1.json");

#[test]
fn a_version_1_run_opens_whole_and_goes_on() {
    let mut run = Run::from_json(&Policy::default(), VERSION_1).unwrap();
    let as_value = |text: &str| serde_json::from_str::<Value>(text).unwrap();
    assert_eq!(as_value(&run.to_json()), as_value(VERSION_1));
    let id = run.pending().next().unwrap().pause_id.clone();
    assert_eq!(paused(run.before_tool(&send("c3", MAIL), NOW)).pause_id, id);
    let permit = permitted(run.resume(&id, &Resolution::approve(), MAIL, NOW));
    run.after_tool(permit.ticket, &ToolResult::ok("sent"), NOW)
        .unwrap();
    assert_eq!(run.used().tool_calls, 3);
    assert_eq!(verify_records("r1", run.records()), Ok(()));
}

#[test]
fn a_damaged_or_newer_run_is_refused() {
    let newer = VERSION_1.replacen("\"version\": 1", "\"version\": 2", 1);
    for (saved, cause) in [
        (&VERSION_1[..200], "cut off"),
        ("private", "not JSON"),
        (r#"{"version": "private"}"#, "wrong type"),
        (&newer, "version 2"),
    ] {
        let error = Policy::default().restore_run(saved).unwrap_err();
        assert_eq!(error.code(), "SAVED_RUN_INVALID");
        assert!(
            error.message().contains(cause) && !error.message().contains("private"),
            "{error}"
        );
    }
}

#[test]
fn a_changed_removed_or_foreign_record_breaks_the_chain() {
    let mut run = Policy::default().restore_run(VERSION_1).unwrap();
    let records = run.take_records();
    assert_eq!(
        (run.records().len(), run.chain_head()),
        (0, &*records.last().unwrap().hash)
    );
    let broken_at = |run_id, records: &[_]| verify_records(run_id, records).unwrap_err().seq;
    assert_eq!(broken_at("r2", &records), 1);
    assert_eq!(broken_at("r1", &[&records[..1], &records[2..]].concat()), 2);
    for (field, value) in json!(records[1]).as_object().unwrap() {
        let mut changed = json!(records);
        changed[1][field] = match (field.as_str(), value) {
            ("at", _) => json!(Timestamp::UNIX_EPOCH),
            ("kind", _) => json!("credential"),
            ("status", _) => json!("paused"),
            (_, Value::Number(_)) => json!(9),
            (_, Value::Array(_)) => json!([]),
            (_, Value::Object(_)) => json!({}),
            _ => json!("changed"),
        };
        assert_eq!(
            broken_at("r1", &serde_json::from_value::<Vec<_>>(changed).unwrap()),
            2,
            "{field}"
        );
    }
}
