//! `elitea-policy scan`.

use std::io::{Read, Write};
use std::process::Stdio;

use crate::support::{Project, command};

const MARKER: &str = "[REDACTED:aws-access-key-id]";

fn key() -> String {
    "AKIA".to_owned() + &"FAKE".repeat(4)
}

fn with_entry(entry: &str, text: &str) -> Project {
    let policy = format!("version: 1\nguardrails: [{{name: e, {entry}}}]");
    Project::with(&[("elitea-policy.yaml", &policy), ("in.txt", text)])
}

#[test]
fn characters_and_secrets_survive_the_edges_of_reads() {
    let text = format!("雪🦊 {}\r\n", key()).repeat(20_000);
    let ran = Project::with(&[("in.txt", &text)]).run("scan in.txt");
    assert!(ran.stdout == text.replace(&key(), MARKER));
    assert_eq!((ran.status, ran.stderr.as_str()), (0, ""));
}

#[test]
fn clean_text_leaves_a_pipe_before_the_input_ends() {
    let project = Project::with(&[]);
    let mut scan = command(&project.path(""), "scan");
    let mut scan = scan
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let (mut input, key) = (scan.stdin.take().unwrap(), key());
    input
        .write_all(format!("id {}", &key[..9]).as_bytes())
        .unwrap();
    let mut early = [0; 3];
    scan.stdout
        .as_mut()
        .unwrap()
        .read_exact(&mut early)
        .unwrap();
    assert_eq!(&early, b"id ");
    input.write_all(&key.as_bytes()[9..]).unwrap();
    drop(input);
    assert_eq!(scan.wait_with_output().unwrap().stdout, MARKER.as_bytes());
}

#[test]
fn a_block_exits_with_1_and_prints_no_secret() {
    let entry = "guardrail: {stage: input, detectors: [{type: secrets, action: block}]}";
    let ran = with_entry(entry, &format!("id {} ok", key())).run("scan in.txt --verdicts");
    assert_eq!((ran.status, ran.stdout.as_str()), (1, ""));
    assert!(
        ran.stderr.contains("guardrail_blocked") && ran.stderr.contains(r#""outcome":"blocked""#)
    );
    assert!(!ran.stderr.contains("FAKE"));
}

#[test]
fn a_scope_must_be_selected_and_a_byte_order_mark_hides_nothing() {
    let entry = "scope: {models: [m]}, guardrail: {stage: output, detectors: [{type: regex, action: flag, patterns: ['^a']}]}";
    let project = with_entry(entry, "\u{feff}a");
    let ran = project.run("scan in.txt --model m");
    assert_eq!((ran.status, ran.stdout.as_str()), (0, "\u{feff}a"));
    assert!(ran.stderr.contains("flagged, 1 found (custom)"));
    let ran = project.run("scan in.txt");
    assert!(
        ran.status == 2 && ran.stdout.is_empty() && ran.stderr.contains("no guardrail applies")
    );
}

#[test]
fn text_that_cannot_be_checked_does_not_pass() {
    let entry = "guardrail: {stage: output, detectors: [{type: http, action: mask, url: 'http://c.example.test'}]}";
    let ran = with_entry(entry, "text").run("scan in.txt");
    assert!(ran.status == 2 && ran.stdout.is_empty() && ran.stderr.contains("only the gateway"));

    let project = Project::with(&[]);
    for bytes in [&b"\xff\xfea\0"[..], b"cut \xe9\x9b"] {
        project.write("in.txt", bytes);
        let ran = project.run("scan in.txt");
        assert!(
            ran.status == 2 && ran.stderr.contains("not UTF-8"),
            "{ran:?}"
        );
    }
}
