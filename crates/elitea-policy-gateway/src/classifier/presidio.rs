//! The `analyze` route of a Presidio Analyzer.

use elitea_policy::guardrail::classifier::Presidio;
use elitea_policy::guardrail::{Answer, Span};
use serde::Deserialize;
use serde_json::json;

use super::{Failure, Question, finding, without_nulls};

#[derive(Deserialize)]
struct Entity {
    entity_type: String,
    start: usize,
    end: usize,
    score: f64,
}

pub(super) async fn ask(question: &Question<'_>, settings: &Presidio) -> Result<Answer, Failure> {
    let request = json!({
        "text": question.text,
        "language": settings.language,
        "score_threshold": settings.min_score,
        "entities": Some(&settings.entities).filter(|entities| !entities.is_empty()),
    });
    let headers = question
        .bearer_headers(settings.auth_secret.as_ref())
        .await?;
    let entities: Vec<Entity> = question
        .post(&settings.url, headers, &without_nulls(request))
        .await?;
    let findings = entities.into_iter().map(|entity| {
        let span = Span::CodePoints(entity.start..entity.end);
        finding(&entity.entity_type, entity.score, Some(span))
    });
    Ok(Answer::Complete(findings.collect()))
}
