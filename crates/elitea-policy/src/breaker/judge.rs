//! When the breaker trips.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Number;

use super::{Limits, Rule, Settings, Trip};
use crate::Money;
use crate::run::{RecordKind, RecordStatus, StepRecord};

/// What one agent did. Only runs admitted after its last resume belong here.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Activity {
    /// What it spent in the last hour.
    pub spend_last_hour: Money,
    /// How many of its runs ended in the last hour.
    pub runs_last_hour: u32,
    /// The longest streak in the runs that ended since the last pass.
    pub streak: Option<Streak>,
    /// Whether each of its latest runs failed, newest first, without cancels and cap stops.
    pub latest_runs_failed: Vec<bool>,
}

/// One tool's failures in a row.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Streak {
    /// The run.
    pub execution_id: String,
    /// The tool.
    pub tool_name: String,
    /// How many times it failed.
    pub failures: u32,
}

/// A tool call that ran. A call that a cap or a person refused is not one.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ToolCall {
    /// The tool's toolkit.
    #[serde(default)]
    pub toolkit: String,
    /// The tool.
    pub tool: String,
    /// Whether it failed.
    pub failed: bool,
}

impl ToolCall {
    /// The call of a step record, if a tool ran.
    pub fn of(record: &StepRecord) -> Option<Self> {
        let ran = matches!(record.status, RecordStatus::Ok | RecordStatus::Failed);
        (record.kind == RecordKind::Tool && ran).then(|| Self {
            toolkit: record.toolkit.clone().unwrap_or_default(),
            tool: record.name.clone(),
            failed: record.status == RecordStatus::Failed,
        })
    }
}

/// The longest streak among a run's calls. Only a success of the same tool ends a streak.
pub fn longest_streak(execution_id: &str, calls: &[ToolCall]) -> Option<Streak> {
    let mut current = BTreeMap::<_, u32>::new();
    let streaks = calls.iter().map(|call| {
        let failures = current.entry((&call.toolkit, &call.tool)).or_default();
        *failures = if call.failed { *failures + 1 } else { 0 };
        (*failures, &call.tool)
    });
    let (failures, tool) = streaks.max()?;
    (failures > 0).then(|| Streak {
        execution_id: execution_id.to_owned(),
        tool_name: tool.clone(),
        failures,
    })
}

/// The first rule that the agent breaks.
pub fn judge(limits: &Limits, activity: &Activity) -> Option<Trip> {
    let rules = [spend, runs, streak, error_rate];
    rules.into_iter().find_map(|rule| rule(limits, activity))
}

/// Whether so many agents fail in one pass that the cause is shared. If so, no trip of a rule
/// that [counts failures](Rule::counts_failures) stops its agent.
pub fn is_storm<'a>(settings: &Settings, trips: impl IntoIterator<Item = &'a Trip>) -> bool {
    let failing = trips.into_iter().filter(|trip| trip.rule.counts_failures());
    settings.storm_limit != 0 && failing.count() > settings.storm_limit as usize
}

fn spend(limits: &Limits, activity: &Activity) -> Option<Trip> {
    let (spent, limit) = (activity.spend_last_hour, limits.spend_per_hour_usd);
    (limit != Money::ZERO && spent > limit).then(|| {
        let (spent, limit) = (number(spent.to_f64()), number(limit.to_f64()));
        Trip::new(Rule::SpendPerHour, spent, limit, limits.tier)
    })
}

fn runs(limits: &Limits, activity: &Activity) -> Option<Trip> {
    let (ended, limit) = (activity.runs_last_hour, limits.runs_per_hour);
    (limit != 0 && ended > limit)
        .then(|| Trip::new(Rule::RunsPerHour, ended.into(), limit.into(), limits.tier))
}

fn streak(limits: &Limits, activity: &Activity) -> Option<Trip> {
    let (streak, limit) = (activity.streak.as_ref()?, limits.tool_failure_streak);
    (limit != 0 && streak.failures >= limit).then(|| Trip {
        tool_name: Some(streak.tool_name.clone()),
        execution_id: Some(streak.execution_id.clone()),
        ..Trip::new(
            Rule::ToolFailureStreak,
            streak.failures.into(),
            limit.into(),
            limits.tier,
        )
    })
}

fn error_rate(limits: &Limits, activity: &Activity) -> Option<Trip> {
    let (runs, limit) = (limits.error_rate_window_runs, limits.error_rate_percent);
    let window = activity.latest_runs_failed.get(..runs as usize)?;
    let failed: u32 = window.iter().copied().map(u32::from).sum();
    let percent = f64::from(failed) * 100.0 / f64::from(runs);
    (limit != 0 && percent > limit.into()).then(|| Trip {
        window_runs: Some(runs),
        failed_runs: Some(failed),
        ..Trip::new(
            Rule::ErrorRate,
            number((percent * 100.0).round() / 100.0),
            limit.into(),
            limits.tier,
        )
    })
}

/// Whole values are written without a fraction.
fn number(value: f64) -> Number {
    let fractional = Number::from_f64(value).filter(|_| value.fract() != 0.0);
    fractional.unwrap_or_else(|| (value as u64).into())
}
