//! AWS Bedrock's `ApplyGuardrail`. It reports the matched text and no offsets.

use std::collections::BTreeSet;

use elitea_policy::Timestamp;
use elitea_policy::guardrail::classifier::Bedrock;
use elitea_policy::guardrail::{Answer, Finding, Stage};
use serde_json::{Value, json};

use super::sigv4::{self, Credentials};
use super::{Failure, Question, at, finding, findings_at, items, parse_url, score_of};

pub(super) async fn ask(question: &Question<'_>, settings: &Bedrock) -> Result<Answer, Failure> {
    let Bedrock {
        endpoint,
        guardrail_version: version,
        ..
    } = settings;
    let id = sigv4::encode(&settings.guardrail_identifier);
    let url = parse_url(&format!(
        "{endpoint}/guardrail/{id}/version/{version}/apply"
    ))?;
    let source = match question.stage {
        Stage::Input => "INPUT",
        Stage::Output => "OUTPUT",
    };
    let body =
        json!({"source": source, "content": [{"text": {"text": question.text}}]}).to_string();
    let credentials = Credentials {
        access_key_id: question.secret(&settings.access_key_id_secret).await?,
        secret_access_key: question.secret(&settings.secret_access_key_secret).await?,
        session_token: match &settings.session_token_secret {
            Some(name) => Some(question.secret(name).await?),
            None => None,
        },
    };
    let headers = credentials.sign(&settings.region, &url, &body, Timestamp::now())?;
    read(
        question.text,
        &question.post_text(&url, headers, body).await?,
    )
}

fn read(text: &str, answer: &Value) -> Result<Answer, Failure> {
    let assessments = items(at(answer, "/assessments"));
    let mut findings: Vec<_> = assessments
        .flat_map(|assessment| assess(text, assessment))
        .collect();
    match at(answer, "/action").as_str() {
        Some("GUARDRAIL_INTERVENED") if findings.is_empty() => {
            findings.push(finding("bedrock_intervened", 1.0, None));
        }
        Some("GUARDRAIL_INTERVENED" | "NONE") => {}
        _ => return Err(Failure::NoVerdict),
    }
    let characters = |key| at(at(answer, "/guardrailCoverage/textCharacters"), key).as_u64();
    Ok(if characters("/guarded") < characters("/total") {
        Answer::Partial(findings)
    } else {
        Answer::Complete(findings)
    })
}

fn assess(text: &str, assessment: &Value) -> Vec<Finding> {
    // A filter that is set to detect only reports the action `NONE`.
    let hits = |list| items(at(assessment, list)).filter(|hit| at(hit, "/action") != "NONE");
    let mut findings = Vec::new();
    for hit in hits("/contentPolicy/filters") {
        let name = match at(hit, "/type").as_str() {
            Some("PROMPT_ATTACK") => "prompt_injection",
            other => other.unwrap_or("bedrock_intervened"),
        };
        findings.push(finding(
            name,
            score_of(at(hit, "/confidence").as_str()),
            None,
        ));
    }
    findings.extend(hits("/topicPolicy/topics").map(|_| finding("denied_topic", 1.0, None)));
    findings.extend(
        hits("/contextualGroundingPolicy/filters")
            .map(|_| finding("bedrock_intervened", 1.0, None)),
    );
    let mut matches = BTreeSet::new();
    for (list, label, name_key) in [
        ("/wordPolicy/customWords", "blocked_word", None),
        ("/wordPolicy/managedWordLists", "profanity", None),
        (
            "/sensitiveInformationPolicy/piiEntities",
            "pii:",
            Some("/type"),
        ),
        (
            "/sensitiveInformationPolicy/regexes",
            "regex:",
            Some("/name"),
        ),
    ] {
        for hit in hits(list) {
            let name = name_key
                .and_then(|key| at(hit, key).as_str())
                .unwrap_or_default();
            matches.insert(([label, name].concat(), at(hit, "/match").as_str()));
        }
    }
    findings.extend(
        matches
            .iter()
            .flat_map(|(name, matched)| findings_at(text, *matched, name)),
    );
    findings
}
