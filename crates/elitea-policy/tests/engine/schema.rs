use elitea_policy::contract::OutputContract;
use elitea_policy::schema::Schema;
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::arguments::json_values;
use crate::support::seeded;

fn admits(rule: Value, amount: &str) -> bool {
    let schema = Schema::compile(&json!({"properties": {"amount": rule}})).unwrap();
    schema.accepts(&format!("{{\"amount\": {amount}}}"))
}

fn refusal(schema: Value) -> String {
    Schema::compile(&schema).unwrap_err().to_string()
}

#[test]
fn unreadable_arguments_never_pass() {
    let anything = Schema::compile(&json!({})).unwrap();
    assert!(anything.accepts("{}"));
    for text in [
        "",
        "{",
        "[]",
        "null",
        "\"{}\"",
        "{} {}",
        r#"{"a":1,"a":2}"#,
        r#"{"a":NaN}"#,
    ] {
        assert!(!anything.accepts(text), "{text}");
    }
}

#[test]
fn rounding_never_carries_a_number_across_a_limit() {
    for (rule, passes, fails) in [
        (
            json!({"maximum": 500}),
            "500.00000000000000000",
            "500.00000000000000001",
        ),
        (
            json!({"maximum": 500}),
            "0.12345678901234567890123",
            "1e400",
        ),
        (
            json!({"not": {"exclusiveMinimum": 500}}),
            "5e2",
            "500.00000000000000001",
        ),
        (json!({"minimum": 0}), "-0.0", "-1e-400"),
        (
            json!({"maximum": 9007199254740992u64}),
            "9007199254740992",
            "9007199254740993.0",
        ),
        (
            json!({"exclusiveMaximum": 9007199254740993u64}),
            "9007199254740992",
            "9.007199254740993e15",
        ),
        (
            json!({"maximum": 1e30}),
            "1000000000000000000000000000000",
            "1000000000000000000000000000001",
        ),
        (
            json!({"type": "integer"}),
            "1.0e3",
            "1.00000000000000000001",
        ),
        (
            json!({"const": 0.1}),
            "0.100000000000000000000",
            "0.100000000000000000001",
        ),
        (json!({"enum": [1, 2, 3]}), "2.0", "2.00000000000000000001"),
        (
            json!({"enum": (1..40).collect::<Vec<_>>()}),
            "20e-1",
            "2.00000000000000000001",
        ),
        (
            json!({"multipleOf": 2}),
            "4e0",
            "1000000000000000000000000000001",
        ),
        (
            json!({"uniqueItems": true}),
            "[1e30, 1000000000000000000000000000001]",
            "[1, 1.0]",
        ),
    ] {
        assert!(admits(rule.clone(), passes), "{rule} must admit {passes}");
        assert!(!admits(rule.clone(), fails), "{rule} must refuse {fails}");
    }
}

#[test]
fn a_keyword_that_would_be_ignored_is_an_error() {
    assert_eq!(
        refusal(json!({"properties": {"amount": {"maxmum": 500}}})),
        "`properties.amount.maxmum`: not a keyword of this JSON Schema draft; did you mean `maximum`?"
    );
    assert!(refusal(json!({"amount": {"maximum": 500}})).starts_with("`amount`: not a keyword"));
    assert!(refusal(json!({"format": "emale"})).contains("emale"));
    let beside_a_reference = json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "definitions": {"money": {"type": "number"}},
        "properties": {"amount": {"$ref": "#/definitions/money", "maximum": 500}},
    });
    assert!(refusal(beside_a_reference).starts_with("`properties.amount.maximum`"));
    assert!(admits(
        json!({"format": "email", "description": "who"}),
        "\"a@example.test\""
    ));
    assert!(!admits(json!({"format": "email"}), "\"nobody\""));
}

#[test]
fn patterns_that_need_backtracking_are_refused() {
    for pattern in ["(?=a)a", r"(a)\1"] {
        let message = refusal(json!({"properties": {"to": {"pattern": pattern}}}));
        assert!(
            message.starts_with("`properties.to.pattern`: not a pattern"),
            "{message}"
        );
    }
    assert!(!admits(
        json!({"pattern": "^(a+)+$"}),
        &format!("\"{}!\"", "a".repeat(10_000))
    ));
}

fn schemas() -> impl Strategy<Value = Value> {
    let names = [
        "null", "boolean", "integer", "number", "string", "array", "object",
    ];
    let counts = "(min|max)(imum|Length|Items|Properties)|exclusiveM(in|ax)imum|multipleOf";
    let leaf = prop_oneof![
        prop::sample::select(names.to_vec()).prop_map(|name| json!({"type": name})),
        (counts, 1..6).prop_map(|(keyword, limit)| json!({keyword: limit})),
        json_values().prop_map(|value| json!({"enum": [value, 1, "a"]})),
        Just(json!({"uniqueItems": true})),
        Just(json!({"required": ["a", "b"]})),
        Just(json!({"pattern": "^a|é"})),
        Just(json!({"items": {"$ref": "#"}})),
    ];
    leaf.prop_recursive(3, 12, 3, |inner| {
        let one = "not|items|contains|propertyNames|(additional|unevaluated)Properties";
        prop_oneof![
            (one, inner.clone()).prop_map(|(keyword, schema)| json!({keyword: schema})),
            ("(all|any|one)Of", inner.clone(), inner.clone())
                .prop_map(|(keyword, a, b)| json!({keyword: [a, b]})),
            (inner.clone(), inner).prop_map(|(a, rest)| {
                json!({"properties": {"a": a}, "required": ["a"], "additionalProperties": rest})
            }),
        ]
    })
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn reading_in_place_agrees_with_validating_a_tree(
        schema in schemas(),
        values in prop::collection::vec(json_values(), 8),
    ) {
        let reference = jsonschema::validator_for(&schema).unwrap();
        let contract = OutputContract::new(&json!({"type": "json_schema", "schema": schema})).unwrap();
        for value in values {
            let checked = contract.validate(&value.to_string());
            prop_assert_eq!(checked.valid, reference.is_valid(&value), "{}", value);
            // Of several faults, a tree may give another one first.
            let mut faults = reference.iter_errors(&value).map(|error| {
                (Some(error.kind().keyword().to_owned()), Some(error.instance_path().to_string()))
            });
            let found = (checked.keyword, checked.path);
            prop_assert!(checked.valid || faults.any(|fault| fault == found), "{:?}", found);
        }
    }
}
