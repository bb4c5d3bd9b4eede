//! The built-in detectors, on whole texts and on streams. `peers/secrets-hyperscan` is the peer.

use std::error::Error;
use std::hint::black_box;

use bench::{entry, stream};
use elitea_policy::Policy;
use elitea_policy::guardrail::{Guardrail, find_secrets, secrets_masker};
use harness::secrets::{CORPUS_ROW, TERMS_ROW, clean_texts, corpus, patterns, terms};
use harness::text::sentences;
use harness::{best_ns, ours};
use serde_json::json;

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
