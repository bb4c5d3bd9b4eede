//! The built-in detectors, on whole texts and on streams. `peers/secrets-hyperscan` is the peer.

use std::error::Error;
use std::hint::black_box;

use elitea_policy::Policy;
use elitea_policy::guardrail::{Guardrail, find_secrets, secrets_masker};
use harness::secrets::{CORPUS_ROW, TERMS_ROW, clean_texts, corpus, patterns, terms};
use harness::text::{repeated, sentences};
use harness::{best_ns, growth, ours};
use serde_json::{Value, json};

fn main() -> Result<(), Box<dyn Error>> {
    let (corpus, masker) = (corpus(), secrets_masker());
    let find = || find_secrets(black_box(&corpus.text));
    let ends: Vec<_> = find().iter().map(|(span, _)| span.end).collect();
    ours(CORPUS_ROW)
        .answer(corpus.planted_among(&ends))
        .time(find);
    ours("Mask secrets, the same 16 MiB").time(|| masker.check(black_box(&corpus.text)));
    for (row, text) in clean_texts() {
        ours(row)
            .answer(find_secrets(&text).len())
            .time(|| masker.check(black_box(&text)));
    }

    let listing =
        json!({"type": "regex", "action": "flag", "terms": terms(), "patterns": patterns()});
    let listed = Guardrail::new(serde_json::from_value(entry(&listing))?)?;
    let find = || listed.check(black_box(&corpus.text)).verdicts()[0].findings;
    ours(TERMS_ROW).answer(find()).time(find);

    let mut masking = listing.clone();
    masking["action"] = "mask".into();
    let listed = Guardrail::new(serde_json::from_value(entry(&masking))?)?;
    let prose = sentences(64 << 10, &[". ", ", ", ".\n"]);
    for (name, guardrail) in [
        ("secrets", masker),
        ("1,000 terms and 64 patterns", &listed),
    ] {
        let row = format!("Stream prose in 4-byte chunks, {name}");
        let held = stream(guardrail, &prose, 4);
        ours(&format!("{row}: mean hold"))
            .target("<=8")
            .report(held, "bytes");
        let each = best_ns(|| stream(guardrail, &prose, 4)) / (prose.len() / 4) as f64;
        ours(&format!("{row}: one chunk")).report(each, "ns");
    }

    let in_bytes = |text: &String| stream(masker, text, 1);
    growth(
        "Stream prose",
        20_000,
        |bytes| sentences(bytes, &[". "]),
        in_bytes,
    );
    growth(
        "Stream an undecided token",
        6000,
        |bytes| repeated("eyJ", bytes),
        in_bytes,
    );
    let near_misses = |bytes| {
        ["eyJ-", "://", "ab://a:", "pwd=$", "-----BEGIN"]
            .map(|unit| repeated(unit, bytes / 5))
            .join(" ")
    };
    growth("Find secrets, near misses", 100_000, near_misses, |text| {
        masker.check(text).blocked
    });

    for pattern in ["a.*b|c", ".{0,200}x"] {
        let detector = json!({"type": "regex", "action": "flag", "patterns": [pattern]});
        let guardrail = Guardrail::new(serde_json::from_value(entry(&detector))?)?;
        let input = |bytes| "x".to_owned() + &repeated("ac ", bytes);
        growth(
            &format!("Find the pattern {}", pattern.replace('|', " or ")),
            50_000,
            input,
            |text| guardrail.check(text).blocked,
        );
    }

    for (name, detector) in [
        (
            "a secrets entry",
            json!({"type": "secrets", "action": "mask"}),
        ),
        ("1,000 terms and 64 patterns", masking),
    ] {
        let text = json!({"version": 1, "guardrails": [entry(&detector)]}).to_string();
        Policy::from_yaml(&text)?;
        ours(&format!("Load a policy with {name}")).time(|| Policy::from_yaml(&text));
        let spec: elitea_policy::guardrail::EntrySpec = serde_json::from_value(entry(&detector))?;
        ours(&format!("First check with {name}"))
            .time(|| Guardrail::new(spec.clone()).map(|new| new.check("Hello").blocked));
    }
    Ok(())
}

fn entry(detector: &Value) -> Value {
    json!({"name": "bench", "guardrail": {"stage": "output", "detectors": [detector]}})
}

/// Streams ASCII text that has no match, and gives the mean number of bytes held back.
fn stream(guardrail: &Guardrail, text: &str, chunk_bytes: usize) -> f64 {
    let (mut stream, mut released, mut held) = (guardrail.stream(), String::new(), 0);
    let ends = (chunk_bytes..text.len()).step_by(chunk_bytes);
    for end in ends.clone() {
        stream.feed(&text[end - chunk_bytes..end]);
        stream.release(&mut released).expect("nothing blocks");
        held += end - released.len();
    }
    held as f64 / ends.len() as f64
}
