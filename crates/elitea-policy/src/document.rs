//! YAML and JSON files as trees that remember where each value stands.
//!
//! Scalars follow YAML 1.2, so `yes`, `no` and `off` are strings. Aliases and merge keys are
//! expanded, and what they bring in is placed where it is used.
//!
//! ```
//! use elitea_policy::document::{self, Position};
//!
//! let text = "base: &send {tool: send_message}\nnode:\n  <<: *send\n";
//! let documents = document::parse(text)?;
//! let tool = documents[0].get("node").and_then(|node| node.get("tool")).unwrap();
//! assert_eq!(tool.as_str(), Some("send_message"));
//! assert_eq!(Position::of(text, tool.span().start).line, 3);
//! # Ok::<(), document::DocumentError>(())
//! ```

mod embedded;
mod lines;
mod node;
mod parser;
mod typed;

use serde::de::DeserializeOwned;
use serde_json::Value;

pub use embedded::Embedded;
pub use lines::{Lines, Position};
pub use node::{DuplicateKey, Entry, Extent, Node, Span};
pub use parser::{MAX_BYTES, MAX_DEPTH, MAX_NODES, parse};

use crate::setting::one_line;
use crate::{Refusal, SettingError};

/// A file that cannot be read, or a wrong value in it, with its place.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("line {}, column {}: {problem}", position.line, position.column)]
pub struct DocumentError {
    code: &'static str,
    problem: String,
    span: Span,
    position: Position,
}

impl DocumentError {
    /// A problem at `span` of `text`.
    pub fn new(code: &'static str, problem: impl Into<String>, text: &str, span: Span) -> Self {
        Self {
            code,
            problem: one_line(problem.into()),
            span,
            position: Position::of(text, span.start),
        }
    }

    /// The problem without its place.
    pub fn problem(&self) -> &str {
        &self.problem
    }

    /// The bytes that the problem is about.
    pub fn span(&self) -> Span {
        self.span
    }

    /// The line and column of the problem.
    pub fn position(&self) -> Position {
        self.position
    }
}

impl Refusal for DocumentError {
    fn code(&self) -> &'static str {
        self.code
    }

    fn details(&self) -> Vec<(&'static str, Value)> {
        vec![
            ("line", self.position.line.into()),
            ("column", self.position.column.into()),
        ]
    }
}

/// Parses a file that must hold one document with no duplicate key or foreign tag, and hands it to
/// `read`. Every error gets `code` and a place.
pub fn read_strict<T>(
    text: &str,
    code: &'static str,
    read: impl FnOnce(&Node<'_>) -> Result<T, SettingError>,
) -> Result<T, DocumentError> {
    let refuse = |problem: String, span| DocumentError::new(code, problem, text, span);
    let documents = parser::parse_with(text, parser::Tags::Refused)
        .map_err(|error| DocumentError { code, ..error })?;
    let mut documents = documents.iter().filter(|document| !document.is_null());
    let root = documents
        .next()
        .ok_or_else(|| refuse("the file is empty".into(), Span::default()))?;
    if let Some(second) = documents.next() {
        let problem = "the file must hold one document; a second one starts here";
        return Err(refuse(problem.into(), second.span()));
    }
    if let Some(duplicate) = root.duplicate_keys().first() {
        let key = duplicate.key.escape_debug();
        let line = Position::of(text, duplicate.first.start).line;
        let problem = format!("duplicate key `{key}`, first given on line {line}");
        return Err(refuse(problem, duplicate.second));
    }
    read(root).map_err(|error| refuse(error.to_string(), root.locate(&error)))
}

/// Reads a JSON value with the same rules and messages as a file.
pub fn from_json<T: DeserializeOwned>(value: &Value) -> Result<T, SettingError> {
    Node::from_json(value).deserialize()
}
