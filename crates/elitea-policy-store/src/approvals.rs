//! Paused steps, and the append-only ledger of what happened to each.

use elitea_policy::Timestamp;
use elitea_policy::approval::ApprovalRule;
use elitea_policy::audit::{Actor, ApprovalEvidence};
use elitea_policy::ledger::{Action, Outcome, PauseKind, PausePath, Phase, Standing};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::column::params;
use crate::record::record;
use crate::session::Filter;
use crate::{PAGE, Reader, Result, Run, Writer, new_id};

record! {
    /// A paused step and its decision.
    #[derive(Debug, Clone, Default, Serialize, JsonSchema)]
    pub struct Approval in "approvals" {
        /// Its number.
        id: u64,
        /// The run's project.
        project_id: u32,
        /// The run.
        run_id: String,
        /// The run's root agent.
        agent_id: Option<u32>,
        /// The run's conversation.
        conversation_id: Option<String>,
        /// The worker's name for the pause, unique in the run.
        pause_id: String,
        /// Why the run paused.
        kind: PauseKind,
        /// Where in the run it paused.
        path: PausePath,
        /// The model's id for the call.
        call_id: Option<String>,
        /// The call's toolkit.
        toolkit: Option<String>,
        /// The call's tool.
        tool: Option<String>,
        /// The digest of the unmasked arguments.
        argument_digest: Option<String>,
        /// The rule that asks for the approval.
        approval_rule: Option<ApprovalRule>,
        /// The agents above the one that paused, root first.
        callers: Vec<String>,
        /// The arguments for display, as JSON text. They are in neither the ledger nor the audit chain.
        masked_arguments: Option<String>,
        /// When the run paused.
        #[schemars(with = "String")]
        paused_at: Timestamp,
        /// When an unattended wait times out.
        #[schemars(with = "Option<String>")]
        expires_at: Option<Timestamp>,
        /// `expiry_failed` if the wait could not be timed out. It then waits for a person.
        expiry_failure: Option<String>,
        /// The decision. Null while the step waits.
        outcome: Option<Outcome>,
        /// What the person did.
        action: Option<Action>,
        /// The user who decided. Null if the platform did.
        decided_by: Option<u32>,
        /// That user's name.
        decided_by_name: Option<String>,
        /// When it was decided.
        #[schemars(with = "Option<String>")]
        decided_at: Option<Timestamp>,
        /// The person's comment or answer.
        text: Option<String>,
        /// For an edit, a JSON merge patch of the unmasked arguments.
        #[schemars(with = "Option<serde_json::Map<String, serde_json::Value>>")]
        patch: Option<Box<RawValue>>,
        /// When a worker used the approval.
        #[schemars(with = "Option<String>")]
        claimed_at: Option<Timestamp>,
        /// The digest of the arguments that then ran.
        claimed_digest: Option<String>,
    }
}

impl Approval {
    /// The facts that the engine decides on.
    pub fn standing(&self) -> Standing {
        Standing {
            kind: self.kind,
            is_tool_call: self.tool.is_some(),
            argument_digest: self.argument_digest.clone(),
            expires_at: self.expires_at.filter(|_| self.expiry_failure.is_none()),
            outcome: self.outcome,
            claimed: self.claimed_at.is_some(),
        }
    }

    /// The facts that audit events hold.
    pub fn evidence<'a>(&'a self, run: &'a Run) -> ApprovalEvidence<'a> {
        ApprovalEvidence {
            project_id: run.project_id,
            run_id: &run.run_id,
            message_id: &run.message_id,
            origin: run.origin,
            pause_id: &self.pause_id,
            kind: self.kind,
            path: self.path,
            toolkit: self.toolkit.as_deref(),
            tool: self.tool.as_deref(),
            argument_digest: self.argument_digest.as_deref(),
        }
    }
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
        let filter = Filter::default()
            .with(project, project_id)
            .with("run_id =", filter.run_id.as_deref())
            .null("outcome", filter.pending)
            .with("id <", filter.before);
        self.page(filter, key).await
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
