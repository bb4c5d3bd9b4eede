//! Ending the waits that nobody answered and the runs whose workers are gone.

use axum::http::StatusCode;
use elitea_policy::audit::Actor;
use elitea_policy::ledger::{Approval, Outcome};
use elitea_policy::supervision::RunRecord;

use crate::operations::{close_unanswered, end_run, find_pause, lock_run};
use crate::{Control, Result};

impl Control {
    /// Ends what is overdue, each in its own transaction, so that one failure stops no other.
    pub async fn expire(&self) -> Result<()> {
        let mut reader = self.read().await?;
        let waits = reader.overdue_approvals(self.now()).await?;
        let runs = reader.abandoned_runs(self.now()).await?;
        drop(reader);
        for wait in &waits {
            match self.time_out(wait).await {
                // An outage is no fault of this wait: the next round tries it again.
                Err(error) if error.status() != StatusCode::SERVICE_UNAVAILABLE => {
                    tracing::error!(run = wait.run_id, %error, "expiry_failed");
                    let _ = self.give_up_expiry(wait).await;
                }
                _ => {}
            }
        }
        for run in &runs {
            let _ = self.fail_abandoned(run).await;
        }
        Ok(())
    }

    async fn time_out(&self, seen: &Approval) -> Result<()> {
        let mut writer = self.write().await?;
        let mut run = lock_run(&mut writer, seen.project_id, &seen.run_id).await?;
        let mut pause =
            find_pause(&mut writer, seen.project_id, &seen.run_id, &seen.pause_id).await?;
        if pause.is_overdue(writer.now()) {
            close_unanswered(&mut writer, &mut run, &mut pause, Outcome::TimedOut).await?;
            writer.commit().await?;
            self.bus.announce_decision(&run.run_id).await;
        }
        Ok(())
    }

    /// The run stays paused until a person answers or stops it.
    async fn give_up_expiry(&self, wait: &Approval) -> Result<()> {
        let mut writer = self.write().await?;
        writer.mark_expiry_failed(wait.id).await?;
        Ok(writer.commit().await?)
    }

    async fn fail_abandoned(&self, seen: &RunRecord) -> Result<()> {
        let mut writer = self.write().await?;
        let mut run = lock_run(&mut writer, seen.project_id, &seen.run_id).await?;
        if let Some(ending) = run.ending_at_lease(writer.now()) {
            end_run(&mut writer, &mut run, ending, Actor::Platform).await?;
            writer.commit().await?;
            tracing::warn!(
                run = run.run_id,
                "a run's worker stopped renewing its lease"
            );
        }
        Ok(())
    }
}
