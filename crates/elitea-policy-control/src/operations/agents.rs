//! The agent registry, and the projects and users that the service knows.

use elitea_policy::Tier;
use elitea_policy::access::{Permission, Principal};
use elitea_policy::audit::{Actor, Draft, Kind};
use elitea_policy::breaker::{Limits, Override};
use elitea_policy::suspension::{self, Source, Suspension, Work};
use elitea_policy_store::{Agent, User};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{LONGEST_ID, Page};
use crate::control::{authorize, check_id, check_length};
use crate::{Control, Result};

/// A change to an agent's record. What is left out stays as it is.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AgentChange {
    /// What people call it.
    pub name: Option<String>,
    /// The lowest tier that its runs can have.
    #[serde(alias = "risk_tier")]
    pub tier: Option<Tier>,
    /// Limits that are tighter than its tier's. `{}` clears them.
    pub circuit_breaker: Option<Override>,
}

/// An agent's record, and what follows from it now.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct AgentStatus {
    /// The record.
    #[serde(flatten)]
    pub agent: Agent,
    /// The breaker's limits for it.
    pub limits: Limits,
    /// The widest suspension that stops it.
    pub stopped_by: Option<Stop>,
}

/// What anyone in a project may know of a suspension: not its reason.
#[derive(Debug, Clone, Copy, Serialize, JsonSchema)]
pub struct Stop {
    /// The suspension.
    pub suspension_id: u32,
    /// How much it stops.
    pub scope: suspension::Scope,
    /// What created it.
    pub source: Source,
}

impl Control {
    /// Lists the agents of a project that have a record or have run, highest id first.
    pub async fn agents(
        &self,
        caller: &Principal,
        project_id: u32,
        page: Page,
    ) -> Result<Vec<AgentStatus>> {
        authorize(caller, Permission::ReadRuns, project_id)?;
        let mut reader = self.read().await?;
        let agents = reader.agents(project_id, page.before).await?;
        let suspensions = reader.active_suspensions().await?;
        Ok(agents
            .into_iter()
            .map(|agent| self.status_of(agent, &suspensions))
            .collect())
    }

    /// One agent. Without a record, it is of the low tier.
    pub async fn agent(
        &self,
        caller: &Principal,
        project_id: u32,
        agent_id: u32,
    ) -> Result<AgentStatus> {
        authorize(caller, Permission::ReadRuns, project_id)?;
        check_id("agent_id", Some(agent_id))?;
        let mut reader = self.read().await?;
        let agent = reader.agent_or_unrated(project_id, agent_id).await?;
        let suspensions = reader.suspensions_near(project_id, Some(agent_id)).await?;
        Ok(self.status_of(agent, &suspensions))
    }

    /// Changes an agent's record.
    pub async fn change_agent(
        &self,
        caller: &Principal,
        project_id: u32,
        agent_id: u32,
        change: AgentChange,
    ) -> Result<AgentStatus> {
        authorize(caller, Permission::EditProject, project_id)?;
        check_id("agent_id", Some(agent_id))?;
        check_length("name", change.name.as_deref(), LONGEST_ID)?;
        let mut writer = self.write_alone().await?;
        let old = writer.agent_or_unrated(project_id, agent_id).await?;
        let new = Agent {
            name: change.name.or(old.name),
            tier: change.tier.unwrap_or(old.tier),
            circuit_breaker: change.circuit_breaker.unwrap_or(old.circuit_breaker),
            ..old
        };
        if let Some(own) = &change.circuit_breaker {
            self.policy()
                .breaker_limits(new.tier, &Override::default())
                .check_override(own)?;
        }
        writer.put_agent(&new).await?;
        let event = |action| {
            Draft::new(
                Kind::Lifecycle,
                action,
                project_id,
                Actor::User(caller.user_id),
            )
            .about("agent", agent_id)
        };
        if new.tier != old.tier {
            let changed = event("agent.registry.tier_changed");
            writer.audit(changed.reason("from", old.tier).reason("to", new.tier));
        }
        if new.circuit_breaker != old.circuit_breaker {
            let own = new.circuit_breaker;
            let changed = event("agent.registry.breaker_override_changed")
                .reason_if("error_rate_percent", own.error_rate_percent)
                .reason_if("error_rate_window_runs", own.error_rate_window_runs)
                .reason_if("tool_failure_streak", own.tool_failure_streak)
                .reason_if("spend_per_hour_usd", own.spend_per_hour_usd)
                .reason_if("runs_per_hour", own.runs_per_hour);
            writer.audit(changed);
        }
        writer.commit().await?;
        self.agent(caller, project_id, agent_id).await
    }

    /// The projects that the caller can read and that have an agent or an audit event.
    pub async fn projects(&self, caller: &Principal) -> Result<Vec<u32>> {
        authorize(caller, Permission::ReadRuns, caller.project_id)?;
        match caller.project_id {
            Some(own) => Ok(vec![own]),
            None => Ok(self.read().await?.projects().await?),
        }
    }

    /// The users who can act in a project or, for `None`, all users.
    pub async fn users(&self, caller: &Principal, project_id: Option<u32>) -> Result<Vec<User>> {
        authorize(caller, Permission::ReadRuns, project_id)?;
        Ok(self.read().await?.users(project_id).await?)
    }

    fn status_of(&self, agent: Agent, suspensions: &[Suspension]) -> AgentStatus {
        let work = Work::of_agent(agent.project_id, agent.agent_id);
        AgentStatus {
            limits: self
                .policy()
                .breaker_limits(agent.tier, &agent.circuit_breaker),
            stopped_by: suspension::widest_covering(suspensions, &work).map(|widest| Stop {
                suspension_id: widest.id,
                scope: widest.target.scope,
                source: widest.source,
            }),
            agent,
        }
    }
}
