//! A run's step records.

use elitea_policy::access::{Permission, Principal};
use elitea_policy::breaker::ToolCall;
use elitea_policy::run::{ChainBreak, StepRecord};
use elitea_policy_store::{GatewayRequest, GuardrailVerdict, Reader, Step, StoreError};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::lock_run;
use crate::control::authorize;
use crate::{Control, Error, Result};

const MOST_PER_REQUEST: usize = 1000;

/// Step records, in order. Those that are already stored may be sent again.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewSteps {
    /// At most 1000 records, as the engine's run wrote them.
    pub steps: Vec<StepRecord>,
}

/// The end of a run's stored chain of steps.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct StepsRecorded {
    /// The last record's place.
    pub last_seq: u64,
    /// Its hash.
    pub last_hash: String,
}

/// Where a page of steps starts.
#[derive(Debug, Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct StepCursor {
    /// The last `seq` of the page before.
    pub after: u64,
}

/// At most 200 steps of a run, oldest first.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct StepPage {
    /// The records.
    pub steps: Vec<StepRecord>,
    /// On the first page, the run's calls through the gateway. They are not part of the chain.
    pub gateway_requests: Vec<GatewayRequest>,
    /// On the first page, the verdicts on those calls.
    pub guardrail_verdicts: Vec<GuardrailVerdict>,
}

impl Control {
    /// Adds records to a run's chain. A run that has ended still takes them: they are evidence.
    pub async fn record_steps(
        &self,
        caller: &Principal,
        project_id: u32,
        run_id: &str,
        new: NewSteps,
    ) -> Result<StepsRecorded> {
        authorize(caller, Permission::ExecuteRuns, project_id)?;
        if new.steps.len() > MOST_PER_REQUEST {
            return Err(Error::invalid(format!(
                "`steps` holds at most {MOST_PER_REQUEST} records"
            )));
        }
        let mut writer = self.write().await?;
        let mut run = lock_run(&mut writer, project_id, run_id).await?;
        let failures_before = run.tool_failures;
        let (mut last_seq, mut last_hash) = match writer.last_step(run_id).await? {
            Some(last) => (last.seq, decode(&last)?.hash),
            None => (0, StepRecord::genesis(run_id)),
        };
        for record in new.steps {
            if record.seq <= last_seq {
                require_stored(&mut writer, run_id, &record).await?;
                continue;
            }
            if !record.follows(last_seq, &last_hash) {
                return Err(ChainBreak { seq: last_seq + 1 }.into());
            }
            let step = encode(run_id, &record);
            run.tool_failures += u32::from(step.tool_call.as_ref().is_some_and(|call| call.failed));
            writer.add_step(&step).await?;
            (last_seq, last_hash) = (record.seq, record.hash);
        }
        if run.tool_failures != failures_before {
            writer.update_run(&run).await?;
        }
        writer.commit().await?;
        Ok(StepsRecorded {
            last_seq,
            last_hash,
        })
    }

    /// A page of a run's steps.
    pub async fn steps(
        &self,
        caller: &Principal,
        project_id: u32,
        run_id: &str,
        cursor: StepCursor,
    ) -> Result<StepPage> {
        self.run(caller, project_id, run_id).await?;
        let mut reader = self.read().await?;
        let stored = reader.steps(run_id, cursor.after).await?;
        let steps = stored.iter().map(decode).collect::<Result<_>>()?;
        let mut page = StepPage {
            steps,
            gateway_requests: Vec::new(),
            guardrail_verdicts: Vec::new(),
        };
        if cursor.after == 0 {
            page.gateway_requests = reader.gateway_requests(run_id).await?;
            page.guardrail_verdicts = reader.guardrail_verdicts(run_id).await?;
        }
        Ok(page)
    }
}

/// A second copy of a saved run that took another course must not pass for the first.
async fn require_stored(reader: &mut Reader, run_id: &str, record: &StepRecord) -> Result<()> {
    match reader.step(run_id, record.seq).await? {
        Some(stored) if decode(&stored)? == *record => Ok(()),
        _ => Err(ChainBreak { seq: record.seq }.into()),
    }
}

fn encode(run_id: &str, record: &StepRecord) -> Step {
    Step {
        run_id: run_id.to_owned(),
        seq: record.seq,
        record: serde_json::json!(record).to_string(),
        tool_call: ToolCall::of(record),
    }
}

fn decode(step: &Step) -> Result<StepRecord> {
    serde_json::from_str(&step.record).map_err(|_| StoreError::Unreadable("record").into())
}
