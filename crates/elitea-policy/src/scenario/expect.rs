//! Comparing a result with what a step expects.

use serde_json::{Value, json};

use super::file::Fields;
use crate::json::Decimal;
use crate::{PathStep, PolicyError, SettingError, did_you_mean};

const CONTAINS: &str = "$contains";
const LACKS: &str = "$lacks";
const LONGEST_SHOWN: usize = 300;

/// An error as a result: its code under `error`, beside its reason, message and details.
pub(super) fn of_error(error: &PolicyError) -> Value {
    let mut fields = error.details().clone();
    fields.insert("error".into(), error.code().into());
    fields.insert("reason".into(), json!(error.reason()));
    fields.insert("message".into(), error.message().into());
    fields.into()
}

pub(super) fn validate(expected: &Fields) -> Result<(), SettingError> {
    if expected.is_empty() {
        return Err(SettingError::new("name at least one field of the result"));
    }
    Ok(())
}

/// Every way in which `result` falls short, each with its path from the step.
pub(super) fn mismatches(
    expected: Option<&Fields>,
    result: &Value,
    refused: bool,
    context: &str,
) -> Vec<SettingError> {
    let mut comparison = Comparison {
        context,
        path: Vec::new(),
        found: Vec::new(),
    };
    let expected_error = expected.and_then(|fields| fields.get("error"));
    if refused && expected_error.is_none_or(Value::is_null) {
        let [code, message] = ["error", "message"]
            .map(|key| result.get(key).and_then(Value::as_str).unwrap_or_default());
        comparison.fail(format!("the step was refused with {code}: {message}"));
    } else if let (Some(code @ Value::String(_)), None | Some(Value::Null)) =
        (expected_error, result.get("error"))
    {
        comparison.path.push("error".into());
        comparison.fail(format!(
            "expected {}, but the step was not refused",
            shown(code)
        ));
    } else if let Some(expected) = expected {
        comparison.fields(expected, result);
    }
    comparison.found
}

struct Comparison<'a> {
    context: &'a str,
    path: Vec<PathStep>,
    found: Vec<SettingError>,
}

impl Comparison<'_> {
    fn fail(&mut self, problem: String) {
        let along = |error: SettingError| error.along(&self.path);
        let message = format!("{}{}", self.context, along(SettingError::new(problem)));
        self.found
            .push(along(SettingError::new(message)).under("expect"));
    }

    fn below(&mut self, step: impl Into<PathStep>, compare: impl FnOnce(&mut Self)) {
        self.path.push(step.into());
        compare(self);
        self.path.pop();
    }

    fn value(&mut self, expected: &Value, actual: &Value) {
        match (expected, actual) {
            (Value::Object(fields), _) if !fields.is_empty() => self.fields(fields, actual),
            (Value::Array(expected), Value::Array(actual)) if expected.len() == actual.len() => {
                for (index, (expected, actual)) in expected.iter().zip(actual).enumerate() {
                    self.below(index, |comparison| comparison.value(expected, actual));
                }
            }
            (Value::Number(a), Value::Number(b))
                if Decimal::of(&a.to_string()) == Decimal::of(&b.to_string()) => {}
            _ if expected == actual => {}
            _ => self.fail(format!(
                "expected {}, got {}",
                shown(expected),
                shown(actual)
            )),
        }
    }

    fn fields(&mut self, expected: &Fields, actual: &Value) {
        for (key, wanted) in expected {
            match (key.as_str(), actual) {
                (CONTAINS | LACKS, _) => self.part(key == CONTAINS, wanted, actual),
                (_, Value::Object(fields)) => {
                    self.below(key.as_str(), |comparison| match fields.get(key) {
                        Some(actual) => comparison.value(wanted, actual),
                        None if key == "error" && wanted.is_null() => {}
                        None => comparison.fail(
                            match did_you_mean(key, fields.keys().map(String::as_str)) {
                                Some(meant) => format!(
                                    "the result has no such field; did you mean `{}`?",
                                    meant.escape_debug()
                                ),
                                None => "the result has no such field".to_owned(),
                            },
                        ),
                    })
                }
                _ => {
                    return self.fail(format!(
                        "expected {}, got {}",
                        shown(&json!(expected)),
                        shown(actual)
                    ));
                }
            }
        }
    }

    /// Looks for a piece of a text, or for an item of a list.
    fn part(&mut self, wanted: bool, part: &Value, actual: &Value) {
        let present = match (part, actual) {
            (Value::String(part), Value::String(text)) => Some(text.contains(part)),
            (_, Value::Array(items)) => Some(items.iter().any(|item| {
                let mut trial = Comparison {
                    context: "",
                    path: Vec::new(),
                    found: Vec::new(),
                };
                trial.value(part, item);
                trial.found.is_empty()
            })),
            _ => None,
        };
        if present != Some(wanted) {
            let relation = if wanted { "with" } else { "without" };
            self.fail(format!(
                "expected a text or list {relation} {}, got {}",
                shown(part),
                shown(actual)
            ));
        }
    }
}

fn shown(value: &Value) -> String {
    let mut text = value.to_string();
    if text.len() > LONGEST_SHOWN {
        text.truncate(text.floor_char_boundary(LONGEST_SHOWN));
        text.push_str("...");
    }
    text
}
