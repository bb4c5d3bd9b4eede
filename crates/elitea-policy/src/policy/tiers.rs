//! The `tiers` section.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::caps::TierCaps;
use crate::tools::{Categories, Category};
use crate::{SettingError, Tier, breaker};

/// The settings of each risk tier. A tier inherits nothing from the ones below it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Tiers {
    /// The tier of an agent that nobody has rated.
    pub low: TierSettings,
    /// The medium tier.
    pub medium: TierSettings,
    /// The high tier.
    pub high: TierSettings,
    /// The critical tier.
    pub critical: TierSettings,
}

/// The settings of one tier.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TierSettings {
    /// Categories that need a person. By default `delete`, `external_send` and `payment` at high
    /// and critical, and none below.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approval: Option<Vec<Category>>,
    /// Whether deleting, sending or paying needs a person once the turn has read a tool result.
    /// By default on at high and critical.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub read_then_act: Option<bool>,
    /// Whether a pipeline needs an approval on every path to a send or a payment.
    pub require_hitl: bool,
    /// The most that one run may use.
    pub run_caps: TierCaps,
    /// When a failing agent is suspended, and who may resume it.
    pub circuit_breaker: breaker::TierLimits,
}

impl Tiers {
    /// The settings of `tier`.
    pub fn get(&self, tier: Tier) -> &TierSettings {
        let all = [&self.low, &self.medium, &self.high, &self.critical];
        tier.pick::<&TierSettings>(&all)
    }

    /// The categories that need a person at `tier`.
    pub fn approval(&self, tier: Tier) -> Categories {
        match &self.get(tier).approval {
            Some(listed) => listed.iter().copied().collect(),
            None if tier >= Tier::High => Categories::IRREVERSIBLE,
            None => Categories::default(),
        }
    }

    /// Whether the read-then-act rule is on at `tier`.
    pub fn read_then_act(&self, tier: Tier) -> bool {
        self.get(tier).read_then_act.unwrap_or(tier >= Tier::High)
    }

    pub(super) fn validate(&self) -> Result<(), SettingError> {
        Tier::ALL.into_iter().try_for_each(|tier| {
            let settings = self.get(tier);
            let caps = settings.run_caps.validate();
            let breaker = settings.circuit_breaker.validate();
            caps.map_err(|error| error.under("run_caps"))
                .and(breaker.map_err(|error| error.under("circuit_breaker")))
                .map_err(|error| error.under(tier.as_str()))
        })
    }
}
