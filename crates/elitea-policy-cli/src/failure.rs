//! Why a command could not run.

use std::fmt::Display;
use std::path::Path;

use elitea_policy::Refusal;
use elitea_policy::document::{DocumentError, Position};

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

    /// A fault in the content of a file.
    pub(crate) fn in_file(name: impl Display, error: &DocumentError) -> Self {
        let (Position { line, column }, problem) = (error.position(), error.problem());
        Self::new(error.code(), format!("{name}:{line}:{column}: {problem}"))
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
