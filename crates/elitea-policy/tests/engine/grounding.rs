//! Citation counts.

use elitea_policy::grounding::grounding;
use proptest::prelude::*;
use serde_json::json;

use crate::support::seeded;

/// The uncited statements, cut out as a JavaScript client would.
fn uncited(answer: &str) -> Vec<String> {
    let units: Vec<u16> = answer.encode_utf16().collect();
    let spans = grounding(answer, 4).unwrap().uncited.into_iter();
    spans
        .map(|span| String::from_utf16(&units[span.start..span.end]).unwrap())
        .collect()
}

/// Sources cited, statements, uncited statements and invalid markers.
fn counts(answer: &str) -> [usize; 4] {
    let found = grounding(answer, 4).unwrap();
    [
        found.sources_cited,
        found.claim_spans,
        found.uncited_spans,
        found.invalid_markers,
    ]
}

#[test]
fn the_indicator_has_the_wire_layout() {
    assert_eq!(
        serde_json::to_value(grounding("🦊 runs [1, 3]. It sleeps [9].", 4)).unwrap(),
        json!({
            "version": 1, "sources_available": 4, "sources_cited": 2, "claim_spans": 2,
            "uncited_spans": 1, "uncited": [{"start": 16, "end": 30}], "invalid_markers": 1,
        })
    );
}

#[test]
fn without_sources_there_is_no_indicator() {
    assert_eq!(grounding("It shipped [1].", 0), None);
}

#[test]
fn markers() {
    for (answer, expected) in [
        ("It shipped [1][2]. It came [ 2 ,4 ].", [3, 2, 0, 0]),
        ("It shipped. [1] It came.[2] It broke.", [2, 3, 1, 0]),
        ("It shipped [0, 5, 1].", [1, 1, 0, 2]),
        (
            "It shipped [999999] [0000001] [] [1,] [1 2] [-1] [a].",
            [0, 1, 1, 1],
        ),
        ("Read `row[3]` first.", [0, 1, 1, 0]),
        (
            "See [3](https://example.test/[2]) or [1](not a link).",
            [0, 1, 1, 0],
        ),
        ("It shipped [[1]](https://example.test).", [1, 1, 0, 0]),
        (
            "It shipped [1][2].\n\n[1]: https://a.test\n[2]: https://b.test",
            [2, 1, 0, 0],
        ),
        ("**It shipped.**<sup>[1]</sup> It came.", [1, 2, 1, 0]),
        ("Did it ship [2]?\n\n[3]", [2, 0, 0, 0]),
        (
            "<answer>\nIt shipped [1]. It came.\n</answer>\n<!-- [2]. No. -->",
            [1, 2, 1, 0],
        ),
    ] {
        assert_eq!(counts(answer), expected, "{answer}");
    }
}

#[test]
fn what_is_no_statement() {
    for answer in [
        "# Title [1]",
        "\u{FEFF}# Title",
        "Title\n=====",
        "````\ncode [1].\n```\nmore.\n````",
        "~~~\nnever closed.",
        "- ```\n  code [1].\n  ```",
        "a | b\n--|--\nOne [1]. | Two.",
        "| Not quite a table [1]. |",
        "Is it so?",
        "**The steps:**",
        "He asked \"why?\"",
        "手順：",
        "---\n\n🎉 ...",
        "![A chart.](chart.png)",
    ] {
        assert_eq!(counts(answer), [0; 4], "{answer}");
    }
}

#[test]
fn where_sentences_end() {
    let cases: &[(&str, &[&str])] = &[
        (
            "Use a city, e.g. Paris. Ask Dr. Lee.",
            &["Use a city, e.g. Paris.", "Ask Dr. Lee."],
        ),
        (
            "Pens etc. are sold. iPhones too.",
            &["Pens etc. are sold.", "iPhones too."],
        ),
        (
            "See Fig. 3 now. I said no. He left.",
            &["See Fig. 3 now.", "I said no.", "He left."],
        ),
        (
            "It is 3.5 at a.test/?q=1! Really? Yes",
            &["It is 3.5 at a.test/?q=1!", "Yes"],
        ),
        ("It is cited [1]. npm is not.", &["npm is not."]),
        (
            "Run `a. B` now. `c` fails.",
            &["Run `a. B` now.", "`c` fails."],
        ),
        (
            "**Done.** He said \"go.\" Fine",
            &["**Done.**", "He said \"go.\"", "Fine"],
        ),
        (
            "晴れです。雨です[1]。雪です！[2]曇り",
            &["晴れです。", "曇り"],
        ),
        ("यह ठीक है। वह नहीं।", &["यह ठीक है।", "वह नहीं।"]),
        (
            "1. One\r\n2) Two\r\n   - [x] Three\r\n\r\n> Four",
            &["One", "Two", "Three", "Four"],
        ),
        (
            "A line that\nwas wrapped [1].\nName\nPlace",
            &["Name", "Place"],
        ),
    ];
    for (answer, expected) in cases {
        assert_eq!(uncited(answer), *expected);
    }
}

#[test]
fn the_first_64_are_listed_and_all_are_counted() {
    let found = grounding(&"It is. ".repeat(65), 1).unwrap();
    assert_eq!((found.uncited.len(), found.uncited_spans), (64, 65));
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn spans_are_whole_characters_in_order(
        answer in r"(Ab|cd|🦊|雪|[ .?。*`\[\]()<>|#\-\\&\t\r\n]|\[[0-9]\]|\n\n|```|<p>){0,30}"
    ) {
        let found = grounding(&answer, 4).unwrap();
        prop_assert!(found.uncited_spans <= found.claim_spans && found.sources_cited <= 4);
        prop_assert!(found.uncited.is_sorted_by(|a, b| a.end <= b.start));
        prop_assert!(uncited(&answer).iter().all(|text| !text.trim().is_empty()));
    }

    #[test]
    fn each_sentence_is_counted_once(sentences in prop::collection::vec((0..7usize, "( |\n|\n\n|\n- )"), 0..12)) {
        let sentence = |(number, gap): &(usize, String)| format!("{gap}Café 🦊 is open [{number}].");
        let answer: String = sentences.iter().map(sentence).collect();
        let invalid = sentences.iter().filter(|(number, _)| !(1..=4).contains(number)).count();
        prop_assert_eq!(&counts(&answer)[1..], [sentences.len(), invalid, invalid]);
    }
}
