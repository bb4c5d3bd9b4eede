//! The strict JSON reader against `serde_json`: it accepts no more, and reads the same values.
#![no_main]

use elitea_policy::arguments::{Arguments, JsonFault};
use elitea_policy::splice::Json;
use serde_json::Value;
use serde_json::value::RawValue;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let is_json = serde_json::from_str::<&RawValue>(text).is_ok();
    let arguments = match Arguments::parse(text) {
        Ok(arguments) => arguments,
        Err(error) => {
            assert!(
                !(is_json && matches!(error.fault(), JsonFault::Syntax(_))),
                "{error}"
            );
            return;
        }
    };
    assert!(is_json);
    let read = |json: &str| serde_json::from_str::<Value>(json).ok();
    assert_eq!(read(arguments.canonical()), read(text));
    let again = Arguments::parse(arguments.canonical()).unwrap();
    assert_eq!(again.digest(), arguments.digest());
    assert_eq!(again.value_digest(), arguments.value_digest());

    let mut scratch = String::new();
    let json = Json::parse(text, &mut scratch).unwrap();
    assert_eq!(json.root().raw(), text.trim());
    let children = json
        .root()
        .items()
        .chain(json.root().members().map(|(_, value)| value));
    let no_change = children.map(|child| {
        assert!(Arguments::parse(child.raw()).is_ok());
        child.replace(child.raw())
    });
    assert_eq!(json.apply(no_change.collect()), text);
});
