//! The kill switch: what a suspension stops, who may create one and who may end it.

mod request;
mod resume;
mod target;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use request::{Request, RequestError};
pub use resume::{ResumeError, ResumeRule, ResumeStep};
pub use target::{Scope, Target, Work};

use crate::breaker::Trip;
use crate::named::named_enum;
use crate::tools::ToolRef;
use crate::{Policy, Refusal};

/// The `actor_id` of a suspension that no person created.
pub const PLATFORM_ACTOR: u32 = 0;

named_enum! {
    /// What created a suspension.
    #[derive(Default)]
    #[schemars(rename = "SuspensionSource")]
    pub enum Source {
        /// A person.
        #[default]
        Manual = "manual",
        /// The circuit breaker.
        Breaker = "breaker",
        /// A host's certification process.
        Certification = "certification",
        /// The kill switch's self-test.
        SelfTest = "self_test",
    }
}

/// A stop of execution, and its history.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Suspension {
    /// Its number.
    pub id: u32,
    /// What it stops.
    #[serde(flatten)]
    pub target: Target,
    /// Why it was created. Refused runs are not told.
    #[serde(default)]
    pub reason: String,
    /// The user who created it, or 0 for the platform.
    #[serde(default)]
    pub actor_id: u32,
    /// What created it.
    #[serde(default)]
    pub source: Source,
    /// Who can end it.
    #[serde(default)]
    pub resume_requires: ResumeRule,
    /// When it was created.
    #[serde(default)]
    #[schemars(with = "String")]
    pub created_at: Timestamp,
    /// How many runs in flight it cancelled.
    #[serde(default)]
    pub cancelled_runs: u32,
    /// Whether it is in force.
    #[serde(default = "in_force")]
    pub active: bool,
    /// When it was ended.
    #[schemars(with = "Option<String>")]
    pub resumed_at: Option<Timestamp>,
    /// The user who ended it.
    pub resumed_by: Option<u32>,
    /// Why it was ended.
    pub resume_reason: Option<String>,
    /// The rule that tripped, if the breaker created it.
    pub breaker: Option<Trip>,
    /// The first of two people to agree to end it.
    pub resume_approved_by: Option<u32>,
    /// When they agreed.
    #[schemars(with = "Option<String>")]
    pub resume_approved_at: Option<Timestamp>,
}

fn in_force() -> bool {
    true
}

impl Suspension {
    /// An active suspension that the platform creates, not yet numbered.
    pub fn new(target: Target, source: Source, reason: String, now: Timestamp) -> Self {
        Self {
            id: 0,
            target,
            reason,
            actor_id: PLATFORM_ACTOR,
            source,
            resume_requires: ResumeRule::AnyAdmin,
            created_at: now,
            cancelled_runs: 0,
            active: true,
            resumed_at: None,
            resumed_by: None,
            resume_reason: None,
            breaker: None,
            resume_approved_by: None,
            resume_approved_at: None,
        }
    }

    /// What a run that this suspension covers is told.
    pub fn refusal(&self) -> Suspended {
        Suspended {
            scope: self.target.scope,
            scope_key: self.target.scope_key(),
            suspension_id: Some(self.id),
            by: self.source,
        }
    }
}

/// The widest active suspension that stops the work.
pub fn widest_covering<'a>(suspensions: &'a [Suspension], work: &Work) -> Option<&'a Suspension> {
    let covering = suspensions
        .iter()
        .filter(|one| one.active && one.target.covers(work));
    covering.max_by_key(|one| one.target.scope)
}

/// Refuses work that an active suspension covers, naming the widest one.
pub fn admit(suspensions: &[Suspension], work: &Work) -> Result<(), Suspended> {
    widest_covering(suspensions, work).map_or(Ok(()), |widest| Err(widest.refusal()))
}

impl Policy {
    /// As [`admit`], for work whose toolkit may go by a name under this policy's `toolkits`.
    pub fn admit_work(&self, suspensions: &[Suspension], work: &Work) -> Result<(), Suspended> {
        admit(suspensions, work)?;
        let Some(name) = &work.toolkit_type else {
            return Ok(());
        };
        let toolkit_type = self.tool(ToolRef::new(name, "")).toolkit_type();
        let by_type = Work {
            toolkit_type: toolkit_type.map(str::to_owned),
            ..*work
        };
        admit(suspensions, &by_type)
    }
}

/// The toolkit types whose tools a new run must not call.
pub fn suspended_toolkit_types(suspensions: &[Suspension]) -> Vec<String> {
    let active = suspensions.iter().filter(|one| one.active);
    active
        .filter_map(|one| one.target.toolkit_type.clone())
        .collect()
}

/// Work that a suspension stops. It names the scope, never the reason.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{}", self.message())]
pub struct Suspended {
    scope: Scope,
    scope_key: Option<String>,
    suspension_id: Option<u32>,
    by: Source,
}

impl Suspended {
    /// The refusal of a call to a toolkit type that was suspended when its run started.
    pub fn toolkit_type(toolkit_type: &str) -> Self {
        Self {
            scope: Scope::ToolkitType,
            scope_key: Some(toolkit_type.to_owned()),
            suspension_id: None,
            by: Source::Manual,
        }
    }

    fn message(&self) -> &'static str {
        match self.scope {
            _ if self.by == Source::Breaker => {
                "The agent circuit breaker stopped this agent. An administrator must resume it."
            }
            Scope::Agent => "An administrator stopped this agent.",
            Scope::ToolkitType => "An administrator stopped this toolkit type.",
            Scope::Project => "An administrator stopped agent execution in this project.",
            Scope::Platform => "An administrator stopped all agent execution on this platform.",
        }
    }
}

impl Refusal for Suspended {
    fn code(&self) -> &'static str {
        "execution_suspended"
    }

    fn details(&self) -> Vec<(&'static str, Value)> {
        let mut details = vec![("scope", self.scope.as_str().into())];
        details.extend(
            self.scope_key
                .as_deref()
                .map(|key| ("scope_key", key.into())),
        );
        details.extend(self.suspension_id.map(|id| ("suspension_id", id.into())));
        details
    }
}
