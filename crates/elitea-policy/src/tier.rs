//! Risk tiers.

use std::str::FromStr;

use crate::PolicyError;
use crate::named::named_enum;

named_enum! {
    /// How much harm an agent can do. Tiers are ordered from `Low` to `Critical`.
    pub enum Tier {
        /// The tier of an agent that nobody has rated.
        Low = "low",
        /// By default the same rules as `low`.
        Medium = "medium",
        /// By default, deleting, sending and paying need a person.
        High = "high",
        /// As `high`, and two people resume a tripped breaker.
        Critical = "critical",
    }
}

impl Tier {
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

impl FromStr for Tier {
    type Err = PolicyError;

    fn from_str(name: &str) -> Result<Self, PolicyError> {
        Self::from_name(name).ok_or_else(|| {
            let name = name.escape_debug();
            let message = format!("unknown tier `{name}`: use low, medium, high or critical");
            PolicyError::new("TIER_INVALID", message)
        })
    }
}
