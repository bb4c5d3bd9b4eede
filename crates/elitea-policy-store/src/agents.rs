//! The agent registry.

use elitea_policy::supervision::Agent;

use crate::column::params;
use crate::record::record;
use crate::session::Filter;
use crate::{Reader, Result, Writer};

record! {
    Agent in "agents": project_id, agent_id, name, tier, circuit_breaker
}

impl Reader {
    /// An agent's record, if it has one.
    pub async fn agent(&mut self, project_id: u32, agent_id: u32) -> Result<Option<Agent>> {
        self.find(
            "WHERE project_id = $1 AND agent_id = $2",
            params![project_id, agent_id],
        )
        .await
    }

    /// An agent's record, or that of an unrated one.
    pub async fn agent_or_unrated(&mut self, project_id: u32, agent_id: u32) -> Result<Agent> {
        let agent = self.agent(project_id, agent_id).await?;
        Ok(agent.unwrap_or_else(|| Agent::unrated(project_id, agent_id)))
    }

    /// A page of a project's agents, highest id first.
    pub async fn agents(&mut self, project_id: u32, before: Option<u32>) -> Result<Vec<Agent>> {
        let filter = Filter::default().with("project_id =", Some(project_id));
        self.page(filter, "agent_id", before).await
    }

    /// Every project that has an agent or an audit chain.
    pub async fn projects(&mut self) -> Result<Vec<u32>> {
        let sql = "SELECT project_id FROM agents
            UNION SELECT project_id FROM audit_heads WHERE project_id <> 0 ORDER BY 1";
        self.values(sql, params![]).await
    }
}

impl Writer {
    /// Saves a record unless the agent has one.
    pub async fn add_agent(&mut self, agent: &Agent) -> Result<()> {
        self.insert(agent, "ON CONFLICT DO NOTHING").await
    }

    /// Saves a record in place of the agent's old one.
    pub async fn put_agent(&mut self, agent: &Agent) -> Result<()> {
        let replace = "ON CONFLICT (project_id, agent_id)
            DO UPDATE SET name = $3, tier = $4, circuit_breaker = $5";
        self.insert(agent, replace).await
    }
}
