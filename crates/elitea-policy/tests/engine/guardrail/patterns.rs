//! Patterns and terms.

use proptest::prelude::*;
use regex::Regex;

use super::*;
use crate::support::seeded;

fn shown(guardrail: &Guardrail, text: &str) -> String {
    assert_stream_equals_whole(guardrail, text, &[1]);
    guardrail.check(text).text.replace("[REDACTED:x]", "#")
}

#[test]
fn terms_match_in_any_case_on_word_boundaries() {
    let terms = masking(
        &[],
        &[
            " falcon ",
            "falcon heavy",
            "Секрет",
            "ΟΔΟΣ",
            "c++",
            "機密",
            "a.b",
        ],
    );
    for (text, masked) in [
        ("これはfalconです", "これは#です"),
        ("falconry my_falcon 2falcon", "falconry my_falcon 2falcon"),
        (
            "FALCON, Falcon Heavy, falcon heavyweight",
            "#, #, # heavyweight",
        ),
        ("сЕКРЕТ οδος οδοσ", "# # #"),
        ("c++x abc++ 最高機密です", "#x abc++ 最高#です"),
        ("falcon\u{a0}heavy falcon\u{202f}heavy", "# #"),
        ("a.b axb", "# axb"),
    ] {
        assert_eq!(shown(&terms, text), masked);
    }
}

#[test]
fn shorthand_classes_and_boundaries_are_ascii() {
    let ids = masking(&[r"\bEMP-\d{2}\b", r"x\w+", r"y\sz"], &[]);
    assert_eq!(
        shown(&ids, "éEMP-12é EMP-١٢ EMP-123 xaé y\u{a0}z"),
        "é#é EMP-١٢ EMP-123 #é y\u{a0}z"
    );
}

#[test]
fn masks_that_overlap_or_touch_merge_under_the_earliest_then_longest() {
    let detector = |label, pattern| json!({"name": label, "type": "regex", "action": "mask", "label": label, "patterns": [pattern]});
    let all = guardrail(
        "output",
        json!([
            detector("late", "cde|f|REDACTED"),
            detector("short", "ab"),
            detector("long", "abc")
        ]),
    );
    assert_eq!(shown(&all, "abcdef f"), "[REDACTED:long] [REDACTED:late]");
}

#[test]
fn the_most_terms_and_patterns_work_together() {
    let terms: Vec<_> = (0..1000).map(|n| format!("code name {n}")).collect();
    let patterns: Vec<_> = (0..64).map(|n| format!(r"ID{n}-\d+")).collect();
    let all = guardrail(
        "output",
        json!([{"type": "regex", "action": "mask", "label": "x", "terms": terms, "patterns": patterns}]),
    );
    assert_eq!(
        shown(&all, "Code Name 999, code name 1000, ID63-7 ID64-7"),
        "#, code name 1000, # ID64-7"
    );
}

#[test]
fn terms_that_each_start_the_next_nest_deeply() {
    let terms: Vec<_> = (1..=256).map(|length| "+".repeat(length)).collect();
    let nested = masking(&[], &terms.iter().map(String::as_str).collect::<Vec<_>>());
    assert_eq!(nested.check(&"+".repeat(257)).verdicts()[0].findings, 2);
}

#[test]
fn a_pattern_that_makes_repeated_searches_quadratic_is_read_once() {
    let text = "ac ".repeat(60_000);
    assert_eq!(
        masking(&["a.*b|c"], &[]).check(&text).verdicts()[0].findings,
        60_000
    );
}

#[test]
fn a_pattern_that_can_start_anywhere_finds_matches_that_are_far_apart() {
    let gap = "a".repeat(200_000);
    let checked = masking(&[".{0,200}x"], &[])
        .check(&format!("x{gap}x{gap}"))
        .verdicts();
    assert_eq!(checked[0].findings, 2);
}

fn pattern() -> impl Strategy<Value = String> {
    let atoms = vec![
        "a", "b", "é", " ", "ab", ".", "(?s:.)", "[ab]", "[^a]", r"\b", r"\B", "^", "$", "(?m:^)",
        "(?m:$)", "(?i:A)",
    ];
    let repeats = prop::sample::select(vec![
        "*", "+", "?", "*?", "+?", "??", "{2}", "{1,3}", "{2,}?",
    ]);
    prop::sample::select(atoms)
        .prop_map(String::from)
        .prop_recursive(4, 16, 3, move |inner| {
            prop_oneof![
                2 => prop::collection::vec(inner.clone(), 2..4).prop_map(|parts| parts.concat()),
                1 => (inner.clone(), inner.clone()).prop_map(|(a, b)| format!("({a}|{b})")),
                1 => (inner, repeats.clone()).prop_map(|(a, repeat)| format!("(?:{a}){repeat}")),
            ]
        })
}

/// Each pattern searched on its own by the `regex` crate: the masked text, and the match count.
fn by_regex_crate(patterns: &[String], text: &str) -> (String, u64) {
    let (mut covered, mut count) = (vec![false; text.len()], 0);
    for pattern in patterns {
        let ascii = pattern
            .replace(r"\b", r"(?-u:\b)")
            .replace(r"\B", r"(?-u:\B)");
        for found in Regex::new(&ascii).unwrap().find_iter(text) {
            covered[found.range()].fill(true);
            count += 1;
        }
    }
    let part = |(at, character): (usize, char)| match covered[at] {
        false => character.to_string(),
        true if at > 0 && covered[at - 1] => String::new(),
        true => "[REDACTED:x]".to_owned(),
    };
    (text.char_indices().map(part).collect(), count)
}

#[test]
fn generated_patterns_mean_what_the_regex_crate_finds_however_the_text_is_cut() {
    let patterns = prop::collection::vec(pattern(), 1..3);
    let texts = prop::collection::vec("(a|a|b|é| |\n|c{40}){0,24}", 6);
    let sizes = prop::collection::vec(prop_oneof![1..4usize, 60..120usize], 1..4);
    proptest!(seeded(500), |(patterns in patterns, texts in texts, sizes in sizes)| {
        let detector = json!({"type": "regex", "action": "mask", "label": "x", "patterns": patterns});
        let compiled = compile(&json!({"guardrail": {"stage": "output", "detectors": [detector]}}));
        prop_assume!(compiled.is_ok());
        let guardrail = compiled.unwrap();
        for text in &texts {
            let checked = guardrail.check(text);
            let found = (checked.text.to_string(), checked.verdicts()[0].findings);
            prop_assert_eq!(found, by_regex_crate(&patterns, text), "{:?}", text);
            assert_stream_equals_whole(&guardrail, text, &sizes);
        }
    });
}

#[test]
fn generated_terms_match_as_an_alternation_with_the_longest_first() {
    let terms = prop::collection::vec("[abAя+]( ?[abя+]){0,2}", 1..7);
    proptest!(seeded(300), |(mut terms in terms, text in "[abBяЯ+ ]{0,24}")| {
        terms.sort_by_key(|term| std::cmp::Reverse(term.chars().count()));
        let edge = |is_word: bool| if is_word { r"\b" } else { "" };
        let is_word = |c: char| c.is_ascii_alphabetic();
        let spelled: Vec<_> = (terms.iter())
            .map(|term| [edge(term.starts_with(is_word)), &regex::escape(term), edge(term.ends_with(is_word))].concat())
            .collect();
        let (expected, _) = by_regex_crate(&[format!("(?i){}", spelled.join("|"))], &text);
        let guardrail = masking(&[], &terms.iter().map(String::as_str).collect::<Vec<_>>());
        prop_assert_eq!(guardrail.check(&text).text, expected);
    });
}

#[test]
fn a_match_is_found_at_every_offset_of_a_long_clean_text() {
    let guardrail = masking(&[r"\b[a-e]{3}\d+\b", r"(?m)^[w-z]\d"], &[]);
    let clean = "abcx1 dd, é\nv1 ".repeat(620);
    for at in (900..7400)
        .step_by(5)
        .filter(|&at| clean.is_char_boundary(at))
    {
        let (before, after) = clean.split_at(at);
        let found = ["abc12345678", "z1"][at % 2];
        assert_eq!(
            guardrail.check(&format!("{before}\n{found} {after}")).text,
            format!("{before}\n[REDACTED:x] {after}")
        );
    }
}

#[test]
fn generated_patterns_find_what_the_regex_crate_does_far_into_a_text() {
    let patterns = prop::collection::vec(pattern(), 1..3);
    let parts = prop::collection::vec(("[abé \n]{0,6}", 0..9000usize), 1..4);
    proptest!(seeded(150), |(patterns in patterns, parts in parts)| {
        let detector = json!({"type": "regex", "action": "mask", "label": "x", "patterns": patterns});
        let compiled = compile(&json!({"guardrail": {"stage": "output", "detectors": [detector]}}));
        prop_assume!(compiled.is_ok());
        let text: String = parts.iter().map(|(part, gap)| "c".repeat(*gap) + part).collect();
        prop_assert!(compiled.unwrap().check(&text).text == by_regex_crate(&patterns, &text).0);
    });
}
