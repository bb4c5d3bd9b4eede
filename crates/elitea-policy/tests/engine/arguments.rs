use elitea_policy::arguments::{Arguments, CanonicalWriter, JsonError, JsonFault, argument_digest};
use elitea_policy::{PolicyError, sha256_digest};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::support::seeded;

fn parse(text: &str) -> Arguments {
    Arguments::parse(text).unwrap()
}

fn fault(text: &str) -> JsonFault {
    Arguments::parse(text).unwrap_err().fault()
}

fn spelled(float: f64) -> String {
    let mut writer = CanonicalWriter::new();
    writer.float(float).unwrap();
    writer.as_str().to_owned()
}

/// JSON values whose keys often collide and whose strings often need escapes.
pub(crate) fn json_values() -> impl Strategy<Value = Value> {
    let text = || "[ab\"\\\\/\\n\\x00\\x1f\\x7f !é雪🦊]{0,20}";
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        (-3..12).prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        (-40..40).prop_map(|quarters| Value::from(f64::from(quarters) / 4.0)),
        text().prop_map(Value::from),
    ];
    leaf.prop_recursive(4, 40, 6, move |inner| {
        let key = prop_oneof!["[abc]", text()];
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..6).prop_map(Value::from),
            prop::collection::vec((key, inner), 0..6).prop_map(Value::from_iter),
        ]
    })
}

#[test]
fn the_canonical_form_sorts_by_utf8_bytes_and_escapes_the_least() {
    let arguments = parse(
        r#" {"🦊": 1, "\uff5e": [ {"b":null, "a":true} ], "a\"": "\/\u00e9\u001F\u007f\b", "a": 1.50} "#,
    );
    let expected =
        "{\"a\":1.50,\"a\\\"\":\"/é\\u001f\u{7f}\\b\",\"～\":[{\"a\":true,\"b\":null}],\"🦊\":1}";
    assert_eq!(arguments.canonical(), expected);
    assert_eq!(arguments.digest(), sha256_digest(expected));
}

#[test]
fn the_digest_of_no_arguments_is_the_published_hash_of_two_braces() {
    assert_eq!(
        argument_digest("{ }").unwrap(),
        "sha256:44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a"
    );
}

#[test]
fn pipeline_digests_frame_each_field_with_its_length() {
    let arguments = parse(r#"{"n": 1}"#);
    assert_eq!(
        arguments.tool_node_digest("post", 3, "send"),
        sha256_digest(
            "elitea.graph.direct_tool.arguments.v1\0\0\0\0\0\0\0\0\x0fpipeline:post:3\
             \0\0\0\0\0\0\0\x04send\0\0\0\0\0\0\0\x07{\"n\":1}"
        )
    );
    assert_eq!(
        arguments.llm_node_digest("c1", "send"),
        sha256_digest(
            "elitea.graph.llm.arguments.v1\0\0\0\0\0\0\0\0\x02c1\0\0\0\0\0\0\0\x0csend\x1f{\"n\":1}"
        )
    );
}

#[test]
fn spellings_of_one_number_have_one_value_and_different_digests() {
    for [a, b] in [
        ["1.50", "15e-1"],
        ["100", "1E+2"],
        ["-0", "0.0e7"],
        ["0.001", "1e-3"],
        ["1e400", "10e399"],
    ] {
        assert!(parse(a).same_value(&parse(b)), "{a} and {b}");
        assert_ne!(parse(a).digest(), parse(b).digest());
    }
}

#[test]
fn numbers_that_share_a_float_stay_apart() {
    for [a, b] in [
        ["9007199254740993", "9007199254740992"],
        [
            "123456789012345678901234567890",
            "123456789012345678901234567891",
        ],
        ["0.1", "0.10000000000000000001"],
        ["1e-400", "0"],
        ["-1", "1"],
        ["1", "\"1\""],
    ] {
        assert_ne!(
            parse(a).value_digest(),
            parse(b).value_digest(),
            "{a} and {b}"
        );
    }
}

#[test]
fn floats_are_spelled_as_javascript_spells_them() {
    for (float, expected) in [
        (1.0, "1"),
        (-0.0, "0"),
        (0.1 + 0.2, "0.30000000000000004"),
        (1e15, "1000000000000000"),
        (2f64.powi(60), "1152921504606847000"),
        (1e20, "100000000000000000000"),
        (1e21, "1e+21"),
        (1e-6, "0.000001"),
        (-1.5e-7, "-1.5e-7"),
        (5e-324, "5e-324"),
        (f64::MAX, "1.7976931348623157e+308"),
    ] {
        assert_eq!(spelled(float), expected);
    }
    for float in [f64::NAN, f64::INFINITY] {
        let error = CanonicalWriter::new().float(float).unwrap_err();
        assert_eq!(error.fault(), JsonFault::NotFinite);
    }
}

#[test]
fn a_repeated_key_is_refused_however_it_is_written() {
    let many: String = (0..100).map(|n| format!("\"k{n}\":0,")).collect();
    assert!(Arguments::parse(&format!("{{{many}\"k100\":1}}")).is_ok());
    for text in [
        r#"{"a":1,"a":1}"#,
        r#"{"":1,"b":2,"":3}"#,
        r#"[{"x":{"a":1,"\u0061":2}}]"#,
        &format!("{{{many}\"k7\":1}}"),
    ] {
        assert_eq!(fault(text), JsonFault::DuplicateKey, "{text}");
    }
    let members = &mut [("a", 1.0), ("b", 2.0), ("a", 3.0)];
    let written = CanonicalWriter::new().object(members, |writer, &value| writer.float(value));
    assert_eq!(written.unwrap_err().fault(), JsonFault::DuplicateKey);
}

#[test]
fn half_a_surrogate_pair_is_refused() {
    for text in [
        r#""\ud83e""#,
        r#""\udd8a\ud83e""#,
        r#""\ud83e\u0041""#,
        r#"{"\ud83ex":1}"#,
    ] {
        assert_eq!(fault(text), JsonFault::LoneSurrogate, "{text}");
    }
    assert_eq!(parse(r#""\ud83e\udd8a""#).canonical(), "\"🦊\"");
}

#[test]
fn an_error_gives_the_place_and_quotes_nothing() {
    let error = PolicyError::from(Arguments::parse("{\n \"pé\": hunter2}").unwrap_err());
    assert_eq!(
        (error.code(), error.reason()),
        ("ARGUMENTS_INVALID", Some("syntax"))
    );
    assert_eq!(error.message(), "expected a JSON value at line 2, column 8");
    assert!(!format!("{:?}", parse(r#"{"password": "hunter2"}"#)).contains("hunter2"));
}

#[test]
fn limits_hold_just_past_their_edge() {
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    assert!(Arguments::parse(&nested(128)).is_ok());
    assert_eq!(fault(&nested(129)), JsonFault::TooDeep);
    assert!(Arguments::parse("1e999999999").is_ok());
    assert_eq!(fault("1e1000000000"), JsonFault::NumberOutOfRange);
    let zeros = String::from_utf8(vec![0; (256 << 20) + 1]).unwrap();
    assert_eq!(fault(&zeros), JsonFault::TooLarge);
}

#[test]
fn a_native_value_that_contains_itself_is_refused() {
    fn endless(writer: &mut CanonicalWriter, (): ()) -> Result<(), JsonError> {
        writer.array([()], endless)
    }
    let error = endless(&mut CanonicalWriter::new(), ()).unwrap_err();
    assert_eq!(error.fault(), JsonFault::TooDeep);
}

#[test]
fn a_patch_changes_only_what_it_names() {
    let original = parse(
        r#"{"amount":1.50,"id":123456789012345678901,"cc":["a"],"m":{"x":1,"y":null},"z":0}"#,
    );
    let patch = parse(r#"{"cc":["b"],"m":{"x":null,"n":{"gone":null,"k":2.0}},"z":null}"#);
    assert_eq!(
        original.patched(&patch).unwrap().canonical(),
        r#"{"amount":1.50,"cc":["b"],"id":123456789012345678901,"m":{"n":{"k":2.0},"y":null}}"#
    );
    assert_eq!(original.patched(&parse("{}")).unwrap(), original);
}

#[test]
fn native_values_match_their_text() {
    let native = Arguments::from_value(&json!({"n": u64::MAX, "f": 2.0, "s": "\n"})).unwrap();
    assert_eq!(
        native,
        parse(r#"{"f":2,"n":18446744073709551615,"s":"\n"}"#)
    );
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn the_canonical_form_is_what_serde_json_writes_for_a_sorted_map(value in json_values()) {
        let arguments = parse(&serde_json::to_string_pretty(&value).unwrap());
        prop_assert_eq!(arguments.canonical(), value.to_string());
        prop_assert!(arguments.same_value(&Arguments::from_value(&value).unwrap()));
    }

    #[test]
    fn damaged_text_is_refused_exactly_when_serde_json_refuses_it(
        value in json_values(),
        place in any::<prop::sample::Index>(),
        cut in 0..3usize,
        inserted in r#"[\[\]{}:,"\\u0-9eE.+ \t\x00-]{0,2}"#,
    ) {
        let mut text: Vec<char> = value.to_string().chars().collect();
        let at = place.index(text.len());
        text.splice(at..text.len().min(at + cut), inserted.chars());
        let text = String::from_iter(text);
        match (Arguments::parse(&text), serde_json::from_str::<Value>(&text)) {
            (Ok(ours), Ok(theirs)) => {
                prop_assert_eq!(serde_json::from_str::<Value>(ours.canonical()).unwrap(), theirs);
            }
            (Ok(_), Err(error)) => prop_assert!(error.to_string().contains("out of range")),
            (Err(error), Ok(_)) => prop_assert!(!matches!(error.fault(), JsonFault::Syntax(_))),
            (Err(_), Err(_)) => {}
        }
    }

    #[test]
    fn a_float_reads_back_as_itself(bits in any::<u64>()) {
        let float = f64::from_bits(bits);
        prop_assume!(float.is_finite());
        prop_assert_eq!(spelled(float).parse::<f64>().unwrap(), float);
        prop_assert_eq!(parse(&spelled(float)).value_digest(), parse(&spelled(float)).digest());
    }
}
