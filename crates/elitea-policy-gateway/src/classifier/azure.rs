//! Azure AI Content Safety: harm categories, blocklists and Prompt Shields.

use elitea_policy::guardrail::classifier::{Azure, HarmCategory};
use elitea_policy::guardrail::{Answer, Finding, Stage};
use hyper::header::HeaderMap;
use serde_json::{Value, json};

use super::{Failure, Question, at, finding, items, without_nulls};
use crate::secrets::sensitive;

const API_VERSION: &str = "2024-09-01";

pub(super) async fn ask(question: &Question<'_>, settings: &Azure) -> Result<Answer, Failure> {
    let mut findings = Vec::new();
    if !(settings.categories.is_empty() && settings.blocklists.is_empty()) {
        findings = analyze(question, settings).await?;
    }
    if settings.prompt_shields && is_attack(question, settings).await? {
        findings.push(finding("prompt_injection", 1.0, None));
    }
    Ok(Answer::Complete(findings))
}

async fn analyze(question: &Question<'_>, settings: &Azure) -> Result<Vec<Finding>, Failure> {
    let categories: Vec<_> = settings.categories.keys().collect();
    let request = json!({
        "text": question.text,
        "categories": Some(categories).filter(|categories| !categories.is_empty()),
        "blocklistNames": Some(&settings.blocklists).filter(|names| !names.is_empty()),
        "outputType": settings.output_type,
    });
    let answer = post(question, settings, "analyze", &without_nulls(request)).await?;
    let (analysis, matches) = (
        at(&answer, "/categoriesAnalysis"),
        at(&answer, "/blocklistsMatch"),
    );
    if !(analysis.is_array() || matches.is_array()) {
        return Err(Failure::NoVerdict);
    }
    let mut findings: Vec<_> = items(matches)
        .map(|_| finding("blocklist", 1.0, None))
        .collect();
    for (&category, &lowest) in &settings.categories {
        let result = items(analysis).find(|result| at(result, "/category") == category.as_str());
        let severity = result.and_then(|result| at(result, "/severity").as_f64());
        let severity = severity.ok_or(Failure::NoVerdict)?;
        if severity >= f64::from(lowest) {
            let name = if category == HarmCategory::SelfHarm {
                "self_harm"
            } else {
                category.as_str()
            };
            findings.push(finding(
                name,
                severity / f64::from(settings.output_type.top()),
                None,
            ));
        }
    }
    Ok(findings)
}

async fn is_attack(question: &Question<'_>, settings: &Azure) -> Result<bool, Failure> {
    let (request, verdict) = if question.is_tool_result || question.stage == Stage::Output {
        (
            json!({"documents": [question.text]}),
            "/documentsAnalysis/0/attackDetected",
        )
    } else {
        (
            json!({"userPrompt": question.text}),
            "/userPromptAnalysis/attackDetected",
        )
    };
    let answer = post(question, settings, "shieldPrompt", &request).await?;
    at(&answer, verdict).as_bool().ok_or(Failure::NoVerdict)
}

async fn post(
    question: &Question<'_>,
    settings: &Azure,
    verb: &str,
    request: &Value,
) -> Result<Value, Failure> {
    let url = format!(
        "{}/contentsafety/text:{verb}?api-version={API_VERSION}",
        settings.endpoint
    );
    let mut headers = HeaderMap::new();
    let key = question.secret(&settings.api_key_secret).await?;
    headers.insert("ocp-apim-subscription-key", sensitive(&key)?);
    question.post(&url, headers, request).await
}
