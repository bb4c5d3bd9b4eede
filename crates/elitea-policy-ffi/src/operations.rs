//! The calls that go by name. Each module is a table of names, requests and answers.

mod calls;
mod control;
mod files;
mod run;
mod text;

use elitea_policy::{Policy, PolicyError};

pub use self::calls::disclose;
pub use self::run::call_run;
use crate::wire::unknown_operation;

/// Answers one operation. Those that depend on no policy ignore `policy`.
///
/// # Errors
/// The engine's refusal, or `INPUT_INVALID` for a request of the wrong shape.
pub fn call(policy: &Policy, operation: &str, request: &str) -> Result<String, PolicyError> {
    let tables = [calls::answer, control::answer, files::answer, text::answer];
    let answer = tables
        .iter()
        .find_map(|table| table(policy, operation, request).transpose());
    answer.unwrap_or_else(|| Err(unknown_operation(operation)))
}

/// A result with its wording for a person.
#[derive(serde::Serialize)]
struct Described<T> {
    #[serde(flatten)]
    value: T,
    text: String,
}
