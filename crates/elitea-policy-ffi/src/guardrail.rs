//! Choosing a guardrail, and a check whose classifiers the host calls.

use std::time::Duration;

use elitea_policy::guardrail::{Answer, Guardrail, Piece, PieceKind, Report, Stage};
use elitea_policy::run::Run;
use elitea_policy::{Policy, PolicyError};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::caller::CallerFields;
use crate::read;
use crate::wire::typed;

/// The entries of a stage, or those for `embeddings`, that select a caller given in JSON.
pub fn policy_guardrail(
    policy: &Policy,
    stage: &str,
    caller: &str,
) -> Result<Guardrail, PolicyError> {
    let caller: CallerFields = read(caller)?;
    Ok(match stage {
        "embeddings" => policy.embeddings_guardrail(&caller.caller()),
        stage => policy.guardrail(typed(&stage.into())?, &caller.caller()),
    })
}

/// The guardrail of a run's calls. `request` has `stage`, `model` and maybe `provider`.
pub fn run_guardrail(run: &Run, request: &str) -> Result<Guardrail, PolicyError> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Request {
        stage: Stage,
        model: String,
        provider: Option<String>,
    }

    let request: Request = read(request)?;
    Ok(run.guardrail(request.stage, &request.model, request.provider.as_deref()))
}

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
