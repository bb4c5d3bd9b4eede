//! An agent's record in the registry.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::audit::{Actor, Draft, Kind};
use crate::breaker::Override;
use crate::request::{LONGEST_ID, check_id, check_length};
use crate::{Policy, PolicyError, Tier};

/// An agent's record.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Agent {
    /// The project that owns it.
    pub project_id: u32,
    /// Its id in that project.
    pub agent_id: u32,
    /// What people call it.
    pub name: Option<String>,
    /// The lowest tier that its runs can have.
    pub tier: Tier,
    /// Its own, tighter limits.
    pub circuit_breaker: Override,
}

/// A change to an agent's record. What is left out stays as it is.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AgentChange {
    /// What people call it.
    pub name: Option<String>,
    /// The lowest tier that its runs can have.
    #[serde(alias = "risk_tier")]
    pub tier: Option<Tier>,
    /// Limits that are tighter than its tier's. `{}` clears them.
    pub circuit_breaker: Option<Override>,
}

impl Agent {
    /// The record of an agent that nobody has rated.
    pub fn unrated(project_id: u32, agent_id: u32) -> Self {
        Self {
            project_id,
            agent_id,
            name: None,
            tier: Tier::Low,
            circuit_breaker: Override::default(),
        }
    }

    /// Applies a change, unless it loosens a limit of the tier, and returns its audit events.
    pub fn change(
        &mut self,
        change: AgentChange,
        policy: &Policy,
        actor: Actor,
    ) -> Result<Vec<Draft>, PolicyError> {
        check_id("agent_id", Some(self.agent_id))?;
        check_length("name", change.name.as_deref(), LONGEST_ID)?;
        let tier = change.tier.unwrap_or(self.tier);
        if let Some(own) = &change.circuit_breaker {
            policy
                .breaker_limits(tier, &Override::default())
                .check_override(own)?;
        }
        let own = change.circuit_breaker.unwrap_or(self.circuit_breaker);
        let event = |action| {
            Draft::new(Kind::Lifecycle, action, self.project_id, actor)
                .about("agent", self.agent_id)
        };
        let mut events = Vec::new();
        if tier != self.tier {
            let changed = event("agent.registry.tier_changed");
            events.push(changed.reason("from", self.tier).reason("to", tier));
        }
        if own != self.circuit_breaker {
            let changed = event("agent.registry.breaker_override_changed")
                .reason_if("error_rate_percent", own.error_rate_percent)
                .reason_if("error_rate_window_runs", own.error_rate_window_runs)
                .reason_if("tool_failure_streak", own.tool_failure_streak)
                .reason_if("spend_per_hour_usd", own.spend_per_hour_usd)
                .reason_if("runs_per_hour", own.runs_per_hour);
            events.push(changed);
        }
        self.name = change.name.or(self.name.take());
        (self.tier, self.circuit_breaker) = (tier, own);
        Ok(events)
    }
}
