//! The error shape that every interface shares.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// An error with a stable code. Each control has its own error type; all of them are refusals.
///
/// A refusal never quotes inspected text.
pub trait Refusal: std::error::Error {
    /// The stable code, such as `RUN_CAP_INVALID`.
    fn code(&self) -> &'static str;

    /// Which rule failed, for codes that cover several.
    fn reason(&self) -> Option<&'static str> {
        None
    }

    /// Further facts, under the names that they have on the wire.
    fn details(&self) -> Vec<(&'static str, Value)> {
        Vec::new()
    }
}

/// Any [`Refusal`], in the form that bindings, saved runs and HTTP bodies carry.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{}", .0.message)]
pub struct PolicyError(Box<Fields>);

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
struct Fields {
    code: Cow<'static, str>,
    message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    reason: Option<Cow<'static, str>>,
    #[serde(flatten)]
    details: Map<String, Value>,
}

impl PolicyError {
    /// An error with no reason and no details.
    pub fn new(code: &'static str, message: impl Into<String>) -> Self {
        Self(Box::new(Fields {
            code: code.into(),
            message: message.into(),
            reason: None,
            details: Map::new(),
        }))
    }

    /// The stable code.
    pub fn code(&self) -> &str {
        &self.0.code
    }

    /// What went wrong, for a person.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// Which rule failed, for codes that cover several.
    pub fn reason(&self) -> Option<&str> {
        self.0.reason.as_deref()
    }

    /// Further facts, such as `cap` or `line`.
    pub fn details(&self) -> &Map<String, Value> {
        &self.0.details
    }
}

impl<R: Refusal> From<R> for PolicyError {
    fn from(refusal: R) -> Self {
        let details = refusal.details().into_iter();
        Self(Box::new(Fields {
            code: refusal.code().into(),
            message: refusal.to_string(),
            reason: refusal.reason().map(Cow::from),
            details: details.map(|(key, value)| (key.into(), value)).collect(),
        }))
    }
}
