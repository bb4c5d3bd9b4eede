use elitea_policy::Refusal;
use elitea_policy::document::{self, MAX_BYTES, MAX_DEPTH, MAX_NODES, Position};
use serde_json::json;

fn refusal(text: &str) -> (&'static str, String) {
    let error = document::parse(text).unwrap_err();
    (error.code(), error.problem().to_owned())
}

#[test]
fn scalars_follow_yaml_1_2() {
    let text = "[yes, off, true, '1', 1, -1, 1.5, 1e3, 0x10, ~, inf, .nan, !!str 2]";
    let expected = json!([
        "yes", "off", true, "1", 1, -1, 1.5, 1000.0, 16, null, "inf", ".nan", "2"
    ]);
    assert_eq!(document::parse(text).unwrap()[0].to_json(), expected);
}

#[test]
fn own_keys_beat_merged_ones_and_earlier_merges_beat_later() {
    let text = "a: &a {x: 1, y: 1}\nb: &b {x: 2, y: 2, z: 2}\nc: {y: 3, <<: [*a, *b]}\n";
    let documents = document::parse(text).unwrap();
    assert_eq!(
        documents[0].get("c").unwrap().to_json(),
        json!({"x": 1, "y": 3, "z": 2})
    );
    assert_eq!(documents[0].duplicate_keys(), []);
}

#[test]
fn a_second_merge_key_wins_and_is_listed_as_a_duplicate() {
    let text = "a: &a {type: llm}\nb: &b {type: toolkit}\nc:\n  <<: *a\n  <<: *b\n";
    let documents = document::parse(text).unwrap();
    assert_eq!(documents[0].to_json()["c"]["type"], "toolkit");
    let duplicates = documents[0].duplicate_keys();
    let lines = Vec::from_iter(
        duplicates
            .iter()
            .map(|key| [key.first, key.second].map(|span| Position::of(text, span.start).line)),
    );
    assert_eq!(lines, [[4, 5]]);
}

#[test]
fn a_byte_order_mark_and_crlf_move_nothing() {
    for text in ["é: 1\nb: [2]\n", "\u{feff}é: 1\r\nb: [2]\r\n"] {
        let documents = document::parse(text).unwrap();
        let place = |node: &document::Node| Position::of(text, node.span().start);
        assert_eq!(
            place(documents[0].get("é").unwrap()),
            Position { line: 1, column: 4 }
        );
        assert_eq!(
            place(&documents[0].get("b").unwrap().items()[0]),
            Position { line: 2, column: 5 }
        );
    }
}

#[test]
fn nesting_is_refused_just_past_the_limit() {
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    assert_eq!(
        document::parse(&nested(MAX_DEPTH)).unwrap()[0]
            .extent()
            .depth,
        MAX_DEPTH
    );
    for depth in [MAX_DEPTH + 1, 100_000] {
        assert_eq!(refusal(&nested(depth)).0, "FILE_TOO_LARGE");
    }
    let through_alias = format!("a: &a {}\nb: [[*a]]", nested(MAX_DEPTH - 2));
    assert!(refusal(&through_alias).1.contains("nests deeper"));
}

#[test]
fn expanding_aliases_are_refused() {
    let mut text = "a0: &a0 [x, x]\n".to_owned();
    for level in 1..60 {
        text += &format!("a{level}: &a{level} [*a{0}, *a{0}]\n", level - 1);
    }
    assert!(refusal(&text).1.contains("aliases expand"));
    let long_text = format!("a: &a {}\nb: [{}]", "x".repeat(1 << 20), "*a, ".repeat(8));
    assert!(refusal(&long_text).1.contains("aliases expand"));
    assert_eq!(refusal("a: &a [*a]").0, "SYNTAX_INVALID");
}

#[test]
fn size_is_refused_just_past_the_limit() {
    assert!(
        refusal(&" ".repeat(MAX_BYTES + 1))
            .1
            .contains("larger than 32 MiB")
    );
    assert!(refusal(&"- 1\n".repeat(MAX_NODES)).1.contains("values"));
}
