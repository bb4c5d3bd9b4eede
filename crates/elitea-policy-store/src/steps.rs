//! The step records of runs.

use elitea_policy::breaker::ToolCall;

use crate::column::params;
use crate::record::record;
use crate::{PAGE, Reader, Result, Writer};

record! {
    /// One step of a run.
    #[derive(Debug, Clone, PartialEq, Eq)]
    pub struct Step in "run_steps" {
        /// The run.
        run_id: String,
        /// Its place in the run's chain.
        seq: u64,
        /// The record as JSON.
        record: String,
        /// The call, if a tool ran.
        tool_call: Option<ToolCall>,
    }
}

impl Reader {
    /// A page of a run's steps that follow the one at `after`, in order.
    pub async fn steps(&mut self, run_id: &str, after: u64) -> Result<Vec<Step>> {
        let clause = format!("WHERE run_id = $1 AND seq > $2 ORDER BY seq LIMIT {PAGE}");
        self.select(&clause, params![run_id, after]).await
    }

    /// One step of a run.
    pub async fn step(&mut self, run_id: &str, seq: u64) -> Result<Option<Step>> {
        self.find("WHERE run_id = $1 AND seq = $2", params![run_id, seq])
            .await
    }

    /// A run's latest step.
    pub async fn last_step(&mut self, run_id: &str) -> Result<Option<Step>> {
        self.find(
            "WHERE run_id = $1 ORDER BY seq DESC LIMIT 1",
            params![run_id],
        )
        .await
    }

    /// A run's tool calls, in order.
    pub async fn tool_calls(&mut self, run_id: &str) -> Result<Vec<ToolCall>> {
        let sql = "SELECT tool_call FROM run_steps
            WHERE run_id = $1 AND tool_call IS NOT NULL ORDER BY seq";
        self.values(sql, params![run_id]).await
    }
}

impl Writer {
    /// Saves a step of a locked run.
    pub async fn add_step(&mut self, step: &Step) -> Result<()> {
        self.insert(step, "").await
    }
}
