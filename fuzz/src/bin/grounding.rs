//! Grounding's spans cut the answer at whole characters, and no text closes its envelope.
#![no_main]

use std::sync::LazyLock;

use elitea_policy::grounding::grounding;
use elitea_policy::untrusted::envelope;
use regex::Regex;

static TAG: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"<\s*/?\s*(?i-u:untrusted)").unwrap());

libfuzzer_sys::fuzz_target!(|text: &str| {
    let counts = grounding(text, 4).unwrap();
    assert!(counts.sources_cited <= 4 && counts.uncited_spans <= counts.claim_spans);
    assert_eq!(counts.uncited.len(), counts.uncited_spans.min(64));
    assert!(counts.uncited.is_sorted_by(|a, b| a.end <= b.start));
    let units: Vec<u16> = text.encode_utf16().collect();
    for span in &counts.uncited {
        assert!(
            !String::from_utf16(&units[span.start..span.end])
                .unwrap()
                .trim()
                .is_empty()
        );
    }
    // More sources can only turn invalid markers into citations.
    let more = grounding(text, 9).unwrap();
    assert!(more.claim_spans == counts.claim_spans && more.uncited_spans <= counts.uncited_spans);

    assert_eq!(TAG.find_iter(&envelope(text, text)).count(), 2);
});
