//! What callers can do. Every operation checks its own permission, whoever calls it.

mod admission;
mod agents;
mod approvals;
mod audit;
mod overrides;
mod pauses;
mod policies;
mod runs;
mod steps;
mod suspensions;

use schemars::JsonSchema;
use serde::Deserialize;

pub use admission::Admitted;
pub use agents::{AgentStatus, Stop};
pub use approvals::Wait;
pub(crate) use approvals::{close_unanswered, find_pause};
pub use overrides::OverrideRequest;
pub use policies::RevisionChoice;
pub use runs::Lease;
pub(crate) use runs::{end_run, lock_run};
pub use steps::{NewSteps, StepCursor, StepPage, StepsRecorded};
pub use suspensions::ResumeRequest;
pub(crate) use suspensions::{impose, lift};

/// Where a page of a list starts. Lists give the newest first, 200 at a time.
#[derive(Debug, Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Page {
    /// The last number of the page before.
    pub before: Option<u32>,
}
