use elitea_policy::caps::{AuthorCaps, Cap, RunCaps};
use elitea_policy::prices::Usage;
use elitea_policy::run::{ModelCall, RunOptions};
use elitea_policy::{Money, Policy, PolicyError, Refusal, SignedDuration, Tier, Timestamp};
use serde_json::json;

use crate::support::policy;

const START: Timestamp = Timestamp::UNIX_EPOCH;

#[test]
fn an_author_can_lower_a_cap_but_not_raise_it() {
    let policy = policy("max_wall_seconds: 600\ntiers: {high: {run_caps: {max_tool_calls: 80}}}");
    let caps = |asked| policy.run_caps(Tier::High, &AuthorCaps::from_json(&asked).unwrap());
    assert_eq!(
        json!(
            caps(json!({"max_tool_calls": 80.0, "max_spend": 0.5, "max_model_turns": null}))
                .unwrap()
        ),
        json!({"max_wall_seconds": 600, "max_tool_calls": 80, "max_model_turns": 0, "max_spend": 0.5, "max_records_read": 0})
    );
    assert_eq!(
        json!(PolicyError::from(
            caps(json!({"max_tool_calls": 100})).unwrap_err()
        )),
        json!({
            "code": "RUN_CAP_ABOVE_TIER", "cap": "max_tool_calls", "tier": "high", "tier_cap": 80, "requested": 100,
            "message": "meta.run_caps.max_tool_calls is 100, above the platform cap 80 for high tier agents: \
                        an agent can lower a run cap, never raise it",
        })
    );
}

#[test]
fn author_caps_out_of_range_are_invalid() {
    let largest = json!({"max_model_turns": 100_000, "max_records_read": 1_000_000_000, "max_spend": 1_000_000});
    assert!(AuthorCaps::from_json(&largest).is_ok());
    for wrong in [
        json!([]),
        json!({"max_wall_seconds": 60}),
        json!({"max_tool_calls": 0}),
        json!({"max_tool_calls": -1}),
        json!({"max_tool_calls": 1.5}),
        json!({"max_tool_calls": "5"}),
        json!({"max_model_turns": 100_001}),
        json!({"max_records_read": 1_000_000_001}),
        json!({"max_spend": 1_000_000.000_1}),
        json!({"max_spend": 0.000_01}),
    ] {
        assert_eq!(
            AuthorCaps::from_json(&wrong).unwrap_err().code(),
            "RUN_CAP_INVALID",
            "{wrong}"
        );
    }
    let both = json!({"max_spnd": 1, "max_tool_calls": 201});
    let errors = Policy::default().author_caps_errors(Tier::Low, &both);
    assert!(errors[0].to_string().ends_with("did you mean max_spend?"));
    assert_eq!(errors[1].code(), "RUN_CAP_ABOVE_TIER");
}

#[test]
fn an_override_doubles_one_cap_and_turns_none_on() {
    let caps = RunCaps {
        max_tool_calls: 3,
        max_spend: "0.25".parse().unwrap(),
        ..RunCaps::default()
    };
    assert_eq!(
        caps.doubled(Cap::MaxSpend),
        RunCaps {
            max_spend: "0.5".parse().unwrap(),
            ..caps
        }
    );
    assert_eq!(caps.doubled(Cap::MaxModelTurns), caps);
}

#[test]
fn the_first_cap_reached_refuses_everything_after() {
    let options = RunOptions::new("r1", Tier::Low);
    let mut run = policy("max_wall_seconds: 60")
        .start_run(options, START)
        .unwrap();
    let caps = [60_000, 60_001, 0].map(|millis| {
        let now = START + SignedDuration::from_millis(millis);
        let refusal = run.before_model(ModelCall::default(), now).err();
        refusal.map(|error| error.details()["cap"].clone())
    });
    let wall = Some(json!("max_wall_seconds"));
    assert_eq!(caps, [None, wall.clone(), wall]);
}

#[test]
fn tokens_are_priced_exactly_and_rounded_up() {
    let policy = policy(
        "prices: {models: {Big: {input_per_million: 2.5, cached_input_per_million: 0.0375, output_per_million: 10}}}",
    );
    let usage = Usage {
        input_tokens: 1001,
        cached_input_tokens: 1,
        cache_write_tokens: 10,
        output_tokens: 100,
    };
    assert_eq!(
        policy.model_price("BIG").unwrap().cost(&usage),
        Money::from_nanos(3_500_038)
    );
    let counted_apart = Usage {
        input_tokens: 2,
        cache_write_tokens: 1000,
        ..Usage::default()
    };
    assert_eq!(
        policy.model_price("big").unwrap().cost(&counted_apart),
        Money::from_nanos(2_505_000)
    );
    assert_eq!(policy.model_price("small"), None);
}
