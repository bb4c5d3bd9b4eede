//! Risk tiers.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::PolicyError;

/// How much harm an agent can do. Tiers are ordered from `Low` to `Critical`.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Tier {
    /// The tier of an agent that nobody has rated.
    Low,
    /// By default the same rules as `low`.
    Medium,
    /// By default, deleting, sending and paying need a person.
    High,
    /// As `high`, and two people resume a tripped breaker.
    Critical,
}

impl Tier {
    /// Every tier, lowest first.
    pub const ALL: [Self; 4] = [Self::Low, Self::Medium, Self::High, Self::Critical];

    /// The name that files and messages use.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Low => "low",
            Self::Medium => "medium",
            Self::High => "high",
            Self::Critical => "critical",
        }
    }

    /// This tier's item of an array in the order of [`ALL`](Self::ALL).
    pub(crate) fn pick<T>(self, [low, medium, high, critical]: &[T; 4]) -> &T {
        match self {
            Self::Low => low,
            Self::Medium => medium,
            Self::High => high,
            Self::Critical => critical,
        }
    }
}

impl fmt::Display for Tier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl FromStr for Tier {
    type Err = PolicyError;

    fn from_str(name: &str) -> Result<Self, PolicyError> {
        let known = Self::ALL.into_iter().find(|tier| tier.as_str() == name);
        known.ok_or_else(|| {
            let name = name.escape_debug();
            let message = format!("unknown tier `{name}`: use low, medium, high or critical");
            PolicyError::new("TIER_INVALID", message)
        })
    }
}
