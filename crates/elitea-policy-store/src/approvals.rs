//! Paused steps, and the append-only ledger of what happened to each.

use elitea_policy::Timestamp;
use elitea_policy::audit::{Actor, ApprovalEvidence};
use elitea_policy::ledger::{Action, Approval, Outcome, PausePath, Phase};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::column::params;
use crate::record::record;
use crate::session::Filter;
use crate::{PAGE, Reader, Result, Writer, new_id};

record! {
    Approval in "approvals": id, project_id, run_id, agent_id, conversation_id, pause_id, kind,
    path, call_id, toolkit, tool, argument_digest, approval_rule, callers, masked_arguments,
    paused_at, expires_at, expiry_failure, outcome, action, decided_by, decided_by_name,
    decided_at, text, patch, claimed_at, claimed_digest
}

record! {
    /// One event of one pause.
    #[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
    pub struct LedgerRow in "approval_ledger" {
        /// Its number, which is its audit event's `decision_id`.
        id: u64,
        /// The project.
        project_id: u32,
        /// The run.
        execution_id: String,
        /// The pause.
        interrupt_id: String,
        /// When it happened.
        #[schemars(with = "String")]
        created_at: Timestamp,
        /// Where in the run the pause is.
        path: PausePath,
        /// The part of the pause's life.
        phase: Phase,
        /// What happened.
        outcome: Outcome,
        /// What the person did.
        action: Option<Action>,
        /// `user` or `system`.
        actor_kind: String,
        /// The user who acted.
        actor_user_id: Option<u32>,
        /// The call's tool.
        tool_name: Option<String>,
        /// The call's toolkit.
        toolkit_name: Option<String>,
        /// The digest of the call's arguments.
        argument_digest: Option<String>,
        /// A code that explains an outcome which no person chose.
        reason: Option<String>,
        /// The row's audit event.
        audit_event_id: String,
    }
}

/// Which approvals to list.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ApprovalFilter {
    /// Only those that wait, or only those that are decided.
    pub pending: Option<bool>,
    /// Only those of this run.
    pub run_id: Option<String>,
    /// Only those with a lower id: the last id of the page before.
    pub before: Option<u64>,
}

impl Reader {
    /// One pause of a run.
    pub async fn approval(&mut self, run_id: &str, pause_id: &str) -> Result<Option<Approval>> {
        self.find(
            "WHERE run_id = $1 AND pause_id = $2",
            params![run_id, pause_id],
        )
        .await
    }

    /// A page of the approvals of one project or of all, newest first.
    pub async fn approvals(
        &mut self,
        project_id: Option<u32>,
        filter: &ApprovalFilter,
    ) -> Result<Vec<Approval>> {
        // `+ 0` keeps a database from walking the whole history when few rows are wanted.
        let (project, key) = match (&filter.run_id, filter.pending) {
            (Some(_), _) => ("project_id + 0 =", "id + 0"),
            (None, Some(true)) => ("project_id =", "id + 0"),
            (None, _) => ("project_id =", "id"),
        };
        let conditions = Filter::default()
            .with(project, project_id)
            .with("run_id =", filter.run_id.as_deref())
            .null("outcome", filter.pending);
        self.page(conditions, key, filter.before).await
    }

    /// The pauses of a run that have no decision.
    pub async fn pending_approvals(&mut self, run_id: &str) -> Result<Vec<Approval>> {
        self.select(
            "WHERE run_id = $1 AND outcome IS NULL ORDER BY id",
            params![run_id],
        )
        .await
    }

    /// Some waits that have run out, in the order in which they did.
    pub async fn overdue_approvals(&mut self, now: Timestamp) -> Result<Vec<Approval>> {
        let clause = format!(
            "WHERE outcome IS NULL AND expiry_failure IS NULL AND expires_at <= $1
            ORDER BY expires_at, id LIMIT {PAGE}"
        );
        self.select(&clause, params![now]).await
    }

    /// A run's ledger, in order.
    pub async fn ledger(&mut self, run_id: &str) -> Result<Vec<LedgerRow>> {
        self.select("WHERE execution_id = $1 ORDER BY id", params![run_id])
            .await
    }
}

impl Writer {
    /// Saves a new pause of a locked run and returns its number.
    pub async fn add_approval(&mut self, approval: &Approval) -> Result<u64> {
        self.insert_numbered(approval).await
    }

    /// Saves the decision and the claim of a locked run's pause.
    pub async fn update_approval(&mut self, approval: &Approval) -> Result<()> {
        self.update_from(approval, "expiry_failure").await
    }

    /// Takes a wait that could not be timed out off the list of those to time out.
    pub async fn mark_expiry_failed(&mut self, id: u64) -> Result<()> {
        let sql = "UPDATE approvals SET expiry_failure = 'expiry_failed' WHERE id = $1";
        self.execute(sql, params![id]).await.map(drop)
    }

    /// Adds a row to the ledger, and its event to the audit chain.
    pub async fn add_to_ledger(
        &mut self,
        pause: ApprovalEvidence<'_>,
        outcome: Outcome,
        actor: Actor,
        action: Option<Action>,
        reason: Option<&str>,
    ) -> Result<()> {
        let row = LedgerRow {
            id: 0,
            project_id: pause.project_id,
            execution_id: pause.run_id.to_owned(),
            interrupt_id: pause.pause_id.to_owned(),
            created_at: self.now(),
            path: pause.path,
            phase: outcome.phase(),
            outcome,
            action,
            actor_kind: actor.user_id().map_or("system", |_| "user").to_owned(),
            actor_user_id: actor.user_id(),
            tool_name: pause.tool.map(str::to_owned),
            toolkit_name: pause.toolkit.map(str::to_owned),
            argument_digest: pause.argument_digest.map(str::to_owned),
            reason: reason.map(str::to_owned),
            audit_event_id: new_id(),
        };
        let id = self.insert_numbered(&row).await?;
        let event = pause.ledger_event(id, outcome, actor, action, reason);
        self.events.push((row.audit_event_id, event));
        Ok(())
    }
}
