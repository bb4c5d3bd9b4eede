//! The layer itself. What each operation answers is tested through both bindings.

use elitea_policy::Policy;
use elitea_policy_ffi::{call, load_policy};

#[test]
fn a_mistyped_key_is_named() {
    let error = call(&Policy::default(), "requires_hitl", r#"{"teir": "high"}"#).unwrap_err();
    assert_eq!(error.code(), "INPUT_INVALID");
    assert!(error.message().contains("did you mean `tier`"), "{error}");
}

#[test]
fn an_unknown_operation_is_refused() {
    let error = call(&Policy::default(), "allow_all", "{}").unwrap_err();
    assert_eq!(error.message(), "there is no operation `allow_all`");
}

#[test]
fn a_request_of_the_wrong_shape_is_not_quoted() {
    for request in [
        r#"{"host": "a", "port": "private"}"#,
        r#"{"host": private}"#,
    ] {
        let error = call(&Policy::default(), "admit_egress", request).unwrap_err();
        assert!(!error.message().contains("private"), "{error}");
    }
}

#[test]
fn a_fault_in_a_policy_file_has_its_place() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("elitea-policy.yaml");
    assert_eq!(load_policy(&file).unwrap_err().code(), "FILE_UNREADABLE");

    std::fs::write(&file, "\u{feff}version: 1\r\ntier: {}\r\n").unwrap();
    let error = load_policy(&file).unwrap_err();
    assert_eq!(error.code(), "POLICY_INVALID");
    assert_eq!(error.details()["line"], 2);
    assert_eq!(error.details()["file"], file.to_str().unwrap());
}
