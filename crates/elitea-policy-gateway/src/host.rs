//! What a gateway needs from the program around it.

use std::time::Duration;

use elitea_policy::guardrail::Verdict;
use elitea_policy::prices::Usage;
use elitea_policy::scope::CallingAgent;
use elitea_policy::{Policy, Timestamp};
use futures_util::future::BoxFuture;

use crate::Denial;

/// The source of the policy and of identities, and the sink for evidence.
pub trait Host: Send + Sync + 'static {
    /// The policy in force. A call keeps the one that it began with.
    fn policy(&self) -> Policy;

    /// Who sent this API key.
    fn identify<'a>(&'a self, key: Option<&'a str>) -> BoxFuture<'a, Result<Identity, Denial>>;

    /// Refuses a model call that a suspension or a spend cap stops. By default, nothing does.
    /// `most` is the usage that the call could come to.
    fn admit<'a>(
        &'a self,
        _identity: &'a Identity,
        _model: Option<&'a str>,
        _most: Usage,
    ) -> BoxFuture<'a, Result<Option<Box<dyn Permit>>, Denial>> {
        Box::pin(async { Ok(None) })
    }

    /// Takes the record of a call that has ended, and must not block. The caller gets the end of
    /// its answer only after the returned work is done, so its next call sees this one's cost.
    fn record(&self, record: CallRecord) -> Option<BoxFuture<'static, ()>>;
}

/// A host's leave for one call. It is dropped once the work of [`Host::record`] is done.
pub trait Permit: Send + Sync {
    /// Resolves if the call must be cut off, with what its caller is told.
    fn revoked(&self) -> BoxFuture<'static, Denial>;
}

/// Who makes a call. It comes from a token, never from a header that a caller can choose.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Identity {
    /// The project.
    pub project_id: Option<u32>,
    /// The user.
    pub user_id: Option<u32>,
    /// The agent.
    pub agent: CallingAgent,
    /// The run.
    pub run_id: Option<String>,
    /// The API key is the caller's own key for the provider, and is passed on.
    pub owns_provider_key: bool,
}

impl Identity {
    /// The agent's id, if it is known.
    pub fn agent_id(&self) -> Option<u32> {
        match self.agent {
            CallingAgent::Known { agent_id, .. } => Some(agent_id),
            CallingAgent::None | CallingAgent::Unresolved => None,
        }
    }
}

/// One line of the request log. It holds no inspected text.
#[derive(Debug, Clone)]
pub struct CallRecord {
    /// When the request arrived.
    pub occurred_at: Timestamp,
    /// Its path, such as `/llm/v1/chat/completions`.
    pub route: &'static str,
    /// Who sent it.
    pub identity: Identity,
    /// The provider that was chosen.
    pub provider: Option<String>,
    /// The model that it named.
    pub model: Option<String>,
    /// The HTTP status; 499 if the caller left before the end.
    pub status: u16,
    /// The code of the gateway's refusal, also of one in the middle of a stream.
    pub error_code: Option<String>,
    /// The tokens that it used.
    pub usage: Usage,
    /// The provider did not report all of them.
    pub usage_estimated: bool,
    /// The time until its end.
    pub duration: Duration,
    /// One for each detector and stage.
    pub verdicts: Vec<Verdict>,
}
