//! The rules that the gateway and the control service apply.

use std::net::IpAddr;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::world::{Action, Outcome, World};
use crate::egress::Destination;
use crate::scope::{Caller, CallingAgent};
use crate::throttle::{Counters, ceilings};

#[derive(Default)]
pub(super) struct Services {
    counters: Counters,
}

pub(super) fn calling_agent(project_id: Option<u32>, agent_id: Option<u32>) -> CallingAgent {
    match (project_id, agent_id) {
        (_, None) => CallingAgent::None,
        (Some(project_id), Some(agent_id)) => CallingAgent::Known {
            project_id,
            agent_id,
        },
        (None, Some(_)) => CallingAgent::Unresolved,
    }
}

/// Gives `admitted`, and the `rules` that counted the call.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Throttle {
    project_id: Option<u32>,
    agent_id: Option<u32>,
    user_id: Option<u32>,
    provider: Option<String>,
    model: Option<String>,
    /// The tokens that the call uses, if it is admitted.
    #[serde(default)]
    tokens: u64,
}

impl Action for Throttle {
    fn take(&self, world: &mut World) -> Outcome {
        let caller = Caller {
            project_id: self.project_id,
            provider: self.provider.as_deref(),
            model: self.model.as_deref(),
            agent: calling_agent(self.project_id, self.agent_id),
            user_id: self.user_id,
        };
        let ceilings = ceilings(&world.policy.file().rate_limits, &caller);
        let counters = &mut world.services.counters;
        let admission = counters.admit(ceilings.ordered, world.now)?;
        counters.record_tokens(&admission, self.tokens, world.now);
        let mut rules: Vec<_> = admission
            .ceilings
            .iter()
            .map(|ceiling| &ceiling.counter.rule)
            .collect();
        rules.dedup();
        Ok(json!({"admitted": true, "rules": rules}))
    }
}

/// Gives `admitted`. No name is resolved and nothing is called.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Egress {
    host: String,
    /// 443, if not given.
    port: Option<u16>,
    /// The address that the name would resolve to.
    address: Option<IpAddr>,
}

impl Action for Egress {
    fn take(&self, world: &mut World) -> Outcome {
        let to = Destination {
            host: &self.host,
            port: self.port.unwrap_or(443),
            named: false,
        };
        let allowlist = &world.policy.file().egress_allowlist;
        allowlist.admit_host(to)?;
        if let Some(address) = self.address {
            allowlist.admit_address(to, address)?;
        }
        Ok(json!({"admitted": true}))
    }
}
