//! `RUN_CAP_INVALID` and `RUN_CAP_ABOVE_TIER`.

use elitea_policy::caps::AuthorCapsError;
use elitea_policy::document::Entry;
use elitea_policy::{Policy, Refusal, Tier};
use std::collections::HashMap;

use crate::Draft;

pub(crate) fn check(policy: &Policy, tier: Tier, run_caps: &Entry<'_>) -> Vec<Draft> {
    let entries = run_caps.value.entries().iter();
    let spans: HashMap<&str, _> = entries.map(|entry| (&*entry.key, entry.key_span)).collect();
    let draft = |error: &AuthorCapsError| {
        let span = error.key().and_then(|key| spans.get(key));
        Draft {
            tier: (error.code() == "RUN_CAP_ABOVE_TIER").then_some(tier),
            ..Draft::refusal(error, span.copied().unwrap_or(run_caps.key_span))
        }
    };
    policy
        .author_caps_errors(tier, &run_caps.value.to_json())
        .iter()
        .map(draft)
        .collect()
}
