//! A run as JSON, to be continued in another process or language.

use serde::Deserialize;

use super::error::RunError;
use super::{Run, State};
use crate::{Policy, PolicyError};

pub(super) const VERSION: u32 = 1;

impl Run {
    /// The run as versioned JSON. It holds no message, argument or result.
    ///
    /// Whoever can change this text can change the run's tier and counters, so keep it where the
    /// agent's tools and users cannot write.
    pub fn to_json(&self) -> String {
        // Every map in the state has string or integer keys, so this cannot fail.
        serde_json::to_string(&self.state).unwrap_or_default()
    }

    /// An exact copy of a saved run, for a host that saves between all steps. After a restart, use
    /// [`Policy::restore_run`].
    ///
    /// # Errors
    /// `SAVED_RUN_INVALID`, also for a version that this release does not know.
    pub fn from_json(policy: &Policy, saved: &str) -> Result<Self, PolicyError> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let Versioned { version } = serde_json::from_str(saved).map_err(unreadable)?;
        if version != VERSION {
            let problem = format!("it has version {version}, and this release reads {VERSION}");
            return Err(RunError::Unreadable(problem).into());
        }
        let state: State = serde_json::from_str(saved).map_err(unreadable)?;
        let policy = policy.clone();
        Ok(Self { policy, state })
    }
}

impl Policy {
    /// Continues a saved run under this policy. Its tier, caps and preamble stay as they were. It
    /// counts as having read untrusted content, since a result may have arrived after the save.
    ///
    /// # Errors
    /// As [`Run::from_json`].
    pub fn restore_run(&self, saved: &str) -> Result<Run, PolicyError> {
        let mut run = Run::from_json(self, saved)?;
        run.state.has_read = true;
        Ok(run)
    }
}

/// The parser's own message could quote the text, which may be anything.
fn unreadable(error: serde_json::Error) -> RunError {
    let fault = match error.classify() {
        serde_json::error::Category::Eof => "it is cut off",
        serde_json::error::Category::Data => "a field is missing, unknown or of the wrong type",
        _ => "it is not JSON",
    };
    RunError::Unreadable(format!(
        "{fault} at line {}, column {}",
        error.line(),
        error.column()
    ))
}
