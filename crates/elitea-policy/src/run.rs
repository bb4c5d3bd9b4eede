//! One agent run, governed from start to finish.
//!
//! The host says what is about to happen and what happened, and does what the [`Run`] answers:
//!
//! 1. [`before_model`](Run::before_model), the model call, [`after_model`](Run::after_model).
//! 2. For each tool call, [`before_tool`](Run::before_tool). On a pause, ask a person and
//!    [`resume`](Run::resume). On a permit, call the tool, then [`after_tool`](Run::after_tool).
//! 3. When the model calls no tool, [`finish`](Run::finish).
//!
//! Calls may overlap: put the run behind a lock, and hold it for each method, not while the model
//! or the tool works.
//!
//! ```
//! use elitea_policy::run::{Resolution, RunOptions, Step, ToolCall};
//! use elitea_policy::{Policy, Tier, Timestamp};
//!
//! let now = Timestamp::UNIX_EPOCH;
//! let mut run = Policy::default().start_run(RunOptions::new("r1", Tier::High), now)?;
//! let arguments = r#"{"message": "Hello"}"#;
//! let call = ToolCall::new("call-1", "slack", "send_message", arguments);
//! let Step::Pause(pause) = run.before_tool(&call, now)? else { unreachable!() };
//!
//! let step = run.resume(&pause.pause_id, &Resolution::approve(), arguments, now)?;
//! let Step::Proceed(permit) = step else { unreachable!() };
//! assert!(permit.arguments.contains("Generated with Elitea AI"));
//! # Ok::<(), elitea_policy::PolicyError>(())
//! ```

mod agents;
mod answer;
mod counting;
mod error;
mod messages;
mod model;
mod options;
mod pause;
mod record;
mod resume;
mod saved;
mod screen;
mod step;
mod tool;
mod tool_result;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use agents::{AgentId, AgentKind, AgentOptions};
pub use answer::End;
pub use messages::{Message, OfferedTool, Reply, RequestedCall, Role};
pub use model::{ModelCall, Purpose, Turn};
pub use options::RunOptions;
pub use pause::Wait;
pub use record::{ChainBreak, RecordKind, RecordStatus, StepRecord, verify_records};
pub use resume::{Claim, Resolution};
pub use step::{Pause, Permit, Refused, Step};
pub use tool::{CallKind, ToolCall};
pub use tool_result::{FailureStreak, ToolResult};

use self::agents::{Agent, MAX_DELEGATIONS_ABOVE_PAUSE};
use self::error::RunError;
use crate::caps::{CapReached, Meter, RunCaps, Used};
use crate::{Money, Policy, PolicyError, Tier, Timestamp};

/// The state of one run: its counters, its pauses and its step records. It keeps digests of what
/// passed through it, never the content.
#[derive(Debug, Clone)]
pub struct Run {
    policy: Policy,
    state: State,
}

/// Everything that is saved. A change here is a change to the stored format.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct State {
    version: u32,
    settings: options::Settings,
    meter: Meter,
    agents: Vec<Agent>,
    /// Whether untrusted content may have reached a model in this turn.
    has_read: bool,
    last_ticket: u64,
    model_calls: BTreeMap<u64, model::InFlight>,
    tool_calls: BTreeMap<u64, tool::InFlight>,
    pauses: pause::Pauses,
    streaks: tool_result::Streaks,
    records: record::Chain,
    stopped: Option<PolicyError>,
}

impl Policy {
    /// Starts a run.
    ///
    /// # Errors
    /// `RUN_CAP_ABOVE_TIER`, `OUTPUT_CONTRACT_INVALID`, or `RUN_INVALID` for another bad option.
    pub fn start_run(&self, options: RunOptions, now: Timestamp) -> Result<Run, PolicyError> {
        let (settings, caps, root) = options.settle(self)?;
        let state = State {
            version: saved::VERSION,
            meter: Meter::new(caps, now),
            agents: vec![Agent::new(None, root)?],
            has_read: false,
            last_ticket: 0,
            model_calls: BTreeMap::new(),
            tool_calls: BTreeMap::new(),
            pauses: pause::Pauses::default(),
            streaks: tool_result::Streaks::default(),
            records: record::Chain::new(&settings.run_id),
            stopped: None,
            settings,
        };
        let policy = self.clone();
        Ok(Run { policy, state })
    }
}

impl Run {
    /// The run's id.
    pub fn id(&self) -> &str {
        &self.state.settings.run_id
    }

    /// The tier of the root agent, which holds for every agent that it calls.
    pub fn tier(&self) -> Tier {
        self.state.settings.tier
    }

    /// The policy that decides this run's steps.
    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    /// The caps that the run started with.
    pub fn caps(&self) -> &RunCaps {
        self.state.meter.caps()
    }

    /// What the run has used.
    pub fn used(&self) -> &Used {
        self.state.meter.used()
    }

    /// The error that ended the run, if one has.
    pub fn stopped(&self) -> Option<&PolicyError> {
        self.state.stopped.as_ref()
    }

    /// Ends the run for a reason of the host's, such as a suspension. Pending pauses are cancelled,
    /// and every later step gets this error. The first reason stays.
    pub fn stop(&mut self, reason: PolicyError, now: Timestamp) {
        self.halt(reason, now);
    }

    /// Takes a spend total that is kept elsewhere, such as a gateway's, if it is the higher one.
    pub fn observe_spend(&mut self, total: Money) {
        self.state.meter.observe_spend(total);
    }

    /// Replaces the toolkit types whose calls are refused.
    pub fn set_suspended_toolkit_types(&mut self, toolkit_types: Vec<String>) {
        self.state.settings.suspended_toolkit_types = toolkit_types;
    }

    /// Ends the run, and returns the error that it ended with.
    fn halt(&mut self, reason: impl Into<PolicyError>, now: Timestamp) -> PolicyError {
        if let Some(first) = &self.state.stopped {
            return first.clone();
        }
        let reason = reason.into();
        self.cancel_pauses(now);
        self.state.records.error(&reason, now);
        self.state.stopped.insert(reason).clone()
    }

    fn ensure_running(&mut self, now: Timestamp) -> Result<(), PolicyError> {
        self.expire(now);
        self.state.stopped.clone().map_or(Ok(()), Err)
    }

    /// Ends the run if the meter has refused.
    fn within_caps<T>(
        &mut self,
        metered: impl FnOnce(&mut Meter) -> Result<T, CapReached>,
        now: Timestamp,
    ) -> Result<T, PolicyError> {
        metered(&mut self.state.meter).map_err(|reached| self.halt(reached, now))
    }

    /// Ends the run if it is past a cap. A pipeline's next node may be no call that it reports.
    fn ensure_within_caps(&mut self, now: Timestamp) -> Result<(), PolicyError> {
        self.within_caps(|meter| meter.check(Used::default(), now), now)
    }

    fn next_ticket(&mut self) -> u64 {
        self.state.last_ticket = self.state.last_ticket.wrapping_add(1);
        self.state.last_ticket
    }

    fn agent(&self, id: AgentId) -> Result<&Agent, RunError> {
        self.state.agents.get(id.0).ok_or(RunError::UnknownAgent)
    }

    fn agent_mut(&mut self, id: AgentId) -> Result<&mut Agent, RunError> {
        self.state
            .agents
            .get_mut(id.0)
            .ok_or(RunError::UnknownAgent)
    }
}
