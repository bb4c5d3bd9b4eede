//! What the steps of one case share: the policy, the clock and whatever they have started.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::file::Case;
use super::run::Host;

use crate::arguments::{Arguments, JsonError};
use crate::suspension::Suspension;
use crate::throttle::Counters;
use crate::{Policy, PolicyError, SettingError, SignedDuration, Timestamp};

/// 2030-01-01T00:00:00Z, so that a case begins as a minute and an hour do.
const START: SignedDuration = SignedDuration::from_secs(1_893_456_000);
const LONGEST_CASE_SECONDS: f64 = 1e9;

pub(super) struct World {
    pub(super) policy: Policy,
    pub(super) now: Timestamp,
    pub(super) host: Option<Host>,
    pub(super) counters: Counters,
    pub(super) suspensions: Vec<Suspension>,
    /// Whether the step at hand expects `records`, which grow with every step before it.
    pub(super) expects_records: bool,
}

/// Why a step has no result.
pub(super) enum Halt {
    /// The engine refused it, which a test may expect.
    Refused(PolicyError),
    /// An earlier step did not go as this one assumes. The case fails.
    Stuck(String),
    /// The file is wrong.
    Invalid(SettingError),
}

impl Halt {
    pub(super) fn under(self, key: &str) -> Self {
        match self {
            Self::Invalid(error) => Self::Invalid(error.under(key)),
            other => other,
        }
    }
}

impl<E: Into<PolicyError>> From<E> for Halt {
    fn from(error: E) -> Self {
        Self::Refused(error.into())
    }
}

pub(super) type Outcome = Result<Value, Halt>;

pub(super) trait Action {
    fn take(&self, world: &mut World) -> Outcome;
}

impl World {
    pub(super) fn new(policy: Policy) -> Self {
        Self {
            policy,
            now: Timestamp::UNIX_EPOCH + START,
            host: None,
            counters: Counters::default(),
            suspensions: Vec::new(),
            expects_records: false,
        }
    }

    pub(super) fn take(&mut self, step: &Case) -> Outcome {
        if let Some(seconds) = step.at {
            let millis = (seconds.clamp(-1.0, LONGEST_CASE_SECONDS) * 1000.0).round() as i64;
            let then = Timestamp::UNIX_EPOCH + START + SignedDuration::from_millis(millis);
            if then < self.now || seconds > LONGEST_CASE_SECONDS {
                let problem = format!(
                    "the clock only goes forward, from 0 to {LONGEST_CASE_SECONDS} seconds"
                );
                return Err(Halt::Invalid(SettingError::new(problem).under("at")));
            }
            self.now = then;
        }
        self.expects_records = step.expect.iter().any(|it| it.contains_key("records"));
        step.act(self)
    }
}

/// A mapping, or JSON text exactly as a model would write it.
#[derive(Deserialize, JsonSchema)]
#[serde(transparent)]
pub(super) struct Json(Value);

impl Default for Json {
    fn default() -> Self {
        Self("{}".into())
    }
}

impl Json {
    pub(super) fn text(&self) -> Result<String, JsonError> {
        match &self.0 {
            Value::String(text) => Ok(text.clone()),
            value => Ok(Arguments::from_value(value)?.canonical().to_owned()),
        }
    }
}

/// JSON text as a value, so that an expectation can name single fields of it.
pub(super) fn parsed(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_else(|_| text.into())
}
