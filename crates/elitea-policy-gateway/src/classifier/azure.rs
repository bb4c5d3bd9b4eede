//! Azure AI Content Safety: harm categories, blocklists and Prompt Shields.

use elitea_policy::guardrail::classifier::{Azure, HarmCategory};
use elitea_policy::guardrail::{Answer, Finding, Stage};
use hyper::header::HeaderMap;
use serde_json::{Value, json};

use super::{Failure, Question, at, finding, items, without_nulls};
use crate::secrets::sensitive;

const API_VERSION: &str = "2024-09-01";

pub(super) async fn ask(question: &Question<'_>, settings: &Azure) -> Result<Answer, Failure> {
    let (mut findings, mut outcome) = (Vec::new(), Ok(()));
    if !(settings.categories.is_empty() && settings.blocklists.is_empty()) {
        let analysis = analyze(question, settings, &mut findings);
        outcome = question.in_time(analysis).await;
    }
    if settings.prompt_shields {
        let shield = shield(question, settings, &mut findings);
        outcome = outcome.and(question.in_time(shield).await);
    }
    match outcome {
        Ok(()) => Ok(Answer::Complete(findings)),
        Err(cause) if findings.is_empty() => Err(cause),
        // As a failure, it would let an open entry pass text that is known to be harmful.
        Err(cause) => {
            question.report(&cause);
            Ok(Answer::Partial(findings))
        }
    }
}

async fn analyze(
    question: &Question<'_>,
    settings: &Azure,
    findings: &mut Vec<Finding>,
) -> Result<(), Failure> {
    let categories: Vec<_> = settings.categories.keys().collect();
    let request = json!({
        "text": question.text,
        "categories": Some(categories).filter(|categories| !categories.is_empty()),
        "blocklistNames": Some(&settings.blocklists).filter(|names| !names.is_empty()),
        "outputType": settings.output_type,
    });
    let answer = post(question, settings, "analyze", &without_nulls(request)).await?;
    let analysis = at(&answer, "/categoriesAnalysis");
    let matches = at(&answer, "/blocklistsMatch");
    let mut has_verdict = analysis.is_array() || matches.is_array();
    findings.extend(items(matches).map(|_| finding("blocklist", 1.0, None)));
    for (&category, &lowest) in &settings.categories {
        let result = items(analysis).find(|result| at(result, "/category") == category.as_str());
        let severity = result.and_then(|result| at(result, "/severity").as_f64());
        has_verdict &= severity.is_some();
        if let Some(severity) = severity.filter(|&severity| severity >= f64::from(lowest)) {
            let name = match category {
                HarmCategory::SelfHarm => "self_harm",
                other => other.as_str(),
            };
            let score = severity / f64::from(settings.output_type.top());
            findings.push(finding(name, score, None));
        }
    }
    has_verdict.ok_or(Failure::NoVerdict)
}

async fn shield(
    question: &Question<'_>,
    settings: &Azure,
    findings: &mut Vec<Finding>,
) -> Result<(), Failure> {
    let text = question.text;
    let (request, verdict) = if question.is_tool_result || question.stage == Stage::Output {
        (json!({"documents": [text]}), "/documentsAnalysis/0")
    } else {
        (json!({"userPrompt": text}), "/userPromptAnalysis")
    };
    let answer = post(question, settings, "shieldPrompt", &request).await?;
    let is_attack = at(at(&answer, verdict), "/attackDetected").as_bool();
    if is_attack.ok_or(Failure::NoVerdict)? {
        findings.push(finding("prompt_injection", 1.0, None));
    }
    Ok(())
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
