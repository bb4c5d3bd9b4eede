//! Letting a run start, and freezing the rules that it starts under.

use std::collections::BTreeSet;

use axum::http::StatusCode;
use elitea_policy::access::{Permission, Principal};
use elitea_policy::audit::Actor;
use elitea_policy::caps::{AuthorCaps, Used};
use elitea_policy::ledger::{OnApprovalRequired, Origin, Outcome};
use elitea_policy::pipeline::{ChildSpec, PipelineSpec, Toolkit};
use elitea_policy::supervision::{Ending, RunState, Spend};
use elitea_policy::suspension::{self, Work};
use elitea_policy::tools::MatchKey;
use elitea_policy::{Policy, Tier, disclosure};
use elitea_policy_store::{Agent, PreambleRevision, Run, Writer, new_id};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::LONGEST_ID;
use super::policies::disclosure_setting;
use super::runs::{LEASE, RENEW_AFTER_SECONDS, close_pauses, end_run};
use crate::control::{after, authorize, check_id, check_length};
use crate::replica::PolicyInForce;
use crate::tokens::user_name;
use crate::{Control, Error, Result};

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

/// A run that may start.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Admitted {
    /// The run.
    #[serde(flatten)]
    pub run: Run,
    /// The API key for its calls through the gateway.
    pub run_token: String,
    /// When to renew the lease.
    pub renew_after_seconds: u32,
    /// The digest of the policy at `policy_revision`.
    pub policy_digest: String,
    /// The platform preamble, if there has been one.
    pub preamble: Option<PreambleRevision>,
    /// The project's own disclosure settings.
    pub disclosure: Option<disclosure::Settings>,
    /// The toolkit types whose tools the run must not call.
    pub suspended_toolkit_types: Vec<String>,
}

impl Control {
    /// Starts a run, unless a suspension, the pipeline check or the caps refuse it.
    pub async fn admit(
        &self,
        caller: &Principal,
        project_id: u32,
        request: Admission,
    ) -> Result<Admitted> {
        authorize(caller, Permission::ExecuteRuns, project_id)?;
        request.validate()?;
        let work = Work {
            project_id: Some(project_id),
            agent_id: request.agent_id,
            toolkit_type: request.direct_toolkit_type.clone(),
        };
        match self.admit_work(caller, project_id, &work, request).await {
            // The copy may know a better answer than "try again".
            Err(outage) if outage.status() == StatusCode::SERVICE_UNAVAILABLE => {
                self.check_suspensions(&work).and(Err(outage))
            }
            answer => answer,
        }
    }

    async fn admit_work(
        &self,
        caller: &Principal,
        project_id: u32,
        work: &Work,
        request: Admission,
    ) -> Result<Admitted> {
        let in_force = self.replica.policy();
        let mut reader = self.read().await?;
        let registered = match request.agent_id {
            Some(agent_id) => reader.agent(project_id, agent_id).await?,
            None => None,
        };
        let owner_user_id = match &request.owner {
            Some(owner) => reader.member(&user_name(owner), project_id).await?,
            None => None,
        };
        let disclosure = reader.setting(&disclosure_setting(project_id)).await?;
        drop(reader);

        let tier = request
            .tier
            .max(registered.as_ref().map(|agent| agent.tier))
            .unwrap_or(Tier::Low);
        let mut run = Run {
            owner_user_id,
            ..self.new_run(caller, project_id, tier, &in_force, &request)?
        };
        if let Some(files) = request.pipeline {
            check_pipeline(in_force.policy.clone(), tier, files).await?;
        }

        let mut writer = self.write().await?;
        let suspensions = writer.suspensions_near(project_id, run.agent_id).await?;
        in_force.policy.admit_work(&suspensions, work)?;
        if let (Some(agent_id), None) = (run.agent_id, registered) {
            let name = request.agent_name;
            writer
                .add_agent(&Agent {
                    name,
                    ..Agent::unrated(project_id, agent_id)
                })
                .await?;
        }
        join_conversation(&mut writer, &mut run).await?;
        writer.add_run(&run).await?;
        writer.commit().await?;
        Ok(Admitted {
            run_token: self.run_token(&run),
            run,
            renew_after_seconds: RENEW_AFTER_SECONDS,
            policy_digest: in_force.policy.digest().to_owned(),
            preamble: in_force.preamble.as_deref().cloned(),
            disclosure,
            suspended_toolkit_types: suspension::suspended_toolkit_types(&suspensions),
        })
    }

    fn new_run(
        &self,
        caller: &Principal,
        project_id: u32,
        tier: Tier,
        in_force: &PolicyInForce,
        request: &Admission,
    ) -> Result<Run> {
        let (run_id, now, policy) = (new_id(), self.now(), &in_force.policy);
        let approvals = policy.file().approvals;
        Ok(Run {
            project_id,
            agent_id: request.agent_id,
            tier,
            admitted_by: caller.user_id,
            owner_user_id: None,
            origin: request.origin,
            on_approval_required: request
                .on_approval_required
                .unwrap_or(approvals.unattended_default),
            unattended_wait_hours: approvals.unattended_wait_hours,
            conversation_id: request.conversation_id.clone(),
            message_id: request.message_id.clone().unwrap_or_else(|| run_id.clone()),
            toolkit_types: request.toolkit_keys(policy),
            run_caps: policy.run_caps(tier, &AuthorCaps::from_json(&request.run_caps)?)?,
            raised_cap: None,
            policy_revision: in_force.revision,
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
}

impl Admission {
    fn validate(&self) -> Result<()> {
        check_id("agent_id", self.agent_id)?;
        if self.toolkit_types.len() > MOST_TOOLKIT_TYPES {
            let problem = format!("`toolkit_types` holds at most {MOST_TOOLKIT_TYPES} types");
            return Err(Error::invalid(problem));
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

/// A large pipeline takes long enough that it should not hold up other requests.
async fn check_pipeline(policy: Policy, tier: Tier, files: PipelineFiles) -> Result<()> {
    let PipelineFiles {
        yaml,
        toolkits,
        children,
    } = files;
    let spec = PipelineSpec {
        yaml,
        tier,
        toolkits,
        children,
    };
    let verdict = tokio::task::spawn_blocking(move || policy.admit_pipeline(&spec)).await;
    Ok(verdict.map_err(|_| Error::new("internal_error", "the pipeline check failed"))??)
}

/// A new run ends its conversation's pauses and takes its override.
async fn join_conversation(writer: &mut Writer, run: &mut Run) -> Result<()> {
    let Some(conversation_id) = &run.conversation_id else {
        return Ok(());
    };
    for mut paused in writer
        .lock_paused_runs(run.project_id, conversation_id)
        .await?
    {
        close_pauses(
            writer,
            &paused,
            Outcome::Superseded,
            Actor::Platform,
            "new_run",
        )
        .await?;
        end_run(
            writer,
            &mut paused,
            Ending::cancelled("superseded"),
            Actor::Platform,
        )
        .await?;
    }
    run.raised_cap = writer
        .use_override(run.project_id, conversation_id, &run.run_id)
        .await?;
    if let Some(cap) = run.raised_cap {
        run.run_caps = run.run_caps.doubled(cap);
    }
    Ok(())
}
