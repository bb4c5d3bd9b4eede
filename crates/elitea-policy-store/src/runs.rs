//! Runs.

use elitea_policy::Timestamp;
use elitea_policy::supervision::{Ending, RunRecord};
use elitea_policy::suspension::Suspension;
use elitea_policy::tools::MatchKey;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::column::{Param, params};
use crate::record::record;
use crate::session::Filter;
use crate::{PAGE, Reader, Result, Writer};

record! {
    RunRecord in "runs": run_id, project_id, agent_id, tier, admitted_by, owner_user_id, origin,
    on_approval_required, unattended_wait_hours, conversation_id, message_id, toolkit_types,
    run_caps, raised_cap, policy_revision, admitted_at, lease_expires_at, used, spend,
    tool_failures, state, ended_at, end_reason, cap, suspension_id, counts_as_failed
}

/// Which runs to list.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RunFilter {
    /// Only those of this agent.
    pub agent_id: Option<u32>,
    /// Only those that are in flight, or only those that have ended.
    pub running: Option<bool>,
    /// Only older ones: the last `run_id` of the page before.
    pub before: Option<String>,
}

impl Reader {
    /// A run of a project.
    pub async fn run(&mut self, project_id: u32, run_id: &str) -> Result<Option<RunRecord>> {
        let run = self
            .find::<RunRecord>("WHERE run_id = $1", params![run_id])
            .await?;
        Ok(run.filter(|run| run.project_id == project_id))
    }

    /// A page of a project's runs, newest first.
    pub async fn runs(&mut self, project_id: u32, filter: &RunFilter) -> Result<Vec<RunRecord>> {
        // Sorting by an expression makes a database fetch the few runs in flight by their own
        // index, and not walk the project's whole history in order.
        let key = if filter.running == Some(true) {
            "run_id || ''"
        } else {
            "run_id"
        };
        let conditions = Filter::default()
            .with("project_id =", Some(project_id))
            .with("agent_id =", filter.agent_id)
            .null("ended_at", filter.running);
        self.page(conditions, key, filter.before.as_deref()).await
    }

    /// The latest run of this answer that a cap stopped.
    pub async fn capped_run(
        &mut self,
        project_id: u32,
        message_id: &str,
    ) -> Result<Option<RunRecord>> {
        let clause = "WHERE project_id = $1 AND message_id = $2 AND cap IS NOT NULL";
        let runs = self
            .select::<RunRecord>(clause, params![project_id, message_id])
            .await?;
        Ok(runs.into_iter().max_by_key(|run| run.admitted_at))
    }

    /// Some runs whose workers have not been heard from in time.
    pub async fn abandoned_runs(&mut self, now: Timestamp) -> Result<Vec<RunRecord>> {
        let clause = format!("WHERE lease_expires_at <= $1 ORDER BY lease_expires_at LIMIT {PAGE}");
        self.select(&clause, params![now]).await
    }
}

impl Writer {
    /// Saves a new run.
    pub async fn add_run(&mut self, run: &RunRecord) -> Result<()> {
        self.insert(run, "").await
    }

    /// Reads a run, and makes other writers of it and its approvals and steps wait.
    pub async fn lock_run(&mut self, project_id: u32, run_id: &str) -> Result<Option<RunRecord>> {
        let run = self
            .find::<RunRecord>("WHERE run_id = $1 FOR UPDATE", params![run_id])
            .await?;
        Ok(run.filter(|run| run.project_id == project_id))
    }

    /// Locks the runs of a conversation that wait for a decision.
    pub async fn lock_paused_runs(
        &mut self,
        project_id: u32,
        conversation_id: &str,
    ) -> Result<Vec<RunRecord>> {
        let clause = "WHERE run_id IN (SELECT run_id FROM approvals
            WHERE project_id = $1 AND conversation_id = $2 AND outcome IS NULL)
            ORDER BY run_id FOR UPDATE";
        self.select(clause, params![project_id, conversation_id])
            .await
    }

    /// Saves what can change in a locked run.
    pub async fn update_run(&mut self, run: &RunRecord) -> Result<()> {
        self.update_from(run, "lease_expires_at").await
    }

    /// Gives a locked run a lease again, unless it still waits for a decision.
    pub async fn lease_unless_paused(&mut self, run_id: &str, until: Timestamp) -> Result<()> {
        let sql = "UPDATE runs SET lease_expires_at = $2 WHERE run_id = $1
            AND NOT EXISTS (SELECT 1 FROM approvals WHERE run_id = $1 AND outcome IS NULL)";
        self.execute(sql, params![run_id, until]).await.map(drop)
    }

    /// Gives every run in flight under a suspension this ending, and counts them.
    pub async fn end_covered_runs(
        &mut self,
        suspension: &Suspension,
        ending: &Ending,
    ) -> Result<u32> {
        let target = &suspension.target;
        let key = |name: &str| serde_json::json!(MatchKey::of_toolkit(name).to_string());
        let sql = "UPDATE runs SET state = $1, end_reason = $2, ended_at = $3, suspension_id = $4,
                lease_expires_at = NULL
            WHERE ended_at IS NULL AND ($5 IS NULL OR project_id = $5)
                AND ($6 IS NULL OR agent_id = $6)
                AND ($7 IS NULL OR REPLACE(toolkit_types, $7, '') <> toolkit_types)";
        let mut params = params![ending.state, ending.reason, self.now(), suspension.id];
        params.extend(params![target.project_id, target.application_id]);
        params.push(target.toolkit_type.as_deref().map(key).value());
        Ok(self
            .execute(sql, params)
            .await?
            .try_into()
            .unwrap_or(u32::MAX))
    }

    /// The runs that have ended and still have a pause with no decision.
    pub async fn ended_runs_with_pauses(&mut self) -> Result<Vec<RunRecord>> {
        let clause = "WHERE run_id IN (SELECT run_id FROM approvals WHERE outcome IS NULL)
            AND state <> 'running'";
        self.select(clause, params![]).await
    }
}
