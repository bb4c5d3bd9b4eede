//! JSON Schemas that run offline and in linear time.
//!
//! No schema reads a file or a URL, patterns never backtrack, and rounding never decides a
//! comparison.
//!
//! ```
//! use elitea_policy::schema::Schema;
//! use serde_json::json;
//!
//! let small = Schema::compile(&json!({
//!     "required": ["amount"],
//!     "properties": {"amount": {"type": "number", "maximum": 500}},
//! }))?;
//! assert!(small.accepts(r#"{"amount": 499.99}"#));
//! assert!(!small.accepts(r#"{"amount": 500.00000000000000001}"#));
//! assert!(!small.accepts(r#"{"amount": 9000, "amount": 1}"#));
//! # Ok::<(), elitea_policy::PolicyError>(())
//! ```

mod bounds;
mod instance;
mod references;
mod walk;

use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

use jsonschema::error::ValidationErrorKind;
use jsonschema::{Draft, PatternOptions, ValidationError, Validator};
use serde_json::Value;

use self::bounds::Bounds;
use self::instance::Tokens;
pub(crate) use self::walk::subschemas;
use crate::json::{Document, Kind, Phase};
use crate::{PathStep, Refusal, SettingError, did_you_mean};

const MAX_BYTES: usize = 32 << 10;
const MAX_DEPTH: usize = 32;
/// Room for a class such as `\p{L}` some two hundred times.
const MAX_PATTERN_BYTES: usize = 10 << 20;
/// Shared equally, so that hundreds of large patterns cannot exhaust memory.
const MAX_ALL_PATTERNS_BYTES: usize = 32 << 20;

/// A schema that cannot be used.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{setting}")]
pub struct SchemaError {
    too_large: bool,
    setting: SettingError,
}

impl SchemaError {
    fn too_large(problem: String) -> Self {
        Self {
            too_large: true,
            setting: SettingError::new(problem),
        }
    }

    fn invalid(path: &[PathStep], problem: impl Into<String>) -> Self {
        let steps = path.iter().rev().cloned();
        Self {
            too_large: false,
            setting: steps.fold(SettingError::new(problem), SettingError::under),
        }
    }

    pub(crate) fn is_too_large(&self) -> bool {
        self.too_large
    }
}

impl From<SchemaError> for SettingError {
    fn from(error: SchemaError) -> Self {
        error.setting
    }
}

impl Refusal for SchemaError {
    fn code(&self) -> &'static str {
        self.setting.code()
    }

    fn details(&self) -> Vec<(&'static str, Value)> {
        self.setting.details()
    }
}

/// The first rule of a schema that a document breaks.
pub(crate) struct Mismatch {
    pub(crate) keyword: String,
    pub(crate) pointer: String,
    /// Holds words of the schema, and none of the document.
    pub(crate) problem: String,
}

/// A compiled JSON Schema. The draft is 2020-12 unless `$schema` names another.
#[derive(Clone)]
pub struct Schema(Arc<Compiled>);

struct Compiled {
    source: Value,
    validator: Validator<Tokens>,
    bounds: Bounds,
}

impl Schema {
    /// Compiles a condition on tool arguments.
    ///
    /// JSON Schema ignores a keyword that it does not know, so `maxmum: 500` would admit any
    /// amount. Here that is an error, and `format` is checked.
    ///
    /// # Errors
    /// A schema that is not a valid object, is over 32 KiB or 32 levels, refers outside itself or
    /// in a circle, or has an unknown keyword or format.
    pub fn compile(schema: &Value) -> Result<Self, SchemaError> {
        let compiled = Self::build(schema, true)?;
        let draft = Draft::default().detect(schema);
        walk::each(schema, &mut |path, keyword, holder| {
            if walk::annotates(keyword) {
                return Ok(());
            }
            if draft <= Draft::Draft7 && keyword != "$ref" && holder.get("$ref").is_some() {
                let problem = "this draft ignores a keyword beside `$ref`; put both under `allOf`";
                return Err(SchemaError::invalid(path, problem));
            }
            if draft.is_known_keyword(keyword) {
                return Ok(());
            }
            let problem = match did_you_mean(keyword, walk::common_keywords()) {
                Some(known) if known != keyword => format!("did you mean `{known}`?"),
                _ => "it would be ignored".to_owned(),
            };
            let problem = format!("not a keyword of this JSON Schema draft; {problem}");
            Err(SchemaError::invalid(path, problem))
        })?;
        Ok(compiled)
    }

    /// Compiles a schema as its draft reads it, unknown keywords included.
    pub(crate) fn compile_as_drafted(schema: &Value) -> Result<Self, SchemaError> {
        Self::build(schema, false)
    }

    fn build(schema: &Value, check_formats: bool) -> Result<Self, SchemaError> {
        check_size(schema)?;
        references::check_local(schema)?;
        let mut options = jsonschema::options_for::<Tokens>()
            .offline()
            .with_pattern_options(PatternOptions::regex().size_limit(pattern_size_limit(schema)));
        if check_formats {
            options = options
                .should_validate_formats(true)
                .should_ignore_unknown_formats(false);
        }
        references::check_finite(schema)?;
        let validator = options
            .build(schema)
            .map_err(|error| build_error(schema, &error))?;
        Ok(Self(Arc::new(Compiled {
            source: schema.clone(),
            validator,
            bounds: Bounds::of(schema),
        })))
    }

    /// The schema as it was given.
    pub fn source(&self) -> &Value {
        &self.0.source
    }

    /// Whether `arguments` is one strict JSON object that the schema admits.
    ///
    /// Any other JSON is refused, because `required` and `properties` would pass over it.
    pub fn accepts(&self, arguments: &str) -> bool {
        Document::parse(arguments)
            .is_ok_and(|document| document.root().kind() == Kind::Object && self.admits(&document))
    }

    fn admits(&self, document: &Document<'_>) -> bool {
        self.0.validator.is_valid(document.root()) && self.0.bounds.undecidable(document).is_none()
    }

    pub(crate) fn mismatch(&self, document: &Document<'_>) -> Option<Mismatch> {
        if self.admits(document) {
            return None;
        }
        document.root().enter(Phase::SeekingFault);
        let fault = self.0.validator.validate(document.root());
        document.root().enter(Phase::Deciding);
        match fault {
            Ok(()) => self.0.bounds.undecidable(document),
            Err(error) => Some(Mismatch {
                keyword: error.kind().keyword().to_owned(),
                pointer: error.instance_path().to_string(),
                problem: describe(&error),
            }),
        }
    }
}

impl PartialEq for Schema {
    fn eq(&self, other: &Self) -> bool {
        self.source() == other.source()
    }
}

impl fmt::Debug for Schema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Schema({})", self.source())
    }
}

fn check_size(schema: &Value) -> Result<(), SchemaError> {
    fn deeper_than(value: &Value, levels: usize) -> bool {
        let Some(below) = levels.checked_sub(1) else {
            return true;
        };
        walk::children(value).any(|child| deeper_than(child, below))
    }
    if !schema.is_object() {
        return Err(SchemaError::invalid(&[], "a schema must be an object"));
    }
    if deeper_than(schema, MAX_DEPTH) {
        let problem = format!("the schema is nested more than {MAX_DEPTH} levels deep");
        return Err(SchemaError::too_large(problem));
    }
    match schema.to_string().len() {
        ..=MAX_BYTES => Ok(()),
        bytes => Err(SchemaError::too_large(format!(
            "the schema is {bytes} bytes as compact JSON; the limit is {MAX_BYTES}"
        ))),
    }
}

fn pattern_size_limit(schema: &Value) -> usize {
    let mut patterns = HashSet::new();
    for value in walk::descendants(schema) {
        patterns.extend(value.get("pattern").and_then(Value::as_str));
        let keyed = value.get("patternProperties").and_then(Value::as_object);
        patterns.extend(
            keyed
                .into_iter()
                .flatten()
                .map(|(pattern, _)| pattern.as_str()),
        );
    }
    MAX_PATTERN_BYTES.min(MAX_ALL_PATTERNS_BYTES / patterns.len().max(1))
}

fn build_error(schema: &Value, error: &ValidationError<'_>) -> SchemaError {
    let path = walk::steps(schema, error.instance_path().as_str());
    let problem = match error.kind() {
        ValidationErrorKind::Format { format } if format == "regex" => {
            "not a pattern that runs in linear time: check its syntax and size, \
             and leave out look-around and back references"
                .to_owned()
        }
        ValidationErrorKind::AnyOf { .. } if path.last() == Some(&"type".into()) => {
            "must be string, number, integer, boolean, object, array or null, or a list of them"
                .to_owned()
        }
        _ => format!("not valid JSON Schema: {error}"),
    };
    SchemaError::invalid(&path, problem)
}

fn describe(error: &ValidationError<'_>) -> String {
    match error.kind() {
        ValidationErrorKind::AdditionalProperties { .. }
        | ValidationErrorKind::UnevaluatedProperties { .. } => {
            "the object has a property that the schema does not allow".to_owned()
        }
        ValidationErrorKind::AdditionalItems { .. }
        | ValidationErrorKind::UnevaluatedItems { .. } => {
            "the array has an item that the schema does not allow".to_owned()
        }
        ValidationErrorKind::PropertyNames { error } => error.masked_with("a key").to_string(),
        _ => error.masked_with("the value").to_string(),
    }
}
