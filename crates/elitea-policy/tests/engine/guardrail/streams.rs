//! What a stream holds back, and how it ends.

use elitea_policy::guardrail::{MAX_UNDECIDED_BYTES, Outcome};
use proptest::prelude::*;

use super::*;
use crate::support::seeded;

#[test]
fn a_key_cut_at_any_position_is_never_sent() {
    let (text, masked) = (format!("id {} ok", key()), format!("id {AWS} ok"));
    for cut in 0..=text.len() {
        let (mut stream, mut given) = (secrets("mask").stream(), String::new());
        for chunk in [&text[..cut], &text[cut..]] {
            given += &stream.push(chunk).unwrap();
            assert!(masked.starts_with(&given));
        }
        assert_eq!(given + &stream.finish().unwrap(), masked);
    }
}

#[test]
fn a_long_token_in_small_chunks_is_one_marker() {
    let mut stream = secrets("mask").stream();
    for chunk in chunks(&jwt(167), &[7]) {
        assert_eq!(stream.push(chunk).unwrap(), "");
    }
    assert_eq!(stream.push(" ").unwrap(), "[REDACTED:jwt] ");
}

#[test]
fn only_what_could_become_a_match_is_held() {
    for (guardrail, text, given) in [
        (secrets("mask"), "Hello, world", "Hello, world"),
        (secrets("mask"), "this", "this"),
        (secrets("mask"), "an AKI", "an "),
        (secrets("mask"), "an AKIx", "an AKIx"),
        (secrets("mask"), "the password i", "the password i"),
        (secrets("block"), "see ghp_FAKE", "see "),
        (secrets("flag"), "see ghp_FAKE", "see ghp_FAKE"),
        (masking(&[], &["falcon"]), "a falcon", "a "),
        (masking(&[], &["falcon"]), "a falconr", "a falconr"),
        (masking(&["[a-z]{3}X"], &[]), "abcdefgh", "abcde"),
    ] {
        assert_eq!(guardrail.stream().push(text).unwrap(), given);
    }
}

#[test]
fn a_match_longer_than_the_limit_still_ends_where_it_does() {
    let long = 2 * MAX_UNDECIDED_BYTES;
    for (guardrail, long_match) in [
        (secrets("mask"), pem(long / 64)),
        (secrets("mask"), jwt(long / 4)),
        (secrets("mask"), fake("pwd=0", long / 4)),
        (
            masking(&["(?s)<.*?>"], &[]),
            format!("<{}>", "é".repeat(long / 2)),
        ),
        (masking(&["x+"], &[]), "x".repeat(long)),
    ] {
        for size in [3, 50_000] {
            assert_stream_equals_whole(
                &guardrail,
                &format!("a {long_match} b {long_match}"),
                &[size],
            );
        }
    }
}

#[test]
fn a_candidate_that_stays_undecided_past_the_limit_counts_as_a_match() {
    for (guardrail, start, marker) in [
        (secrets("mask"), "eyJ", "[REDACTED:jwt]"),
        (masking(&["eyJ\\w+!"], &[]), "eyJ", "[REDACTED:x]"),
    ] {
        let text = |length: usize| format!("a {start}{} b", "0".repeat(length - start.len()));
        assert_stream_equals_whole(&guardrail, &text(MAX_UNDECIDED_BYTES), &[1]);
        for (length, size) in [
            (MAX_UNDECIDED_BYTES + 1, 1),
            (3 * MAX_UNDECIDED_BYTES, 1000),
        ] {
            let mut stream = guardrail.stream();
            assert_eq!(
                streamed(&mut stream, &text(length), &[size]),
                (format!("a {marker} b"), None)
            );
            assert_eq!(stream.verdicts()[0].findings, 1);
        }
    }
    let endless = fake("a eyJ", MAX_UNDECIDED_BYTES);
    let (given, refused) = streamed(&mut secrets("block").stream(), &endless, &[1000]);
    assert_eq!(
        (given.as_str(), refused.unwrap().labels),
        ("a ", vec!["jwt".to_owned()])
    );
}

#[test]
fn memory_does_not_grow_with_the_stream() {
    let both = guardrail(
        "output",
        json!([
            {"type": "secrets", "action": "mask"},
            {"type": "regex", "action": "mask", "patterns": ["(?s)<.*>|q"]},
        ]),
    );
    for start in ["", "<", &pem_line("BEGIN")] {
        // All that a stream keeps shows in its debug form.
        let mut stream = both.stream();
        stream.push(start).unwrap();
        let [early, late] = [0, 1].map(|_| {
            (0..300).for_each(|_| drop(stream.push(&format!("{:299}q", "")).unwrap()));
            format!("{stream:?}").len()
        });
        assert!(late < early + 2000, "{early} then {late}");
    }
}

#[test]
fn near_misses_pass_unchanged() {
    for unit in [
        "eyJ",
        "eyJ-",
        "eyJaaaaaaaaaa.x-",
        "://",
        "ab://a:",
        "AKIA",
        "pwd=$",
        "-----BEGIN",
        "sk-",
        "password ",
    ] {
        let text = unit.repeat(40_000 / unit.len()) + "x";
        assert_eq!(secrets("mask").check(&text).text, text);
        assert_stream_equals_whole(&secrets("mask"), &text, &[16]);
    }
}

#[test]
fn a_block_stops_the_stream_at_once_and_for_good() {
    let mut stream = secrets("block").stream();
    assert_eq!(stream.push("id AKIA").unwrap(), "id ");
    let refused = stream.push(&(fake("", 4) + " ok")).unwrap_err();
    assert_eq!(refused.labels, ["aws-access-key-id"]);
    assert_eq!(stream.push("more"), Err(refused.clone()));
    assert_eq!(stream.finish(), Err(refused));
    assert_eq!(stream.verdicts()[0].outcome, Outcome::Blocked);
}

#[test]
fn several_detectors_give_the_error_or_the_text_of_the_whole() {
    let detectors = json!([
        {"name": "mask", "type": "regex", "action": "mask", "patterns": ["ab+ ?"]},
        {"name": "first", "type": "regex", "action": "block", "terms": ["abba"]},
        {"name": "flag", "type": "regex", "action": "flag", "terms": ["a"]},
        {"type": "secrets", "action": "block"},
        {"name": "last", "type": "regex", "action": "block", "patterns": ["bbb"]},
    ]);
    let guardrails = ["input", "output"].map(|stage| guardrail(stage, detectors.clone()));
    let text = format!("(a|b| |ab|a| | abba | {} | {} ){{0,9}}", key(), token());
    proptest!(seeded(600), |(text in text.as_str(), size in 1..9usize)| {
        for guardrail in &guardrails {
            assert_stream_equals_whole(guardrail, &text, &[size]);
            let (given, _) = streamed(&mut guardrail.stream(), &text, &[size]);
            prop_assert!(!given.contains("FAKE") && !given.contains("bbb"));
        }
    });
}
