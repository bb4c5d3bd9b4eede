//! The facts that the circuit breaker reads.

use elitea_policy::supervision::RunRecord;
use elitea_policy::{Money, Tier, Timestamp};

use crate::column::params;
use crate::record::{Record, record};
use crate::{Reader, Result, Writer};

const ENDED: &str = "FROM runs WHERE project_id = $1 AND agent_id = $2
    AND ended_at > $3 AND ended_at <= $4 AND admitted_at > $5";

record! {
    /// An agent that has ended a run or spent money, at this tier.
    #[derive(Debug, Clone, Copy, PartialEq, Eq)]
    pub struct ActiveAgent in "runs" {
        /// Its project.
        project_id: u32,
        /// Its id.
        agent_id: u32,
        /// The tier of the run.
        tier: Tier,
    }
}

/// The runs of one agent that ended in a period and were admitted after its last resume.
#[derive(Debug, Clone, Copy)]
pub struct BreakerWindow {
    /// The agent's project.
    pub project_id: u32,
    /// The agent.
    pub agent_id: u32,
    /// The start of the period, exclusive.
    pub after: Timestamp,
    /// Its end, inclusive.
    pub until: Timestamp,
    /// The agent's last resume.
    pub resumed_at: Timestamp,
}

impl BreakerWindow {
    fn params(&self) -> Vec<crate::column::Value> {
        params![
            self.project_id,
            self.agent_id,
            self.after,
            self.until,
            self.resumed_at
        ]
    }
}

impl Reader {
    /// The agents with a run that ended in a period.
    pub async fn agents_with_ended_runs(
        &mut self,
        after: Timestamp,
        until: Timestamp,
    ) -> Result<Vec<ActiveAgent>> {
        let sql = "SELECT DISTINCT project_id, agent_id, tier FROM runs
            WHERE ended_at > $1 AND ended_at <= $2 AND agent_id IS NOT NULL";
        self.rows(sql, params![after, until])
            .await?
            .iter()
            .map(ActiveAgent::read)
            .collect()
    }

    /// The agents that have spent money since a time.
    pub async fn agents_with_spend(&mut self, after: Timestamp) -> Result<Vec<ActiveAgent>> {
        let sql = "SELECT DISTINCT project_id, agent_id, tier FROM agent_spend WHERE spent_at > $1";
        self.rows(sql, params![after])
            .await?
            .iter()
            .map(ActiveAgent::read)
            .collect()
    }

    /// What the agent has spent since the window's start, in ended runs and running ones.
    pub async fn spend_in(&mut self, window: BreakerWindow) -> Result<Money> {
        let sql = "SELECT amount FROM agent_spend
            WHERE project_id = $1 AND agent_id = $2 AND spent_at > $3 AND run_admitted_at > $4";
        let params = params![
            window.project_id,
            window.agent_id,
            window.after,
            window.resumed_at
        ];
        let amounts = self.values(sql, params).await?;
        Ok(amounts.into_iter().fold(Money::ZERO, Money::saturating_add))
    }

    /// How many runs the window has.
    pub async fn count_runs_in(&mut self, window: BreakerWindow) -> Result<u32> {
        Ok(self
            .value(&format!("SELECT COUNT(*) {ENDED}"), window.params())
            .await?
            .unwrap_or(0))
    }

    /// The runs of the window in which at least this many tool calls failed.
    pub async fn runs_with_tool_failures(
        &mut self,
        window: BreakerWindow,
        least: u32,
    ) -> Result<Vec<String>> {
        let sql = format!("SELECT run_id {ENDED} AND tool_failures >= $6");
        self.values(
            &sql,
            window.params().into_iter().chain(params![least]).collect(),
        )
        .await
    }

    /// Whether each of the latest runs that the error rate counts failed, newest first.
    pub async fn latest_runs_failed(
        &mut self,
        window: BreakerWindow,
        most: u32,
    ) -> Result<Vec<bool>> {
        let sql = format!(
            "SELECT counts_as_failed {ENDED} AND counts_as_failed IS NOT NULL
            ORDER BY ended_at DESC LIMIT $6"
        );
        self.values(
            &sql,
            window.params().into_iter().chain(params![most]).collect(),
        )
        .await
    }
}

impl Writer {
    /// Records that a run's total has just grown by this much.
    pub async fn add_spend(&mut self, run: &RunRecord, amount: Money) -> Result<()> {
        if run.agent_id.is_some() && amount != Money::ZERO {
            let sql = "INSERT INTO agent_spend VALUES ($1, $2, $3, $4, $5, $6)";
            let params = params![
                run.project_id,
                run.agent_id,
                run.tier,
                run.admitted_at,
                self.now(),
                amount
            ];
            self.execute(sql, params).await?;
        }
        Ok(())
    }

    /// Forgets the spend that no rule reads any more.
    pub async fn forget_spend(&mut self, until: Timestamp) -> Result<()> {
        self.execute(
            "DELETE FROM agent_spend WHERE spent_at <= $1",
            params![until],
        )
        .await
        .map(drop)
    }
}
