//! The rules that the gateway applies.

use core::net::IpAddr;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::world::{Action, Outcome, World};
use crate::egress::Destination;
use crate::scope::{Caller, CallingAgent};
use crate::throttle::ceilings;

/// What is known about a model call, for the scopes of rate limits and guardrails.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Caller")]
pub(super) struct Scope {
    project_id: Option<u32>,
    /// An agent of that project. Without a project, it stands for an agent that could not be read.
    agent_id: Option<u32>,
    user_id: Option<u32>,
    provider: Option<String>,
    model: Option<String>,
}

impl Scope {
    pub(super) fn caller(&self) -> Caller<'_> {
        Caller {
            project_id: self.project_id,
            provider: self.provider.as_deref(),
            model: self.model.as_deref(),
            agent: CallingAgent::of(self.project_id, self.agent_id),
            user_id: self.user_id,
        }
    }
}

/// Gives `admitted`, and the `rules` that counted the call.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Throttle {
    #[serde(default)]
    caller: Scope,
    /// The tokens that the call uses, if it is admitted.
    #[serde(default)]
    tokens: u64,
}

impl Action for Throttle {
    fn take(&self, world: &mut World) -> Outcome {
        let ceilings = ceilings(&world.policy.file().rate_limits, &self.caller.caller());
        let counters = &mut world.counters;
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
