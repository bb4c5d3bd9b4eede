//! Why a command could not run.

use std::fmt::Display;
use std::path::Path;

use elitea_policy::Refusal;

/// A command could not run, and exits with status 2.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    code: &'static str,
    message: String,
}

impl Failure {
    pub(crate) fn new(code: &'static str, message: impl Into<String>) -> Self {
        Self {
            code,
            message: message.into(),
        }
    }

    /// A file that cannot be read or written.
    pub(crate) fn file(path: &Path, cause: impl Display) -> Self {
        Self::new("FILE_UNREADABLE", format!("{}: {cause}", path.display()))
    }
}

impl Refusal for Failure {
    fn code(&self) -> &'static str {
        self.code
    }
}
