//! How a run starts, and what it keeps of that.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::error::RunError;
use super::{AgentKind, AgentOptions};
use crate::caps::{AuthorCaps, Cap, RunCaps};
use crate::grounding::Citations;
use crate::ledger::{OnApprovalRequired, Origin};
use crate::{Policy, PolicyError, Tier, disclosure};

const MAX_RUN_ID_BYTES: usize = 128;

/// How a run starts. Only `run_id` and `tier` are required.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RunOptions {
    /// An id that no other run has. Pause ids derive from it.
    pub run_id: String,
    /// The root agent's risk tier.
    pub tier: Tier,
    /// The root agent's name, first in every path of callers. `root` if not given.
    pub name: Option<String>,
    /// Whether the root is an agent, which is the default, or a pipeline.
    pub kind: Option<AgentKind>,
    /// The author's `run_caps`, which can only lower the tier's.
    pub run_caps: Option<Value>,
    /// The one cap that an override has doubled for this run.
    pub doubled_cap: Option<Cap>,
    /// The caps that a control service froze for this run, in place of the two options above.
    pub admitted_caps: Option<RunCaps>,
    /// The most model calls in the root agent's loop.
    pub step_limit: Option<u32>,
    /// The contract of the root agent's answer.
    pub output_contract: Option<Value>,
    /// Whether the root agent must cite its sources.
    pub citations: Option<Citations>,
    /// What started the run. A person, if not given.
    pub origin: Option<Origin>,
    /// What an unattended run does at an approval. The policy's default, if not given.
    pub on_approval_required: Option<OnApprovalRequired>,
    /// Whether an unattended run has an owner to notify. Yes, if not given.
    pub has_owner: Option<bool>,
    /// Whether the host can pause at all. If not, a gated call is refused. Yes, if not given.
    pub can_pause: Option<bool>,
    /// Toolkit types whose tools are neither offered nor called.
    pub suspended_toolkit_types: Option<Vec<String>>,
    /// The project's own disclosure settings.
    pub disclosure: Option<disclosure::Settings>,
    /// The project, for the scopes of guardrails.
    pub project_id: Option<u32>,
    /// The agent's id in that project, for the scopes of guardrails.
    pub agent_id: Option<u32>,
}

/// What a run froze when it started.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Settings {
    pub(super) run_id: String,
    pub(super) tier: Tier,
    pub(super) preamble: String,
    pub(super) citations: Citations,
    pub(super) origin: Origin,
    pub(super) on_approval_required: OnApprovalRequired,
    pub(super) has_owner: bool,
    pub(super) can_pause: bool,
    pub(super) suspended_toolkit_types: Vec<String>,
    pub(super) disclosure: Option<disclosure::Settings>,
    pub(super) project_id: Option<u32>,
    pub(super) agent_id: Option<u32>,
}

impl RunOptions {
    /// A run that a person started, with the caps of its tier.
    pub fn new(run_id: impl Into<String>, tier: Tier) -> Self {
        Self {
            run_id: run_id.into(),
            tier,
            name: None,
            kind: None,
            run_caps: None,
            doubled_cap: None,
            admitted_caps: None,
            step_limit: None,
            output_contract: None,
            citations: None,
            origin: None,
            on_approval_required: None,
            has_owner: None,
            can_pause: None,
            suspended_toolkit_types: None,
            disclosure: None,
            project_id: None,
            agent_id: None,
        }
    }

    pub(super) fn settle(
        self,
        policy: &Policy,
    ) -> Result<(Settings, RunCaps, AgentOptions), PolicyError> {
        if self.run_id.is_empty() || self.run_id.len() > MAX_RUN_ID_BYTES {
            let problem = format!("`run_id` must be 1 to {MAX_RUN_ID_BYTES} bytes");
            return Err(RunError::Invalid(problem).into());
        }
        if self.agent_id.is_some() && self.project_id.is_none() {
            return Err(RunError::Invalid("`agent_id` needs a `project_id`".into()).into());
        }
        if let Some(disclosure) = &self.disclosure {
            let invalid = |error: crate::SettingError| error.under("disclosure").to_string();
            disclosure
                .validate()
                .map_err(|error| RunError::Invalid(invalid(error)))?;
        }
        let caps = self.caps(policy)?;
        let file = policy.file();
        let settings = Settings {
            run_id: self.run_id,
            tier: self.tier,
            preamble: file.preamble.clone(),
            citations: self.citations.unwrap_or_default(),
            origin: self.origin.unwrap_or_default(),
            on_approval_required: (self.on_approval_required)
                .unwrap_or(file.approvals.unattended_default),
            has_owner: self.has_owner.unwrap_or(true),
            can_pause: self.can_pause.unwrap_or(true),
            suspended_toolkit_types: self.suspended_toolkit_types.unwrap_or_default(),
            disclosure: self.disclosure,
            project_id: self.project_id,
            agent_id: self.agent_id,
        };
        let root = AgentOptions {
            name: self.name.unwrap_or_else(|| "root".into()),
            kind: self.kind,
            step_limit: self.step_limit,
            output_contract: self.output_contract,
        };
        Ok((settings, caps, root))
    }

    fn caps(&self, policy: &Policy) -> Result<RunCaps, PolicyError> {
        if let Some(admitted) = self.admitted_caps {
            if self.run_caps.is_some() || self.doubled_cap.is_some() {
                let problem = "`admitted_caps` are final: leave out `run_caps` and `doubled_cap`";
                return Err(RunError::Invalid(problem.into()).into());
            }
            return Ok(admitted);
        }
        let author = AuthorCaps::from_json(self.run_caps.as_ref().unwrap_or(&Value::Null))?;
        let caps = policy.run_caps(self.tier, &author)?;
        Ok(self.doubled_cap.map_or(caps, |cap| caps.doubled(cap)))
    }
}
