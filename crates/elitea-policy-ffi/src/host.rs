//! What the engine leaves to its host: files and the clock.

use std::path::Path;
use std::time::SystemTime;

use elitea_policy::document::DocumentError;
use elitea_policy::{Policy, PolicyError, Refusal, Timestamp};
use serde_json::Value;

/// Loads a policy file.
///
/// # Errors
/// `FILE_UNREADABLE`, or `POLICY_INVALID` with `file`, `line` and `column`.
pub fn load_policy(path: &Path) -> Result<Policy, PolicyError> {
    let text = elitea_policy_cli::read_policy_file(path)?;
    Policy::from_yaml(&text).map_err(|fault| {
        let file = path.display().to_string();
        FaultInFile { file, fault }.into()
    })
}

/// The time on the system's clock.
pub(crate) fn now() -> Timestamp {
    // A clock beyond the year 9999 makes every deadline pass, which refuses.
    Timestamp::try_from(SystemTime::now()).unwrap_or(Timestamp::MAX)
}

/// The error that stands for a panic. A panic's own message could quote inspected text.
pub fn panicked() -> PolicyError {
    PolicyError::new(
        "INTERNAL_ERROR",
        "elitea-policy failed inside; nothing was allowed. This is a bug: please report it",
    )
}

#[derive(Debug, thiserror::Error)]
#[error("{file}: {fault}")]
struct FaultInFile {
    file: String,
    fault: DocumentError,
}

impl Refusal for FaultInFile {
    fn code(&self) -> &'static str {
        self.fault.code()
    }

    fn details(&self) -> Vec<(&'static str, Value)> {
        let mut details = self.fault.details();
        details.push(("file", self.file.clone().into()));
        details
    }
}
