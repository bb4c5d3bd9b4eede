//! A contract that cannot be saved.

use std::ops::Range;

use serde_json::Value;

use crate::re2::PatternError;
use crate::schema::SchemaError;
use crate::{PathStep, Refusal, SettingError};

/// `OUTPUT_CONTRACT_INVALID`: which limit failed, and where in the contract.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{setting}")]
pub struct ContractError {
    reason: &'static str,
    setting: SettingError,
    pattern_span: Option<Range<usize>>,
}

impl ContractError {
    fn new(reason: &'static str, field: Option<&str>, setting: SettingError) -> Self {
        Self {
            reason,
            setting: field.into_iter().fold(setting, SettingError::under),
            pattern_span: None,
        }
    }

    pub(super) fn shape(field: Option<&str>, problem: impl Into<String>) -> Self {
        Self::new("shape", field, SettingError::new(problem))
    }

    pub(super) fn format_unknown() -> Self {
        let problem = SettingError::new("must be json, markdown or csv");
        Self::new("format_unknown", Some("format"), problem)
    }

    pub(super) fn pattern_invalid(problem: String) -> Self {
        Self::new(
            "pattern_invalid",
            Some("pattern"),
            SettingError::new(problem),
        )
    }

    /// The refusal of a contract on a node that also has `structured_output: true`.
    pub fn with_structured_output() -> Self {
        let problem =
            "a node with `structured_output` cannot also have an output contract; remove one";
        Self::new("structured_output", None, SettingError::new(problem))
    }

    /// The refusal of a contract on a pipeline itself.
    pub fn on_pipeline() -> Self {
        let problem = "a pipeline cannot have an output contract; set it on an `llm` node";
        Self::new(
            "pipeline_contract_on_node",
            None,
            SettingError::new(problem),
        )
    }

    /// The way from the contract to the value at fault.
    pub fn path(&self) -> &[PathStep] {
        self.setting.path()
    }

    /// The problem without its path.
    pub fn problem(&self) -> &str {
        self.setting.problem()
    }

    /// For a refused pattern, the bytes of it that are at fault.
    pub fn pattern_span(&self) -> Option<Range<usize>> {
        self.pattern_span.clone()
    }
}

impl From<SchemaError> for ContractError {
    fn from(error: SchemaError) -> Self {
        let reason = if error.is_too_large() {
            "schema_too_large"
        } else {
            "schema_invalid"
        };
        Self::new(reason, Some("schema"), error.into())
    }
}

impl From<PatternError> for ContractError {
    fn from(error: PatternError) -> Self {
        let mut refusal = Self::pattern_invalid(error.to_string());
        refusal.pattern_span = Some(error.span());
        if error.is_too_long() {
            refusal.reason = "pattern_too_long";
        }
        refusal
    }
}

impl Refusal for ContractError {
    fn code(&self) -> &'static str {
        "OUTPUT_CONTRACT_INVALID"
    }

    fn reason(&self) -> Option<&'static str> {
        Some(self.reason)
    }

    fn details(&self) -> Vec<(&'static str, Value)> {
        self.setting.details()
    }
}
