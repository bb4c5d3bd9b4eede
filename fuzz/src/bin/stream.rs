//! A stream gives what the whole text gives, however it is cut, and a block only after a prefix of
//! the masked text. A first line `/PATTERN` masks that pattern instead of the fixed ones.
//! Read as tool arguments, JSON stays JSON.
#![no_main]

use std::sync::LazyLock;

use elitea_policy::guardrail::{Guardrail, PieceKind};
use serde_json::{Value, json};

/// Stands for 16 characters of a token, which keeps inputs short and the seeds free of secrets.
const TOKEN_PART: &str = "§";
/// The first one stands for enough text to be skipped in lanes.
const GAP: &str = "¶";

static MASKING: LazyLock<Guardrail> = LazyLock::new(|| guardrail(masks()).unwrap());
static BLOCKING: LazyLock<Guardrail> = LazyLock::new(|| {
    let mut detectors = masks();
    detectors.push(json!({"name": "stop", "type": "regex", "action": "block", "terms": ["zebra"]}));
    guardrail(detectors).unwrap()
});

fn masks() -> Vec<Value> {
    vec![
        json!({"type": "secrets", "action": "mask"}),
        json!({"type": "regex", "action": "mask", "terms": ["falcon", "été bleu", "雪"], "patterns": [r"\bid-\d+\b", "a[bc]*d$"]}),
    ]
}

fn guardrail(detectors: Vec<Value>) -> Option<Guardrail> {
    let entry = json!({"guardrail": {"stage": "output", "detectors": detectors}});
    Guardrail::new(serde_json::from_value(entry).unwrap()).ok()
}

/// What the stream released, and whether it was refused.
fn streamed(guardrail: &Guardrail, text: &str, chunk_bytes: usize) -> (String, bool) {
    let (mut stream, mut released, mut rest) = (guardrail.stream(), String::new(), text);
    while !rest.is_empty() {
        let (chunk, after) = rest.split_at(rest.ceil_char_boundary(chunk_bytes));
        let Ok(part) = stream.push(chunk) else {
            return (released, true);
        };
        released += &part;
        rest = after;
    }
    match stream.finish() {
        Ok(part) => (released + &part, false),
        Err(_) => (released, true),
    }
}

fn compare(masking: &Guardrail, blocking: &Guardrail, text: &str) {
    let (masked, is_blocked) = (masking.check(text).text, blocking.check(text).blocked);
    for chunk_bytes in [1, 5, 67] {
        let (released, is_refused) = streamed(blocking, text, chunk_bytes);
        assert_eq!(is_refused, is_blocked, "in chunks of {chunk_bytes}");
        let expected = if is_refused {
            masked.get(..released.len())
        } else {
            Some(&*masked)
        };
        assert_eq!(Some(&*released), expected, "in chunks of {chunk_bytes}");
    }
}

libfuzzer_sys::fuzz_target!(|input: &str| {
    let is_json = |text: &str| serde_json::from_str::<Value>(text).is_ok();
    let arguments = MASKING.check_as(PieceKind::Arguments, input).text;
    assert!(is_json(&arguments) || !is_json(input));

    let input = input.replacen(GAP, &"no, ".repeat(1530), 1);
    match input
        .strip_prefix('/')
        .and_then(|rest| rest.split_once('\n'))
    {
        Some((pattern, text)) => {
            if let Some(own) = guardrail(vec![
                json!({"type": "regex", "action": "mask", "patterns": [pattern]}),
            ]) {
                compare(&own, &own, text);
            }
        }
        None => compare(
            &MASKING,
            &BLOCKING,
            &input.replace(TOKEN_PART, &"FAKE".repeat(4)),
        ),
    }
});
