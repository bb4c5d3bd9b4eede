//! Deciding a paused step once, and using its approval once.

use std::time::Duration;

use elitea_policy::SignedDuration;
use elitea_policy::access::{Permission, Principal};
use elitea_policy::audit::Actor;
use elitea_policy::ledger::{Action, LedgerError, Outcome};
use elitea_policy::supervision::Ending;
use elitea_policy::suspension::Work;
use elitea_policy_store::{Approval, ApprovalFilter, LedgerRow, Reader, Run, Writer};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::time::{Instant, timeout_at};

use super::pauses::check_digest;
use super::runs::require_running;
use super::{end_run, lock_run};
use crate::control::{after, authorize, check_length};
use crate::{Control, Error, Result};

const LONGEST_WAIT_SECONDS: u64 = 60;
/// How soon a waiter sees a decision of which no message reached this replica.
const POLL: Duration = Duration::from_secs(1);
/// How long the worker of a saved run has to come back after the decision.
const TIME_TO_RETURN: SignedDuration = SignedDuration::from_hours(7 * 24);
const LONGEST_TEXT: usize = 64 << 10;

/// A person's answer to a pause.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Decision {
    /// One of the actions that the pause's kind offers.
    pub action: Action,
    /// For an edit of a tool call: a JSON merge patch to its unmasked arguments.
    #[schemars(with = "Option<serde_json::Map<String, serde_json::Value>>")]
    pub patch: Option<Box<RawValue>>,
    /// A comment for the model, the answer to a question, or a review node's edit.
    pub text: Option<String>,
}

/// A worker is about to use an approval.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Claim {
    /// The digest that the run paused on.
    pub argument_digest: Option<String>,
    /// The digest after an edit.
    pub edited_digest: Option<String>,
}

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
        let text = decision.text.filter(|text| !text.is_empty());
        check_length("text", text.as_deref(), LONGEST_TEXT)?;
        let mut writer = self.write().await?;
        let mut run = lock_run(&mut writer, project_id, run_id).await?;
        let mut pause = find_pause(&mut writer, project_id, run_id, pause_id).await?;
        if pause.standing().is_overdue(writer.now()) {
            close_unanswered(&mut writer, &mut run, &mut pause, Outcome::TimedOut).await?;
            writer.commit().await?;
            return Err(refuse(
                LedgerError::AlreadyDecided(Outcome::TimedOut),
                &pause,
            ));
        }
        let patch = decision.patch.as_deref().map(RawValue::get);
        let verdict = pause.standing().decide(decision.action, patch);
        let outcome = verdict.map_err(|refusal| refuse(refusal, &pause))?;
        (pause.action, pause.patch, pause.text) = (Some(decision.action), decision.patch, text);
        pause.decided_by_name = Some(caller.user.clone());
        close_pause(
            &mut writer,
            &run,
            &mut pause,
            outcome,
            Actor::User(caller.user_id),
            None,
        )
        .await?;
        let return_by = after(writer.now(), TIME_TO_RETURN);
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
        let (paused, edited) = (
            claim.argument_digest.as_deref(),
            claim.edited_digest.as_deref(),
        );
        check_digest("edited_digest", edited)?;
        let mut writer = self.write().await?;
        let mut run = lock_run(&mut writer, project_id, run_id).await?;
        let mut pause = find_pause(&mut writer, project_id, run_id, pause_id).await?;
        pause.standing().claim(paused, edited)?;
        self.settle(&mut writer, &mut run, None).await?;
        if run.ended_at.is_none() {
            // A toolkit suspension cancels only the runs that declared the type.
            let call = Work {
                toolkit_type: pause.toolkit.clone(),
                ..Work::default()
            };
            let suspensions = writer.suspensions_near(project_id, None).await?;
            self.policy().admit_work(&suspensions, &call)?;
            pause.claimed_at = Some(writer.now());
            pause.claimed_digest = edited.or(paused).map(str::to_owned);
            writer.update_approval(&pause).await?;
            writer.audit(
                pause
                    .evidence(&run)
                    .claim_event(Actor::User(caller.user_id), edited.or(paused)),
            );
        }
        writer.commit().await?;
        require_running(&run).map(|()| pause)
    }
}

fn refuse(refusal: LedgerError, pause: &Approval) -> Error {
    match refusal {
        LedgerError::AlreadyDecided(_) => Error::from(refusal).with("approval", pause),
        _ => refusal.into(),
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
    run: &Run,
    pause: &mut Approval,
    outcome: Outcome,
    actor: Actor,
    reason: Option<&str>,
) -> Result<()> {
    pause.outcome = Some(outcome);
    pause.decided_by = actor.user_id();
    pause.decided_at = Some(writer.now());
    writer.update_approval(pause).await?;
    Ok(writer
        .add_to_ledger(pause.evidence(run), outcome, actor, pause.action, reason)
        .await?)
}

/// Closes a pause that no person answered, and ends its run if the outcome does.
pub(crate) async fn close_unanswered(
    writer: &mut Writer,
    run: &mut Run,
    pause: &mut Approval,
    outcome: Outcome,
) -> Result<()> {
    close_pause(
        writer,
        run,
        pause,
        outcome,
        Actor::Platform,
        outcome.unattended_reason(),
    )
    .await?;
    match Ending::after(outcome) {
        Some(ending) => end_run(writer, run, ending, Actor::Platform).await,
        None => Ok(()),
    }
}
