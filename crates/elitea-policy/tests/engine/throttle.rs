//! Rate limits, on a simulated clock.

use std::collections::HashMap;

use elitea_policy::scope::{Caller, CallingAgent};
use elitea_policy::throttle::{
    Admission, Class, Counters, Minute, RateLimitSpec, RateLimited, ceilings, validate,
};
use elitea_policy::{PolicyError, Timestamp};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::support::seeded;

struct Limiter(Vec<RateLimitSpec>, Counters);

impl Limiter {
    fn new(entries: Value) -> Self {
        let entries: Vec<RateLimitSpec> = serde_json::from_value(entries).unwrap();
        validate(&entries).unwrap();
        Self(entries, Counters::default())
    }

    fn call(&mut self, caller: Caller<'_>, millis: i64) -> Result<Admission, RateLimited> {
        self.1.admit(ceilings(&self.0, &caller).ordered, at(millis))
    }

    fn refused_by(&mut self, caller: Caller<'_>) -> Option<Class> {
        let refusal = self.call(caller, 0).err();
        refusal.map(|refusal| refusal.ceiling.counter.class)
    }
}

fn at(millis: i64) -> Timestamp {
    Timestamp::from_millisecond(millis).unwrap()
}

fn requests(name: &str, scope: Value, limit: u64) -> Value {
    json!({"name": name, "scope": scope, "rate_limit": {"requests_per_min": limit}})
}

fn caller(project_id: u32, agent_id: u32, user_id: u32) -> Caller<'static> {
    Caller {
        project_id: Some(project_id),
        agent: CallingAgent::Known {
            project_id: 7,
            agent_id,
        },
        user_id: Some(user_id),
        model: Some("Big"),
        provider: None,
    }
}

#[test]
fn retry_after_counts_to_the_end_of_the_minute() {
    let mut limiter = Limiter::new(json!([requests("one", json!({}), 1)]));
    let anyone = Caller::default();
    limiter.call(anyone, 0).unwrap();
    for (millis, seconds) in [(0, 60), (58_200, 2), (59_999, 1)] {
        let refusal = limiter.call(anyone, millis).unwrap_err();
        assert_eq!(refusal.retry_after_seconds, seconds);
    }
    limiter.call(anyone, 60_000).unwrap();
    let error = PolicyError::from(limiter.call(anyone, 90_000).unwrap_err());
    assert_eq!(error.code(), "rate_limit_exceeded");
    assert_eq!(
        error.message(),
        "the project rate limit `one` allows 1 requests a minute; retry in 30 s"
    );
}

#[test]
fn a_call_is_given_back_only_to_its_own_minute() {
    let mut limiter = Limiter::new(json!([requests("one", json!({}), 1)]));
    let anyone = Caller::default();
    let first = limiter.call(anyone, 59_900).unwrap();
    let second = limiter.call(anyone, 60_000).unwrap();
    limiter.1.give_back(first);
    assert!(limiter.call(anyone, 60_200).is_err());
    assert!(
        limiter.call(anyone, 59_999).is_err(),
        "a late caller resets nothing"
    );
    limiter.1.give_back(second);
    assert!(limiter.call(anyone, 60_300).is_ok());
}

#[test]
fn agent_then_user_then_project_and_a_refusal_uses_nothing() {
    let mut limiter = Limiter::new(json!([
        requests("project", json!({}), 3),
        requests("user", json!({"user_ids": [1, 2]}), 2),
        requests(
            "agent",
            json!({"project_ids": [7], "agent_ids": [31, 32]}),
            1
        ),
    ]));
    assert_eq!(limiter.refused_by(caller(7, 31, 1)), None);
    assert_eq!(limiter.refused_by(caller(8, 31, 2)), Some(Class::Agent));
    assert_eq!(limiter.refused_by(caller(7, 40, 1)), None);
    assert_eq!(limiter.refused_by(caller(8, 32, 1)), Some(Class::User));
    assert_eq!(limiter.refused_by(caller(7, 40, 2)), None);
    assert_eq!(limiter.refused_by(caller(7, 32, 2)), Some(Class::Project));
    assert_eq!(limiter.refused_by(caller(8, 32, 2)), None);
}

#[test]
fn agents_and_users_together_count_each_pair() {
    let scope = json!({"project_ids": [7], "agent_ids": [31], "user_ids": [1, 2]});
    let mut limiter = Limiter::new(json!([requests("pair", scope, 1)]));
    let refusals = [1, 2, 1].map(|user| limiter.refused_by(caller(7, 31, user)));
    assert_eq!(refusals, [None, None, Some(Class::Agent)]);
}

#[test]
fn the_narrowest_entry_applies_and_a_missing_limit_lifts_nothing() {
    let narrow = json!({"project_ids": [7], "models": ["big"]});
    let limiter = Limiter::new(json!([
        requests("wide", json!({}), 1),
        requests("b", json!({"project_ids": [7]}), 20),
        requests("a", json!({"models": ["big"]}), 10),
        requests("empty", narrow.clone(), 0),
        {"name": "tokens", "scope": narrow, "rate_limit": {"tokens_per_min": 5}},
    ]));
    let found = ceilings(&limiter.0, &caller(7, 1, 1)).ordered;
    let found: Vec<_> = found.iter().map(|c| (&*c.counter.rule, c.limit)).collect();
    assert_eq!(found, [("tokens", 5), ("a", 10)]);
}

#[test]
fn the_token_ceiling_stops_the_call_after_the_one_that_crossed_it() {
    let mut limiter = Limiter::new(json!([{"name": "t", "rate_limit": {"tokens_per_min": 100}}]));
    let anyone = Caller::default();
    for tokens in [99, 500] {
        let admission = limiter.call(anyone, 0).unwrap();
        limiter.1.record_tokens(&admission, tokens, at(1));
    }
    assert_eq!(limiter.call(anyone, 2).unwrap_err().used, 599);
    assert!(limiter.call(anyone, 60_000).is_ok());
}

#[test]
fn an_unresolved_agent_is_reported_and_other_limits_still_hold() {
    let limiter = Limiter::new(json!([
        requests("agent", json!({"project_ids": [7], "agent_ids": [31]}), 1),
        requests("project", json!({}), 1),
    ]));
    let mut unknown = caller(7, 31, 1);
    unknown.agent = CallingAgent::Unresolved;
    let found = ceilings(&limiter.0, &unknown);
    assert!(found.agent_unresolved);
    assert_eq!(found.ordered.len(), 1);
}

#[test]
fn bad_entries_are_errors_with_their_place() {
    let many: Vec<u32> = (1..=101).collect();
    for (second, place) in [
        (requests("a", json!({}), 1), "[1].name"),
        (requests(" ", json!({}), 1), "[1].name"),
        (
            requests("b", json!({"agent_ids": [1]}), 1),
            "[1].scope.agent_ids",
        ),
        (
            requests("b", json!({"user_ids": many}), 1),
            "[1].scope.user_ids",
        ),
    ] {
        let entries = json!([requests("a", json!({}), 1), second]);
        let error = validate(&serde_json::from_value::<Vec<_>>(entries).unwrap()).unwrap_err();
        assert!(error.to_string().contains(place), "{error}");
    }
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn a_call_is_admitted_exactly_while_every_counter_has_room(
        calls in prop::collection::vec((7..9u32, 1..4u32, 0..9_000i64), 0..80),
    ) {
        let mut limiter = Limiter::new(json!([
            requests("project", json!({}), 5),
            requests("user", json!({"user_ids": [1, 2, 3]}), 3),
        ]));
        let (mut now, mut admitted) = (0, HashMap::new());
        for (project, user, step) in calls {
            now += step;
            let keys = [project, user].map(|id| (Minute::of(at(now)).0, id));
            let [by_project, by_user] = keys.map(|key| admitted.get(&key).copied().unwrap_or(0));
            let passed = limiter.call(caller(project, 1, user), now).is_ok();
            prop_assert_eq!(passed, by_project < 5 && by_user < 3);
            for key in keys {
                *admitted.entry(key).or_insert(0) += u32::from(passed);
            }
        }
    }
}
