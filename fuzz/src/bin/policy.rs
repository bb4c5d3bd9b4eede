//! A policy file loads or is refused at a real place, and one that loads means the same as JSON.
#![no_main]

use elitea_policy::approval::{Call, Effect};
use elitea_policy::{Policy, Tier};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let policy = match Policy::from_yaml(text) {
        Ok(policy) => policy,
        Err(error) => {
            assert!(text.is_char_boundary(error.span().start));
            assert!(!error.to_string().contains(char::is_control), "{error:?}");
            return;
        }
    };
    let json = serde_json::to_string(policy.file()).unwrap();
    let again = Policy::from_yaml(&json).unwrap();
    assert_eq!(again.file(), policy.file());

    for (toolkit, tool) in [("billing", "refund"), ("slack", "send_message")] {
        let mut call = Call::new(toolkit, tool, Tier::High);
        let unseen = policy.decide(&call);
        assert_eq!(unseen, again.decide(&call));
        assert_eq!(unseen, policy.explain(&call).decision);
        call.arguments = Some(r#"{"amount": 5}"#);
        // Keeping the arguments back must never get a call through.
        assert!(unseen.effect != Effect::Allow || policy.decide(&call).effect == Effect::Allow);
    }
});
