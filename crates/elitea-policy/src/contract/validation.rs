//! What a check of an answer found.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Refusal;
use crate::schema::Mismatch;

const MAX_PATH_BYTES: usize = 256;
/// Holds the longest pattern, and leaves a retry message under 2048 bytes.
const MAX_MESSAGE_BYTES: usize = 1400;
const OUTPUT_LIMIT: &str = "output_limit";

/// The result of checking one answer. The last three fields are set when it is not valid.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Validation {
    /// Whether the answer meets the contract.
    pub valid: bool,
    /// `empty`, `json`, `regex`, `markdown`, `csv`, `output_limit`, or the schema keyword that failed.
    pub keyword: Option<String>,
    /// The JSON pointer of the value at fault, cut to 256 bytes. Empty for the whole answer.
    pub path: Option<String>,
    /// What is wrong. It holds no text of the answer.
    pub message: Option<String>,
}

impl Validation {
    pub(super) const VALID: Self = Self {
        valid: true,
        keyword: None,
        path: None,
        message: None,
    };

    pub(super) fn failed(keyword: &str, problem: impl Into<String>) -> Self {
        Self::from(Mismatch {
            keyword: keyword.to_owned(),
            pointer: String::new(),
            problem: problem.into(),
        })
    }

    /// The result for an agent's answer that the provider cut at its output token limit.
    pub fn output_limit() -> Self {
        Self::failed(OUTPUT_LIMIT, "the answer was cut at the output token limit")
    }

    /// The error that ends a run when this result is final.
    pub fn into_violation(self) -> ContractViolation {
        ContractViolation {
            keyword: self.keyword.unwrap_or_default(),
            path: self.path.unwrap_or_default(),
            message: self.message.unwrap_or_default(),
        }
    }

    pub(super) fn retry_message(&self, wanted: &str) -> String {
        let problem = cut(
            self.message.as_deref().unwrap_or_default(),
            MAX_MESSAGE_BYTES,
        );
        let place = match cut(self.path.as_deref().unwrap_or_default(), MAX_PATH_BYTES) {
            "" => String::new(),
            path => format!(" at `{path}`"),
        };
        let was_cut = self.keyword.as_deref() == Some(OUTPUT_LIMIT);
        let request = if was_cut {
            "Give a shorter answer"
        } else {
            "Answer again"
        };
        format!(
            "Your answer does not meet the output contract{place}: {problem}.\n\
             {request}. Send only {wanted}, with nothing before or after it."
        )
    }
}

impl From<Mismatch> for Validation {
    fn from(mismatch: Mismatch) -> Self {
        Self {
            valid: false,
            keyword: Some(mismatch.keyword),
            path: Some(cut(&mismatch.pointer, MAX_PATH_BYTES).to_owned()),
            message: Some(cut(&mismatch.problem, MAX_MESSAGE_BYTES).to_owned()),
        }
    }
}

fn cut(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// `OUTPUT_CONTRACT_VIOLATION`: the last permitted answer did not meet the contract.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("the answer does not meet the output contract: {message}")]
pub struct ContractViolation {
    keyword: String,
    path: String,
    message: String,
}

impl Refusal for ContractViolation {
    fn code(&self) -> &'static str {
        "OUTPUT_CONTRACT_VIOLATION"
    }

    fn details(&self) -> Vec<(&'static str, Value)> {
        vec![
            ("keyword", self.keyword.as_str().into()),
            ("path", self.path.as_str().into()),
            ("retryable", false.into()),
        ]
    }
}
