//! Who makes a model call.

use elitea_policy::scope::{Caller, CallingAgent};
use serde::Deserialize;

/// A [`Caller`] that owns its text, as the keywords of `policy.guardrail` and `throttle.admit`.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct CallerFields {
    project_id: Option<u32>,
    agent_id: Option<u32>,
    user_id: Option<u32>,
    provider: Option<String>,
    model: Option<String>,
}

impl CallerFields {
    /// The caller, for matching scopes.
    pub(crate) fn caller(&self) -> Caller<'_> {
        Caller {
            project_id: self.project_id,
            provider: self.provider.as_deref(),
            model: self.model.as_deref(),
            agent: CallingAgent::of(self.project_id, self.agent_id),
            user_id: self.user_id,
        }
    }
}
