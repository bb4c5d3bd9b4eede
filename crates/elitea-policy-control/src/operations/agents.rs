//! The agent registry, and the projects and users that the service knows.

use elitea_policy::access::{Permission, Principal, check_id};
use elitea_policy::audit::Actor;
use elitea_policy::breaker::Limits;
use elitea_policy::supervision::{Agent, AgentChange};
use elitea_policy::suspension::{self, Source, Suspension, Work};
use elitea_policy_store::User;
use schemars::JsonSchema;
use serde::Serialize;

use super::Page;
use crate::control::authorize;
use crate::{Control, Result};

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
        let mut writer = self.write_alone().await?;
        let mut agent = writer.agent_or_unrated(project_id, agent_id).await?;
        for event in agent.change(change, &self.policy(), Actor::User(caller.user_id))? {
            writer.audit(event);
        }
        writer.put_agent(&agent).await?;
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
