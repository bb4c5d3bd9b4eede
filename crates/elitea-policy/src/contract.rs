//! Output contracts: a rule that an agent's final answer must meet.
//!
//! ```
//! use elitea_policy::contract::OutputContract;
//! use serde_json::json;
//!
//! let contract = OutputContract::new(&json!({
//!     "type": "json_schema",
//!     "schema": {"type": "object", "properties": {"score": {"maximum": 10}}},
//! }))?;
//! assert!(contract.validate(r#"{"score": 7}"#).valid);
//!
//! let checked = contract.validate(r#"{"score": 11}"#);
//! assert_eq!(checked.keyword.as_deref(), Some("maximum"));
//! assert_eq!(checked.path.as_deref(), Some("/score"));
//! # Ok::<(), elitea_policy::PolicyError>(())
//! ```

mod error;
mod formats;
mod provider;
mod validation;

use std::sync::Arc;

use regex_automata::meta::Regex;
use regex_syntax::hir::{Hir, Look};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

pub use self::error::ContractError;
pub use self::provider::Provider;
pub use self::validation::{ContractViolation, Validation};
use crate::json::Document;
use crate::re2;
use crate::schema::Schema;

/// A checked, compiled contract. It serializes as the value that it was made from.
#[derive(Debug, Clone)]
pub struct OutputContract {
    stored: Arc<Value>,
    rule: Rule,
}

#[derive(Debug, Clone)]
enum Rule {
    Schema(Schema),
    Pattern(Arc<(String, Regex)>),
    Json,
    Markdown,
    Csv,
}

impl OutputContract {
    /// Checks and compiles `{"type": "json_schema", "schema": ...}`,
    /// `{"type": "regex", "pattern": ...}` or `{"type": "format", "format": ...}`.
    ///
    /// # Errors
    /// `OUTPUT_CONTRACT_INVALID`, with the limit that failed as its reason.
    pub fn new(stored: &Value) -> Result<Self, ContractError> {
        let rule = match field_of(stored)? {
            ("schema", schema) => Rule::Schema(Schema::compile_as_drafted(schema)?),
            ("pattern", Value::String(pattern)) => {
                Rule::Pattern(Arc::new((pattern.clone(), whole_match(pattern)?)))
            }
            ("format", Value::String(name)) => match name.as_str() {
                "json" => Rule::Json,
                "markdown" => Rule::Markdown,
                "csv" => Rule::Csv,
                _ => return Err(ContractError::format_unknown()),
            },
            (field, _) => return Err(ContractError::shape(Some(field), "must be a string")),
        };
        let stored = Arc::new(stored.clone());
        Ok(Self { stored, rule })
    }

    /// The value that the contract was made from.
    pub fn stored(&self) -> &Value {
        &self.stored
    }

    /// `json_schema`, `regex` or `format`.
    pub fn contract_type(&self) -> &'static str {
        match self.rule {
            Rule::Schema(_) => "json_schema",
            Rule::Pattern(_) => "regex",
            Rule::Json | Rule::Markdown | Rule::Csv => "format",
        }
    }

    /// Checks a final answer.
    pub fn validate(&self, answer: &str) -> Validation {
        let trimmed = answer.trim();
        if trimmed.is_empty() {
            return Validation::failed("empty", "the answer is empty");
        }
        let checked = match &self.rule {
            Rule::Schema(schema) => json(trimmed, Some(schema)),
            Rule::Json => json(trimmed, None),
            Rule::Markdown => formats::markdown(answer),
            Rule::Csv => formats::csv(answer),
            Rule::Pattern(pattern) => {
                let (source, regex) = &**pattern;
                let problem = || format!("the whole answer must match the pattern `{source}`");
                (!regex.is_match(answer)).then(|| Validation::failed("regex", problem()))
            }
        };
        checked.unwrap_or(Validation::VALID)
    }

    /// The user message, of at most 2048 bytes, that asks the model to answer again.
    pub fn retry_message(&self, failed: &Validation) -> String {
        failed.retry_message(match self.rule {
            Rule::Schema(_) => "one JSON document that is valid against the schema",
            Rule::Pattern(_) => "text that matches the pattern from start to end",
            Rule::Json => "one JSON document",
            Rule::Markdown => "Markdown in which every code fence is closed",
            Rule::Csv => "RFC 4180 CSV with the same number of fields on every row",
        })
    }

    fn schema(&self) -> Option<&Value> {
        match &self.rule {
            Rule::Schema(schema) => Some(schema.source()),
            _ => None,
        }
    }
}

impl PartialEq for OutputContract {
    fn eq(&self, other: &Self) -> bool {
        self.stored == other.stored
    }
}

impl Serialize for OutputContract {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.stored.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for OutputContract {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::new(&Value::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}

/// The one field beside `type`, with its value.
fn field_of(stored: &Value) -> Result<(&'static str, &Value), ContractError> {
    let Some(fields) = stored
        .as_object()
        .filter(|fields| fields.contains_key("type"))
    else {
        return Err(ContractError::shape(
            None,
            "a contract must be an object with a `type`",
        ));
    };
    let field = match fields.get("type").and_then(Value::as_str) {
        Some("json_schema") => "schema",
        Some("regex") => "pattern",
        Some("format") => "format",
        _ => {
            return Err(ContractError::shape(
                Some("type"),
                "must be json_schema, regex or format",
            ));
        }
    };
    let extra = fields.keys().find(|key| *key != "type" && *key != field);
    match (fields.get(field), extra) {
        (Some(value), None) => Ok((field, value)),
        _ => Err(ContractError::shape(
            extra.map(String::as_str),
            format!("a contract of this type has exactly two fields, `type` and `{field}`"),
        )),
    }
}

fn whole_match(pattern: &str) -> Result<Regex, ContractError> {
    let parts = vec![
        Hir::look(Look::Start),
        re2::unicode_hir(pattern)?,
        Hir::look(Look::End),
    ];
    let compiled = Regex::builder().build_from_hir(&Hir::concat(parts));
    compiled.map_err(|error| ContractError::pattern_invalid(error.to_string()))
}

fn json(answer: &str, schema: Option<&Schema>) -> Option<Validation> {
    match Document::parse(answer) {
        Ok(document) => schema?.mismatch(&document).map(Validation::from),
        Err(_) if formats::has_fence(answer) => Some(Validation::failed(
            "json",
            "the answer holds a code fence; it must be the JSON document alone",
        )),
        Err(error) => Some(Validation::failed(
            "json",
            format!("the answer is not one JSON document: {error}"),
        )),
    }
}
