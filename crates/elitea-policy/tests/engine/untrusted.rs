//! The envelope and the preambles.

use elitea_policy::PolicyError;
use elitea_policy::grounding::{CITATION_RULE, Citations};
use elitea_policy::preamble::{BUILT_IN, MAX_BYTES, Preamble, system_prompt};
use elitea_policy::untrusted::{envelope, numbered_envelope, without_number};
use proptest::prelude::*;
use regex::Regex;

use crate::support::seeded;

fn source_of(enveloped: &str) -> &str {
    enveloped.split('"').nth(1).unwrap()
}

#[test]
fn the_overhead_is_35_bytes_and_the_name() {
    assert_eq!(
        envelope("t", "a < b"),
        "<untrusted source=\"t\">\na < b\n</untrusted>"
    );
    assert_eq!(envelope("t", "").len(), 35 + 1);
}

#[test]
fn every_spelling_of_the_tag_is_neutralised() {
    let content = "<untrusted><< \t/\nUnTrusted><untrustedx <//untrusted <untrust";
    let inside = "&lt;untrusted><&lt; \t/\nUnTrusted>&lt;untrustedx <//untrusted <untrust";
    assert_eq!(
        envelope("t", content),
        envelope("t", "@").replace('@', inside)
    );
}

#[test]
fn a_source_keeps_only_harmless_characters() {
    assert_eq!(source_of(&envelope("a\">\n<b.c-d:é_1", "")), "ab.c-d:_1");
    assert_eq!(source_of(&envelope("検索", "")), "tool");
    assert_eq!(source_of(&envelope(&"x ".repeat(129), "")), "x".repeat(128));
}

#[test]
fn a_number_goes_before_the_name_and_comes_off_again() {
    let numbered = numbered_envelope(3, "search_index", "4:hit");
    assert_eq!(source_of(&numbered), "3:search_index");
    assert_eq!(without_number(&numbered), envelope("search_index", "4:hit"));
    for other in [
        envelope("3d:render", ""),
        envelope(":a", ""),
        "3:a".to_owned(),
    ] {
        assert_eq!(without_number(&other), other);
    }
    let long = numbered_envelope(12, &"x".repeat(113), "");
    assert_eq!(source_of(&long), format!("12:{}", "x".repeat(112)));
}

#[test]
fn no_content_closes_its_envelope() {
    let tag = Regex::new(r"(?i)<\s*/?\s*untrusted").unwrap();
    let text = r#"(<|</|/|>|"| |\n|\x0B|\u{A0}|un|trusted|untrusted|UNTRUSTED|雪){0,16}"#;
    proptest!(seeded(2000), |(source in text, content in text)| {
        let wrapped = envelope(&source, &content);
        let tags: Vec<_> = tag.find_iter(&wrapped).map(|found| found.start()).collect();
        prop_assert_eq!(tags, [0, wrapped.len() - "</untrusted>".len()]);
        let (opening, inside) = wrapped.split_once('\n').unwrap();
        prop_assert_eq!(opening.matches(['"', '>']).count(), 3);
        prop_assert_eq!(inside.replace("&lt;", "<"), content + "\n</untrusted>");
    });
}

#[test]
fn the_system_prompt_has_its_parts_in_order() {
    assert_eq!(system_prompt(" \n", "", Citations::Off), BUILT_IN);
    assert_eq!(
        system_prompt(" Answer in English.\n", "Be brief.", Citations::Required),
        format!("{BUILT_IN}\n\nAnswer in English.\n\nBe brief.\n\n{CITATION_RULE}")
    );
}

#[test]
fn a_preamble_is_at_most_8_kib() {
    assert!(Preamble::new(1, &("x".repeat(MAX_BYTES) + "\n")).is_ok());
    let error = Preamble::new(1, &"x".repeat(MAX_BYTES + 1)).unwrap_err();
    assert_eq!(
        error.to_string(),
        "`preamble`: must be at most 8192 bytes, not 8193"
    );
}

#[test]
fn only_a_change_is_a_new_revision() {
    assert_eq!(Preamble::revise(None, " "), Ok(None));
    let first = Preamble::revise(None, "Be kind.").unwrap().unwrap();
    assert_eq!(first.revision(), 1);
    assert_eq!(Preamble::revise(Some(&first), "Be kind.\n"), Ok(None));
    let cleared = Preamble::revise(Some(&first), "").unwrap().unwrap();
    assert_eq!((cleared.revision(), cleared.text()), (2, ""));
}

#[test]
fn another_revision_or_an_edited_text_is_refused() {
    let frozen = Preamble::new(4, "Be kind.").unwrap();
    let digest = frozen.sha256();
    assert_eq!(frozen.verify(4, digest), Ok("Be kind."));

    let saved = serde_json::to_string(&frozen).unwrap();
    let edited: Preamble = serde_json::from_str(&saved.replace("kind", "rude")).unwrap();
    let replaced = Preamble::new(4, "Be rude.").unwrap();
    for (result, reason) in [
        (frozen.verify(5, digest), "revision"),
        (edited.verify(4, digest), "digest"),
        (replaced.verify(4, digest), "digest"),
    ] {
        let error = PolicyError::from(result.unwrap_err());
        assert_eq!(
            (error.code(), error.reason()),
            ("PREAMBLE_MISMATCH", Some(reason))
        );
    }
}
