//! Tests of a policy, written as data.
//!
//! A case is one step or several. Each step calls the engine and compares the result with what it
//! expects. Nothing is mocked, and the clock is the file's own.
//!
//! ```
//! use elitea_policy::Policy;
//!
//! let report = Policy::default().test(
//!     "cases:
//!        - name: a high-tier send needs a person
//!          decide: {toolkit: slack, tool: send_message, tier: high}
//!          expect: {effect: require_approval}",
//! )?;
//! assert_eq!((report.passed, report.failed), (1, 0));
//! # Ok::<(), elitea_policy::PolicyError>(())
//! ```

mod calls;
mod control;
mod expect;
mod file;
mod gateway;
mod guardrails;
mod run;
mod world;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::file::{Case, ScenarioFile};
use self::world::{Halt, World};
use crate::document::{self, DocumentError, Lines, Position};
use crate::{Policy, SettingError};

const INVALID: &str = "POLICY_TEST_INVALID";
/// Counted over a file, with each repetition.
const MAX_STEPS: u64 = 200_000;

/// What came of the cases of one file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestReport {
    /// How many cases met every expectation.
    pub passed: usize,
    /// How many did not.
    pub failed: usize,
    /// Whether the file has a `policy` of its own, so that the given one was not tested.
    pub own_policy: bool,
    /// Every case, in the order of the file.
    pub cases: Vec<CaseReport>,
}

/// What came of one case.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct CaseReport {
    /// The case's name.
    pub name: String,
    /// What was wrong at the first step that failed. Empty when the case passed.
    pub failures: Vec<Failure>,
    /// The whole result of that step.
    pub result: Option<Value>,
}

/// One expectation that was not met.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    /// Its line in the file, from 1.
    pub line: usize,
    /// Its column, from 1.
    pub column: usize,
    /// What was expected, and what came instead.
    pub message: String,
}

/// The JSON Schema of a test file, for editors.
pub fn json_schema() -> Value {
    schemars::schema_for!(ScenarioFile).to_value()
}

impl Policy {
    /// Runs the cases of a test file, in YAML or JSON, against this policy.
    ///
    /// # Errors
    /// `POLICY_TEST_INVALID`, with a line and column, for a file that cannot be run. A case that
    /// expects nothing is such an error. A case that fails is not: the report has it.
    pub fn test(&self, text: &str) -> Result<TestReport, DocumentError> {
        document::read_strict(text, INVALID, |root| {
            let file: ScenarioFile = root.deserialize()?;
            file.validate()?;
            let policy = inline_policy(file.policy.as_ref(), self)?;
            let lines = Lines::new(text);
            let failure = |mismatch: SettingError| {
                let Position { line, column } = lines.position(text, root.locate(&mismatch).start);
                let message = mismatch.problem().to_owned();
                Failure {
                    line,
                    column,
                    message,
                }
            };
            let mut cases = Vec::new();
            for (index, case) in file.cases.iter().enumerate() {
                let in_file = |error: SettingError| error.under(index).under("cases");
                let (mismatches, result) = run_case(case, &policy).map_err(in_file)?;
                cases.push(CaseReport {
                    name: case.name.clone().unwrap_or_default(),
                    failures: mismatches.into_iter().map(in_file).map(failure).collect(),
                    result,
                });
            }
            let passed = cases.iter().filter(|case| case.failures.is_empty()).count();
            Ok(TestReport {
                passed,
                failed: cases.len() - passed,
                own_policy: file.policy.is_some(),
                cases,
            })
        })
    }
}

/// The mismatches of the first step that has any, and that step's result.
fn run_case(
    case: &Case,
    policy: &Policy,
) -> Result<(Vec<SettingError>, Option<Value>), SettingError> {
    let mut world = World::new(inline_policy(case.policy.as_ref(), policy)?);
    for (index, step) in case.steps().iter().enumerate() {
        let in_case = |error: SettingError| match case.steps {
            Some(_) => error.under(index).under("steps"),
            None => error,
        };
        let times = step.times.unwrap_or(1);
        for time in 1..=times {
            let (result, refused) = match world.take(step) {
                Ok(result) => (result, false),
                Err(Halt::Refused(error)) => (expect::of_error(&error), true),
                Err(Halt::Stuck(problem)) => {
                    return Ok((vec![in_case(SettingError::new(problem))], None));
                }
                Err(Halt::Invalid(error)) => return Err(in_case(error)),
            };
            let context = if times > 1 {
                format!("time {time} of {times}: ")
            } else {
                String::new()
            };
            let mismatches = expect::mismatches(step.expect.as_ref(), &result, refused, &context);
            if !mismatches.is_empty() {
                return Ok((mismatches.into_iter().map(in_case).collect(), Some(result)));
            }
        }
    }
    Ok((Vec::new(), None))
}

/// The policy written in a test file, where `version` may be left out; else `otherwise`.
fn inline_policy(
    sections: Option<&file::Fields>,
    otherwise: &Policy,
) -> Result<Policy, SettingError> {
    let Some(mut sections) = sections.cloned() else {
        return Ok(otherwise.clone());
    };
    sections.entry("version").or_insert(1.into());
    Policy::from_yaml(&Value::Object(sections).to_string())
        .map_err(|error| SettingError::new(error.problem()).under("policy"))
}
