//! Google Cloud Model Armor. It reports a filter that did not run under HTTP 200.

use elitea_policy::guardrail::classifier::ModelArmor;
use elitea_policy::guardrail::{Answer, Finding, Span, Stage};
use hyper::header::{AUTHORIZATION, HeaderMap};
use serde_json::{Value, json};

use super::{Failure, Question, at, finding, findings_at, items, score_of};
use crate::secrets::bearer;

const MATCH: &str = "MATCH_FOUND";

pub(super) async fn ask(question: &Question<'_>, settings: &ModelArmor) -> Result<Answer, Failure> {
    let (verb, key) = match question.stage {
        Stage::Input => ("sanitizeUserPrompt", "userPromptData"),
        Stage::Output => ("sanitizeModelResponse", "modelResponseData"),
    };
    let url = format!("{}/v1/{}:{verb}", settings.endpoint, settings.template);
    let token = question
        .classifiers
        .google
        .get(question, settings.credentials_secret.as_ref())
        .await?;
    let headers = HeaderMap::from_iter([(AUTHORIZATION, bearer(&token)?)]);
    let answer: Value = question
        .post(&url, headers, &json!({key: {"text": question.text}}))
        .await?;
    read(question.text, at(&answer, "/sanitizationResult"))
}

fn read(text: &str, result: &Value) -> Result<Answer, Failure> {
    let mut findings = Vec::new();
    let mut is_complete = at(result, "/invocationResult") == "SUCCESS";
    let filters = members(at(result, "/filterResults")).flat_map(|(_, wrapper)| members(wrapper));
    // The filter for sensitive data is wrapped once more.
    let filters = filters.flat_map(|(name, filter)| match name {
        "sdpFilterResult" => members(filter).collect(),
        _ => vec![(name, filter)],
    });
    for (name, filter) in filters {
        is_complete &= at(filter, "/executionState") != "EXECUTION_SKIPPED"
            && at(filter, "/findingsTruncated") != true;
        if at(filter, "/matchState") == MATCH {
            findings.extend(findings_of(text, name, filter));
        }
    }
    match at(result, "/filterMatchState").as_str() {
        Some(MATCH) if findings.is_empty() => {
            findings.push(finding("model_armor_match", 1.0, None))
        }
        Some(MATCH) => {}
        Some("NO_MATCH_FOUND") if is_complete => {}
        _ => return Err(Failure::NoVerdict),
    }
    Ok(if is_complete {
        Answer::Complete(findings)
    } else {
        Answer::Partial(findings)
    })
}

/// At least one finding, for a filter that matched.
fn findings_of(text: &str, name: &str, filter: &Value) -> Vec<Finding> {
    let score = |result| score_of(at(result, "/confidenceLevel").as_str());
    let pii = |kind: &Value, span| {
        finding(
            &format!("pii:{}", kind.as_str().unwrap_or_default()),
            1.0,
            span,
        )
    };
    let (details, fallback): (Vec<_>, _) = match name {
        "raiFilterResult" => {
            let harms = members(at(filter, "/raiFilterTypeResults"));
            let harms = harms.filter(|(_, harm)| at(harm, "/matchState") == MATCH);
            (
                harms
                    .map(|(name, harm)| finding(&harm_label(name), score(harm), None))
                    .collect(),
                "rai",
            )
        }
        "inspectResult" => {
            let found = items(at(filter, "/findings"));
            (
                found
                    .map(|found| pii(at(found, "/infoType"), span_of(at(found, "/location"))))
                    .collect(),
                "pii",
            )
        }
        "deidentifyResult" => (
            items(at(filter, "/infoTypes"))
                .map(|kind| pii(kind, None))
                .collect(),
            "pii",
        ),
        "maliciousUriFilterResult" => {
            let uris = items(at(filter, "/maliciousUriMatchedItems"))
                .map(|item| at(item, "/uri").as_str());
            (
                uris.flat_map(|uri| findings_at(text, uri, "malicious_uri"))
                    .collect(),
                "malicious_uri",
            )
        }
        "piAndJailbreakFilterResult" => (Vec::new(), "prompt_injection"),
        "csamFilterFilterResult" => (Vec::new(), "csam"),
        _ => (Vec::new(), "model_armor_match"),
    };
    if details.is_empty() {
        vec![finding(fallback, score(filter), None)]
    } else {
        details
    }
}

fn harm_label(name: &str) -> String {
    match name {
        "sexually_explicit" => "sexual".to_owned(),
        "hate_speech" => "hate".to_owned(),
        "harassment" | "dangerous" => name.to_owned(),
        _ => format!("rai:{name}"),
    }
}

fn span_of(location: &Value) -> Option<Span> {
    // Numbers come as strings, and a start of 0 is left out.
    let offset = |value: &Value| value.to_string().trim_matches('"').parse::<usize>().ok();
    let range =
        |range: &Value| Some(offset(at(range, "/start")).unwrap_or(0)..offset(at(range, "/end"))?);
    let bytes = range(at(location, "/byteRange")).map(Span::Bytes);
    bytes.or_else(|| range(at(location, "/codepointRange")).map(Span::CodePoints))
}

fn members(object: &Value) -> impl Iterator<Item = (&str, &Value)> {
    object
        .as_object()
        .into_iter()
        .flatten()
        .map(|(key, value)| (key.as_str(), value))
}
