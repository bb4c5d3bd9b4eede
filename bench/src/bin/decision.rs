//! The approval decision. Its peers are in `peers/decision-*`.

use std::collections::HashMap;
use std::error::Error;

use elitea_policy::approval::{Call, Effect};
use elitea_policy::{Policy, Tier};
use harness::decisions::{ROW, Workload, measure};
use harness::{ours, peer};

fn main() -> Result<(), Box<dyn Error>> {
    let workload = Workload::load()?;
    let policy = Policy::from_yaml(&workload.policy.to_string())?;
    let mut calls = Vec::new();
    for (tool, tier) in workload.requests() {
        calls.push(Call::new(&tool.toolkit, &tool.name, tier.parse::<Tier>()?));
    }
    let needs_approval = |call: &Call| policy.decide(call).effect == Effect::RequireApproval;
    measure(ours(ROW), &calls, needs_approval);

    let key = |call: &Call<'_>| {
        (
            call.tool.toolkit.to_owned(),
            call.tool.name.to_owned(),
            call.tier,
        )
    };
    let keys: Vec<_> = calls.iter().map(key).collect();
    let answers: HashMap<_, _> = calls
        .iter()
        .map(|call| (key(call), needs_approval(call)))
        .collect();
    measure(
        peer(ROW, "floor: std `HashMap` of the answers"),
        &keys,
        |key| answers[key],
    );
    Ok(())
}
