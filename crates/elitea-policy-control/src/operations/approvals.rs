//! Deciding a paused step once, and using its approval once.

use std::time::Duration;

use elitea_policy::access::{Permission, Principal};
use elitea_policy::audit::Actor;
use elitea_policy::ledger::{Approval, Claim, Decision, LedgerError, Outcome};
use elitea_policy::supervision::{Ending, RunRecord};
use elitea_policy::suspension::Work;
use elitea_policy_store::{ApprovalFilter, LedgerRow, Reader, Writer};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::time::{Instant, timeout_at};

use super::{end_run, lock_run};
use crate::control::authorize;
use crate::{Control, Error, Result};

const LONGEST_WAIT_SECONDS: u64 = 60;
/// How soon a waiter sees a decision of which no message reached this replica.
const POLL: Duration = Duration::from_secs(1);

/// How long to wait for a decision.
#[derive(Debug, Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Wait {
    /// Seconds, at most 60. After them the answer is the pause with no `outcome`.
    pub wait: u64,
}

impl Control {
    /// Lists the approvals of a project or, for `None`, of all projects, newest first.
    pub async fn approvals(
        &self,
        caller: &Principal,
        project_id: Option<u32>,
        filter: ApprovalFilter,
    ) -> Result<Vec<Approval>> {
        authorize(caller, Permission::ReadRuns, project_id)?;
        Ok(self.read().await?.approvals(project_id, &filter).await?)
    }

    /// A run's ledger, oldest row first.
    pub async fn ledger(
        &self,
        caller: &Principal,
        project_id: u32,
        run_id: &str,
    ) -> Result<Vec<LedgerRow>> {
        self.run(caller, project_id, run_id).await?;
        Ok(self.read().await?.ledger(run_id).await?)
    }

    /// One pause, as soon as it is decided or the wait is over.
    pub async fn approval(
        &self,
        caller: &Principal,
        project_id: u32,
        run_id: &str,
        pause_id: &str,
        wait: Wait,
    ) -> Result<Approval> {
        authorize(caller, Permission::ReadRuns, project_id)?;
        let deadline = Instant::now() + Duration::from_secs(wait.wait.min(LONGEST_WAIT_SECONDS));
        let mut decisions = self.bus.decisions();
        loop {
            let pause = find_pause(&mut self.read().await?, project_id, run_id, pause_id).await?;
            if pause.outcome.is_some() || Instant::now() >= deadline {
                return Ok(pause);
            }
            let decided =
                async { while decisions.recv().await.is_ok_and(|other| other != run_id) {} };
            tokio::select! {
                _ = timeout_at(deadline.min(Instant::now() + POLL), decided) => {}
                () = self.stopped() => return Ok(pause),
            }
        }
    }

    /// Applies a decision. Of several, one wins, and the others are told which.
    pub async fn decide(
        &self,
        caller: &Principal,
        project_id: u32,
        run_id: &str,
        pause_id: &str,
        decision: Decision,
    ) -> Result<Approval> {
        authorize(caller, Permission::DecideApprovals, project_id)?;
        let mut writer = self.write().await?;
        let mut run = lock_run(&mut writer, project_id, run_id).await?;
        let mut pause = find_pause(&mut writer, project_id, run_id, pause_id).await?;
        if pause.is_overdue(writer.now()) {
            close_unanswered(&mut writer, &mut run, &mut pause, Outcome::TimedOut).await?;
            writer.commit().await?;
            self.bus.announce_decision(run_id).await;
            let late = Error::from(LedgerError::AlreadyDecided(Outcome::TimedOut));
            return Err(late.with("approval", &pause));
        }
        let outcome = match pause.decide(decision, &caller.user) {
            Err(late) if pause.outcome.is_some() => {
                return Err(Error::from(late).with("approval", &pause));
            }
            verdict => verdict?,
        };
        let actor = Actor::User(caller.user_id);
        close_pause(&mut writer, &run, &mut pause, outcome, actor, None).await?;
        let return_by = RunRecord::lease_after_decision(writer.now());
        writer.lease_unless_paused(run_id, return_by).await?;
        writer.commit().await?;
        self.bus.announce_decision(run_id).await;
        Ok(pause)
    }

    /// Uses an approval. This succeeds once, however many copies of the run ask, and only while
    /// the run may go on.
    pub async fn claim(
        &self,
        caller: &Principal,
        project_id: u32,
        run_id: &str,
        pause_id: &str,
        claim: Claim,
    ) -> Result<Approval> {
        authorize(caller, Permission::ExecuteRuns, project_id)?;
        let mut writer = self.write().await?;
        let mut run = lock_run(&mut writer, project_id, run_id).await?;
        let mut pause = find_pause(&mut writer, project_id, run_id, pause_id).await?;
        pause.claim(claim, writer.now())?;
        self.settle(&mut writer, &mut run, None).await?;
        if run.ended_at.is_none() {
            // A toolkit suspension cancels only the runs that declared the type.
            let call = Work {
                toolkit_type: pause.toolkit.clone(),
                ..Work::default()
            };
            let suspensions = writer.suspensions_near(project_id, None).await?;
            self.policy().admit_work(&suspensions, &call)?;
            writer.update_approval(&pause).await?;
            let (worker, digest) = (Actor::User(caller.user_id), pause.claimed_digest.as_deref());
            writer.audit(pause.evidence(&run).claim_event(worker, digest));
        }
        writer.commit().await?;
        run.require_running().map_err(Error::conflict)?;
        Ok(pause)
    }
}

pub(crate) async fn find_pause(
    reader: &mut Reader,
    project_id: u32,
    run_id: &str,
    pause_id: &str,
) -> Result<Approval> {
    let pause = reader.approval(run_id, pause_id).await?;
    pause
        .filter(|pause| pause.project_id == project_id)
        .ok_or_else(|| Error::not_found("pause"))
}

/// Saves the decision on a locked run's pause, with its ledger row and audit event.
pub(super) async fn close_pause(
    writer: &mut Writer,
    run: &RunRecord,
    pause: &mut Approval,
    outcome: Outcome,
    actor: Actor,
    reason: Option<&str>,
) -> Result<()> {
    pause.close(outcome, actor, writer.now());
    writer.update_approval(pause).await?;
    Ok(writer
        .add_to_ledger(pause.evidence(run), outcome, actor, pause.action, reason)
        .await?)
}

/// Closes a pause that no person answered, and ends its run if the outcome does.
pub(crate) async fn close_unanswered(
    writer: &mut Writer,
    run: &mut RunRecord,
    pause: &mut Approval,
    outcome: Outcome,
) -> Result<()> {
    let reason = outcome.unattended_reason();
    close_pause(writer, run, pause, outcome, Actor::Platform, reason).await?;
    match Ending::after(outcome) {
        Some(ending) => end_run(writer, run, ending, Actor::Platform).await,
        None => Ok(()),
    }
}
