use elitea_policy::PolicyError;
use elitea_policy::contract::{OutputContract, Provider, Validation};
use serde_json::{Map, Value, json};

fn stored(schema: Value) -> Value {
    json!({"type": "json_schema", "schema": schema})
}

fn of_schema(schema: Value) -> OutputContract {
    OutputContract::new(&stored(schema)).unwrap()
}

fn of_format(name: &str) -> OutputContract {
    OutputContract::new(&json!({"type": "format", "format": name})).unwrap()
}

fn of_pattern(pattern: &str) -> OutputContract {
    OutputContract::new(&json!({"type": "regex", "pattern": pattern})).unwrap()
}

fn reason(contract: &Value) -> Option<String> {
    let error = PolicyError::from(OutputContract::new(contract).err()?);
    assert_eq!(error.code(), "OUTPUT_CONTRACT_INVALID");
    error.reason().map(str::to_owned)
}

fn closed(properties: Value) -> Value {
    let required: Vec<_> = properties.as_object().unwrap().keys().collect();
    json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
}

fn problem(contract: &OutputContract, answer: &str) -> String {
    contract.validate(answer).message.unwrap_or_default()
}

/// Definitions that each apply the next as `link` says.
fn chain(links: usize, link: impl Fn(Value) -> Value) -> Value {
    let next = |n: usize| json!({"$ref": format!("#/$defs/{}", n + 1)});
    let mut definitions: Map<_, _> = (0..links).map(|n| (n.to_string(), link(next(n)))).collect();
    definitions.insert(links.to_string(), json!({"type": "integer"}));
    json!({"$ref": "#/$defs/0", "$defs": definitions})
}

#[test]
fn each_limit_on_save_has_its_reason() {
    for (contract, expected) in [
        (json!("json"), "shape"),
        (json!({"type": "xml", "format": "json"}), "shape"),
        (json!({"type": "regex"}), "shape"),
        (json!({"type": "regex", "pattern": 7}), "shape"),
        (
            json!({"type": "format", "format": "json", "strict": true}),
            "shape",
        ),
        (
            json!({"type": "format", "format": "yaml"}),
            "format_unknown",
        ),
        (json!({"type": "regex", "pattern": ""}), "pattern_invalid"),
        (
            json!({"type": "regex", "pattern": "a)|(b"}),
            "pattern_invalid",
        ),
        (
            json!({"type": "regex", "pattern": "a".repeat(1025)}),
            "pattern_too_long",
        ),
        (stored(json!(true)), "schema_invalid"),
        (stored(json!({"type": "text"})), "schema_invalid"),
        (stored(json!({"$ref": "other.json"})), "schema_invalid"),
        (
            stored(json!({"$ref": "https://json-schema.org/draft/2020-12/schema"})),
            "schema_invalid",
        ),
        (
            stored(json!({"$schema": "https://example.test/meta"})),
            "schema_invalid",
        ),
        (stored(json!({"$ref": "#/$defs/absent"})), "schema_invalid"),
        (stored(json!({"$ref": "#"})), "schema_invalid"),
        (
            stored(json!({"$defs": {"a": {"$anchor": "a", "anyOf": [{"$ref": "#a"}]}}})),
            "schema_invalid",
        ),
    ] {
        assert_eq!(reason(&contract).as_deref(), Some(expected), "{contract}");
    }
}

#[test]
fn schema_limits_hold_just_past_their_edge() {
    let sized = |bytes: usize| json!({"title": "t".repeat(bytes - r#"{"title":""}"#.len())});
    let nested = |levels| (1..levels).fold(json!(true), |inner, _| json!({"items": inner}));
    let fan = |links| chain(links, |next| json!({"allOf": [next, next]}));
    for (within, past) in [
        (sized(32 << 10), sized((32 << 10) + 1)),
        (nested(32), nested(33)),
        (chain(30, |next| next), chain(31, |next| next)),
        (fan(12), fan(13)),
    ] {
        assert_eq!(reason(&stored(within)), None);
        assert_eq!(reason(&stored(past)).as_deref(), Some("schema_too_large"));
    }
}

#[test]
fn patterns_share_one_memory_limit() {
    let with = |count| {
        let small = (1..count).map(|n| json!({"pattern": format!("^a{n}")}));
        stored(json!({"anyOf": Vec::from_iter(small), "pattern": r"\p{L}{20}"}))
    };
    assert_eq!(reason(&with(20)), None);
    assert_eq!(reason(&with(200)).as_deref(), Some("schema_invalid"));
}

#[test]
fn a_refusal_leads_to_the_value_at_fault() {
    let contract = stored(json!({"properties": {"a/b": {"anyOf": [{}, {"minLength": -1}]}}}));
    let message = OutputContract::new(&contract).unwrap_err().to_string();
    assert!(
        message.starts_with("`schema.properties.a/b.anyOf[1].minLength`: "),
        "{message}"
    );
    let pattern = OutputContract::new(&json!({"type": "regex", "pattern": r"a\<"})).unwrap_err();
    assert_eq!(
        (pattern.path(), pattern.pattern_span()),
        (&["pattern".into()][..], Some(1..3))
    );
}

#[test]
fn local_references_and_data_that_looks_like_one_are_accepted() {
    let lists = of_schema(json!({"type": "array", "items": {"$ref": "#"}}));
    assert!(lists.validate(&("[".repeat(128) + &"]".repeat(128))).valid);
    assert_eq!(
        lists.validate("[[], [[1]]]").path.as_deref(),
        Some("/1/0/0")
    );
    let data =
        json!({"properties": {"$ref": {"const": {"$ref": "https://example.test"}}}, "x-note": 1});
    assert_eq!(reason(&stored(data)), None);
    let with_id = json!({
        "$id": "https://example.test/s", "$ref": "#/$defs/a%20b", "$defs": {"a b": {"type": "null"}},
    });
    assert!(!of_schema(with_id).validate("1").valid);
}

#[test]
fn branching_recursion_does_not_multiply_the_work() {
    let branch = |name| json!({"type": "array", "items": {"$ref": "#"}, "title": name});
    let recursive = of_schema(json!({"anyOf": [branch("a"), branch("b")]}));
    let unrolled = of_schema(chain(
        60,
        |next| json!({"anyOf": [{"items": next}, {"items": next}]}),
    ));
    let deep = "[".repeat(60) + "true" + &"]".repeat(60);
    assert_eq!(recursive.validate(&deep).keyword.as_deref(), Some("anyOf"));
    assert_eq!(unrolled.validate(&deep).keyword.as_deref(), Some("anyOf"));
}

#[test]
fn the_draft_decides_whether_formats_are_checked() {
    assert!(
        of_schema(json!({"format": "date"}))
            .validate("\"soon\"")
            .valid
    );
    let draft7 = json!({"$schema": "http://json-schema.org/draft-07/schema#", "format": "date"});
    assert_eq!(
        of_schema(draft7).validate("\"soon\"").keyword.as_deref(),
        Some("format")
    );
}

#[test]
fn a_fence_is_named_but_backticks_in_a_string_are_fine() {
    let document = r#"{"code": "```rust```"}"#;
    for contract in [of_format("json"), of_schema(json!({"type": "object"}))] {
        assert!(contract.validate(&format!("\n {document}\u{a0}\n")).valid);
        assert!(problem(&contract, &format!("```json\n{document}\n```")).contains("code fence"));
        assert_eq!(
            contract.validate(r#"{"a": 1, "a": 1}"#).keyword.as_deref(),
            Some("json")
        );
        assert_eq!(contract.validate(" \n").keyword.as_deref(), Some("empty"));
    }
}

#[test]
fn no_message_quotes_the_answer() {
    for schema in [
        closed(json!({})),
        json!({"unevaluatedProperties": false}),
        json!({"propertyNames": {"maxLength": 2}}),
        json!({"additionalProperties": {"items": {"enum": ["a"]}}}),
        json!({"additionalProperties": {"items": {"pattern": "^a"}}}),
        json!({"additionalProperties": {"unevaluatedItems": false}}),
        json!({"additionalProperties": {"items": false}}),
        json!({"oneOf": [{"type": "null"}, {"const": 1}]}),
    ] {
        let message = problem(&of_schema(schema), r#"{"hunter2": ["hunter2"]}"#);
        assert!(
            !message.is_empty() && !message.contains("hunter2"),
            "{message}"
        );
    }
}

#[test]
fn a_pattern_covers_the_whole_untrimmed_answer() {
    let contract = of_pattern("(?m)yes|no$");
    assert!(contract.validate("yes").valid);
    for answer in ["yes\n", " no", "yes, and", "maybe\nno"] {
        assert_eq!(contract.validate(answer).keyword.as_deref(), Some("regex"));
    }
    assert!(of_pattern(r"\w+\b\s\d").validate("Zoë\u{a0}٣").valid);
    for (pattern, matches) in [(r"a\s", false), (r"a\S", true), (r"a[^\s]", true)] {
        assert_eq!(
            of_pattern(pattern).validate("a\u{b}").valid,
            matches,
            "{pattern}"
        );
    }
}

#[test]
fn markdown_needs_every_fence_closed() {
    let markdown = of_format("markdown");
    for answer in [
        "````\n```\n````",
        "~~~\n```\n  ~~~~ \r\n",
        "```code``` inline",
        "1. ```sh\n   ls\n   ```",
    ] {
        assert!(markdown.validate(answer).valid, "{answer}");
    }
    for answer in ["a\n````\n```", "a\n```\n~~~", "a\n      ```\n```rust"] {
        assert_eq!(
            problem(&markdown, answer),
            "the code fence that opens on line 2 is never closed"
        );
    }
}

#[test]
fn csv_faults_name_their_line() {
    let csv = of_format("csv");
    for answer in [
        "a,b\r\n1,\r\n\n",
        "a,b\r\"x\ny\",\"say \"\"hi\"\"\"",
        "\"\",é",
    ] {
        assert!(csv.validate(answer).valid, "{answer}");
    }
    for (answer, expected) in [
        (
            "a,b\r\n\r\n1,2",
            "the first row has 2 fields and this one has 1",
        ),
        (
            "a,b\r1,2\"",
            "a quote stands inside a field that is not quoted",
        ),
        ("a,b\n1,\"2\"\"\n", "a quoted field is never closed"),
        ("a,b\n\"1\"é,2", "text follows a closing quote"),
    ] {
        assert_eq!(
            problem(&csv, answer),
            format!("line 2 is not valid CSV: {expected}")
        );
    }
}

#[test]
fn the_retry_message_names_the_fault_within_its_limit() {
    let contract = of_schema(json!({"additionalProperties": {"const": "é".repeat(9000)}}));
    let failed = contract.validate(&format!("{{\"{}\": 1}}", "雪".repeat(500)));
    assert_eq!(failed.path.as_ref().unwrap().len(), 256);
    assert!(failed.message.as_ref().unwrap().len() <= 1400);
    let message = contract.retry_message(&failed);
    assert!(message.len() <= 2048 && message.contains("at `/雪") && message.contains("Send only"));
    assert!(
        contract
            .retry_message(&Validation::output_limit())
            .contains("shorter")
    );
    let error = PolicyError::from(failed.into_violation());
    assert_eq!(error.code(), "OUTPUT_CONTRACT_VIOLATION");
    assert_eq!(error.details()["keyword"], "const");
}

#[test]
fn strict_mode_needs_closed_objects_and_plain_keywords() {
    let text = json!({"type": "string"});
    let referring = |definition| {
        let mut schema = closed(json!({"a": {"$ref": "#/$defs/a"}}));
        schema["$defs"] = json!({"a": definition});
        schema
    };
    for (schema, strict) in [
        (closed(json!({"oneOf": text})), true),
        (
            closed(json!({"a": {"anyOf": [text, {"type": "null"}]}})),
            true,
        ),
        (referring(closed(json!({"b": text}))), true),
        (referring(json!({"type": "object"})), false),
        (
            closed(json!({"a": {"oneOf": [text, {"type": "null"}]}})),
            false,
        ),
        (
            closed(json!({"a": {"type": "array", "items": {"type": ["object", "null"]}}})),
            false,
        ),
        (closed(json!({"a": {}})), false),
        (
            json!({"type": "object", "properties": {"a": text}, "additionalProperties": false}),
            false,
        ),
    ] {
        let contract = of_schema(schema.clone());
        let format = contract.response_format(Provider::OpenAi).unwrap();
        assert_eq!(format["json_schema"]["strict"], strict, "{schema}");
        assert_eq!(format["json_schema"]["schema"], schema);
        assert_eq!(
            contract.response_format(Provider::Anthropic).is_some(),
            strict
        );
    }
    assert_eq!(of_format("json").response_format(Provider::OpenAi), None);
    assert_eq!(of_schema(text).response_format(Provider::OpenAi), None);
}

#[test]
fn anthropic_gets_limits_as_words_and_no_recursion() {
    let limited = of_schema(closed(
        json!({"maximum": {"type": "string", "maxLength": 5}}),
    ));
    assert_eq!(
        limited.response_format(Provider::Anthropic).unwrap()["schema"],
        closed(json!({"maximum": {"type": "string", "description": "(maxLength: 5)"}}))
    );
    let tree = of_schema(closed(
        json!({"children": {"type": "array", "items": {"$ref": "#"}}}),
    ));
    assert!(tree.is_strict());
    assert_eq!(tree.response_format(Provider::Anthropic), None);
}

#[test]
fn a_contract_is_stored_as_it_was_written() {
    let contract = of_pattern("a+");
    let saved = serde_json::to_value(&contract).unwrap();
    assert_eq!(saved, json!({"type": "regex", "pattern": "a+"}));
    assert_eq!(
        serde_json::from_value::<OutputContract>(saved).unwrap(),
        contract
    );
}
