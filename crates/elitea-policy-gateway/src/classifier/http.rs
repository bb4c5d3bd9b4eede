//! The `elitea.guardrail.http.v1` contract.

use elitea_policy::guardrail::classifier::Http;
use elitea_policy::guardrail::{Answer, Finding, Span};
use hyper::header::{HeaderMap, HeaderName};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{Failure, Question};
use crate::secrets::sensitive;

#[derive(Deserialize)]
struct Reported {
    label: String,
    score: Option<f64>,
    start: Option<usize>,
    end: Option<usize>,
}

pub(super) async fn ask(question: &Question<'_>, settings: &Http) -> Result<Answer, Failure> {
    let mut headers = HeaderMap::new();
    if let Some(secret) = &settings.auth_secret {
        let name = HeaderName::try_from(&settings.auth_header);
        let name = name.or(Err(Failure::Setup("`auth_header` is not a header name")))?;
        headers.insert(name, sensitive(&question.secret(secret).await?)?);
    }
    let request = json!({
        "version": "elitea.guardrail.http.v1",
        "stage": question.stage,
        "detector": question.detector,
        "content": question.text,
    });
    let answer: Map<String, Value> = question.post(&settings.url, headers, &request).await?;
    let reported = answer.get("findings").and_then(Value::as_array);
    let findings = reported.and_then(|findings| findings.iter().map(read).collect());
    findings.map(Answer::Complete).ok_or(Failure::NoVerdict)
}

/// The engine judges the label, the score and the span.
fn read(reported: &Value) -> Option<Finding> {
    let Reported {
        label,
        score,
        start,
        end,
    } = Reported::deserialize(reported).ok()?;
    let span = match (start, end) {
        (Some(start), Some(end)) => Some(Span::CodePoints(start..end)),
        (None, None) => None,
        _ => return None,
    };
    let score = score.unwrap_or(1.0);
    Some(Finding { label, score, span })
}
