//! Guardrails. This file holds what their tests share.

mod checks;
mod classifiers;
mod patterns;
mod secrets;
mod settings;
mod streams;

use elitea_policy::guardrail::{Guardrail, Refused, Stream};
use elitea_policy::{SettingError, document};
use serde_json::{Value, json};

const AWS: &str = "[REDACTED:aws-access-key-id]";
const GITHUB: &str = "[REDACTED:github-token]";

fn fake(prefix: &str, times: usize) -> String {
    prefix.to_owned() + &"FAKE".repeat(times)
}

fn key() -> String {
    fake("AKIA", 4)
}

fn token() -> String {
    fake("ghp_", 9)
}

fn jwt(times: usize) -> String {
    [fake("eyJ", 3), fake("eyJ", times), fake("", 3)].join(".")
}

fn pem_line(word: &str) -> String {
    format!("-----{word} RSA PRIVATE {}-----", "KEY")
}

fn pem(lines: usize) -> String {
    let body = (fake("", 16) + "\n").repeat(lines);
    format!("{}\n{body}{}", pem_line("BEGIN"), pem_line("END"))
}

fn compile(entry: &Value) -> Result<Guardrail, SettingError> {
    Guardrail::new(document::from_json(entry)?)
}

fn guardrail(stage: &str, detectors: Value) -> Guardrail {
    compile(&json!({"guardrail": {"stage": stage, "detectors": detectors}})).unwrap()
}

fn secrets(action: &str) -> Guardrail {
    guardrail("output", json!([{"type": "secrets", "action": action}]))
}

fn masking(patterns: &[&str], terms: &[&str]) -> Guardrail {
    let detector = json!({"type": "regex", "action": "mask", "label": "x", "patterns": patterns, "terms": terms});
    guardrail("output", json!([detector]))
}

/// `text` in chunks of these sizes, over and over, each rounded up to whole characters.
fn chunks<'t>(mut text: &'t str, sizes: &[usize]) -> impl Iterator<Item = &'t str> {
    sizes.iter().cycle().map_while(move |&size| {
        let chunk;
        (chunk, text) = text.split_at(text.ceil_char_boundary(size));
        (!chunk.is_empty()).then_some(chunk)
    })
}

/// What a stream gives, and how it ends.
fn streamed(stream: &mut Stream, text: &str, sizes: &[usize]) -> (String, Option<Refused>) {
    let mut given = String::new();
    let pushed =
        chunks(text, sizes).try_for_each(|chunk| stream.push(chunk).map(|part| given += &part));
    let ended = pushed.and_then(|()| stream.finish().map(|part| given += &part));
    (given, ended.err())
}

#[track_caller]
fn assert_stream_equals_whole(guardrail: &Guardrail, text: &str, sizes: &[usize]) {
    let (whole, mut stream) = (guardrail.check(text), guardrail.stream());
    let (given, refused) = streamed(&mut stream, text, sizes);
    assert_eq!(
        refused.as_ref(),
        whole.report.refusal(),
        "{text:?} in {sizes:?}"
    );
    if refused.is_none() {
        assert_eq!(given, whole.text, "{text:?} in {sizes:?}");
        assert_eq!(stream.verdicts(), whole.verdicts(), "{text:?} in {sizes:?}");
    }
}
