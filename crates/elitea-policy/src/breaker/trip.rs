//! The evidence of a trip.

use std::fmt;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Number;

use super::Limits;
use crate::Tier;
use crate::named::named_enum;
use crate::suspension::{Source, Suspension, Target};

named_enum! {
    /// A rule of the breaker. The first to trip, in this order, is the one recorded.
    #[schemars(rename = "BreakerRule")]
    pub enum Rule {
        /// The agent spent too much in the last hour.
        SpendPerHour = "spend_per_hour",
        /// Too many of its runs ended in the last hour.
        RunsPerHour = "runs_per_hour",
        /// One tool kept failing inside one run.
        ToolFailureStreak = "tool_failure_streak",
        /// Too many of its latest runs failed.
        ErrorRate = "error_rate",
    }
}

impl Rule {
    /// Whether a shared outage can trip this rule for many agents at once.
    pub fn counts_failures(self) -> bool {
        matches!(self, Self::ToolFailureStreak | Self::ErrorRate)
    }

    fn unit(self) -> Unit {
        match self {
            Self::SpendPerHour => Unit::Usd,
            Self::RunsPerHour => Unit::Runs,
            Self::ToolFailureStreak => Unit::ConsecutiveFailures,
            Self::ErrorRate => Unit::Percent,
        }
    }
}

named_enum! {
    /// What a trip's numbers count.
    pub enum Unit {
        /// Failed runs in a hundred.
        Percent = "percent",
        /// US dollars.
        Usd = "usd",
        /// Failures of one tool in a row.
        ConsecutiveFailures = "consecutive_failures",
        /// Ended runs.
        Runs = "runs",
    }
}

/// A rule that an agent broke.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Trip {
    /// The rule.
    pub rule: Rule,
    /// What the agent did.
    pub observed: Number,
    /// The agent's limit.
    pub threshold: Number,
    /// What those two count.
    pub unit: Unit,
    /// The agent's tier.
    pub tier: Tier,
    /// How many runs the error rate read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub window_runs: Option<u32>,
    /// How many of them failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failed_runs: Option<u32>,
    /// The period of an hourly rule.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub window_seconds: Option<i64>,
    /// The tool that kept failing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_name: Option<String>,
    /// The run in which it did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub execution_id: Option<String>,
}

impl Trip {
    pub(super) fn new(rule: Rule, observed: Number, threshold: Number, tier: Tier) -> Self {
        Self {
            rule,
            observed,
            threshold,
            unit: rule.unit(),
            tier,
            window_runs: None,
            failed_runs: None,
            window_seconds: (!rule.counts_failures()).then(|| super::period::HOUR.as_secs()),
            tool_name: None,
            execution_id: None,
        }
    }

    /// The suspension that stops the agent, not yet numbered.
    pub fn suspension(self, agent: Target, limits: &Limits, now: Timestamp) -> Suspension {
        let reason = format!("circuit breaker: {self}");
        Suspension {
            resume_requires: limits.resume_requires,
            breaker: Some(self),
            ..Suspension::new(agent, Source::Breaker, reason, now)
        }
    }
}

impl fmt::Display for Trip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (observed, limit) = (&self.observed, &self.threshold);
        match self.rule {
            Rule::SpendPerHour => write!(f, "spent ${observed} in an hour, limit ${limit}"),
            Rule::RunsPerHour => write!(f, "{observed} runs ended in an hour, limit {limit}"),
            Rule::ToolFailureStreak => {
                write!(
                    f,
                    "one tool failed {observed} times in a row, limit {limit}"
                )
            }
            Rule::ErrorRate => write!(f, "{observed}% of the latest runs failed, limit {limit}%"),
        }
    }
}
