//! The first line is an output contract and the rest an answer. A verdict explains itself within
//! its limits, and for a schema it agrees with the check of a rule's `unless`.
#![no_main]

use elitea_policy::contract::OutputContract;
use elitea_policy::schema::Schema;
use serde_json::Value;

libfuzzer_sys::fuzz_target!(|input: &str| {
    let (stored, answer) = input.split_once('\n').unwrap_or((input, "{}"));
    let Ok(stored) = serde_json::from_str::<Value>(stored) else {
        return;
    };
    let Ok(contract) = OutputContract::new(&stored) else {
        return;
    };
    let verdict = contract.validate(answer);
    assert_eq!(verdict.keyword.is_none(), verdict.valid);
    if !verdict.valid {
        assert!(verdict.path.as_ref().unwrap().len() <= 256);
        assert!(contract.retry_message(&verdict).len() <= 2048);
    }
    let Some(schema) = stored.get("schema") else {
        return;
    };
    if verdict.valid {
        serde_json::from_str::<&serde_json::value::RawValue>(answer.trim()).unwrap();
    }
    // An `unless` also asserts formats, so it can only be the stricter of the two.
    if Schema::compile(schema).is_ok_and(|unless| unless.accepts(answer.trim()))
        && !input.contains("format")
    {
        assert!(verdict.valid, "{verdict:?}");
    }
});
