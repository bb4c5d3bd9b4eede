//! A worker reports that a step waits for a person.

use elitea_policy::access::{Permission, Principal};
use elitea_policy::audit::Actor;
use elitea_policy::ledger::{Approval, Handling, Outcome, PauseReport};
use elitea_policy::supervision::RunRecord;
use elitea_policy_store::Writer;

use super::approvals::close_unanswered;
use super::lock_run;
use crate::control::authorize;
use crate::routines::notify_waiting;
use crate::{Control, Error, Result};

impl Control {
    /// Records a pause. In an unattended run, the answer may already hold its decision.
    pub async fn pause(
        &self,
        caller: &Principal,
        project_id: u32,
        run_id: &str,
        report: PauseReport,
    ) -> Result<Approval> {
        authorize(caller, Permission::ExecuteRuns, project_id)?;
        let mut writer = self.write().await?;
        let mut run = lock_run(&mut writer, project_id, run_id).await?;
        let (mut pause, handling) = report.open(&run, writer.now())?;
        if let Some(known) = writer.approval(run_id, &pause.pause_id).await? {
            known.require_same_step(&pause)?;
            return Ok(known);
        }
        run.require_running().map_err(Error::conflict)?;
        open_pause(&mut writer, &mut run, &mut pause, handling).await?;
        writer.commit().await?;
        Ok(pause)
    }
}

async fn open_pause(
    writer: &mut Writer,
    run: &mut RunRecord,
    pause: &mut Approval,
    handling: Handling,
) -> Result<()> {
    pause.id = writer.add_approval(pause).await?;
    let evidence = pause.evidence(run);
    writer
        .add_to_ledger(evidence, Outcome::Paused, Actor::Platform, None, None)
        .await?;
    match handling.outcome() {
        None => {}
        Some(notice @ Outcome::UnattendedWaiting) => {
            writer
                .add_to_ledger(evidence, notice, Actor::Platform, None, None)
                .await?;
            notify_waiting(writer, run, pause).await?;
        }
        Some(outcome) => return close_unanswered(writer, run, pause, outcome).await,
    }
    // The worker may save the run and go away for as long as the person takes.
    run.lease_expires_at = None;
    Ok(writer.update_run(run).await?)
}
