//! The rules of the control service, with a list in place of its database.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::file::Fields;
use super::world::{Action, Halt, Outcome, World};
use crate::Tier;
use crate::access::Principal;
use crate::audit::{self, Draft, Head};
use crate::breaker::{Activity, Override};
use crate::suspension::{Request, Suspension, Target, Work};

fn store(world: &mut World, mut suspension: Suspension) -> Value {
    suspension.id = world.suspensions.len() as u32 + 1;
    let result = json!(suspension);
    world.suspensions.push(suspension);
    result
}

/// Gives the suspension, with an `id` that counts from 1.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Suspend {
    by: Principal,
    request: Request,
}

impl Action for Suspend {
    fn take(&self, world: &mut World) -> Outcome {
        let request = self.request.clone();
        let suspension = request.authorize(&self.by, self.by.project_id, world.now)?;
        Ok(store(world, suspension))
    }
}

/// A `project_id`, `agent_id` or `toolkit_type`. Gives `admitted`.
#[derive(Deserialize, JsonSchema)]
#[serde(transparent)]
pub(super) struct Admit(#[schemars(with = "Fields")] Work);

impl Action for Admit {
    fn take(&self, world: &mut World) -> Outcome {
        world.policy.admit_work(&world.suspensions, &self.0)?;
        Ok(json!({"admitted": true}))
    }
}

/// Gives `step`, which is `approve` or `resume`, and whether the suspension is still `active`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Lift {
    id: u32,
    by: Principal,
}

impl Action for Lift {
    fn take(&self, world: &mut World) -> Outcome {
        let found = world
            .suspensions
            .get_mut((self.id as usize).wrapping_sub(1));
        let suspension =
            found.ok_or_else(|| Halt::Stuck(format!("no suspension has the id {}", self.id)))?;
        let step = suspension.resume_step(&self.by)?;
        suspension.take_step(step, self.by.user_id, None, world.now);
        Ok(json!({"step": step, "active": suspension.active}))
    }
}

/// Gives the `trip`, or null. A trip suspends the agent.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct JudgeAgent {
    project_id: u32,
    agent_id: u32,
    tier: Tier,
    /// `spend_last_hour`, `runs_last_hour`, `streak` and `latest_runs_failed`.
    #[schemars(with = "Fields")]
    activity: Activity,
    /// The agent's own, tighter limits.
    #[serde(default, rename = "override")]
    own: Override,
}

impl Action for JudgeAgent {
    fn take(&self, world: &mut World) -> Outcome {
        let of_tier = world.policy.breaker_limits(self.tier, &Override::default());
        of_tier.check_override(&self.own)?;
        let limits = of_tier.tightened(&self.own);
        let trip = world.policy.judge_agent(&limits, &self.activity);
        let result = json!({"trip": trip, "resume_requires": limits.resume_requires});
        if let Some(trip) = trip {
            let agent = Target::agent(self.project_id, self.agent_id);
            store(world, trip.suspension(agent, &limits, world.now));
        }
        Ok(result)
    }
}

/// Gives `intact` and the last `hash`, or the `sequence` and `fault` of the first break.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct AuditChain {
    /// The events of one project, each with its `type` and `data`.
    #[schemars(with = "Vec<Fields>")]
    events: Vec<Draft>,
    /// The sequence number of a row to delete.
    remove: Option<u64>,
    /// The sequence number of a row whose action is rewritten.
    alter: Option<u64>,
}

impl Action for AuditChain {
    fn take(&self, world: &mut World) -> Outcome {
        let project_id = self
            .events
            .first()
            .map_or(0, |event| event.data.tenant_project_id);
        let mut head = Head::genesis(project_id);
        let mut rows = Vec::new();
        for (event, sequence) in self.events.iter().zip(1..) {
            let id = format!("00000000-0000-7000-8000-{sequence:012}");
            let mut row = head.append(event.clone(), &id, world.now)?;
            if self.alter == Some(sequence) {
                row.event = row
                    .event
                    .replacen(r#""action":""#, r#""action":"altered."#, 1);
            }
            rows.extend((self.remove != Some(sequence)).then_some(row));
        }
        Ok(match audit::verify(project_id, &rows, Some(head)) {
            Ok(head) => json!({"intact": true, "hash": head.last_hash}),
            Err(found) => {
                json!({"intact": false, "sequence": found.sequence, "fault": found.fault})
            }
        })
    }
}
