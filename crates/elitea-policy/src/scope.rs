//! Which model calls a guardrail or rate limit entry applies to.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::SettingError;
use crate::setting::in_range;

/// The largest project, agent or user id.
pub const MAX_ID: u32 = i32::MAX.unsigned_abs();

const MAX_AGENTS_OR_USERS: usize = 100;

/// The calls that an entry selects. An empty list selects all.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Scope {
    /// Projects. With `agent_ids`, the one project that owns those agents.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub project_ids: Vec<u32>,
    /// Providers, in any case.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub providers: Vec<String>,
    /// Models, in any case.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub models: Vec<String>,
    /// Agents of the project in `project_ids`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub agent_ids: Vec<u32>,
    /// Users. Rate limits only.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub user_ids: Vec<u32>,
}

/// What is known about a model call.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Caller<'a> {
    /// The project that makes the call.
    pub project_id: Option<u32>,
    /// The provider that serves it.
    pub provider: Option<&'a str>,
    /// The model that it names.
    pub model: Option<&'a str>,
    /// The agent whose run makes it.
    pub agent: CallingAgent,
    /// The user that it is made for.
    pub user_id: Option<u32>,
}

/// The agent behind a model call.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum CallingAgent {
    /// The call does not come from an agent.
    #[default]
    None,
    /// The call comes from this agent.
    Known {
        /// The project that owns the agent, which may not be the one that started the run.
        project_id: u32,
        /// The agent's id in that project.
        agent_id: u32,
    },
    /// The call comes from a run whose agent could not be read.
    Unresolved,
}

impl CallingAgent {
    /// The agent with this id in this project. An id with no project cannot be resolved.
    pub fn of(project_id: Option<u32>, agent_id: Option<u32>) -> Self {
        match (project_id, agent_id) {
            (_, None) => Self::None,
            (None, Some(_)) => Self::Unresolved,
            (Some(project_id), Some(agent_id)) => Self::Known {
                project_id,
                agent_id,
            },
        }
    }
}

/// Whether a scope selects a call.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Selection {
    /// It does.
    Selected,
    /// It does not.
    NotSelected,
    /// It depends on an agent that could not be read.
    AgentUnresolved,
}

impl Scope {
    /// The number of lists that are not empty. A higher number is a narrower scope.
    pub(crate) fn narrowness(&self) -> usize {
        let lengths = [
            self.project_ids.len(),
            self.providers.len(),
            self.models.len(),
            self.agent_ids.len(),
            self.user_ids.len(),
        ];
        lengths.into_iter().filter(|&length| length > 0).count()
    }

    /// Whether this scope selects the call.
    pub(crate) fn select(&self, caller: &Caller<'_>) -> Selection {
        if !(has_name(&self.providers, caller.provider)
            && has_name(&self.models, caller.model)
            && has_id(&self.user_ids, caller.user_id))
        {
            return Selection::NotSelected;
        }
        let selected = match caller.agent {
            _ if self.agent_ids.is_empty() => has_id(&self.project_ids, caller.project_id),
            CallingAgent::None => false,
            CallingAgent::Unresolved => return Selection::AgentUnresolved,
            CallingAgent::Known {
                project_id,
                agent_id,
            } => self.project_ids.contains(&project_id) && self.agent_ids.contains(&agent_id),
        };
        if selected {
            Selection::Selected
        } else {
            Selection::NotSelected
        }
    }

    pub(crate) fn validate(&self) -> Result<(), SettingError> {
        for (key, ids, most) in [
            ("project_ids", &self.project_ids, usize::MAX),
            ("agent_ids", &self.agent_ids, MAX_AGENTS_OR_USERS),
            ("user_ids", &self.user_ids, MAX_AGENTS_OR_USERS),
        ] {
            if ids.len() > most {
                return Err(SettingError::new(format!("holds at most {most} ids")).under(key));
            }
            for &id in ids {
                in_range(key, id, 1..=MAX_ID)?;
            }
        }
        if !self.agent_ids.is_empty() && self.project_ids.len() != 1 {
            let problem = "an agent id belongs to one project: name exactly one in `project_ids`";
            return Err(SettingError::new(problem).under("agent_ids"));
        }
        Ok(())
    }
}

fn has_id(ids: &[u32], id: Option<u32>) -> bool {
    ids.is_empty() || id.is_some_and(|id| ids.contains(&id))
}

fn has_name(names: &[String], name: Option<&str>) -> bool {
    names.is_empty() || name.is_some_and(|name| names.iter().any(|n| n.eq_ignore_ascii_case(name)))
}
