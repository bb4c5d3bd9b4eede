//! A run as a service sees it from outside: its admission, its lease, its spend and its end.

mod admission;
mod agent;
mod ending;
mod overrides;
mod record;
mod schedule;
mod usage;

use jiff::{SignedDuration, Timestamp};

pub use admission::{Admission, Applicant, PipelineFiles};
pub use agent::{Agent, AgentChange};
pub use ending::{EndReport, Ending, RunState};
pub use overrides::{CapOverride, OverrideFacts, OverrideRefused};
pub use record::{RENEW_AFTER_SECONDS, RunRecord};
pub use schedule::{Notification, Routine, RoutineChange, STOP_TARGET};
pub use usage::{Spend, Usage};

/// A time after `start`, or the last that there is.
pub(crate) fn after(start: Timestamp, duration: SignedDuration) -> Timestamp {
    start.saturating_add(duration).unwrap_or(start)
}
