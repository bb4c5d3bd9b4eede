//! Letting a run start, and freezing the rules that it starts under.

use axum::http::StatusCode;
use elitea_policy::access::{Permission, Principal, user_name};
use elitea_policy::audit::Actor;
use elitea_policy::ledger::Outcome;
use elitea_policy::pipeline::PipelineSpec;
use elitea_policy::supervision::{
    Admission, Agent, Applicant, Ending, RENEW_AFTER_SECONDS, RunRecord,
};
use elitea_policy::suspension::{self, Work};
use elitea_policy::{Policy, disclosure};
use elitea_policy_store::{PreambleRevision, Writer, new_id};
use schemars::JsonSchema;
use serde::Serialize;

use super::policies::disclosure_setting;
use super::runs::{close_pauses, end_run};
use crate::control::authorize;
use crate::{Control, Error, Result};

/// A run that may start.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Admitted {
    /// The run.
    #[serde(flatten)]
    pub run: RunRecord,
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
        let work = request.work(project_id);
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

        let applicant = Applicant {
            run_id: new_id(),
            project_id,
            admitted_by: caller.user_id,
            owner_user_id,
            registered_tier: registered.as_ref().map(|agent| agent.tier),
            policy_revision: in_force.revision,
        };
        let mut run = request.freeze(applicant, &in_force.policy, self.now())?;
        if let Some(files) = request.pipeline {
            check_pipeline(in_force.policy.clone(), files.at(run.tier)).await?;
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
}

/// A large pipeline takes long enough that it should not hold up other requests.
async fn check_pipeline(policy: Policy, spec: PipelineSpec) -> Result<()> {
    let verdict = tokio::task::spawn_blocking(move || policy.admit_pipeline(&spec)).await;
    Ok(verdict.map_err(|_| Error::new("internal_error", "the pipeline check failed"))??)
}

/// A new run ends its conversation's pauses and takes its override.
async fn join_conversation(writer: &mut Writer, run: &mut RunRecord) -> Result<()> {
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
    if let Some(cap) = writer
        .use_override(run.project_id, conversation_id, &run.run_id)
        .await?
    {
        run.raise(cap);
    }
    Ok(())
}
