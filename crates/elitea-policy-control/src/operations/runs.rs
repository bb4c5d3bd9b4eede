//! A run after its admission: its lease, its use and its end.

use elitea_policy::access::{Permission, Principal, RunClaims};
use elitea_policy::audit::{Actor, Draft, Effect, Kind};
use elitea_policy::caps::{Cap, Used};
use elitea_policy::ledger::Outcome;
use elitea_policy::supervision::{Ending, RunState};
use elitea_policy::{Money, PolicyError, SignedDuration, suspension};
use elitea_policy_store::{Run, RunFilter, Writer};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::approvals::close_pause;
use crate::control::{after, authorize};
use crate::{Control, Error, Result};

/// A run whose worker is silent for this long has failed.
pub(super) const LEASE: SignedDuration = SignedDuration::from_mins(5);
/// A stop reaches a worker at its next renewal.
pub(super) const RENEW_AFTER_SECONDS: u32 = 3;
/// A renewal with nothing to report is written only when it moves the lease by this much.
const WORTH_WRITING: SignedDuration = SignedDuration::from_secs(30);
const RUN_TOKEN_LIFETIME: SignedDuration = SignedDuration::from_hours(24);
const LONGEST_CODE: usize = 128;

/// A worker's running totals. Sending them again changes nothing.
#[derive(Debug, Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "UsageReport")]
pub struct Usage {
    /// Everything that the worker has counted.
    pub used: Used,
    /// The part of `used.spend` that did not pass the gateway, such as metered tools.
    pub spend_outside_gateway: Money,
}

/// A worker's word that its run is over.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EndReport {
    /// `succeeded`, `failed` or `cancelled`.
    pub state: RunState,
    /// The code of the error: letters, digits and `_.:-`, never a message.
    pub reason: Option<String>,
    /// The cap that stopped the run.
    pub cap: Option<Cap>,
    /// Everything that the worker has counted.
    #[serde(default)]
    pub used: Used,
    /// The part of `used.spend` that did not pass the gateway.
    #[serde(default)]
    pub spend_outside_gateway: Money,
}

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
    ) -> Result<Vec<Run>> {
        authorize(caller, Permission::ReadRuns, project_id)?;
        Ok(self.read().await?.runs(project_id, &filter).await?)
    }

    /// One run.
    pub async fn run(&self, caller: &Principal, project_id: u32, run_id: &str) -> Result<Run> {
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
        if self.has_news(&run, usage) {
            let mut writer = self.write().await?;
            run = lock_run(&mut writer, project_id, run_id).await?;
            usage.add_to(&mut run);
            run.lease_expires_at = run.lease_expires_at.map(|_| after(writer.now(), LEASE));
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
            stop: run.ending().map(|ending| ending.refusal()),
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
    ) -> Result<Run> {
        authorize(caller, Permission::ExecuteRuns, project_id)?;
        let ending = report.ending()?;
        let mut writer = self.write().await?;
        let mut run = lock_run(&mut writer, project_id, run_id).await?;
        let EndReport {
            used,
            spend_outside_gateway,
            ..
        } = report;
        Usage {
            used,
            spend_outside_gateway,
        }
        .add_to(&mut run);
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
    ) -> Result<Run> {
        authorize(caller, Permission::CancelRuns, project_id)?;
        let actor = Actor::User(caller.user_id);
        let mut writer = self.write().await?;
        let mut run = lock_run(&mut writer, project_id, run_id).await?;
        require_running(&run)?;
        end_run(&mut writer, &mut run, Ending::cancelled("stopped"), actor).await?;
        let event = Draft::new(Kind::Lifecycle, "agent.run.cancelled", project_id, actor);
        writer.audit(event.about("execution", run_id).effect(Effect::Deny));
        writer.commit().await?;
        self.bus.announce_decision(run_id).await;
        Ok(run)
    }

    pub(crate) async fn find_run(&self, project_id: u32, run_id: &str) -> Result<Run> {
        let run = self.read().await?.run(project_id, run_id).await?;
        run.ok_or_else(|| Error::not_found("run"))
    }

    /// Saves a locked run: books what its total has grown by, and ends it as `reported` or at a
    /// cap that it has passed.
    pub(crate) async fn settle(
        &self,
        writer: &mut Writer,
        run: &mut Run,
        reported: Option<Ending>,
    ) -> Result<()> {
        let total = run.spend.total();
        writer
            .add_spend(run, total.saturating_sub(run.used.spend))
            .await?;
        run.used.spend = total;
        let passed = run
            .run_caps
            .passed(run.admitted_at, &run.spend, writer.now());
        let at_cap = passed
            .filter(|_| run.ended_at.is_none())
            .map(Ending::at_cap);
        let Some(ending) = reported.or(at_cap) else {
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

    pub(super) fn run_token(&self, run: &Run) -> String {
        self.run_token_key.sign(&RunClaims {
            run_id: run.run_id.clone(),
            project_id: run.project_id,
            agent_id: run.agent_id,
            user_id: run.owner_user_id.unwrap_or(run.admitted_by),
            expires_at: after(self.now(), RUN_TOKEN_LIFETIME),
        })
    }

    fn has_news(&self, run: &Run, usage: Usage) -> bool {
        let (now, mut reported) = (self.now(), run.clone());
        usage.add_to(&mut reported);
        let moves_lease = |old| after(now, LEASE).duration_since(old).abs() >= WORTH_WRITING;
        let passed = run.run_caps.passed(run.admitted_at, &run.spend, now);
        reported != *run
            || run.lease_expires_at.is_some_and(moves_lease)
            || (passed.is_some() && run.ended_at.is_none())
    }
}

impl Usage {
    fn add_to(self, run: &mut Run) {
        let (known, told) = (&mut run.used, self.used);
        known.tool_calls = known.tool_calls.max(told.tool_calls);
        known.model_turns = known.model_turns.max(told.model_turns);
        known.records_read = known.records_read.max(told.records_read);
        run.spend.report(told.spend, self.spend_outside_gateway);
    }
}

impl EndReport {
    fn ending(&self) -> Result<Ending> {
        let is_code = |reason: &String| {
            (1..=LONGEST_CODE).contains(&reason.len())
                && reason
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || "_.:-".contains(c))
        };
        let problem = match (self.state, self.cap) {
            _ if !self.reason.iter().all(is_code) => "`reason` must be a short code, not a message",
            (RunState::Running, _) => "`state` must be `succeeded`, `failed` or `cancelled`",
            (RunState::Succeeded, Some(_)) => "a run that a `cap` stopped has not succeeded",
            (_, Some(cap)) => return Ok(Ending::at_cap(cap)),
            _ if self.reason.as_deref() == Some("CAP_REACHED") => "`CAP_REACHED` needs its `cap`",
            (state, cap) => {
                let reason = self.reason.clone();
                return Ok(Ending { state, reason, cap });
            }
        };
        Err(Error::invalid(problem))
    }
}

pub(crate) async fn lock_run(writer: &mut Writer, project_id: u32, run_id: &str) -> Result<Run> {
    let run = writer.lock_run(project_id, run_id).await?;
    run.ok_or_else(|| Error::not_found("run"))
}

pub(super) fn require_running(run: &Run) -> Result<()> {
    run.ending()
        .map_or(Ok(()), |ending| Err(Error::conflict(ending.refusal())))
}

/// Ends a locked run, saves it, and closes the pauses that it leaves open.
pub(crate) async fn end_run(
    writer: &mut Writer,
    run: &mut Run,
    ending: Ending,
    actor: Actor,
) -> Result<()> {
    let ending = match run.ending() {
        Some(first) => first.then(ending),
        None => ending,
    };
    run.set_ending(ending, writer.now());
    writer.update_run(run).await?;
    close_pauses(writer, run, Outcome::Cancelled, actor, "run_ended").await
}

pub(super) async fn close_pauses(
    writer: &mut Writer,
    run: &Run,
    outcome: Outcome,
    actor: Actor,
    reason: &str,
) -> Result<()> {
    for mut pause in writer.pending_approvals(&run.run_id).await? {
        close_pause(writer, run, &mut pause, outcome, actor, Some(reason)).await?;
    }
    Ok(())
}
