//! A request to start a run, and the rules that the run is frozen under.

use std::collections::BTreeSet;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::record::LEASE;
use super::{RunRecord, RunState, Spend, after};
use crate::caps::{AuthorCaps, Used};
use crate::ledger::{OnApprovalRequired, Origin};
use crate::pipeline::{ChildSpec, PipelineSpec, Toolkit};
use crate::request::{LONGEST_ID, check_id, check_length, invalid};
use crate::suspension::Work;
use crate::tools::MatchKey;
use crate::{Policy, PolicyError, Tier};

const MOST_TOOLKIT_TYPES: usize = 256;

/// A worker's request to start a run. Every key is optional.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Admission {
    /// The root agent. Without one, agent suspensions and the breaker do not apply.
    pub agent_id: Option<u32>,
    /// A name for the agent, if the registry does not know it yet.
    pub agent_name: Option<String>,
    /// The run gets this tier or the registry's, whichever is higher.
    pub tier: Option<Tier>,
    /// The name of the user whom the run acts for.
    pub owner: Option<String>,
    /// What started the run.
    pub origin: Origin,
    /// What an unattended run does at a pause. By default, what the policy says.
    pub on_approval_required: Option<OnApprovalRequired>,
    /// The conversation. The run supersedes its paused runs and uses its cap override.
    pub conversation_id: Option<String>,
    /// The answer that the run writes. By default, the run's id.
    pub message_id: Option<String>,
    /// The types of the toolkits of the run and all its sub-agents.
    pub toolkit_types: Vec<String>,
    /// The toolkit type, if the run is a direct call of a toolkit and not an agent.
    pub direct_toolkit_type: Option<String>,
    /// The author's caps, which can only lower the tier's.
    pub run_caps: Value,
    /// The pipelines that the run can execute.
    pub pipeline: Option<PipelineFiles>,
}

/// A pipeline and the saved agents and pipelines below it.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PipelineFiles {
    /// The pipeline's YAML. Null for an agent that only attaches pipelines as tools.
    pub yaml: Option<String>,
    /// Its toolkits, each with `name`, `type` and `pinned`.
    #[schemars(with = "Vec<Map<String, Value>>")]
    pub toolkits: Vec<Toolkit>,
    /// Its children at every level, each with `name`, `yaml`, `tier` and `toolkits`.
    #[schemars(with = "Vec<Map<String, Value>>")]
    pub children: Vec<ChildSpec>,
}

impl PipelineFiles {
    /// What [`Policy::admit_pipeline`] checks for a run of this tier.
    pub fn at(self, tier: Tier) -> PipelineSpec {
        PipelineSpec {
            yaml: self.yaml,
            tier,
            toolkits: self.toolkits,
            children: self.children,
        }
    }
}

/// What the service knows of a run that asks to start, whatever its worker says.
#[derive(Debug, Clone)]
pub struct Applicant {
    /// The id that it gets.
    pub run_id: String,
    /// Its project.
    pub project_id: u32,
    /// The user of the worker's token.
    pub admitted_by: u32,
    /// The user that `owner` names, if they hold a live token for the project.
    pub owner_user_id: Option<u32>,
    /// The registry's tier for its agent.
    pub registered_tier: Option<Tier>,
    /// The number of the policy in force.
    pub policy_revision: u32,
}

impl Admission {
    /// Checks the ids and the sizes.
    pub fn validate(&self) -> Result<(), PolicyError> {
        check_id("agent_id", self.agent_id)?;
        if self.toolkit_types.len() > MOST_TOOLKIT_TYPES {
            let problem = format!("`toolkit_types` holds at most {MOST_TOOLKIT_TYPES} types");
            return Err(invalid(problem));
        }
        let types = self
            .toolkit_types
            .iter()
            .map(|name| ("toolkit_types", Some(name)));
        let texts = [
            ("agent_name", self.agent_name.as_ref()),
            ("owner", self.owner.as_ref()),
            ("conversation_id", self.conversation_id.as_ref()),
            ("message_id", self.message_id.as_ref()),
            ("direct_toolkit_type", self.direct_toolkit_type.as_ref()),
        ];
        let mut texts = texts.into_iter().chain(types);
        texts.try_for_each(|(name, text)| check_length(name, text.map(String::as_str), LONGEST_ID))
    }

    /// The work that a suspension must not cover.
    pub fn work(&self, project_id: u32) -> Work {
        Work {
            project_id: Some(project_id),
            agent_id: self.agent_id,
            toolkit_type: self.direct_toolkit_type.clone(),
        }
    }

    /// The record that the run starts with.
    pub fn freeze(
        &self,
        applicant: Applicant,
        policy: &Policy,
        now: Timestamp,
    ) -> Result<RunRecord, PolicyError> {
        let Applicant {
            run_id,
            project_id,
            admitted_by,
            owner_user_id,
            registered_tier,
            policy_revision,
        } = applicant;
        let tier = self.tier.max(registered_tier).unwrap_or(Tier::Low);
        let approvals = policy.file().approvals;
        Ok(RunRecord {
            project_id,
            agent_id: self.agent_id,
            tier,
            admitted_by,
            owner_user_id,
            origin: self.origin,
            on_approval_required: self
                .on_approval_required
                .unwrap_or(approvals.unattended_default),
            unattended_wait_hours: approvals.unattended_wait_hours,
            conversation_id: self.conversation_id.clone(),
            message_id: self.message_id.clone().unwrap_or_else(|| run_id.clone()),
            toolkit_types: self.toolkit_keys(policy),
            run_caps: policy.run_caps(tier, &AuthorCaps::from_json(&self.run_caps)?)?,
            raised_cap: None,
            policy_revision,
            admitted_at: now,
            lease_expires_at: Some(after(now, LEASE)),
            used: Used::default(),
            spend: Spend::default(),
            tool_failures: 0,
            state: RunState::Running,
            ended_at: None,
            end_reason: None,
            cap: None,
            suspension_id: None,
            counts_as_failed: None,
            run_id,
        })
    }

    /// Every type that the request names, itself or through a toolkit name of the policy.
    fn toolkit_keys(&self, policy: &Policy) -> Vec<String> {
        let in_pipelines = self.pipeline.iter().flat_map(|files| {
            files
                .toolkits
                .iter()
                .chain(files.children.iter().flat_map(|child| &child.toolkits))
        });
        let named = in_pipelines.map(|kit| kit.toolkit_type.as_ref().unwrap_or(&kit.name));
        let named = named
            .chain(&self.toolkit_types)
            .chain(&self.direct_toolkit_type);
        let mut keys: BTreeSet<_> = named.map(|name| MatchKey::of_toolkit(name)).collect();
        for (name, toolkit) in &policy.file().toolkits {
            if keys.contains(&MatchKey::of_toolkit(name)) {
                keys.extend(toolkit.toolkit_type.as_deref().map(MatchKey::of_toolkit));
            }
        }
        keys.iter().map(MatchKey::to_string).collect()
    }
}
