//! A pattern that the checker accepts compiles within a worker's limit; a refusal has a real place.
#![no_main]

use elitea_policy::contract::OutputContract;
use elitea_policy::re2;
use regex::RegexBuilder;
use serde_json::json;

libfuzzer_sys::fuzz_target!(|input: &str| {
    let (pattern, answer) = input.split_once('\n').unwrap_or((input, "a"));
    if let Err(error) = re2::check(pattern) {
        assert!(pattern.get(error.span()).is_some(), "{error:?}");
        return;
    }
    let whole = RegexBuilder::new(&format!(r"\A(?:{pattern})\z"))
        .size_limit(1 << 20)
        .build()
        .unwrap();
    let contract = OutputContract::new(&json!({"type": "regex", "pattern": pattern})).unwrap();
    let expected = whole.is_match(answer) && !answer.trim().is_empty();
    assert_eq!(contract.validate(answer).valid, expected);
});
