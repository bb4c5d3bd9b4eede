//! Settings that are one number, one choice or one text.

use std::collections::BTreeMap;

use super::report::{Report, both_ways, code};
use crate::breaker::Limits;
use crate::caps::TierCaps;
use crate::tools::MatchKey;
use crate::{Policy, Tier};

pub(super) fn compare_tiers(old: &Policy, new: &Policy, report: &mut Report) {
    let (old, new) = (old.file(), new.file());
    report.limit(
        "max_wall_seconds",
        old.max_wall_seconds,
        new.max_wall_seconds,
    );
    for tier in Tier::ALL {
        let (before, after) = (old.tiers.get(tier), new.tiers.get(tier));
        let protection = "requires a person on every path to a send or a payment in a pipeline";
        let setting = format!("tiers.{tier}.require_hitl");
        report.switch(
            &setting,
            before.require_hitl,
            after.require_hitl,
            protection,
        );
        compare_caps(tier, before.run_caps, after.run_caps, report);
        let before = Limits::new(&old.circuit_breaker, tier, &before.circuit_breaker);
        let after = Limits::new(&new.circuit_breaker, tier, &after.circuit_breaker);
        compare_breaker(before, after, report);
    }
    let (old, new) = (old.circuit_breaker, new.circuit_breaker);
    report.switch(
        "circuit_breaker.enabled",
        old.enabled,
        new.enabled,
        "stops failing agents",
    );
    let setting = "circuit_breaker.error_rate_window_runs";
    report.limit(
        setting,
        old.error_rate_window_runs,
        new.error_rate_window_runs,
    );
    // Past the storm limit the breaker stops nobody, so a lower one is looser and 0 is the tightest.
    let looser = new.storm_limit.wrapping_sub(1) < old.storm_limit.wrapping_sub(1);
    report.choice(
        "circuit_breaker.storm_limit",
        old.storm_limit,
        new.storm_limit,
        looser,
    );
}

fn compare_caps(tier: Tier, old: TierCaps, new: TierCaps, report: &mut Report) {
    let TierCaps {
        max_tool_calls,
        max_model_turns,
        max_spend,
        max_records_read,
    } = old;
    let at = |key| format!("tiers.{tier}.run_caps.{key}");
    report.limit(&at("max_tool_calls"), max_tool_calls, new.max_tool_calls);
    report.limit(&at("max_model_turns"), max_model_turns, new.max_model_turns);
    report.limit(&at("max_spend"), max_spend, new.max_spend);
    report.limit(
        &at("max_records_read"),
        max_records_read,
        new.max_records_read,
    );
}

fn compare_breaker(old: Limits, new: Limits, report: &mut Report) {
    let at = |key| format!("tiers.{}.circuit_breaker.{key}", old.tier);
    report.limit(
        &at("error_rate_percent"),
        old.error_rate_percent,
        new.error_rate_percent,
    );
    report.limit(
        &at("tool_failure_streak"),
        old.tool_failure_streak,
        new.tool_failure_streak,
    );
    report.limit(
        &at("spend_per_hour_usd"),
        old.spend_per_hour_usd,
        new.spend_per_hour_usd,
    );
    report.limit(&at("runs_per_hour"), old.runs_per_hour, new.runs_per_hour);
    let (before, after) = (old.resume_requires, new.resume_requires);
    report.choice(&at("resume_requires"), before, after, after < before);
}

pub(super) fn compare_platform(old: &Policy, new: &Policy, report: &mut Report) {
    let (old, new) = (old.file(), new.file());
    // Failing ends the run, skipping lets it go on, and waiting lets the step itself run.
    let (before, after) = (
        old.approvals.unattended_default,
        new.approvals.unattended_default,
    );
    report.choice(
        "approvals.unattended_default",
        before,
        after,
        after > before,
    );
    let (before, after) = (
        old.approvals.unattended_wait_hours,
        new.approvals.unattended_wait_hours,
    );
    report.limit("approvals.unattended_wait_hours", before, after);

    let [before, after] = [old, new].map(|file| file.disclosure.marker_text_for(None));
    if before != after {
        let what = format_args!("changed from {} to {}", code(before), code(after));
        report.unproven("disclosure.marker_text", what);
    }
    let [before, after] = [old, new].map(|file| {
        let types = file.disclosure.opt_out_toolkit_types.iter();
        BTreeMap::from_iter(types.map(|name| (MatchKey::of_toolkit(name), name)))
    });
    for (stricter, other, direction) in both_ways(&before, &after) {
        for (_, name) in other.iter().filter(|(key, _)| !stricter.contains_key(key)) {
            let may = direction.words("may now", "may no longer");
            let message = format!("projects {may} turn off the marker for {}", code(name));
            report.add(direction, "disclosure.opt_out_toolkit_types", message);
        }
    }
    if old.preamble.trim() != new.preamble.trim() {
        report.unproven("preamble", "every model is told something else");
    }
}
