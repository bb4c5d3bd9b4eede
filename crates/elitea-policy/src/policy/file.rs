//! The sections of `elitea-policy.yaml`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{AgentFiles, Ignore, Tiers};
use crate::approval::RuleSpec;
use crate::document::Node;
use crate::guardrail::EntrySpec;
use crate::prices::Prices;
use crate::tools::ToolkitSpec;
use crate::{SettingError, breaker, caps, disclosure, egress, ledger, preamble, throttle};

const VERSION: u32 = 1;

/// A policy for AI agents.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "elitea-policy")]
#[non_exhaustive]
pub struct PolicyFile {
    /// The version of this format.
    #[schemars(extend("const" = VERSION))]
    pub version: u32,
    /// Approvals, caps and breaker limits for each risk tier.
    #[serde(default)]
    pub tiers: Tiers,
    /// The longest that any run may take: 60 to 604800 seconds, or 0 for no limit.
    #[serde(default)]
    #[schemars(range(max = 604_800))]
    pub max_wall_seconds: u64,
    /// The circuit breaker's settings for all tiers.
    #[serde(default)]
    pub circuit_breaker: breaker::Settings,
    /// Tools that need a person at every tier, by toolkit name, toolkit type or `*`.
    #[serde(default)]
    pub sensitive_tools: BTreeMap<String, Vec<String>>,
    /// What each toolkit name means, and the categories of your own tools.
    #[serde(default)]
    pub toolkits: BTreeMap<String, ToolkitSpec>,
    /// Further approvals and denials.
    #[serde(default)]
    pub rules: Vec<RuleSpec>,
    /// The tiers of agent files.
    #[serde(default)]
    pub agents: Vec<AgentFiles>,
    /// Findings of `check` that are accepted.
    #[serde(default)]
    pub ignore: Vec<Ignore>,
    /// What a run with nobody watching does at an approval.
    #[serde(default)]
    pub approvals: ledger::Settings,
    /// The marker on text that agents send outside.
    #[serde(default)]
    pub disclosure: disclosure::Settings,
    /// Text in front of every system prompt, at most 8 KiB.
    #[serde(default)]
    pub preamble: String,
    /// Checks on the text that goes to a model and comes back.
    #[serde(default)]
    pub guardrails: Vec<EntrySpec>,
    /// Calls and tokens per minute, by project, agent or user.
    #[serde(default)]
    pub rate_limits: Vec<throttle::RateLimitSpec>,
    /// The hosts and address ranges that the gateway may call.
    #[serde(default)]
    pub egress_allowlist: egress::Allowlist,
    /// What models and metered tools cost.
    #[serde(default)]
    pub prices: Prices,
}

impl PolicyFile {
    /// The JSON Schema of a policy file, for editors.
    pub fn json_schema() -> serde_json::Value {
        schemars::schema_for!(Self).to_value()
    }

    /// Checks the sections that are used as they stand, with no compiled form.
    pub(super) fn validate(&self) -> Result<(), SettingError> {
        caps::validate_wall_seconds(self.max_wall_seconds)?;
        [
            ("tiers", self.tiers.validate()),
            ("circuit_breaker", self.circuit_breaker.validate()),
            ("approvals", self.approvals.validate()),
            ("disclosure", self.disclosure.validate()),
            ("preamble", preamble::validate(&self.preamble)),
            ("rate_limits", throttle::validate(&self.rate_limits)),
        ]
        .into_iter()
        .try_for_each(|(key, checked)| checked.map_err(|error| error.under(key)))
    }
}

pub(super) fn check_version(root: &Node<'_>) -> Result<(), SettingError> {
    match root.get("version") {
        Some(version) if version.as_number() != Some(VERSION.into()) => {
            let problem =
                format!("must be the number {VERSION}, the one version that this release reads");
            Err(SettingError::new(problem).under("version"))
        }
        _ => Ok(()),
    }
}
