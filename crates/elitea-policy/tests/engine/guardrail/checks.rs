//! Entries together: scope, order, verdicts, pieces and tool arguments.

use std::borrow::Cow;

use elitea_policy::guardrail::{Outcome, Piece, PieceKind, Stage, mask_secrets_in_arguments};
use elitea_policy::scope::{Caller, CallingAgent};
use elitea_policy::{Policy, PolicyError};
use proptest::prelude::*;

use super::*;
use crate::support::seeded;

fn entry(name: &str, scope: Value, action: &str) -> Value {
    let detectors = json!([{"type": "regex", "action": action, "label": name, "terms": [name]}]);
    json!({"name": name, "scope": scope, "guardrail": {"stage": "input", "detectors": detectors}})
}

fn policy(entries: Value) -> Policy {
    Policy::from_yaml(&json!({"version": 1, "guardrails": entries}).to_string()).unwrap()
}

fn rows(guardrail: &Guardrail, text: &str) -> Vec<String> {
    let verdicts = guardrail.check(text).verdicts().into_iter();
    verdicts
        .map(|verdict| format!("{} {}", verdict.row, verdict.outcome))
        .collect()
}

fn piece(kind: PieceKind, text: &str) -> Piece<'_> {
    Piece { text, kind }
}

#[test]
fn every_matching_entry_runs_from_the_widest_until_one_blocks() {
    let policy = policy(json!([
        entry("a", json!({"project_ids": [7], "models": ["Big"]}), "flag"),
        entry("c", json!({"project_ids": [7]}), "block"),
        entry("b", json!({"models": ["big"]}), "mask"),
        entry("d", json!({}), "flag"),
    ]));
    let caller = Caller {
        project_id: Some(7),
        model: Some("BIG"),
        ..Caller::default()
    };
    let guardrail = policy.guardrail(Stage::Input, &caller);
    assert_eq!(
        rows(&guardrail, "a b"),
        ["d pass", "b masked", "c pass", "a flagged"]
    );
    assert_eq!(
        rows(&guardrail, "a c d"),
        ["d flagged", "b pass", "c blocked"]
    );
    assert_eq!(
        rows(&policy.guardrail(Stage::Input, &Caller::default()), "c"),
        ["d pass"]
    );
    assert!(policy.guardrail(Stage::Output, &caller).is_empty());
}

#[test]
fn an_agent_that_cannot_be_read_follows_the_fail_mode() {
    let scope = json!({"project_ids": [7], "agent_ids": [31]});
    let policy = policy(json!([
        entry("a", scope.clone(), "flag"),
        entry("b", scope, "mask")
    ]));
    let of = |agent| {
        policy.guardrail(
            Stage::Input,
            &Caller {
                agent,
                ..Caller::default()
            },
        )
    };
    assert!(of(CallingAgent::None).is_empty());
    assert_eq!(
        rows(
            &of(CallingAgent::Known {
                project_id: 7,
                agent_id: 31
            }),
            ""
        ),
        ["a pass", "b pass"]
    );

    let unresolved = of(CallingAgent::Unresolved);
    assert_eq!(rows(&unresolved, "x"), ["a error_open", "b error_closed"]);
    let error = PolicyError::from(unresolved.stream().push("x").unwrap_err());
    assert_eq!(error.code(), "guardrail_unavailable");
    assert_eq!(
        error.message(),
        "guardrail `b` could not check the request: detector `agent_scope` ended with agent_unresolved"
    );
}

#[test]
fn embeddings_are_read_only_by_entries_that_ask() {
    let mut asks = entry("a", json!({}), "mask");
    asks["guardrail"]["apply_to_embeddings"] = true.into();
    let policy = policy(json!([asks, entry("b", json!({}), "mask")]));
    assert_eq!(
        rows(&policy.embeddings_guardrail(&Caller::default()), "b"),
        ["a pass"]
    );
}

#[test]
fn a_refusal_and_its_verdict_name_everything_but_the_text() {
    let text = format!("{} {} {}", token(), key(), key());
    let checked = guardrail("input", json!([{"type": "secrets", "action": "block"}])).check(&text);
    assert!(checked.blocked && checked.text.is_empty());
    let error = PolicyError::from(checked.report.refusal().unwrap().clone());
    assert_eq!(error.code(), "guardrail_blocked");
    assert_eq!(
        error.message(),
        "guardrail `guardrail` blocked the request: detector `secrets` found aws-access-key-id, github-token"
    );
    assert_eq!(
        json!(checked.verdicts()),
        json!([{
            "stage": "input", "row": "guardrail", "detector": "secrets", "detector_type": "secrets",
            "action": "block", "outcome": "blocked", "fail_mode": "closed",
            "labels": ["aws-access-key-id", "github-token"], "findings": 3, "max_score": 1.0,
            "latency_ms": 0, "runs": 1,
        }])
    );
}

#[test]
fn verdicts_merge_into_one_for_each_detector() {
    let mut merged = Vec::new();
    for text in [token(), "clean".to_owned(), key()] {
        let verdicts = secrets("mask").check(&text).verdicts();
        verdicts
            .into_iter()
            .for_each(|verdict| verdict.merge_into(&mut merged));
    }
    assert_eq!(
        (
            merged.len(),
            merged[0].outcome,
            merged[0].findings,
            merged[0].runs
        ),
        (1, Outcome::Masked, 2, 3)
    );
    assert_eq!(merged[0].labels, ["aws-access-key-id", "github-token"]);
}

#[test]
fn a_flag_changes_nothing() {
    assert!(matches!(secrets("flag").check(&key()).text, Cow::Borrowed(text) if text == key()));
}

#[test]
fn no_secret_crosses_a_message_but_a_pattern_may() {
    let (open, half) = (pem_line("BEGIN") + "\nFAKE", fake("", 4));
    let pieces = [&open, "next AKIA", &half].map(|text| piece(PieceKind::Message, text));
    assert_eq!(
        secrets("mask").check_pieces(&pieces).masked,
        [(0, "[REDACTED:private-key]".to_owned())]
    );

    let pieces = ["a top", "", "secret b"].map(|text| piece(PieceKind::Message, text));
    let masked = |pattern| masking(&[pattern], &[]).check_pieces(&pieces).masked;
    assert_eq!(
        masked(r"top\s+secret"),
        [
            (0, "a [REDACTED:x]".to_owned()),
            (2, "[REDACTED:x] b".to_owned())
        ]
    );
    assert_eq!(masked(r"^secret\s"), [(2, "[REDACTED:x]b".to_owned())]);
    assert_eq!(masked(r"\n+"), []);
}

#[test]
fn detectors_of_tool_results_read_nothing_else_and_run_last() {
    let guardrail = guardrail(
        "input",
        json!([
            {"name": "pi", "type": "regex", "action": "flag", "terms": ["ignore"], "content": "tool_results", "slot": "prompt_injection"},
            {"type": "secrets", "action": "mask"},
        ]),
    );
    let labels = |kind, text| -> Vec<_> {
        let checked =
            guardrail.check_pieces(&[piece(PieceKind::Message, "ignore"), piece(kind, text)]);
        checked
            .report
            .verdicts()
            .into_iter()
            .map(|verdict| verdict.labels.join(" "))
            .collect()
    };
    assert_eq!(labels(PieceKind::Message, "ignore"), [""]);
    assert_eq!(
        labels(PieceKind::ToolResult, "fine"),
        ["", "slot:prompt_injection"]
    );
    assert_eq!(
        labels(PieceKind::ToolResult, "ignore"),
        ["", "prompt_injection slot:prompt_injection"]
    );
}

#[test]
fn arguments_are_masked_in_decoded_form_and_otherwise_untouched() {
    let deep = "[".repeat(500) + "\"KEY\"" + &"]".repeat(500);
    for written in [
        r#"{"n":7,"env":["KEY"]}"#,
        r#"{ "n" : 1.50e3, "a":"\u00e9\/", "b" : "x\nKEY", "c": "\"KEY\"" }"#,
        r#"{"a":"KEY","a":"KEY","half":"\ud83d"}"#,
        r#"{"KEY":1}"#,
        r#""KEY""#,
        &deep,
    ] {
        for spelling in [key(), key().replacen('A', r"\u0041", 1)] {
            assert_eq!(
                mask_secrets_in_arguments(&written.replace("KEY", &spelling)),
                written.replace("KEY", AWS)
            );
        }
    }
    assert_eq!(
        mask_secrets_in_arguments(&format!("{{\"cut\": \"{}", key())),
        format!("{{\"cut\": \"{AWS}")
    );
}

#[test]
fn an_escape_hides_nothing_in_arguments_that_are_not_json() {
    let hidden = key().replacen('A', r"\u0041", 1);
    let broken = r#"{"n": NaN, "a": "\\u0041\u0022 KEY"#;
    assert_eq!(
        mask_secrets_in_arguments(&broken.replace("KEY", &hidden)),
        r#"{"n": NaN, "a": "\\u0041\" KEY"#.replace("KEY", AWS)
    );
    assert!(matches!(
        mask_secrets_in_arguments(broken),
        Cow::Borrowed(_)
    ));
}

#[test]
fn a_number_in_arguments_is_read_and_masked_as_a_string() {
    let cards = masking(&[r"\b4\d{15}\b"], &[]);
    let arguments = r#"{"card":4111111111111111, "all": [-1e5, 4111111111111111], "n": 4}"#;
    assert_eq!(
        cards.check_as(PieceKind::Arguments, arguments).text,
        arguments.replace("4111111111111111", r#""[REDACTED:x]""#)
    );
    assert_eq!(
        mask_secrets_in_arguments(r#"{"password": 20481024, "port": 20481024}"#),
        r#"{"password": "[REDACTED:password-assignment]", "port": 20481024}"#
    );
}

#[test]
fn located_replacements_join_masks_that_touch_and_empty_a_refused_text() {
    let spans = |guardrail: &Guardrail, text| {
        let replacements = guardrail.locate(PieceKind::Message, text).replacements;
        Vec::from_iter(replacements.into_iter().map(|it| (it.span, it.text)))
    };
    let marker = || "[REDACTED:x]".to_owned();
    assert_eq!(
        spans(&masking(&["ab", "bc", "d"], &[]), "é abcd, d"),
        [(3..7, marker()), (9..10, marker())]
    );
    assert_eq!(spans(&secrets("block"), &key()), [(0..20, String::new())]);
}

#[test]
fn keys_that_get_the_same_mask_stay_apart() {
    let arguments = json!({fake("AKIA", 4): 1, fake("AKIA", 5): 2}).to_string();
    assert_eq!(
        mask_secrets_in_arguments(&arguments),
        r#"{"[REDACTED:aws-access-key-id]":1,"[REDACTED:aws-access-key-id]#2":2}"#
    );
}

#[test]
fn an_argument_can_be_a_secret_by_its_key() {
    let arguments = r#"{"db_password": "FAKE pw-0", "pwd": "/home/me", "password": "${X}", "x": ["password", "FAKE-pw-0"]}"#;
    assert_eq!(
        mask_secrets_in_arguments(arguments),
        arguments.replace("FAKE pw-0", "[REDACTED:password-assignment]")
    );
}

#[test]
fn masked_json_stays_valid_and_each_string_is_masked_as_text() {
    let guardrail = masking(&[r#"["\\]+a|\n.|🦊"#], &[]);
    let texts = prop::collection::vec(r#"[a"\\\n:,{}🦊 ]{0,8}"#, 3);
    proptest!(seeded(400), |(texts in texts, pretty: bool)| {
        let shape = |texts: &[String]| json!({"k": texts[0], "list": [1.5, texts[1], {"z": texts[2]}]});
        let value = shape(&texts);
        let written = if pretty { format!("{value:#}") } else { value.to_string() };
        let pieces = [piece(PieceKind::Arguments, &written); 2];
        let mut results = [written.clone(), written.clone()];
        for (index, masked) in guardrail.check_pieces(&pieces).masked {
            results[index] = masked;
        }
        let each: Vec<_> = texts.iter().map(|text| guardrail.check(text).text.into_owned()).collect();
        for result in results {
            prop_assert_eq!(serde_json::from_str::<Value>(&result).unwrap(), shape(&each));
        }
    });
}
