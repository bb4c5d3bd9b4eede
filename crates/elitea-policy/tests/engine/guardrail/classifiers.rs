//! Classifier calls, planned by the engine and answered here.

use std::time::Duration;

use elitea_policy::guardrail::{
    Answer, Call, Cause, CheckedPieces, Finding, MAX_UNDECIDED_BYTES, Outcome, Piece, PieceKind,
    Span,
};
use proptest::prelude::*;
use regex::Regex;

use super::*;
use crate::support::seeded;

const TICK: Duration = Duration::from_millis(10);

fn http(action: &str) -> Value {
    json!({"name": action, "type": "http", "action": action, "url": "http://c.example.test"})
}

/// Takes 16,000 UTF-16 units in a call.
fn llama(action: &str) -> Value {
    json!({"type": "llama_guard", "action": action, "url": "http://c.example.test", "model": "m"})
}

fn message(text: &str) -> Piece<'_> {
    Piece {
        text,
        kind: PieceKind::Message,
    }
}

fn finding(label: &str, score: f64, span: Option<Span>) -> Finding {
    Finding {
        label: label.to_owned(),
        score,
        span,
    }
}

/// A classifier that reports each match of `pattern`, by code points.
fn finds(pattern: &str) -> impl Fn(&Call) -> Answer {
    let pattern = Regex::new(pattern).unwrap();
    move |call| {
        let point = |at| call.text[..at].chars().count();
        let spans = pattern
            .find_iter(&call.text)
            .map(|found| point(found.start())..point(found.end()));
        Answer::Complete(
            spans
                .map(|span| finding("x", 1.0, Some(Span::CodePoints(span))))
                .collect(),
        )
    }
}

fn hosted(
    guardrail: &Guardrail,
    pieces: &[Piece<'_>],
    classify: impl Fn(&Call) -> Answer,
) -> (CheckedPieces, Vec<Call>) {
    let (mut check, mut calls) = (guardrail.begin(pieces), Vec::new());
    while let Some(batch) = check.next_batch() {
        let answers = batch.calls.iter().map(&classify).collect();
        calls.extend(batch.calls.clone());
        check.answer(batch, answers, TICK);
    }
    (check.finish(), calls)
}

fn hosted_stream(
    stream: &mut Stream,
    text: &str,
    size: usize,
    classify: impl Fn(&Call) -> Answer,
) -> (String, Option<Refused>) {
    let mut given = String::new();
    for chunk in chunks(text, &[size]).map(Some).chain([None]) {
        match chunk {
            Some(chunk) => stream.feed(chunk),
            None => stream.close(),
        }
        while let Some(batch) = stream.next_batch() {
            let answers = batch.calls.iter().map(&classify).collect();
            stream.answer(batch, answers, TICK);
        }
        if let Err(refused) = stream.release(&mut given) {
            return (given, Some(refused));
        }
    }
    (given, None)
}

#[test]
fn the_adapter_reads_all_messages_at_once_and_its_offsets_are_code_points() {
    let guardrail = guardrail(
        "input",
        json!([{"type": "secrets", "action": "mask"}, http("mask")]),
    );
    let first = format!("🦊é Ann {}", key());
    let arguments = Piece {
        text: r#"{"Ann": "to \u0041nn"}"#,
        kind: PieceKind::Arguments,
    };
    let (checked, calls) = hosted(
        &guardrail,
        &[message(&first), message(""), arguments],
        finds("Ann"),
    );
    assert_eq!(
        (calls.len(), &calls[0].text),
        (1, &format!("{first}\n\nto Ann"))
    );
    assert_eq!(
        checked.masked,
        [
            (0, format!("🦊é [REDACTED:x] {AWS}")),
            (2, r#"{"Ann": "to [REDACTED:x]"}"#.to_owned())
        ]
    );
    let verdict = &checked.report.verdicts()[1];
    assert_eq!(
        (verdict.outcome, verdict.findings, verdict.latency_ms),
        (Outcome::Masked, 2, 10)
    );
}

#[test]
fn units_are_measured_in_utf16_and_keep_tool_results_apart() {
    let (foxes, words) = ("🦊".repeat(8001), "word ".repeat(3199) + "straddles");
    let result = Piece {
        text: "r",
        kind: PieceKind::ToolResult,
    };
    let pieces = [
        message("a"),
        result,
        message("b"),
        result,
        message(&foxes),
        message(&words),
    ];
    let (_, calls) = hosted(
        &guardrail("input", json!([llama("flag")])),
        &pieces,
        finds("never"),
    );
    let sizes: Vec<_> = calls
        .iter()
        .map(|call| (call.text.encode_utf16().count(), call.tool_results))
        .collect();
    assert_eq!(
        sizes,
        [
            (4, false),
            (4, true),
            (16_000, false),
            (130, false),
            (15_995, false),
            (265, false)
        ]
    );
}

#[test]
fn a_finding_without_a_position_covers_its_unit_only() {
    let long = "x".repeat(16_000);
    let classify = |call: &Call| {
        Answer::Complete(
            call.text
                .contains('b')
                .then(|| finding("hate", 1.0, None))
                .into_iter()
                .collect(),
        )
    };
    let (checked, _) = hosted(
        &guardrail("input", json!([llama("mask")])),
        &[message(&long), message("a"), message("b")],
        classify,
    );
    assert_eq!(
        checked.masked,
        [1, 2].map(|piece| (piece, "[REDACTED:hate]".to_owned()))
    );
}

#[test]
fn only_the_newest_16_units_are_read_which_fails_a_mask() {
    let texts: Vec<_> = (0..17).map(|n| format!("{n:<9000}")).collect();
    let pieces: Vec<_> = texts.iter().map(|text| message(text)).collect();
    for (action, outcome) in [("flag", Outcome::Pass), ("mask", Outcome::ErrorClosed)] {
        let guardrail = guardrail("input", json!([llama(action)]));
        let (checked, calls) = hosted(&guardrail, &pieces, finds("never"));
        assert_eq!((calls.len(), calls[0].text.trim()), (16, "1"));
        let verdict = &checked.report.verdicts()[0];
        assert_eq!(
            (verdict.outcome, verdict.labels.concat().as_str()),
            (outcome, "partial_coverage")
        );
        assert!(
            hosted(&guardrail, &pieces[1..], finds("never"))
                .0
                .report
                .verdicts()[0]
                .labels
                .is_empty()
        );
    }
}

#[test]
fn a_block_may_leave_out_only_the_history() {
    let (guardrail, long) = (
        guardrail("input", json!([llama("block")])),
        "x".repeat(16 * 16_000),
    );
    let outcome = |first: &str, history, answer: Answer| {
        let mut check = guardrail
            .begin(&[message(first), message("next")])
            .with_history(history);
        let batch = check.next_batch().unwrap();
        let answers = vec![answer; batch.calls.len()];
        check.answer(batch, answers, TICK);
        check.finish().report.verdicts()[0].outcome
    };
    assert_eq!(
        outcome(&long, 1, Answer::Complete(Vec::new())),
        Outcome::Pass
    );
    assert_eq!(
        outcome(&long, 0, Answer::Complete(Vec::new())),
        Outcome::ErrorClosed
    );
    assert_eq!(
        outcome("a", 1, Answer::Partial(Vec::new())),
        Outcome::ErrorClosed
    );
}

#[test]
fn a_match_at_the_cut_of_a_long_text_is_masked_and_counted_once() {
    let guardrail = guardrail("input", json!([llama("mask")]));
    for words in 7900..8010 {
        let (before, card) = ("a ".repeat(words), "4111 1111 1111 1111");
        let text = format!("{before}{card} {}", "z ".repeat(99));
        let (checked, _) = hosted(&guardrail, &[message(&text)], finds(card));
        assert!(checked.masked == [(0, text.replace(card, "[REDACTED:x]"))]);
        assert_eq!(checked.report.verdicts()[0].findings, 1);
    }
}

#[test]
fn an_empty_span_or_a_bad_finding_beside_it_hides_no_finding() {
    let entry = json!({"stage": "input", "fail_mode": "open", "detectors": [http("block")]});
    let guardrail = compile(&json!({"guardrail": entry})).unwrap();
    for found in [
        vec![finding("x", 1.0, Some(Span::CodePoints(0..0)))],
        vec![finding("BAD", 1.0, None), finding("x", 1.0, None)],
    ] {
        let answer = |_: &Call| Answer::Complete(found.clone());
        let (checked, _) = hosted(&guardrail, &[message("a")], answer);
        assert_eq!(checked.report.verdicts()[0].outcome, Outcome::Blocked);
    }
}

#[test]
fn a_bad_answer_or_none_follows_the_fail_mode() {
    let one = |finding| Answer::Complete(vec![finding]);
    let backwards = std::ops::Range { start: 2, end: 1 };
    for (action, outcome) in [("mask", Outcome::ErrorClosed), ("flag", Outcome::ErrorOpen)] {
        let guardrail = guardrail("output", json!([http(action)]));
        let answered = [
            Answer::Failed,
            one(finding("Not A Label", 1.0, None)),
            one(finding("x", 1.5, None)),
            one(finding("x", f64::NAN, None)),
            one(finding("x", 1.0, Some(Span::CodePoints(0..3)))),
            one(finding("x", 1.0, Some(Span::CodePoints(backwards.clone())))),
            one(finding("x", 1.0, Some(Span::Bytes(0..1)))),
            Answer::Complete(vec![finding("x", 1.0, None); 1001]),
        ]
        .map(|answer| {
            hosted(&guardrail, &[message("éa")], |_| answer.clone())
                .0
                .report
                .verdicts()
        });
        let mut stream = guardrail.stream();
        let (given, refused) = streamed(&mut stream, "éa", &[1]);
        assert_eq!(
            given.is_empty(),
            refused.is_some_and(|refused| refused.cause == Cause::Unavailable)
        );
        for verdicts in answered
            .into_iter()
            .chain([guardrail.check("éa").verdicts(), stream.verdicts()])
        {
            assert_eq!(
                (verdicts[0].outcome, verdicts[0].labels.concat().as_str()),
                (outcome, "detector_error")
            );
        }
    }
}

#[test]
fn labels_scores_and_the_slot_decide_what_counts() {
    let mut detector = http("flag");
    detector["labels"] = json!(["a", "b"]);
    detector["min_score"] = json!(0.5);
    let found = vec![
        finding("a", 0.5, None),
        finding("b", 0.4, None),
        finding("c", 1.0, None),
    ];
    let verdict = |detector: &Value| {
        let pieces = [Piece {
            text: "text",
            kind: PieceKind::ToolResult,
        }];
        let (checked, _) = hosted(&guardrail("input", json!([detector])), &pieces, |_| {
            Answer::Complete(found.clone())
        });
        checked.report.verdicts().remove(0)
    };
    let plain = verdict(&detector);
    assert_eq!(
        (plain.labels, plain.findings, plain.max_score),
        (vec!["a".to_owned()], 1, 0.5)
    );
    detector["content"] = json!("tool_results");
    detector["slot"] = json!("prompt_injection");
    assert_eq!(
        verdict(&detector).labels,
        ["prompt_injection", "slot:prompt_injection"]
    );
}

#[test]
fn blocked_text_reaches_no_later_classifier() {
    let guardrail = guardrail(
        "output",
        json!([{"type": "secrets", "action": "block"}, http("mask")]),
    );
    assert!(
        hosted(&guardrail, &[message(&key())], finds("x"))
            .1
            .is_empty()
    );
    let text = " ".repeat(250) + &jwt(200);
    let (_, refused) = hosted_stream(&mut guardrail.stream(), &text, 4, |call| {
        assert!(!call.text.contains("eyJ"));
        Answer::Complete(Vec::new())
    });
    assert_eq!(refused.unwrap().detector, "secrets");
}

#[test]
fn the_detectors_of_an_entry_share_one_timeout() {
    let guardrail = guardrail("input", json!([http("flag"), http("mask"), http("block")]));
    let (mut check, mut timeouts) = (guardrail.begin(&[message("a")]), Vec::new());
    while let Some(batch) = check.next_batch() {
        timeouts.push(batch.timeout.as_millis());
        check.answer(
            batch,
            vec![Answer::Complete(Vec::new())],
            Duration::from_millis(1200),
        );
    }
    assert_eq!(timeouts, [2000, 800]);
    assert_eq!(check.finish().report.refusal().unwrap().detector, "block");
}

#[test]
fn a_stream_masks_a_match_within_the_window_wherever_it_falls() {
    let guardrail = guardrail("output", json!([http("mask")]));
    let (classify, pattern) = (finds("<é+>"), Regex::new("<é+>").unwrap());
    proptest!(seeded(100), |(text in "(雪{0,150} <é{1,100}> ){0,6}", size in prop_oneof![1..9usize, 200..2000usize])| {
        let mut stream = guardrail.stream();
        let (given, _) = hosted_stream(&mut stream, &text, size, &classify);
        prop_assert_eq!(given, pattern.replace_all(&text, "[REDACTED:x]"));
        let findings: u64 = stream.verdicts().iter().map(|verdict| verdict.findings).sum();
        prop_assert_eq!(findings, text.matches('<').count() as u64);
    });
}

#[test]
fn a_long_match_is_masked_to_its_end_and_an_endless_one_takes_the_rest() {
    let guardrail = guardrail("output", json!([http("mask")]));
    for (length, masked) in [
        (MAX_UNDECIDED_BYTES - 2, "a [REDACTED:x] b"),
        // A match is measured once for each call, so it must outlast one more.
        (MAX_UNDECIDED_BYTES + 2000, "a [REDACTED:x]"),
    ] {
        let text = format!("a <{}> b", "x".repeat(length));
        assert_eq!(
            hosted_stream(&mut guardrail.stream(), &text, 1000, finds("<x*>?")).0,
            masked
        );
    }
}

#[test]
fn a_stream_stops_before_blocked_text_and_counts_its_windows() {
    let mut stream = guardrail("output", json!([http("block")])).stream();
    let text = ".".repeat(1023) + "bad" + &".".repeat(1000);
    let (given, refused) = hosted_stream(&mut stream, &text, 4, finds("bad"));
    assert_eq!(
        (given, refused.unwrap().cause),
        (".".repeat(768), Cause::Blocked)
    );
    assert_eq!(stream.verdicts()[0].runs, 5);
}

#[test]
fn a_late_finding_in_text_that_has_left_adds_no_marker() {
    let text = format!("Ann{}!{}", ".".repeat(600), ".".repeat(600));
    let late = |call: &Call| {
        finds(if call.text.contains('!') {
            "Ann"
        } else {
            "never"
        })(call)
    };
    let mut stream = guardrail("output", json!([http("mask")])).stream();
    assert_eq!(hosted_stream(&mut stream, &text, 4, late).0, text);
    assert_eq!(stream.verdicts()[0].findings, 1);
}

#[test]
fn a_flag_delays_nothing_and_reads_the_first_mebibyte_once() {
    let guardrail = guardrail("output", json!([http("flag")]));
    assert_eq!(guardrail.stream().push("at once").unwrap(), "at once");
    for (length, labels) in [(1 << 20, "x"), ((1 << 20) + 1, "partial_coverage")] {
        let (mut stream, text) = (guardrail.stream(), ".".repeat(length - 1) + "!");
        assert_eq!(hosted_stream(&mut stream, &text, 5000, finds("!")).0, text);
        let verdict = &stream.verdicts()[0];
        assert_eq!(
            (verdict.labels.concat().as_str(), verdict.runs),
            (labels, 1)
        );
    }
}
