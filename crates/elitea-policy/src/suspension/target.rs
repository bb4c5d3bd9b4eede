//! What a suspension stops.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::named::named_enum;
use crate::tools::MatchKey;

named_enum! {
    /// How much a suspension stops, from the least to the most.
    #[schemars(rename = "SuspensionScope")]
    pub enum Scope {
        /// Every run of one agent.
        Agent = "agent",
        /// Every call of one toolkit type, in all projects.
        ToolkitType = "toolkit_type",
        /// Every run of one project.
        Project = "project",
        /// Every run.
        Platform = "platform",
    }
}

/// A scope with the keys that it needs.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Target {
    /// How much is stopped.
    pub scope: Scope,
    /// The project, for the `agent` and `project` scopes.
    pub project_id: Option<u32>,
    /// The agent, for the `agent` scope.
    pub application_id: Option<u32>,
    /// The toolkit type, for the `toolkit_type` scope.
    pub toolkit_type: Option<String>,
}

/// Something that asks to run.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Work {
    /// Its project.
    pub project_id: Option<u32>,
    /// Its root agent.
    pub agent_id: Option<u32>,
    /// The toolkit type, if the work is a direct call of a toolkit. An agent that merely holds a
    /// suspended type is admitted without those tools.
    pub toolkit_type: Option<String>,
}

impl Work {
    /// A run of one agent.
    pub fn of_agent(project_id: u32, agent_id: u32) -> Self {
        Self {
            project_id: Some(project_id),
            agent_id: Some(agent_id),
            toolkit_type: None,
        }
    }
}

impl Target {
    /// One agent of a project.
    pub fn agent(project_id: u32, agent_id: u32) -> Self {
        Self {
            scope: Scope::Agent,
            project_id: Some(project_id),
            application_id: Some(agent_id),
            toolkit_type: None,
        }
    }

    /// Whether this target stops the work.
    pub fn covers(&self, work: &Work) -> bool {
        let key = |name: &Option<String>| name.as_deref().map(MatchKey::of_toolkit);
        match self.scope {
            Scope::Platform => true,
            Scope::Project => self.project_id == work.project_id,
            Scope::Agent => {
                (self.project_id, self.application_id) == (work.project_id, work.agent_id)
            }
            Scope::ToolkitType => key(&self.toolkit_type) == key(&work.toolkit_type),
        }
    }

    /// The agent id, project id or toolkit type that a refusal names.
    pub fn scope_key(&self) -> Option<String> {
        let id = self.application_id.or(self.project_id);
        id.map(|id| id.to_string())
            .or_else(|| self.toolkit_type.clone())
    }

    /// Text that two targets share exactly when they stop the same work.
    pub fn identity(&self) -> String {
        let toolkit_type = MatchKey::of_toolkit(self.toolkit_type.as_deref().unwrap_or_default());
        let (project, agent) = (
            self.project_id.unwrap_or(0),
            self.application_id.unwrap_or(0),
        );
        format!("{}/{project}/{agent}/{toolkit_type}", self.scope)
    }
}
