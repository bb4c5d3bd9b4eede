//! Suspensions. Rows are never deleted, and the database enforces the two-person rule itself.

use elitea_policy::Timestamp;
use elitea_policy::breaker::Trip;
use elitea_policy::suspension::{ResumeRule, Scope, Source, Suspension, Target};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::column::params;
use crate::record::record;
use crate::session::Filter;
use crate::{Reader, Result, Writer};

record! {
    struct Stored in "execution_suspensions" {
        id: u32,
        target: String,
        scope: Scope,
        project_id: Option<u32>,
        application_id: Option<u32>,
        toolkit_type: Option<String>,
        reason: String,
        actor_id: u32,
        source: Source,
        resume_requires: ResumeRule,
        detail: Option<Trip>,
        created_at: Timestamp,
        cancelled_runs: u32,
        resume_approved_by: Option<u32>,
        resume_approved_at: Option<Timestamp>,
        resumed_by: Option<u32>,
        resumed_at: Option<Timestamp>,
        resume_reason: Option<String>,
    }
}

/// Converts both ways. The listed fields are the same on each side.
macro_rules! convert {
    ($($field:ident),+) => {
        impl From<Stored> for Suspension {
            fn from(stored: Stored) -> Self {
                let Stored { scope, project_id, application_id, toolkit_type, .. } = stored;
                Self {
                    target: Target { scope, project_id, application_id, toolkit_type },
                    active: stored.resumed_at.is_none(),
                    breaker: stored.detail,
                    $($field: stored.$field,)+
                }
            }
        }

        impl From<Suspension> for Stored {
            fn from(suspension: Suspension) -> Self {
                let target = suspension.target.identity();
                let Target { scope, project_id, application_id, toolkit_type } = suspension.target;
                Self {
                    target, scope, project_id, application_id, toolkit_type,
                    detail: suspension.breaker,
                    $($field: suspension.$field,)+
                }
            }
        }
    };
}

convert! {
    id, reason, actor_id, source, resume_requires, created_at, cancelled_runs, resume_approved_by,
    resume_approved_at, resumed_by, resumed_at, resume_reason
}

/// Which suspensions to list.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SuspensionFilter {
    /// `true` for only those in force. Otherwise the resumed ones are listed too.
    pub active: Option<bool>,
    /// Only those of this project and its agents.
    pub project_id: Option<u32>,
    /// Only those with a lower id: the last id of the page before.
    pub before: Option<u32>,
}

impl Reader {
    /// Every suspension in force.
    pub async fn active_suspensions(&mut self) -> Result<Vec<Suspension>> {
        let stored = self
            .select::<Stored>("WHERE resumed_at IS NULL", params![])
            .await?;
        Ok(stored.into_iter().map(Suspension::from).collect())
    }

    /// The suspensions in force that can bear on a run of this project and agent.
    pub async fn suspensions_near(
        &mut self,
        project_id: u32,
        agent_id: Option<u32>,
    ) -> Result<Vec<Suspension>> {
        let clause = "WHERE resumed_at IS NULL AND COALESCE(project_id, $1) = $1
            AND (application_id IS NULL OR application_id = $2)";
        let stored = self
            .select::<Stored>(clause, params![project_id, agent_id])
            .await?;
        Ok(stored.into_iter().map(Suspension::from).collect())
    }

    /// The suspension in force of exactly this target.
    pub async fn suspension_of(&mut self, target: &Target) -> Result<Option<Suspension>> {
        let clause = "WHERE target = $1 AND resumed_at IS NULL";
        Ok(self
            .find::<Stored>(clause, params![target.identity()])
            .await?
            .map(Suspension::from))
    }

    /// One suspension.
    pub async fn suspension(&mut self, id: u32) -> Result<Option<Suspension>> {
        Ok(self
            .find::<Stored>("WHERE id = $1", params![id])
            .await?
            .map(Suspension::from))
    }

    /// A page of suspensions, newest first.
    pub async fn suspensions(&mut self, filter: &SuspensionFilter) -> Result<Vec<Suspension>> {
        let conditions = Filter::default()
            .null("resumed_at", filter.active.filter(|&active| active))
            .with("project_id =", filter.project_id);
        let stored: Vec<Stored> = self.page(conditions, "id", filter.before).await?;
        Ok(stored.into_iter().map(Suspension::from).collect())
    }

    /// When this agent was last resumed.
    pub async fn last_resume(
        &mut self,
        project_id: u32,
        agent_id: u32,
    ) -> Result<Option<Timestamp>> {
        let sql = "SELECT resumed_at FROM execution_suspensions WHERE project_id = $1
            AND application_id = $2 AND resumed_at IS NOT NULL ORDER BY id DESC LIMIT 1";
        self.value(sql, params![project_id, agent_id]).await
    }
}

impl Writer {
    /// Saves a new suspension and returns its id.
    pub async fn add_suspension(&mut self, suspension: &Suspension) -> Result<u32> {
        self.insert_numbered(&Stored::from(suspension.clone()))
            .await
    }

    /// Saves how many runs a suspension cancelled, and the steps toward its end.
    pub async fn update_suspension(&mut self, suspension: &Suspension) -> Result<()> {
        self.update_from(&Stored::from(suspension.clone()), "cancelled_runs")
            .await
    }
}
