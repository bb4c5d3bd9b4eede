use elitea_policy::breaker::{self, Activity, Limits, Override, Rule, Settings, ToolCall};
use elitea_policy::caps::Cap;
use elitea_policy::supervision::{Ending, Spend};
use elitea_policy::{Money, Policy, PolicyError, Tier};
use proptest::prelude::*;
use serde_json::{Value, from_value, json};

fn limits(own: Value) -> Limits {
    Policy::default().breaker_limits(Tier::High, &from_value(own).unwrap())
}

fn runs(failed: usize, succeeded: usize) -> Activity {
    let latest_runs_failed = [vec![true; failed], vec![false; succeeded]].concat();
    Activity {
        latest_runs_failed,
        ..Activity::default()
    }
}

#[test]
fn the_error_rate_needs_a_full_window_and_more_than_the_limit() {
    let limits = limits(json!({}));
    assert_eq!(breaker::judge(&limits, &runs(19, 0)), None);
    assert_eq!(breaker::judge(&limits, &runs(10, 10)), None);
    let expected = json!({
        "rule": "error_rate", "observed": 55, "threshold": 50, "unit": "percent",
        "tier": "high", "window_runs": 20, "failed_runs": 11,
    });
    assert_eq!(json!(breaker::judge(&limits, &runs(11, 30))), expected);
}

#[test]
fn the_first_rule_to_trip_wins() {
    let limits = limits(json!({"spend_per_hour_usd": 5, "runs_per_hour": 30}));
    let rule = |spend: f64, ended: u32, failures: u32| {
        let activity = json!({
            "spend_last_hour": spend,
            "runs_last_hour": ended,
            "streak": {"execution_id": "r", "tool_name": "t", "failures": failures},
            "latest_runs_failed": vec![true; 20],
        });
        breaker::judge(&limits, &from_value(activity).unwrap())
            .unwrap()
            .rule
    };
    assert_eq!(rule(5.0001, 31, 5), Rule::SpendPerHour);
    assert_eq!(rule(5.0, 31, 5), Rule::RunsPerHour);
    assert_eq!(rule(5.0, 30, 5), Rule::ToolFailureStreak);
    assert_eq!(rule(5.0, 30, 4), Rule::ErrorRate);
}

#[test]
fn only_a_success_of_the_same_tool_ends_a_streak() {
    // A capital letter is a failure of that tool.
    let streak = |calls: &str| {
        let call = |name: char| ToolCall {
            toolkit: "kit".into(),
            tool: name.to_lowercase().to_string(),
            failed: name.is_uppercase(),
        };
        let calls: Vec<_> = calls.chars().map(call).collect();
        breaker::longest_streak("r", &calls).map(|streak| (streak.tool_name, streak.failures))
    };
    assert_eq!(streak("AbABA"), Some(("a".into(), 3)));
    assert_eq!(streak("AAaAA"), Some(("a".into(), 2)));
    assert_eq!(streak("BBBbA"), Some(("b".into(), 3)));
    assert_eq!(streak("abc"), None);
}

#[test]
fn a_storm_is_more_failing_agents_than_the_limit() {
    let failing = breaker::judge(&limits(json!({})), &runs(20, 0)).unwrap();
    let busy = Activity {
        runs_last_hour: 2,
        ..Activity::default()
    };
    let busy = breaker::judge(&limits(json!({"runs_per_hour": 1})), &busy).unwrap();
    let settings = Settings::default();
    assert!(!breaker::is_storm(
        &settings,
        [&failing; 5].into_iter().chain([&busy; 9])
    ));
    assert!(breaker::is_storm(&settings, [&failing; 6]));
    assert!(!breaker::is_storm(
        &Settings {
            storm_limit: 0,
            ..settings
        },
        [&failing; 99]
    ));
}

#[test]
fn an_override_that_loosens_names_its_fields() {
    let check = |own: Value| limits(json!({})).check_override(&from_value(own).unwrap());
    assert_eq!(
        check(json!({"error_rate_percent": 30, "spend_per_hour_usd": 5, "runs_per_hour": 0})),
        Ok(())
    );
    let loose =
        json!({"error_rate_percent": 0, "error_rate_window_runs": 21, "tool_failure_streak": 6});
    let error = PolicyError::from(check(loose).unwrap_err());
    assert_eq!(error.code(), "circuit_breaker_override_loosens");
    let fields = json!([
        "error_rate_percent",
        "error_rate_window_runs",
        "tool_failure_streak"
    ]);
    assert_eq!(error.details()["fields"], fields);
    for out_of_range in [
        json!({"tool_failure_streak": 1}),
        json!({"error_rate_window_runs": 4}),
    ] {
        let error = PolicyError::from(check(out_of_range).unwrap_err());
        assert_eq!(error.code(), "circuit_breaker_override_invalid");
    }
}

#[test]
fn the_tier_decides_who_resumes() {
    let policy = Policy::from_yaml("version: 1\ntiers: {medium: {circuit_breaker: {resume_requires: two_person}}, high: {circuit_breaker: {runs_per_hour: 9}}}").unwrap();
    let rule = |tier| {
        policy
            .breaker_limits(tier, &Override::default())
            .resume_requires
            .as_str()
    };
    assert_eq!(
        Tier::ALL.map(rule),
        ["any_admin", "two_person", "governance_role", "two_person"]
    );
}

#[test]
fn cancels_and_cap_stops_are_neither_failures_nor_runs() {
    assert_eq!(Ending::failed("boom").counts_as_failed(), Some(true));
    assert_eq!(Ending::cancelled("stopped").counts_as_failed(), None);
    for cap in Cap::ALL {
        assert_eq!(Ending::at_cap(cap).counts_as_failed(), None);
        assert_eq!(
            Ending::at_cap(cap).then(Ending::cancelled("stopped")),
            Ending::at_cap(cap)
        );
        assert_eq!(
            Ending::cancelled("stopped").then(Ending::at_cap(cap)),
            Ending::at_cap(cap)
        );
    }
}

proptest! {
    #![proptest_config(crate::support::seeded(256))]

    #[test]
    fn no_override_loosens_a_limit(numbers in any::<[Option<u8>; 5]>()) {
        let [percent, window, streak, spend, ended] = numbers.map(|n| n.map(u32::from));
        let own = Override {
            error_rate_percent: percent,
            error_rate_window_runs: window,
            tool_failure_streak: streak,
            spend_per_hour_usd: spend.map(Money::from_dollars),
            runs_per_hour: ended,
        };
        let tier = limits(json!({"runs_per_hour": 100}));
        prop_assert_eq!(tier.loosened_by(&tier.tightened(&own)), Vec::<&str>::new());
    }

    #[test]
    fn a_call_counts_once_whoever_reports_it(calls in prop::collection::vec((1..1000u64, any::<bool>()), 0..20)) {
        let sum = |keep: fn(bool) -> bool| {
            Money::from_nanos(calls.iter().filter(|(_, proxied)| keep(*proxied)).map(|(cost, _)| cost).sum())
        };
        let (all, proxied, direct) = (sum(|_| true), sum(|proxied| proxied), sum(|proxied| !proxied));
        let mut spend = Spend { gateway: proxied, ..Spend::default() };
        prop_assert_eq!(spend.total(), proxied);
        // A worker may count everything, or only what the gateway cannot see.
        spend.report(direct, direct);
        prop_assert_eq!(spend.total(), all);
        spend.report(all, direct);
        prop_assert_eq!(spend.total(), all);
    }
}
