//! The kill switch.

use elitea_policy::access::{Permission, Principal, check_id};
use elitea_policy::audit::Actor;
use elitea_policy::ledger::Outcome;
use elitea_policy::supervision::Ending;
use elitea_policy::suspension::{Request, ResumeStep, Suspension};
use elitea_policy_store::{SuspensionFilter, Writer};
use schemars::JsonSchema;
use serde::Deserialize;

use super::runs::close_pauses;
use crate::control::authorize;
use crate::{Control, Error, Result};

/// A request to resume.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ResumeRequest {
    /// Why, in at most 1024 bytes.
    pub reason: Option<String>,
}

/// `within` is the project whose route or page is used, or `None` for the platform's.
impl Control {
    /// Lists suspensions, newest first.
    pub async fn suspensions(
        &self,
        caller: &Principal,
        within: Option<u32>,
        mut filter: SuspensionFilter,
    ) -> Result<Vec<Suspension>> {
        authorize(caller, Permission::Suspend, within)?;
        check_id("project_id", filter.project_id)?;
        filter.project_id = within.or(filter.project_id);
        Ok(self.read().await?.suspensions(&filter).await?)
    }

    /// Refuses the target's new runs and cancels those in flight, in one transaction.
    pub async fn suspend(
        &self,
        caller: &Principal,
        within: Option<u32>,
        request: Request,
    ) -> Result<Suspension> {
        check_id("project_id", within)?;
        let mut suspension = request.authorize(caller, within, self.now())?;
        let mut writer = self.write_alone().await?;
        if let Some(active) = writer.suspension_of(&suspension.target).await? {
            let refusal = Error::new("already_suspended", "this target is already suspended");
            return Err(refusal.with("suspension", &active));
        }
        impose(&mut writer, &mut suspension).await?;
        writer.commit().await?;
        self.suspensions_changed().await;
        tracing::warn!(
            suspension = suspension.id,
            scope = %suspension.target.scope,
            cancelled_runs = suspension.cancelled_runs,
            user = caller.user_id,
            "execution suspended"
        );
        Ok(suspension)
    }

    /// Ends a suspension. It stays `active` if this was the first of two people.
    pub async fn resume(
        &self,
        caller: &Principal,
        within: Option<u32>,
        id: u32,
        request: ResumeRequest,
    ) -> Result<Suspension> {
        authorize(caller, Permission::Suspend, within)?;
        let reason = Request::trim_reason(request.reason.as_deref().unwrap_or_default())?;
        let mut writer = self.write_alone().await?;
        let visible = |one: &Suspension| within.is_none() || one.target.project_id == within;
        let found = writer.suspension(id).await?.filter(visible);
        let mut suspension = found.ok_or_else(|| Error::not_found("suspension"))?;
        let step = suspension.resume_step(caller)?;
        lift(&mut writer, &mut suspension, step, caller.user_id, reason).await?;
        writer.commit().await?;
        self.suspensions_changed().await;
        tracing::info!(suspension = id, %step, user = caller.user_id, "suspension resume");
        Ok(suspension)
    }
}

/// Saves a suspension and cancels what it covers. The writer must be alone: every admission is
/// then either before it, and cancelled here, or after it, and refused.
pub(crate) async fn impose(writer: &mut Writer, suspension: &mut Suspension) -> Result<()> {
    suspension.id = writer.add_suspension(suspension).await?;
    let ending = Ending::cancelled("suspended");
    suspension.cancelled_runs = writer.end_covered_runs(suspension, &ending).await?;
    writer.update_suspension(suspension).await?;
    writer.audit(suspension.created_event());
    for run in writer.ended_runs_with_pauses().await? {
        close_pauses(
            writer,
            &run,
            Outcome::Cancelled,
            Actor::Platform,
            "suspended",
        )
        .await?;
    }
    Ok(())
}

/// Saves one step toward the end of a suspension.
pub(crate) async fn lift(
    writer: &mut Writer,
    suspension: &mut Suspension,
    step: ResumeStep,
    actor_id: u32,
    reason: Option<&str>,
) -> Result<()> {
    suspension.take_step(step, actor_id, reason, writer.now());
    writer.update_suspension(suspension).await?;
    writer.audit(suspension.resume_event(step, actor_id));
    Ok(())
}
