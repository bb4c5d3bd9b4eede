//! Which entries load, and what the others are told.

use elitea_policy::Policy;
use elitea_policy::guardrail::Classifier;

use super::*;
use crate::support::conformance_cases;

const SECRET: &str = "{{secret.NAME}}";

fn valid(kind: &str) -> Value {
    let mut detector = match kind {
        "regex" => json!({"terms": ["x"]}),
        "http" | "presidio" => json!({"url": "http://c.example.test:80/x"}),
        "llama_guard" => json!({"url": "http://c.example.test", "model": "m"}),
        "azure_content_safety" => {
            json!({"endpoint": "https://c.example.test/", "api_key_secret": SECRET, "categories": {"Hate": 6}})
        }
        "bedrock_guardrails" => {
            json!({"region": "eu-west-1", "guardrail_identifier": "arn:aws:bedrock:eu-west-1:1:guardrail/a", "guardrail_version": "DRAFT", "access_key_id_secret": SECRET, "secret_access_key_secret": SECRET})
        }
        "model_armor" => {
            json!({"template": "projects/p/locations/us-east1/templates/t", "credentials_secret": SECRET})
        }
        _ => json!({}),
    };
    detector["type"] = kind.into();
    detector["action"] = "block".into();
    detector
}

fn load(detectors: Value) -> Result<Guardrail, SettingError> {
    compile(&json!({"guardrail": {"stage": "input", "detectors": detectors}}))
}

#[test]
fn the_conformance_rows_agree() {
    let Some(cases) = conformance_cases("guardrail-row-cases.json", "cases") else {
        return;
    };
    assert_eq!(cases.len(), 44);
    for case in cases {
        assert_eq!(
            compile(&case["data"]).is_ok(),
            case["valid"],
            "{}",
            case["name"]
        );
    }
}

#[test]
fn each_bad_setting_is_an_error_at_its_key() {
    let list = |count: usize, item: &str| json!(vec![item; count]);
    for (kind, key, value) in [
        ("secrets", "name", json!("Upper")),
        ("secrets", "terms", json!(["x"])),
        ("regex", "label", json!("x".repeat(65))),
        ("regex", "patterns", list(65, "x")),
        ("regex", "patterns", json!(["x".repeat(1025)])),
        ("regex", "patterns", json!([r"a|\b"])),
        ("regex", "terms", list(1001, "x")),
        ("regex", "terms", list(257, &"x".repeat(256))),
        ("regex", "terms", json!(["x".repeat(257)])),
        ("regex", "terms", json!([" "])),
        ("http", "url", json!("http://")),
        ("http", "url", json!("http://a:65536")),
        ("http", "auth_header", json!("X Key")),
        ("http", "auth_secret", json!("{{secret.../x}}")),
        ("http", "auth_secret", json!("{{secret...}}")),
        ("http", "labels", list(33, "x")),
        ("http", "min_score", json!(-0.1)),
        (
            "azure_content_safety",
            "endpoint",
            json!("http://c.example.test"),
        ),
        (
            "azure_content_safety",
            "endpoint",
            json!("https://c.example.test?a"),
        ),
        ("azure_content_safety", "categories", json!({"Hate": 7})),
        ("azure_content_safety", "categories", json!({"Hate": 0})),
        ("azure_content_safety", "categories", json!({"hate": 2})),
        ("azure_content_safety", "categories", json!(["S1"])),
        ("azure_content_safety", "blocklists", list(11, "x")),
        ("bedrock_guardrails", "region", json!("evil.test/")),
        ("bedrock_guardrails", "guardrail_version", json!("latest")),
        ("bedrock_guardrails", "session_token_secret", json!("raw")),
        (
            "model_armor",
            "template",
            json!("projects/../locations/l/templates/t"),
        ),
        ("llama_guard", "categories", json!({"Hate": 2})),
        ("llama_guard", "model", json!(" ")),
        ("presidio", "entities", list(65, "X")),
        ("presidio", "language", json!("EN")),
    ] {
        let mut detector = valid(kind);
        load(json!([detector])).unwrap();
        detector[key] = value;
        let error = load(json!([detector])).unwrap_err().to_string();
        assert!(
            error.starts_with(&format!("`guardrail.detectors[0].{key}")),
            "{error}"
        );
    }
}

#[test]
fn settings_that_depend_on_each_other_are_checked() {
    for (kind, key, value, problem) in [
        (
            "azure_content_safety",
            "categories",
            Value::Null,
            "checks nothing",
        ),
        (
            "model_armor",
            "credentials_secret",
            Value::Null,
            "`credentials_secret` is missing",
        ),
        (
            "model_armor",
            "auth_mode",
            json!("workload_identity"),
            "must be left out",
        ),
    ] {
        let mut detector = valid(kind);
        detector[key] = value;
        let error = load(json!([detector])).unwrap_err().to_string();
        assert!(error.contains(problem), "{error}");
    }
    let named = |n| json!({"name": format!("d{n}"), "type": "secrets", "action": "flag"});
    assert!(load((0..16).map(named).collect()).is_ok());
    assert!(load((0..17).map(named).collect()).is_err());
}

#[test]
fn a_cloud_endpoint_defaults_to_its_region() {
    let guardrail = load(
        ["azure_content_safety", "bedrock_guardrails", "model_armor"]
            .map(valid)
            .into(),
    )
    .unwrap();
    let endpoints: Vec<_> = (guardrail.classifiers())
        .map(|(_, classifier)| match classifier {
            Classifier::Azure(azure) => azure.endpoint.as_str(),
            Classifier::Bedrock(bedrock) => &bedrock.endpoint,
            Classifier::ModelArmor(armor) => &armor.endpoint,
            _ => "",
        })
        .collect();
    assert_eq!(
        endpoints,
        [
            "https://c.example.test",
            "https://bedrock-runtime.eu-west-1.amazonaws.com",
            "https://modelarmor.us-east1.rep.googleapis.com"
        ]
    );
}

#[test]
fn errors_in_a_policy_have_a_place_and_a_suggestion() {
    let entry = "- name: a\n  guardrail:\n    stage: input\n    detectors:\n    - {type: secrets, action: mask}\n";
    for (entries, expected) in [
        (
            entry.replace("mask}", "mask, rule: [jwt]}"),
            "line 7, column 37: `guardrails[0].guardrail.detectors[0].rule`: unknown key; did you mean `rules`?",
        ),
        (
            entry.replace("mask}", "mask, rules: [jwz]}"),
            "did you mean `jwt`?",
        ),
        (
            entry.repeat(2),
            "line 8, column 9: `guardrails[1].name`: another guardrail has this name",
        ),
        (
            entry.replace("name: a", "scope: {}"),
            "the key `name` is missing",
        ),
        (
            entry.to_owned() + "  scope: {user_ids: [1]}",
            "a guardrail cannot select users",
        ),
        (
            entry.to_owned() + "    timeout_ms: 30001",
            "must be from 50 to 30000",
        ),
        (
            entry.to_owned() + "    stream_window_bytes: 8193",
            "must be from 64 to 8192",
        ),
    ] {
        let error = Policy::from_yaml(&format!("version: 1\nguardrails:\n{entries}")).unwrap_err();
        assert!(error.to_string().contains(expected), "{error}");
    }
}
