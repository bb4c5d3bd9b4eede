//! The linter reads any bytes in any of its formats. Its findings are safe to print, and neither
//! CRLF nor a byte order mark changes them.
#![no_main]

use std::sync::LazyLock;

use elitea_policy::{Policy, Tier};
use elitea_policy_lint::{Linter, Source};

static LINTER: LazyLock<Linter> = LazyLock::new(|| {
    let policy = Policy::from_yaml("{version: 1, tiers: {high: {require_hitl: true}}}").unwrap();
    Linter::new(policy).with_tier(Some(Tier::High))
});

fn findings(name: &str, content: &[u8]) -> Vec<(&'static str, usize)> {
    let report = LINTER.lint([Source::new(name, content).chosen()]);
    for finding in &report.findings {
        let place = &finding.place;
        assert!(place.line >= 1 && place.column >= 1, "{finding:?}");
        assert!(
            place
                .excerpt
                .text
                .get(place.excerpt.marked.clone())
                .is_some(),
            "{finding:?}"
        );
        assert!(!finding.message.contains(char::is_control), "{finding:?}");
    }
    report
        .findings
        .iter()
        .map(|finding| (finding.code, finding.place.line))
        .collect()
}

libfuzzer_sys::fuzz_target!(|content: &[u8]| {
    let name = match content {
        [b'P', b'K', ..] => "a.agent.zip",
        [b'-', b'-', b'-', ..] => "a.agent.md",
        [b'{', ..] => "a.json",
        _ => "a.yaml",
    };
    let found = findings(name, content);
    LINTER.charts([LINTER.read(Source::new(name, content))], name);
    if let Ok(text) = str::from_utf8(content)
        && !name.ends_with(".zip")
        && !text.contains(['\r', '\0', '\u{FEFF}'])
    {
        let saved_on_windows = format!("\u{FEFF}{}", text.replace('\n', "\r\n"));
        assert_eq!(findings(name, saved_on_windows.as_bytes()), found);
    }
});
