//! Files that are too large, or damaged at random.

use elitea_policy_lint::{MAX_FILE_BYTES, Source};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::{SENDS, check, lint, linter};

#[test]
fn oversized_deep_and_expanding_files_are_refused() {
    let level = |n: usize| {
        format!(
            "l{}: &l{} [{}]\n",
            n + 1,
            n + 1,
            format!("*l{n}, ").repeat(9)
        )
    };
    let aliases = format!("l0: &l0 [x]\n{}", (0..12).map(level).collect::<String>());
    let deep = format!("state: {}", "[".repeat(100_000));
    for more in [aliases, deep, " ".repeat(MAX_FILE_BYTES + 1 - SENDS.len())] {
        let found = check("p.yaml", &format!("{SENDS}{more}"));
        assert!(
            found.len() == 1 && found[0].ends_with("error FILE_TOO_LARGE"),
            "{found:?}"
        );
    }
}

#[test]
fn a_huge_line_gives_a_short_excerpt_and_an_exact_column() {
    let text = format!(
        "{{a: {}, entry_point: x, nodes: [{{id: y}}], b: {}}}",
        "雪".repeat(50_000),
        "z".repeat(50_000)
    );
    let place = &lint(&[("p.yaml", &text)]).findings[0].place;
    assert_eq!((place.line, place.column), (1, 50_020));
    assert!(place.excerpt.text.len() < 160);
    assert_eq!(&place.excerpt.text[place.excerpt.marked.clone()], "x");
}

proptest! {
    #![proptest_config(Config { cases: 500, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn every_finding_of_a_damaged_file_lies_inside_it(
        format in 0..3usize,
        edits in prop::collection::vec((any::<prop::sample::Index>(), 0..3usize, "[-\\[\\]{}:,\"'\\\\&*|>#\n\r\t é🦊u$]{0,3}"), 1..4),
    ) {
        let (name, mut text) = match format {
            0 => ("p.yaml", SENDS.to_owned()),
            1 => ("p.pipeline.md", format!("---\nname: N\nagent_type: pipeline\n---\n{SENDS}")),
            _ => ("p.json", serde_json::json!({"name": "N", "agent_type": "pipeline", "instructions": SENDS}).to_string()),
        };
        for (at, removed, inserted) in edits {
            let start = text.floor_char_boundary(at.index(text.len()));
            text.replace_range(start..text.ceil_char_boundary(start + removed), &inserted);
        }
        let lines: Vec<String> = text.replace("\r\n", "\n").split(['\n', '\r']).map(String::from).collect();
        for finding in linter("").lint([Source::new(name, text).chosen()]).findings {
            let place = finding.place;
            prop_assert!(place.column <= lines[place.line - 1].chars().count() + 2);
            prop_assert!(place.excerpt.text.get(place.excerpt.marked).is_some());
        }
    }
}

#[test]
fn an_export_whose_references_expand_too_far_is_refused() {
    let with_versions = |count: usize| {
        let version = serde_json::json!({"agent_type": "agent", "tools": [{"import_uuid": "t"}]});
        let toolkit = serde_json::json!({"import_uuid": "t", "description": "x".repeat(MAX_FILE_BYTES / 1000 - 40)});
        let export = serde_json::json!({"applications": [{"versions": vec![version; count]}], "toolkits": [toolkit]});
        check("e.json", &export.to_string()).concat()
    };
    assert_eq!(with_versions(1000), "");
    assert_eq!(with_versions(1001), "e.json:1:1 error FILE_TOO_LARGE");
}
