//! The breaker's limits: the platform's, each tier's and one agent's.

use std::ops::RangeInclusive;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::setting::in_range;
use crate::suspension::ResumeRule;
use crate::{Money, Refusal, SettingError, Tier};

const WINDOW_RUNS: RangeInclusive<u32> = 5..=200;
const MOST_PER_HOUR: u32 = 1_000_000;

/// The circuit breaker's settings for all tiers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "BreakerSettings")]
pub struct Settings {
    /// Whether the breaker stops agents at all.
    pub enabled: bool,
    /// How many of an agent's latest ended runs the error rate reads.
    #[schemars(range(min = 5, max = 200))]
    pub error_rate_window_runs: u32,
    /// When more agents than this fail in one pass, none is stopped for failing. 0 turns it off.
    #[schemars(range(max = 10_000))]
    pub storm_limit: u32,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            enabled: true,
            error_rate_window_runs: 20,
            storm_limit: 5,
        }
    }
}

impl Settings {
    /// Checks the ranges.
    pub fn validate(&self) -> Result<(), SettingError> {
        validate_window(self.error_rate_window_runs)?;
        in_range("storm_limit", self.storm_limit, 0..=10_000).map(drop)
    }
}

/// The circuit breaker's limits for one tier. 0 turns a rule off.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "BreakerLimits")]
pub struct TierLimits {
    /// Stop an agent when more than this share of its latest runs failed.
    #[schemars(range(max = 99))]
    pub error_rate_percent: u32,
    /// Stop an agent when one tool failed this many times in a row inside one run. From 2.
    #[schemars(range(max = 100))]
    pub tool_failure_streak: u32,
    /// Stop an agent that spent more than this in the last hour.
    pub spend_per_hour_usd: Money,
    /// Stop an agent when more runs than this ended in the last hour.
    #[schemars(range(max = 1_000_000))]
    pub runs_per_hour: u32,
    /// Who can resume a stopped agent. By default `any_admin` at low and medium,
    /// `governance_role` at high and `two_person` at critical.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resume_requires: Option<ResumeRule>,
}

impl Default for TierLimits {
    fn default() -> Self {
        Self {
            error_rate_percent: 50,
            tool_failure_streak: 5,
            spend_per_hour_usd: Money::ZERO,
            runs_per_hour: 0,
            resume_requires: None,
        }
    }
}

impl TierLimits {
    /// Checks the ranges.
    pub fn validate(&self) -> Result<(), SettingError> {
        in_range("error_rate_percent", self.error_rate_percent, 0..=99)?;
        if self.tool_failure_streak != 0 {
            in_range("tool_failure_streak", self.tool_failure_streak, 2..=100)?;
        }
        in_range("runs_per_hour", self.runs_per_hour, 0..=MOST_PER_HOUR)?;
        let spend = Money::ZERO..=Money::from_dollars(MOST_PER_HOUR);
        in_range("spend_per_hour_usd", self.spend_per_hour_usd, spend).map(drop)
    }
}

/// One agent's own limits. They can only be tighter than its tier's.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "BreakerOverride")]
pub struct Override {
    /// A lower share of failed runs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error_rate_percent: Option<u32>,
    /// A smaller window.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error_rate_window_runs: Option<u32>,
    /// A shorter streak.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_failure_streak: Option<u32>,
    /// A lower hourly spend.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spend_per_hour_usd: Option<Money>,
    /// Fewer runs an hour.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub runs_per_hour: Option<u32>,
}

/// An override that cannot be saved.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum OverrideError {
    /// A value is out of its range.
    #[error(transparent)]
    Invalid(#[from] SettingError),
    /// These limits are looser than the tier's.
    #[error("an agent can tighten a limit of its tier, never loosen it: {}", .0.join(", "))]
    Loosens(Vec<&'static str>),
}

impl Refusal for OverrideError {
    fn code(&self) -> &'static str {
        match self {
            Self::Invalid(_) => "circuit_breaker_override_invalid",
            Self::Loosens(_) => "circuit_breaker_override_loosens",
        }
    }

    fn details(&self) -> Vec<(&'static str, Value)> {
        match self {
            Self::Invalid(error) => error.details(),
            Self::Loosens(fields) => vec![("fields", fields.as_slice().into())],
        }
    }
}

/// The limits that apply to one agent. 0 turns a rule off.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "AgentLimits")]
pub struct Limits {
    /// The agent's tier.
    pub tier: Tier,
    /// The highest share of failed runs.
    pub error_rate_percent: u32,
    /// How many runs the error rate reads.
    pub error_rate_window_runs: u32,
    /// The streak of one tool's failures that trips.
    pub tool_failure_streak: u32,
    /// The highest hourly spend.
    pub spend_per_hour_usd: Money,
    /// The most runs an hour.
    pub runs_per_hour: u32,
    /// Who can resume the agent after a trip.
    pub resume_requires: ResumeRule,
}

impl Limits {
    /// The limits of a tier.
    pub fn new(settings: &Settings, tier: Tier, limits: &TierLimits) -> Self {
        use ResumeRule::*;
        let by_tier = *tier.pick(&[AnyAdmin, AnyAdmin, GovernanceRole, TwoPerson]);
        Self {
            tier,
            error_rate_percent: limits.error_rate_percent,
            error_rate_window_runs: settings.error_rate_window_runs,
            tool_failure_streak: limits.tool_failure_streak,
            spend_per_hour_usd: limits.spend_per_hour_usd,
            runs_per_hour: limits.runs_per_hour,
            resume_requires: limits.resume_requires.unwrap_or(by_tier),
        }
    }

    /// The tighter of each limit and the agent's own. A tier that was tightened after the
    /// override was saved therefore still holds.
    #[must_use]
    pub fn tightened(self, own: &Override) -> Self {
        let window = own.error_rate_window_runs;
        Self {
            error_rate_percent: tighter(self.error_rate_percent, own.error_rate_percent),
            error_rate_window_runs: tighter(self.error_rate_window_runs, window),
            tool_failure_streak: tighter(self.tool_failure_streak, own.tool_failure_streak),
            spend_per_hour_usd: tighter(self.spend_per_hour_usd, own.spend_per_hour_usd),
            runs_per_hour: tighter(self.runs_per_hour, own.runs_per_hour),
            ..self
        }
    }

    /// Checks that an override is in range and loosens none of these limits.
    pub fn check_override(&self, own: &Override) -> Result<(), OverrideError> {
        let asked = Self {
            error_rate_percent: own.error_rate_percent.unwrap_or(self.error_rate_percent),
            error_rate_window_runs: (own.error_rate_window_runs)
                .unwrap_or(self.error_rate_window_runs),
            tool_failure_streak: own.tool_failure_streak.unwrap_or(self.tool_failure_streak),
            spend_per_hour_usd: own.spend_per_hour_usd.unwrap_or(self.spend_per_hour_usd),
            runs_per_hour: own.runs_per_hour.unwrap_or(self.runs_per_hour),
            ..*self
        };
        asked.validate()?;
        match self.loosened_by(&asked) {
            fields if fields.is_empty() => Ok(()),
            fields => Err(OverrideError::Loosens(fields)),
        }
    }

    /// The names of the limits that are looser in `other`.
    pub fn loosened_by(&self, other: &Self) -> Vec<&'static str> {
        let pairs = self.numbers().into_iter().zip(other.numbers());
        let mut fields: Vec<_> = pairs
            .filter(|&((_, ours), (_, theirs))| tighter(ours, Some(theirs)) != theirs)
            .map(|((name, _), _)| name)
            .collect();
        if other.resume_requires < self.resume_requires {
            fields.push("resume_requires");
        }
        fields
    }

    fn numbers(&self) -> [(&'static str, u64); 5] {
        [
            ("error_rate_percent", self.error_rate_percent.into()),
            ("error_rate_window_runs", self.error_rate_window_runs.into()),
            ("tool_failure_streak", self.tool_failure_streak.into()),
            ("spend_per_hour_usd", self.spend_per_hour_usd.nanos()),
            ("runs_per_hour", self.runs_per_hour.into()),
        ]
    }

    fn validate(&self) -> Result<(), SettingError> {
        validate_window(self.error_rate_window_runs)?;
        let limits = TierLimits {
            error_rate_percent: self.error_rate_percent,
            tool_failure_streak: self.tool_failure_streak,
            spend_per_hour_usd: self.spend_per_hour_usd,
            runs_per_hour: self.runs_per_hour,
            resume_requires: None,
        };
        limits.validate()
    }
}

fn validate_window(runs: u32) -> Result<(), SettingError> {
    in_range("error_rate_window_runs", runs, WINDOW_RUNS).map(drop)
}

/// The lower of two limits, where the default value means no limit.
fn tighter<T: Ord + Default + Copy>(limit: T, other: Option<T>) -> T {
    let on = [Some(limit), other].into_iter().flatten();
    on.filter(|&limit| limit != T::default())
        .min()
        .unwrap_or_default()
}
