//! The gateway's request log and guardrail verdicts.

use elitea_policy::guardrail::Verdict;
use elitea_policy::{Money, Timestamp};
use schemars::JsonSchema;
use serde::Serialize;

use crate::column::params;
use crate::record::{Record, record};
use crate::{Reader, Result, Writer};

const MOST_PER_RUN: u32 = 10_000;

record! {
    /// One call that reached the gateway with a valid token.
    #[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
    pub struct GatewayRequest in "gateway_requests" {
        /// What its verdicts name it by.
        request_id: String,
        /// When it arrived.
        #[schemars(with = "String")]
        occurred_at: Timestamp,
        /// Its path.
        route: String,
        /// The project.
        project_id: Option<u32>,
        /// The user.
        user_id: Option<u32>,
        /// The agent.
        agent_id: Option<u32>,
        /// The run.
        run_id: Option<String>,
        /// The provider that was chosen.
        provider: Option<String>,
        /// The model that it named.
        model: Option<String>,
        /// The HTTP status; 499 if the caller left.
        status: u32,
        /// The code of the gateway's refusal.
        error_code: Option<String>,
        /// Input tokens, cached ones included.
        input_tokens: u64,
        /// Output tokens.
        output_tokens: u64,
        /// Whether the tokens are an estimate.
        usage_estimated: bool,
        /// What it cost, if the model has a price.
        cost: Option<Money>,
        /// The time until its end.
        duration_ms: u64,
    }
}

record! {
    /// One detector's verdict on one side of a call.
    #[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
    pub struct GuardrailVerdict in "guardrail_verdicts" {
        /// The call.
        request_id: String,
        /// When the call arrived.
        #[schemars(with = "String")]
        occurred_at: Timestamp,
        /// Its path.
        route: String,
        /// The project.
        project_id: Option<u32>,
        /// The user.
        user_id: Option<u32>,
        /// The run.
        run_id: Option<String>,
        /// What the detector found.
        #[serde(flatten)]
        #[schemars(with = "serde_json::Map<String, serde_json::Value>")]
        verdict: Verdict,
    }
}

/// One of the two tables.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum GatewayTable {
    /// The request log.
    Requests,
    /// The verdicts.
    Verdicts,
}

impl Reader {
    /// A run's first 10,000 calls, oldest first.
    pub async fn gateway_requests(&mut self, run_id: &str) -> Result<Vec<GatewayRequest>> {
        self.of_run(run_id).await
    }

    /// A run's first 10,000 verdicts, oldest first.
    pub async fn guardrail_verdicts(&mut self, run_id: &str) -> Result<Vec<GuardrailVerdict>> {
        self.of_run(run_id).await
    }

    async fn of_run<R: Record>(&mut self, run_id: &str) -> Result<Vec<R>> {
        let clause = format!("WHERE run_id = $1 ORDER BY id LIMIT {MOST_PER_RUN}");
        self.select(&clause, params![run_id]).await
    }
}

impl Writer {
    /// Adds calls to the request log.
    pub async fn add_gateway_requests(&mut self, requests: &[GatewayRequest]) -> Result<()> {
        self.insert_all(requests).await
    }

    /// Adds verdicts.
    pub async fn add_guardrail_verdicts(&mut self, verdicts: &[GuardrailVerdict]) -> Result<()> {
        self.insert_all(verdicts).await
    }

    /// Deletes at most `most` rows from before `cutoff`, and says how many there were.
    pub async fn prune(
        &mut self,
        table: GatewayTable,
        cutoff: Timestamp,
        most: u32,
    ) -> Result<u64> {
        let table = match table {
            GatewayTable::Requests => GatewayRequest::TABLE,
            GatewayTable::Verdicts => GuardrailVerdict::TABLE,
        };
        let expired = format!("SELECT id FROM {table} WHERE occurred_at < $1 LIMIT {most}");
        let sql = format!("DELETE FROM {table} WHERE id IN ({expired})");
        self.execute(&sql, params![cutoff]).await
    }
}
