//! The test pipelines of Elitea's SDK.

use std::io::Write;
use std::path::PathBuf;

use crate::support::{Project, STRICT, command};

#[test]
fn all_198_real_pipelines_are_read_and_exactly_four_are_refused() {
    let Some(folder) = std::env::var_os("ELITEA_CONFORMANCE_DIR") else {
        // Written directly, because the harness swallows `eprintln!` from a passing test.
        return std::io::stderr()
            .write_all(b"NOT RUN: the real pipelines need ELITEA_CONFORMANCE_DIR\n")
            .unwrap();
    };
    let project = Project::with(&[("strict.yaml", STRICT)]);
    let mut check = command(
        &PathBuf::from(folder).join("pipelines"),
        "check --format json --policy",
    );
    let output = check.arg(project.path("strict.yaml")).output().unwrap();
    let report: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(
        (output.status.code(), &report["files"]),
        (Some(1), &198.into())
    );

    let errors = report["findings"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|it| it["severity"] == "error");
    let errors: Vec<_> = errors
        .map(|it| (it["code"].as_str().unwrap(), it["file"].as_str().unwrap()))
        .collect();
    let refused = [
        "ado/test_case_07",
        "github/test_case_17",
        "jira/test_case_11",
        "jira/test_case_12",
    ];
    assert_eq!(errors.len(), refused.len(), "{errors:?}");
    for ((code, file), expected) in errors.into_iter().zip(refused) {
        assert!(
            code == "PIPELINE_HITL_REQUIRED" && file.starts_with(expected),
            "{code} {file}"
        );
    }
}
