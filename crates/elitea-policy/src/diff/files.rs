//! The tiers of agent files, and the findings that are accepted.

use std::collections::{BTreeMap, BTreeSet};

use super::report::{Report, both_ways, code, listed};
use super::{Direction, gates};
use crate::breaker::Limits;
use crate::caps::Cap;
use crate::{Policy, Tier};

pub(super) fn compare(old: &Policy, new: &Policy, report: &mut Report) {
    let mut losses = BTreeMap::new();
    for (stricter, other, direction) in both_ways(old.file(), new.file()) {
        for agents in &stricter.agents {
            let covering = other
                .agents
                .iter()
                .filter(|wide| covers(&wide.files, &agents.files));
            let assured = covering.map(|wide| wide.tier).max().unwrap_or(Tier::Low);
            if assured < agents.tier {
                let (files, tier) = (code(&agents.files), agents.tier);
                let message = match direction {
                    Direction::Looser => {
                        format!("files in {files} can drop from {tier} to {assured}")
                    }
                    _ => format!("files in {files} rise from {assured} to {tier}"),
                };
                report.add(direction, "agents", message);
                if direction == Direction::Looser {
                    continue;
                }
                // Tiers do not inherit, and some of the files may have had any tier in between.
                let earlier = other.agents.iter().map(|entry| entry.tier).chain([assured]);
                for from in
                    BTreeSet::from_iter(earlier.filter(|from| (assured..tier).contains(from)))
                {
                    let lost = losses
                        .entry((from, tier))
                        .or_insert_with(|| lost_by_rising(new, from, tier));
                    if !lost.is_empty() {
                        let lost = listed(lost.iter().map(code));
                        let message = format!(
                            "files in {files} that rise from {from} to {tier} lose {lost}, since tiers do not inherit"
                        );
                        report.add(Direction::Looser, "agents", message);
                    }
                }
            }
        }
        for ignore in &other.ignore {
            let mut same_code = stricter
                .ignore
                .iter()
                .filter(|wide| wide.code == ignore.code);
            if !same_code.any(|wide| covers(&wide.files, &ignore.files)) {
                let state = direction.words("now", "no longer");
                let message = format!(
                    "{} is {state} ignored in {}",
                    code(&ignore.code),
                    code(&ignore.files)
                );
                report.add(direction, "ignore", message);
            }
        }
    }
}

/// The settings that hold an agent back at the tier `from`, and that the tier `to` does not match.
fn lost_by_rising(policy: &Policy, from: Tier, to: Tier) -> Vec<String> {
    let mut lost = Vec::from_iter(gates::lost_between(policy, from, to));
    if policy.requires_hitl(from) && !policy.requires_hitl(to) {
        lost.push(format!("tiers.{from}.require_hitl"));
    }
    let limit = |tier, cap| policy.tier_caps(tier).limit(cap).unwrap_or(u64::MAX);
    let caps = Cap::ALL
        .into_iter()
        .filter(|&cap| limit(to, cap) > limit(from, cap));
    lost.extend(caps.map(|cap| format!("tiers.{from}.run_caps.{cap}")));
    let file = policy.file();
    let breaker = |tier| {
        Limits::new(
            &file.circuit_breaker,
            tier,
            &file.tiers.get(tier).circuit_breaker,
        )
    };
    let limits = breaker(from).loosened_by(&breaker(to)).into_iter();
    lost.extend(limits.map(|limit| format!("tiers.{from}.circuit_breaker.{limit}")));
    lost
}

/// Whether `wide` is sure to match every file that `narrow` does.
fn covers(wide: &str, narrow: &str) -> bool {
    let [wide, narrow] = [wide, narrow].map(|files| files.trim_start_matches("./"));
    let folder = wide.trim_end_matches("/**").trim_end_matches('/');
    let is_literal = !folder.contains(['*', '?', '[', '{']);
    let below = narrow
        .strip_prefix(folder)
        .and_then(|rest| rest.strip_prefix('/'));
    wide == narrow
        || matches!(folder, "" | "." | "**")
        || is_literal
            && below.is_some_and(|rest| folder == wide || !rest.trim_matches('/').is_empty())
}
