//! A run after its admission: its lease, its use and its end.

use elitea_policy::access::{Permission, Principal};
use elitea_policy::audit::{Actor, Draft, Effect, Kind};
use elitea_policy::ledger::Outcome;
use elitea_policy::supervision::{
    EndReport, Ending, RENEW_AFTER_SECONDS, RunRecord, RunState, Usage,
};
use elitea_policy::{Money, PolicyError, suspension};
use elitea_policy_store::{RunFilter, Writer};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value};

use super::approvals::close_pause;
use crate::control::authorize;
use crate::{Control, Error, Result};

/// Whether a run may go on.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Lease {
    /// The run's state.
    pub state: RunState,
    /// Null while the run may go on. Otherwise the error to stop with: `code`, `message` and
    /// for `CAP_REACHED` the `cap`.
    #[schemars(with = "Option<Map<String, Value>>")]
    pub stop: Option<PolicyError>,
    /// The run's total spend, from the worker and the gateway together.
    pub spend: Money,
    /// A fresh API key for the gateway, while the run may go on.
    pub run_token: Option<String>,
    /// The toolkit types that the run must not call now, also those that it did not declare.
    pub suspended_toolkit_types: Vec<String>,
    /// When to renew again.
    pub renew_after_seconds: u32,
    /// The policy that is in force now, under which a resume is decided.
    pub policy_revision: u32,
}

impl Control {
    /// Lists a project's runs, newest first.
    pub async fn runs(
        &self,
        caller: &Principal,
        project_id: u32,
        filter: RunFilter,
    ) -> Result<Vec<RunRecord>> {
        authorize(caller, Permission::ReadRuns, project_id)?;
        Ok(self.read().await?.runs(project_id, &filter).await?)
    }

    /// One run.
    pub async fn run(
        &self,
        caller: &Principal,
        project_id: u32,
        run_id: &str,
    ) -> Result<RunRecord> {
        authorize(caller, Permission::ReadRuns, project_id)?;
        self.find_run(project_id, run_id).await
    }

    /// Takes a worker's totals and tells it whether to go on.
    pub async fn renew_lease(
        &self,
        caller: &Principal,
        project_id: u32,
        run_id: &str,
        usage: Usage,
    ) -> Result<Lease> {
        authorize(caller, Permission::ExecuteRuns, project_id)?;
        let mut run = self.find_run(project_id, run_id).await?;
        if run.is_changed_by(usage, self.now()) {
            let mut writer = self.write().await?;
            run = lock_run(&mut writer, project_id, run_id).await?;
            run.renew(usage, writer.now());
            self.settle(&mut writer, &mut run, None).await?;
            writer.commit().await?;
        }
        let suspensions = self
            .read()
            .await?
            .suspensions_near(project_id, None)
            .await?;
        Ok(Lease {
            suspended_toolkit_types: suspension::suspended_toolkit_types(&suspensions),
            state: run.state,
            stop: run.require_running().err(),
            spend: run.used.spend,
            run_token: run.ended_at.is_none().then(|| self.run_token(&run)),
            renew_after_seconds: RENEW_AFTER_SECONDS,
            policy_revision: self.replica.policy().revision,
        })
    }

    /// Ends a run. One that has ended already keeps its ending, and takes the final totals.
    pub async fn end_run(
        &self,
        caller: &Principal,
        project_id: u32,
        run_id: &str,
        report: EndReport,
    ) -> Result<RunRecord> {
        authorize(caller, Permission::ExecuteRuns, project_id)?;
        let ending = report.ending()?;
        let mut writer = self.write().await?;
        let mut run = lock_run(&mut writer, project_id, run_id).await?;
        run.report(report.usage());
        self.settle(&mut writer, &mut run, Some(ending)).await?;
        writer.commit().await?;
        Ok(run)
    }

    /// Stops one run and closes its pauses.
    pub async fn cancel_run(
        &self,
        caller: &Principal,
        project_id: u32,
        run_id: &str,
    ) -> Result<RunRecord> {
        authorize(caller, Permission::CancelRuns, project_id)?;
        let actor = Actor::User(caller.user_id);
        let mut writer = self.write().await?;
        let mut run = lock_run(&mut writer, project_id, run_id).await?;
        run.require_running().map_err(Error::conflict)?;
        end_run(&mut writer, &mut run, Ending::cancelled("stopped"), actor).await?;
        let event = Draft::new(Kind::Lifecycle, "agent.run.cancelled", project_id, actor);
        writer.audit(event.about("execution", run_id).effect(Effect::Deny));
        writer.commit().await?;
        self.bus.announce_decision(run_id).await;
        Ok(run)
    }

    pub(crate) async fn find_run(&self, project_id: u32, run_id: &str) -> Result<RunRecord> {
        let run = self.read().await?.run(project_id, run_id).await?;
        run.ok_or_else(|| Error::not_found("run"))
    }

    /// Saves a locked run: books what its total has grown by, and ends it as `reported` or at a
    /// cap that it has passed.
    pub(crate) async fn settle(
        &self,
        writer: &mut Writer,
        run: &mut RunRecord,
        reported: Option<Ending>,
    ) -> Result<()> {
        let added = run.book_spend();
        writer.add_spend(run, added).await?;
        let Some(ending) = reported.or_else(|| run.ending_at_cap(writer.now())) else {
            return Ok(writer.update_run(run).await?);
        };
        let cap_before = run.cap;
        end_run(writer, run, ending, Actor::Platform).await?;
        if let (None, Some(cap)) = (cap_before, run.cap) {
            tracing::warn!(run = run.run_id, %cap, "agent_run_cap_reached");
            self.metrics.caps_reached(cap).inc();
        }
        Ok(())
    }

    pub(super) fn run_token(&self, run: &RunRecord) -> String {
        self.run_token_key.sign(&run.claims(self.now()))
    }
}

pub(crate) async fn lock_run(
    writer: &mut Writer,
    project_id: u32,
    run_id: &str,
) -> Result<RunRecord> {
    let run = writer.lock_run(project_id, run_id).await?;
    run.ok_or_else(|| Error::not_found("run"))
}

/// Ends a locked run, saves it, and closes the pauses that it leaves open.
pub(crate) async fn end_run(
    writer: &mut Writer,
    run: &mut RunRecord,
    ending: Ending,
    actor: Actor,
) -> Result<()> {
    run.end(ending, writer.now());
    writer.update_run(run).await?;
    close_pauses(writer, run, Outcome::Cancelled, actor, "run_ended").await
}

pub(super) async fn close_pauses(
    writer: &mut Writer,
    run: &RunRecord,
    outcome: Outcome,
    actor: Actor,
    reason: &str,
) -> Result<()> {
    for mut pause in writer.pending_approvals(&run.run_id).await? {
        close_pause(writer, run, &mut pause, outcome, actor, Some(reason)).await?;
    }
    Ok(())
}
