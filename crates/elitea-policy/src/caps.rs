//! The most that one run may use.
//!
//! The tier sets each cap, the agent's author may lower it, and an override doubles one.
//!
//! ```
//! use elitea_policy::caps::{AuthorCaps, Cap};
//! use elitea_policy::{Policy, Tier};
//!
//! let author = AuthorCaps::from_json(&serde_json::json!({"max_tool_calls": 50}))?;
//! let caps = Policy::default().run_caps(Tier::High, &author)?;
//! assert_eq!(caps.max_tool_calls, 50);
//! assert_eq!(caps.doubled(Cap::MaxToolCalls).max_tool_calls, 100);
//! # Ok::<(), elitea_policy::PolicyError>(())
//! ```

mod author;
mod meter;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use author::{AuthorCaps, AuthorCapsError};
pub use meter::{CapReached, Used};
pub(crate) use meter::{Meter, Reservation};

use crate::named::named_enum;
use crate::{Money, SettingError};

const DEFAULT_TOOL_CALLS: u64 = 200;
/// Spend caps have four decimals.
const SPEND_STEP_NANOS: u64 = 100_000;

named_enum! {
    /// One of the five caps.
    pub enum Cap {
        /// Seconds since the run first started.
        MaxWallSeconds = "max_wall_seconds",
        /// Calls of toolkit and MCP tools.
        MaxToolCalls = "max_tool_calls",
        /// Model calls.
        MaxModelTurns = "max_model_turns",
        /// Dollars spent on models and metered tools.
        MaxSpend = "max_spend",
        /// Records that tools returned.
        MaxRecordsRead = "max_records_read",
    }
}

impl Cap {
    /// The largest value that a file may give, in the units of [`RunCaps::limit`].
    fn largest(self) -> u64 {
        match self {
            Self::MaxWallSeconds => 7 * 24 * 3600,
            Self::MaxToolCalls | Self::MaxModelTurns => 100_000,
            Self::MaxSpend => Money::from_dollars(1_000_000).nanos(),
            Self::MaxRecordsRead => 1_000_000_000,
        }
    }

    fn admits(self, units: u64) -> bool {
        units <= self.largest()
            && (self != Self::MaxSpend || units.is_multiple_of(SPEND_STEP_NANOS))
    }

    fn expectation(self) -> String {
        let largest = self.amount(self.largest());
        match self {
            Self::MaxSpend => format!("a number up to {largest}, with at most four decimals"),
            _ => format!("a whole number up to {largest}"),
        }
    }

    /// A value in the units of [`RunCaps::limit`], as files write it.
    pub fn amount(self, units: u64) -> Value {
        match self {
            Self::MaxSpend => serde_json::json!(Money::from_nanos(units)),
            _ => units.into(),
        }
    }
}

/// The caps in force for one run. 0 is no cap.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RunCaps {
    /// Seconds since the run first started.
    pub max_wall_seconds: u64,
    /// Calls of toolkit and MCP tools.
    pub max_tool_calls: u64,
    /// Model calls.
    pub max_model_turns: u64,
    /// Dollars spent on models and metered tools.
    pub max_spend: Money,
    /// Records that tools returned.
    pub max_records_read: u64,
}

impl RunCaps {
    /// One cap as a count, with spend in billionths of a dollar. `None` when it is off.
    pub fn limit(&self, cap: Cap) -> Option<u64> {
        let units = match cap {
            Cap::MaxWallSeconds => self.max_wall_seconds,
            Cap::MaxToolCalls => self.max_tool_calls,
            Cap::MaxModelTurns => self.max_model_turns,
            Cap::MaxSpend => self.max_spend.nanos(),
            Cap::MaxRecordsRead => self.max_records_read,
        };
        (units > 0).then_some(units)
    }

    /// These caps after an override of `cap`.
    #[must_use]
    pub fn doubled(self, cap: Cap) -> Self {
        self.with(cap, self.limit(cap).unwrap_or(0).saturating_mul(2))
    }

    /// The tighter of two values for each cap.
    #[must_use]
    pub fn tightened(self, other: &Self) -> Self {
        Cap::ALL.into_iter().fold(self, |caps, cap| {
            let limits = caps.limit(cap).into_iter().chain(other.limit(cap));
            caps.with(cap, limits.min().unwrap_or(0))
        })
    }

    fn with(mut self, cap: Cap, units: u64) -> Self {
        match cap {
            Cap::MaxWallSeconds => self.max_wall_seconds = units,
            Cap::MaxToolCalls => self.max_tool_calls = units,
            Cap::MaxModelTurns => self.max_model_turns = units,
            Cap::MaxSpend => self.max_spend = Money::from_nanos(units),
            Cap::MaxRecordsRead => self.max_records_read = units,
        }
        self
    }
}

/// The caps of one tier. 0 is no cap.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TierCaps {
    /// Calls of toolkit and MCP tools.
    #[schemars(range(max = 100_000))]
    pub max_tool_calls: u64,
    /// Model calls.
    #[schemars(range(max = 100_000))]
    pub max_model_turns: u64,
    /// Dollars spent on models and metered tools, with at most four decimals.
    pub max_spend: Money,
    /// Records that tools returned.
    #[schemars(range(max = 1_000_000_000))]
    pub max_records_read: u64,
}

impl Default for TierCaps {
    fn default() -> Self {
        Self {
            max_tool_calls: DEFAULT_TOOL_CALLS,
            max_model_turns: 0,
            max_spend: Money::ZERO,
            max_records_read: 0,
        }
    }
}

impl TierCaps {
    pub(crate) fn with_wall_seconds(self, max_wall_seconds: u64) -> RunCaps {
        RunCaps {
            max_wall_seconds,
            max_tool_calls: self.max_tool_calls,
            max_model_turns: self.max_model_turns,
            max_spend: self.max_spend,
            max_records_read: self.max_records_read,
        }
    }

    pub(crate) fn validate(self) -> Result<(), SettingError> {
        let caps = self.with_wall_seconds(0);
        let is_wrong = |&cap: &Cap| caps.limit(cap).is_some_and(|units| !cap.admits(units));
        match Cap::ALL.into_iter().find(is_wrong) {
            Some(cap) => {
                let problem = format!("must be {}, or 0 for no cap", cap.expectation());
                Err(SettingError::new(problem).under(cap.as_str()))
            }
            None => Ok(()),
        }
    }
}

pub(crate) fn validate_wall_seconds(seconds: u64) -> Result<(), SettingError> {
    let cap = Cap::MaxWallSeconds;
    if seconds != 0 {
        crate::setting::in_range(cap.as_str(), seconds, 60..=cap.largest())?;
    }
    Ok(())
}
