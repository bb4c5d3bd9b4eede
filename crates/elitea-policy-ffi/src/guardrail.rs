//! A guardrail check whose classifiers the host calls.

use std::time::Duration;

use elitea_policy::PolicyError;
use elitea_policy::guardrail::{Answer, Guardrail, Piece, PieceKind, Report};
use serde::Deserialize;
use serde_json::{Value, json};

/// What a classifier said to each call of one batch.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Answered {
    /// One that is no [`Answer`] counts as a failure.
    answers: Vec<Value>,
    elapsed_ms: u64,
}

/// Checks `text` as far as the batches that are `answered` allow. Gives the next `batch`, or else
/// the result as [`checked`] does.
///
/// A check borrows its text, which a binding cannot hold between calls. So each step starts over.
pub fn check_step(
    guardrail: &Guardrail,
    kind: PieceKind,
    text: &str,
    answered: Vec<Answered>,
) -> Value {
    let mut check = guardrail.begin(&[Piece { text, kind }]);
    let mut answered = answered.into_iter();
    while let Some(batch) = check.next_batch() {
        let Some(Answered {
            answers,
            elapsed_ms,
        }) = answered.next()
        else {
            let calls = batch.calls.iter().map(|call| {
                json!({
                    "detector": batch.detector(),
                    "stage": batch.stage(),
                    "text": call.text,
                    "tool_results": call.tool_results,
                })
            });
            let calls: Vec<_> = calls.collect();
            return json!({"batch": {"calls": calls, "timeout_ms": batch.timeout.as_millis()}});
        };
        let read = |answer| serde_json::from_value(answer).unwrap_or(Answer::Failed);
        let answers = answers.into_iter().map(read).collect();
        check.answer(batch, answers, Duration::from_millis(elapsed_ms));
    }
    let mut result = check.finish();
    checked(
        result.masked.pop().map(|(_, masked)| masked),
        &result.report,
    )
}

/// A result with `text`, which is null if unchanged, `verdicts` and `error`. No text comes with an
/// error.
pub fn checked(masked: Option<String>, report: &Report) -> Value {
    let error = report.refusal().cloned().map(PolicyError::from);
    let text = if error.is_some() {
        Some(String::new())
    } else {
        masked
    };
    json!({"text": text, "verdicts": report.verdicts(), "error": error})
}
