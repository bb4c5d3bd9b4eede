//! Rate limits. The narrowest entry wins, so adding one can loosen another.

use std::cmp::Reverse;

use super::Direction;
use super::report::{Report, both_ways, code};
use super::scopes::{ByIds, covers, covers_models, includes, shared};
use crate::Policy;
use crate::scope::Scope;
use crate::throttle::{Class, RateLimitSpec, Unit};

/// The ids of what the entry's class counts.
fn ids(entry: &RateLimitSpec) -> &[u32] {
    match entry.class() {
        Class::Agent => &entry.scope.agent_ids,
        Class::User => &entry.scope.user_ids,
        Class::Project => &entry.scope.project_ids,
    }
}

pub(super) fn compare(old: &Policy, new: &Policy, report: &mut Report) {
    if old.file().rate_limits == new.file().rate_limits {
        return;
    }
    for class in [Class::Agent, Class::User, Class::Project] {
        for unit in [Unit::Requests, Unit::Tokens] {
            let [before, after] = [old, new].map(|policy| {
                let entries = policy.file().rate_limits.iter();
                let counting =
                    entries.filter(|it| it.class() == class && it.rate_limit.of(unit) > 0);
                ByIds::new(counting.collect(), |entry| ids(entry))
            });
            for (stricter, other, direction) in both_ways(&before, &after) {
                for entry in &stricter.all {
                    let (peers, others) = (stricter.near(ids(entry)), other.near(ids(entry)));
                    if let Some(message) = difference(entry, &peers, &others, unit, direction) {
                        report.add(direction, &format!("rate_limits.{}", entry.name), message);
                    }
                }
            }
        }
    }
}

/// How `others` let through more than `entry` does, where it wins among its `peers`.
fn difference(
    entry: &RateLimitSpec,
    peers: &[&RateLimitSpec],
    others: &[&RateLimitSpec],
    unit: Unit,
    direction: Direction,
) -> Option<String> {
    let limit = entry.rate_limit.of(unit);
    if !others
        .iter()
        .any(|other| covers(&other.scope, &entry.scope))
    {
        let overlaps = others
            .iter()
            .any(|other| shared(&other.scope, &entry.scope).is_some());
        let calls = if overlaps { "some calls" } else { "its calls" };
        let state = direction.words("no longer", "now");
        return Some(format!(
            "{calls} are {state} held to {limit} {unit} a minute"
        ));
    }
    let rival = others.iter().find(|rival| {
        (rival.rate_limit.of(unit) > limit || splits(rival, entry))
            && shared(&rival.scope, &entry.scope).is_some_and(|calls| {
                can_win(entry, peers, &calls) && can_win(rival, others, &calls)
            })
    })?;
    let (name, theirs) = (code(&rival.name), rival.rate_limit.of(unit));
    Some(
        match (rival.name == entry.name && theirs > limit, direction) {
            (true, Direction::Looser) => format!("raised from {limit} to {theirs} {unit} a minute"),
            (true, _) => format!("lowered from {theirs} to {limit} {unit} a minute"),
            (false, Direction::Looser) => {
                format!(
                    "some of its calls now count under {name}, at {theirs} {unit} a minute, and not toward its {limit}"
                )
            }
            (false, _) => format!(
                "calls that counted under {name}, at {theirs} {unit} a minute, now count toward {limit}"
            ),
        },
    )
}

fn can_win(entry: &RateLimitSpec, among: &[&RateLimitSpec], calls: &Scope) -> bool {
    let rank = |entry: &RateLimitSpec| (Reverse(entry.scope.narrowness()), entry.name.clone());
    !among
        .iter()
        .any(|other| covers(&other.scope, calls) && rank(other) < rank(entry))
}

/// Whether `rival` gives a counter of their own to calls that share one under `entry`.
fn splits(rival: &RateLimitSpec, entry: &RateLimitSpec) -> bool {
    let (part, whole) = (&rival.scope, &entry.scope);
    !covers_models(part, whole)
        || !part.user_ids.is_empty() && whole.user_ids.is_empty()
        || entry.class() == Class::User && !includes(&part.project_ids, &whole.project_ids)
}
