//! The record of an admitted run, and what changes it.

use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::Serialize;

use super::{Ending, RunState, Spend, Usage, after};
use crate::access::RunClaims;
use crate::caps::{Cap, CapReached, RunCaps, Used};
use crate::ledger::{OnApprovalRequired, Origin};
use crate::{Money, Policy, PolicyError, Tier};

/// How often a worker renews its lease. A stop reaches it at its next renewal.
pub const RENEW_AFTER_SECONDS: u32 = 3;
/// A run whose worker is silent for this long has failed.
pub(super) const LEASE: SignedDuration = SignedDuration::from_mins(5);
/// A renewal with nothing to report is stored only when it moves the lease by this much.
const WORTH_STORING: SignedDuration = SignedDuration::from_secs(30);
/// How long the worker of a saved run has to come back after the decision.
const TIME_TO_RETURN: SignedDuration = SignedDuration::from_hours(7 * 24);
const RUN_TOKEN_LIFETIME: SignedDuration = SignedDuration::from_hours(24);

/// A run, with what was frozen at its admission.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[schemars(rename = "Run")]
pub struct RunRecord {
    /// Its id.
    pub run_id: String,
    /// Its project.
    pub project_id: u32,
    /// Its root agent.
    pub agent_id: Option<u32>,
    /// The higher of the registry's tier and the worker's.
    pub tier: Tier,
    /// The user of the worker's token.
    pub admitted_by: u32,
    /// The user whom it acts for. Null if it named none, or none that the project has.
    pub owner_user_id: Option<u32>,
    /// What started it.
    pub origin: Origin,
    /// What it does at a pause if it is unattended.
    pub on_approval_required: OnApprovalRequired,
    /// How long it then waits.
    pub unattended_wait_hours: u32,
    /// Its conversation.
    pub conversation_id: Option<String>,
    /// The answer that it writes.
    pub message_id: String,
    /// The types of its toolkits, reduced to letters and digits.
    pub toolkit_types: Vec<String>,
    /// Its caps.
    pub run_caps: RunCaps,
    /// The cap that an override doubled.
    pub raised_cap: Option<Cap>,
    /// The policy that was in force.
    pub policy_revision: u32,
    /// When it started.
    #[schemars(with = "String")]
    pub admitted_at: Timestamp,
    /// When it fails unless its worker is heard from. Null while it waits for a person.
    #[schemars(with = "Option<String>")]
    pub lease_expires_at: Option<Timestamp>,
    /// What it has used.
    pub used: Used,
    /// Who reported its spend.
    pub spend: Spend,
    /// How many of its tool calls failed.
    pub tool_failures: u32,
    /// Whether it goes on.
    pub state: RunState,
    /// When it ended.
    #[schemars(with = "Option<String>")]
    pub ended_at: Option<Timestamp>,
    /// Why it ended.
    pub end_reason: Option<String>,
    /// The cap that stopped it.
    pub cap: Option<Cap>,
    /// The suspension that cancelled it.
    pub suspension_id: Option<u32>,
    /// How the breaker's error rate counts it. Null leaves it out.
    pub counts_as_failed: Option<bool>,
}

impl RunRecord {
    /// Refuses to go on with a run that has ended, and says how it did.
    pub fn require_running(&self) -> Result<(), PolicyError> {
        self.ending().map_or(Ok(()), |ending| Err(ending.refusal()))
    }

    /// Ends the run. If it has ended already, that ending stands, unless it would hide a cap.
    pub fn end(&mut self, ending: Ending, now: Timestamp) {
        let ending = match self.ending() {
            Some(first) => first.then(ending),
            None => ending,
        };
        self.counts_as_failed = ending.counts_as_failed();
        self.ended_at.get_or_insert(now);
        self.lease_expires_at = None;
        (self.state, self.end_reason, self.cap) = (ending.state, ending.reason, ending.cap);
    }

    /// Takes a worker's running totals. A repeated or late report changes nothing.
    pub fn report(&mut self, usage: Usage) {
        let (known, told) = (&mut self.used, usage.used);
        known.tool_calls = known.tool_calls.max(told.tool_calls);
        known.model_turns = known.model_turns.max(told.model_turns);
        known.records_read = known.records_read.max(told.records_read);
        self.spend.report(told.spend, usage.spend_outside_gateway);
    }

    /// Takes a worker's totals and moves the lease. A paused or ended run has none to move.
    pub fn renew(&mut self, usage: Usage, now: Timestamp) {
        self.report(usage);
        self.lease_expires_at = self.lease_expires_at.map(|_| after(now, LEASE));
    }

    /// Whether a renewal changes enough to be stored.
    pub fn is_changed_by(&self, usage: Usage, now: Timestamp) -> bool {
        let mut reported = self.clone();
        reported.report(usage);
        let moves = |old| after(now, LEASE).duration_since(old).abs() >= WORTH_STORING;
        reported != *self
            || self.lease_expires_at.is_some_and(moves)
            || self.ending_at_cap(now).is_some()
    }

    /// When the lease of a run ends whose last open pause is decided at `now`.
    pub fn lease_after_decision(now: Timestamp) -> Timestamp {
        after(now, TIME_TO_RETURN)
    }

    /// Brings `used.spend` up to what both witnesses report, and returns what that added.
    pub fn book_spend(&mut self) -> Money {
        let booked = std::mem::replace(&mut self.used.spend, self.spend.total());
        self.used.spend.saturating_sub(booked)
    }

    /// The ending of a run in flight that is past its wall or spend cap.
    pub fn ending_at_cap(&self, now: Timestamp) -> Option<Ending> {
        let passed = self.passed_cap(&self.spend, now);
        passed
            .filter(|_| self.ended_at.is_none())
            .map(Ending::at_cap)
    }

    /// The ending of a run whose worker has not been heard from in time.
    pub fn ending_at_lease(&self, now: Timestamp) -> Option<Ending> {
        let expired = self.lease_expires_at.filter(|&expiry| expiry <= now);
        expired.map(|_| Ending::failed("lease_expired"))
    }

    /// Refuses a model call of a run that has ended, is past its wall cap or cannot pay for it.
    /// Otherwise it gives what is left under the spend cap, if there is one.
    pub fn admit_model_call(
        &self,
        policy: &Policy,
        model: &str,
        now: Timestamp,
    ) -> Result<Option<Money>, PolicyError> {
        self.require_running()?;
        let least = policy.least_model_cost(&self.run_caps, model)?;
        let spend = Spend {
            gateway: self.spend.gateway.saturating_add(least),
            ..self.spend
        };
        let cap = Some(self.run_caps.max_spend).filter(|&cap| cap > Money::ZERO);
        let left = cap.map(|cap| cap.saturating_sub(self.spend.total()));
        self.passed_cap(&spend, now)
            .map_or(Ok(left), |cap| Err(CapReached(cap).into()))
    }

    /// What a run token that is made at `now` says.
    pub fn claims(&self, now: Timestamp) -> RunClaims {
        RunClaims {
            run_id: self.run_id.clone(),
            project_id: self.project_id,
            agent_id: self.agent_id,
            user_id: self.owner_user_id.unwrap_or(self.admitted_by),
            expires_at: after(now, RUN_TOKEN_LIFETIME),
        }
    }

    fn ending(&self) -> Option<Ending> {
        self.ended_at.map(|_| Ending {
            state: self.state,
            reason: self.end_reason.clone(),
            cap: self.cap,
        })
    }

    /// The wall or spend cap. The other caps are the worker's to enforce.
    fn passed_cap(&self, spend: &Spend, now: Timestamp) -> Option<Cap> {
        let used = Used {
            spend: spend.total(),
            ..Used::default()
        };
        self.run_caps
            .exceeded_by(&used, now.duration_since(self.admitted_at))
    }
}
