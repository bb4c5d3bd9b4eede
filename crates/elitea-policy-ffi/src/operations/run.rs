//! What a run is asked now and then.

use elitea_policy::run::{AgentId, AgentOptions, Resolution, Run, Wait};
use elitea_policy::{Money, PolicyError, Timestamp};
use serde_json::{Value, json};

use crate::invalid_argument;
use crate::wire::{Answer, operations, unknown_operation};

/// Answers one operation on a run. An unattended wait that is over ends the run first.
///
/// # Errors
/// The engine's refusal, or `INPUT_INVALID` for a request of the wrong shape.
pub fn call_run(run: &mut Run, operation: &str, request: &str, now: Timestamp) -> Answer {
    run.expire(now);
    answer(run, operation, request, now)?.ok_or_else(|| unknown_operation(operation))
}

fn answer(run: &mut Run, operation: &str, request: &str, now: Timestamp) -> Answer<Option<String>> {
    operations! { operation, request;
        "model_failed" { ticket: u64 } => run.model_failed(ticket, now)?,
        "finish" { answer: String, agent: AgentId } => run.finish_agent(agent, &answer, now)?,
        "delegate" { options: AgentOptions, agent: AgentId } => run.delegate(agent, options)?,
        "wait" { id: String, kind: Wait, agent: AgentId } => run.wait(agent, &id, kind, now)?,
        "resume" { pause_id: String, resolution: Resolution, arguments: String, claimed: bool } =>
            resume(run, &pause_id, &resolution, &arguments, claimed, now)?,

        "status" {} => json!({
            "id": run.id(),
            "tier": run.tier(),
            "caps": run.caps(),
            "used": run.used(),
            "stopped": run.stopped(),
            "chain_head": run.chain_head(),
            "failure_streak": run.failure_streak(),
        }),
        "pending" {} => run.pending().collect::<Vec<_>>(),
        "records" {} => run.records(),
        "take_records" {} => run.take_records(),
        "to_json" {} => run.to_json(),
        "stop" { reason: PolicyError } => run.stop(reason, now),
        "observe_spend" { total: Money } => run.observe_spend(total),
        "set_suspended_toolkit_types" { toolkit_types: Vec<String> } =>
            run.set_suspended_toolkit_types(toolkit_types),
    }
}

/// Unless `claimed`, a decision that would use an approval up changes nothing and gives
/// `{"claim": ...}`. The host then claims it, with no lock held, and asks again.
fn resume(
    run: &mut Run,
    pause_id: &str,
    resolution: &Resolution,
    arguments: &str,
    claimed: bool,
    now: Timestamp,
) -> Answer<Value> {
    let mut wanted = None;
    let step = run.resume_claiming(pause_id, resolution, arguments, now, |claim| {
        if claimed {
            return Ok(());
        }
        wanted = Some(json!({ "claim": claim }));
        Err(invalid_argument("the approval has not been claimed"))
    });
    wanted.map_or_else(|| Ok(json!(step?)), Ok)
}
