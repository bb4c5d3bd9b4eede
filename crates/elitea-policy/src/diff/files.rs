//! The tiers of agent files, and the findings that are accepted.

use std::collections::{BTreeMap, BTreeSet};

use super::Direction;
use super::gates::Gates;
use super::report::{Report, both_ways, code, listed};
use crate::breaker::Limits;
use crate::caps::Cap;
use crate::policy::folders::{ByFolder, WILDCARDS, trimmed};
use crate::{Policy, Tier};

pub(super) fn compare(old: &Policy, new: &Policy, report: &mut Report) {
    compare_tiers(old, new, report);
    for (stricter, other, direction) in both_ways(&old.file().ignore, &new.file().ignore) {
        let accepted = ByFolder::from_iter(stricter.iter().map(|it| (&*it.files, it)));
        for ignore in other {
            let mut near = accepted.near(trimmed(&ignore.files));
            if !near.any(|wide| wide.code == ignore.code && covers(&wide.files, &ignore.files)) {
                let state = direction.words("now", "no longer");
                let (finding, files) = (code(&ignore.code), code(&ignore.files));
                report.add(
                    direction,
                    "ignore",
                    format!("{finding} is {state} ignored in {files}"),
                );
            }
        }
    }
}

fn compare_tiers(old: &Policy, new: &Policy, report: &mut Report) {
    let mut losses = BTreeMap::new();
    for (stricter, other, direction) in both_ways(&old.file().agents, &new.file().agents) {
        let other_tiers = BTreeSet::from_iter(other.iter().map(|entry| entry.tier));
        let other = ByFolder::from_iter(other.iter().map(|it| (&*it.files, it)));
        for agents in stricter {
            let near = other.near(trimmed(&agents.files));
            let covering = near.filter(|wide| covers(&wide.files, &agents.files));
            let assured = covering.map(|wide| wide.tier).max().unwrap_or(Tier::Low);
            let (files, tier) = (code(&agents.files), agents.tier);
            if assured >= tier {
                continue;
            }
            if direction == Direction::Looser {
                let message = format!("files in {files} can drop from {tier} to {assured}");
                report.add(direction, "agents", message);
                continue;
            }
            let message = format!("files in {files} rise from {assured} to {tier}");
            report.add(direction, "agents", message);
            // Tiers do not inherit, and some of the files may have had any tier in between.
            let between = other_tiers
                .range(assured..tier)
                .filter(|&&from| from != assured);
            for &from in [&assured].into_iter().chain(between) {
                let lost = losses.entry((from, tier));
                let lost = lost.or_insert_with(|| lost_by_rising(new, from, tier));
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
}

/// The settings that hold an agent back at the tier `from`, and that the tier `to` does not match.
fn lost_by_rising(policy: &Policy, from: Tier, to: Tier) -> Vec<String> {
    let mut lost = Vec::from_iter(Gates::of(policy).lost_between(from, to));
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
    let is_literal = !folder.contains(WILDCARDS);
    let below = narrow
        .strip_prefix(folder)
        .and_then(|rest| rest.strip_prefix('/'));
    wide == narrow
        || matches!(folder, "" | "." | "**")
        || is_literal
            && below.is_some_and(|rest| folder == wide || !rest.trim_matches('/').is_empty())
}
