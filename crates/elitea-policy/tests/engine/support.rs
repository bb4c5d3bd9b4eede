//! What the test modules share.

use std::io::Write;
use std::path::PathBuf;

use proptest::test_runner::{Config, RngSeed};

/// The same `cases` inputs on every run, so that a failure always repeats.
pub(crate) fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(0xE117EA),
        failure_persistence: None,
        ..Config::default()
    }
}

/// The `key` list of a conformance file, or `None`, said aloud, when no folder is named.
pub(crate) fn conformance_cases(file: &str, key: &str) -> Option<Vec<serde_json::Value>> {
    let Some(folder) = std::env::var_os("ELITEA_CONFORMANCE_DIR") else {
        // Written directly, because the harness swallows `eprintln!` from a passing test.
        let notice = format!("NOT RUN: {file} needs ELITEA_CONFORMANCE_DIR\n");
        std::io::stderr().write_all(notice.as_bytes()).unwrap();
        return None;
    };
    let text = std::fs::read_to_string(PathBuf::from(folder).join(file)).unwrap();
    let document: serde_json::Value = serde_json::from_str(&text).unwrap();
    Some(document[key].as_array().unwrap().clone())
}

/// Holds a generated file in `contracts/` to its source. `UPDATE_CONTRACTS=1` rewrites it.
pub(crate) fn assert_generated(file: &str, content: &serde_json::Value) {
    let path = PathBuf::from(env!("CARGO_MANIFEST_DIR"))
        .join("../../contracts")
        .join(file);
    if std::env::var_os("UPDATE_CONTRACTS").is_some() {
        std::fs::write(&path, format!("{content:#}\n")).unwrap();
    }
    let published: serde_json::Value =
        serde_json::from_str(&std::fs::read_to_string(&path).unwrap()).unwrap();
    assert!(
        published == *content,
        "{file} is stale: run this test with UPDATE_CONTRACTS=1"
    );
}

/// A policy of these sections.
pub(crate) fn policy(sections: &str) -> elitea_policy::Policy {
    elitea_policy::Policy::from_yaml(&format!("version: 1\n{sections}")).unwrap()
}
