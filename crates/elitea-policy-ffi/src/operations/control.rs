//! The rules of the control service: suspensions, the breaker, the ledger and the audit chain.

use elitea_policy::access::{Permission, Principal};
use elitea_policy::audit::{self, Draft, Entry, Head, Row};
use elitea_policy::breaker::{self, Activity, Override, Trip};
use elitea_policy::ledger::{self, Circumstances};
use elitea_policy::run::{StepRecord, verify_records};
use elitea_policy::suspension::{self, Suspension, Target, Work};
use elitea_policy::{Policy, Tier, Timestamp};
use serde_json::json;

use crate::host::now;
use crate::wire::{Answer, operations};

pub(super) fn answer(policy: &Policy, operation: &str, request: &str) -> Answer<Option<String>> {
    let limits =
        |tier, own: Option<Override>| policy.breaker_limits(tier, &own.unwrap_or_default());
    operations! { operation, request;
        "may" { caller: Principal, permission: Permission, project_id: Option<u32> } =>
            caller.may(permission, project_id),

        "admit_work" { suspensions: Vec<Suspension>, work: Work } =>
            policy.admit_work(&suspensions, &work)?,
        "suspended_toolkit_types" { suspensions: Vec<Suspension> } =>
            suspension::suspended_toolkit_types(&suspensions),
        "authorize_suspension" {
            request: suspension::Request,
            caller: Principal,
            within: Option<u32>,
            at: Option<Timestamp>,
        } => request.authorize(&caller, within, at.unwrap_or_else(now))?,
        "resume_step" { suspension: Suspension, caller: Principal } =>
            suspension.resume_step(&caller)?,

        "breaker_limits" { tier: Tier, overrides: Option<Override> } => limits(tier, overrides),
        "check_breaker_override" { tier: Tier, overrides: Override } =>
            limits(tier, None).check_override(&overrides)?,
        "judge_breaker" { tier: Tier, activity: Activity, overrides: Option<Override> } =>
            policy.judge_agent(&limits(tier, overrides), &activity),
        "trip_suspension" { trip: Trip, project_id: u32, agent_id: u32, at: Option<Timestamp> } => {
            let limits = limits(trip.tier, None);
            trip.suspension(Target::agent(project_id, agent_id), &limits, at.unwrap_or_else(now))
        },
        "is_storm" { trips: Vec<Trip> } =>
            breaker::is_storm(&policy.file().circuit_breaker, &trips),
        "longest_streak" { execution_id: String, calls: Vec<breaker::ToolCall> } =>
            breaker::longest_streak(&execution_id, &calls),

        "handle_pause" { circumstances: Circumstances } => ledger::handle_pause(circumstances),

        "verify_records" { run_id: String, records: Vec<StepRecord> } =>
            verify_records(&run_id, &records)?,
        "append_audit" { head: Option<Head>, draft: Draft, id: String, at: Option<Timestamp> } => {
            let mut head = head.unwrap_or_else(|| Head::genesis(draft.data.tenant_project_id));
            let row = head.append(draft, &id, at.unwrap_or_else(now))?;
            json!({"entry": row.decode()?, "head": head})
        },
        "verify_audit" { project_id: u32, entries: Vec<Entry>, saved: Option<Head> } => {
            let rows: Vec<_> = entries.into_iter().map(Row::from).collect();
            audit::verify(project_id, &rows, saved)?
        },
    }
}
