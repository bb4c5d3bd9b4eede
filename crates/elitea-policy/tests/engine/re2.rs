use elitea_policy::contract::OutputContract;
use elitea_policy::re2::check;
use proptest::prelude::*;
use serde_json::json;

use crate::support::{conformance_cases, seeded};

fn compiles_within_a_mebibyte(pattern: &str) -> bool {
    let mut anchored = regex::RegexBuilder::new(&format!("^(?:{pattern})$"));
    regex::Regex::new(pattern).is_ok() && anchored.size_limit(1 << 20).build().is_ok()
}

#[test]
fn the_conformance_cases_agree() {
    let Some(cases) = conformance_cases("output-contract-regex-v1.json", "cases") else {
        return;
    };
    assert_eq!(cases.len(), 61);
    for case in cases {
        let pattern = case["pattern"].as_str().unwrap();
        assert_eq!(
            check(pattern).is_ok(),
            case["main"],
            "{pattern}: {:?}",
            check(pattern)
        );
        assert_eq!(
            compiles_within_a_mebibyte(pattern),
            case["worker"],
            "{pattern}"
        );
    }
}

#[test]
fn a_refusal_points_at_the_place_and_names_the_fix() {
    for (pattern, place, fix) in [
        (r"x\Qa.b\Ey", r"\Qa.b\E", r"a\.b"),
        (r"é\012", r"\012", r"\x0A"),
        (r"(a)\1", r"\1", "repeat the group"),
        (r"a(?<!b)", "(?<!", "surrounding"),
        (r"ab{2, 3}c", "{2, 3}", r"\{"),
        (r"ab{02}", "{02}", r"\{"),
        (r"a{", "{", r"\{"),
        (r"(?P<1st>a)", "1", "no digit first"),
        (r"(?P<a.b>a)", "a.b", "ASCII letters"),
        (r"(?P<n>a)(?P<n>b)", "n", "rename"),
        (r"a\p{^L}", r"\p{^L}", r"\P{"),
        (r"[\p{Cs}]", r"\p{Cs}", "remove"),
        (r"\p{Emoji}", r"\p{Emoji}", r"\p{Greek}"),
        (r"\p{sc=Greek}", r"\p{sc=Greek}", r"\p{Greek}"),
        (r"\p{Grek}", r"\p{Grek}", r"\p{Greek}"),
        (r"\x{DC00}", "DC00", "whole code point"),
        (r"\u00e9", r"\u00e9", r"\x{"),
        (r"a\>", r"\>", r"\b"),
        (r"\b{end}", r"\b{end}", r"\b"),
        (r"[a[bc]]", "[bc]", r"\["),
        (r"[a-z&&b]", "&&", "backslash"),
        (r"[a-z--b]", "--", "backslash"),
        (r"[--a]", "--", "backslash"),
        (r"[]-a]", "]-", r"\]"),
        (r"[\d-z]", r"\d", "first or last"),
        (r"[[:digit:]-z]", "[:digit:]-", "first or last"),
        (r"(?x)a b", "x", "flags"),
        (r"a++", "+", "group"),
        (r"(a{100}){11}", "{100}", "lower the count"),
        (r"id-\w{10}-\d{2}", r"\w{10}", "ASCII class"),
        ("a\0", "\0", r"\x00"),
    ] {
        let refusal = check(pattern).unwrap_err();
        assert_eq!(&pattern[refusal.span()], place, "{pattern}");
        assert!(refusal.fix().contains(fix), "{pattern}: {refusal}");
    }
}

#[test]
fn everyday_patterns_pass() {
    for pattern in [
        r"[a-z0-9-_]+",
        r"[-a-]",
        r"[[:alpha:]-]",
        r"\p{Thai}\p{Han}\p{Any}",
        r"(?is:a+?)\z",
        r"a{0}\B",
    ] {
        assert_eq!(check(pattern).err(), None, "{pattern}");
    }
}

#[test]
fn the_estimate_follows_the_published_costs() {
    let cost = |pattern| check(pattern).unwrap() - 512;
    assert_eq!(cost("aé"), 3 * 40);
    assert_eq!(cost("."), 1304);
    assert_eq!(cost("(?s)."), 1304);
    assert_eq!(cost("[a-z]"), 128 + 112 + 2);
    assert_eq!(cost("(?i)a"), 128 + 2 * (112 + 2));
    assert_eq!(cost("(a+)"), 96 + 96 + 40);
    assert_eq!(cost("a{2,4}"), 4 * 40 + 4 * 96);
    assert!((120 << 10..140 << 10).contains(&cost(r"\w")));
}

#[test]
fn limits_hold_just_past_their_edge() {
    let nested = |open: &str, depth| format!("{}a{}", open.repeat(depth), ")".repeat(depth));
    for (within, past) in [
        ("a".repeat(1024), "a".repeat(1025)),
        (nested("(?:", 100), nested("(?:", 101)),
        (nested("(", 98), nested("(", 99)),
        ("a{1000}".into(), "a{1001}".into()),
        (".{602}".into(), ".{603}".into()),
    ] {
        assert_eq!(check(&within).err(), None);
        assert!(check(&past).is_err(), "{past}");
    }
}

fn patterns() -> impl Strategy<Value = String> {
    let atoms = r"a é 🦊 . \d \D \s \w \W \b \B ^ $ \pL \PN \p{Greek} [^a] [a-z] [\w.-] [^\d\s] \x{1F600} (?i) (?s)";
    let atom = prop::sample::select(Vec::from_iter(atoms.split(' '))).prop_map(str::to_owned);
    atom.prop_recursive(4, 12, 3, |inner| {
        let operator = r"[*+?]\??|\{[1-9][0-9]{0,2},?\}|\{[0-3],[3-9][0-9]?\}";
        prop_oneof![
            prop::collection::vec(inner.clone(), 2..4).prop_map(|parts| parts.concat()),
            prop::collection::vec(inner.clone(), 2..4)
                .prop_map(|parts| format!("({})", parts.join("|"))),
            (inner, operator).prop_map(|(part, operator)| format!("(?:{part}){operator}")),
        ]
    })
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn every_accepted_pattern_compiles(pattern in patterns()) {
        if check(&pattern).is_ok() {
            prop_assert!(compiles_within_a_mebibyte(&pattern));
            let contract = json!({"type": "regex", "pattern": pattern});
            prop_assert!(OutputContract::new(&contract).is_ok());
        }
    }

    #[test]
    fn any_text_is_compilable_or_refused_at_a_real_place(
        patterns in prop::collection::vec(r"[\[\](){}\\^|*+?<>:,&~012pPQbxié -]{1,9}", 20),
    ) {
        for pattern in patterns {
            match check(&pattern) {
                Ok(_) => prop_assert!(compiles_within_a_mebibyte(&pattern), "{}", pattern),
                Err(refusal) => prop_assert!(pattern.get(refusal.span()).is_some(), "{}", pattern),
            }
        }
    }
}
