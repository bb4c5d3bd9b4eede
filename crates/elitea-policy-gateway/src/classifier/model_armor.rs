//! Google Cloud Model Armor. It reports a filter that did not run under HTTP 200.

use elitea_policy::guardrail::classifier::ModelArmor;
use elitea_policy::guardrail::{Answer, Finding, Span, Stage};
use hyper::StatusCode;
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
    let tokens = &question.state.classifiers.google;
    let token = tokens
        .get(question, settings.credentials_secret.as_ref())
        .await?;
    let headers = HeaderMap::from_iter([(AUTHORIZATION, bearer(&token)?)]);
    let request = json!({key: {"text": question.text}});
    let answer = question.post(&url, headers, &request).await;
    if let Err(Failure::Status(StatusCode::UNAUTHORIZED)) = answer {
        tokens.forget(&token).await;
    }
    read(question.text, at(&answer?, "/sanitizationResult"))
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
        let name = format!("pii:{}", kind.as_str().unwrap_or_default());
        finding(&name, 1.0, span)
    };
    let list = |key| items(at(filter, key));
    let mut findings = Vec::new();
    let fallback = match name {
        "raiFilterResult" => {
            let harms = members(at(filter, "/raiFilterTypeResults"));
            let harms = harms.filter(|(_, harm)| at(harm, "/matchState") == MATCH);
            findings
                .extend(harms.map(|(name, harm)| finding(&harm_label(name), score(harm), None)));
            "rai"
        }
        "inspectResult" | "deidentifyResult" => {
            let placed = |found| pii(at(found, "/infoType"), span_of(at(found, "/location")));
            findings.extend(list("/findings").map(placed));
            findings.extend(list("/infoTypes").map(|kind| pii(kind, None)));
            "pii"
        }
        "maliciousUriFilterResult" => {
            let uris = list("/maliciousUriMatchedItems").map(|item| at(item, "/uri").as_str());
            findings.extend(uris.flat_map(|uri| findings_at(text, uri, "malicious_uri")));
            "malicious_uri"
        }
        "piAndJailbreakFilterResult" => "prompt_injection",
        "csamFilterFilterResult" => "csam",
        _ => "model_armor_match",
    };
    if findings.is_empty() {
        findings.push(finding(fallback, score(filter), None));
    }
    findings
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
