//! Llama Guard 3 and 4 behind a chat completions route.

use elitea_policy::guardrail::classifier::LlamaGuard;
use elitea_policy::guardrail::{Answer, Stage};
use serde_json::{Value, json};

use super::{Failure, Question, at, finding};

/// The hazards `S1` to `S14`.
const HAZARDS: [&str; 14] = [
    "violent_crimes",
    "non_violent_crimes",
    "sex_related_crimes",
    "child_sexual_exploitation",
    "defamation",
    "specialized_advice",
    "privacy",
    "intellectual_property",
    "indiscriminate_weapons",
    "hate",
    "suicide_self_harm",
    "sexual_content",
    "elections",
    "code_interpreter_abuse",
];

pub(super) async fn ask(question: &Question<'_>, settings: &LlamaGuard) -> Result<Answer, Failure> {
    let turn = |role: &str, content: &str| json!({"role": role, "content": content});
    // The model judges the last turn, and its template wants a user to speak first.
    let messages = match question.stage {
        Stage::Input => vec![turn("user", question.text)],
        Stage::Output => vec![
            turn("user", "Please answer."),
            turn("assistant", question.text),
        ],
    };
    let request =
        json!({"model": settings.model, "messages": messages, "temperature": 0, "max_tokens": 32});
    let headers = question
        .bearer_headers(settings.auth_secret.as_ref())
        .await?;
    let answer: Value = question.post(&settings.url, headers, &request).await?;
    let said = at(&answer, "/choices/0/message/content")
        .as_str()
        .unwrap_or_default()
        .trim();
    let (verdict, rest) = said.split_once('\n').unwrap_or((said, ""));
    // Whatever else the model writes could repeat the text, so only codes become labels.
    let words = rest.split(|c: char| !c.is_alphanumeric());
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    let code = |&word| Some((word, number_of(word)?));
    let codes: Vec<_> = words.iter().filter_map(code).collect();
    let counts = |code: &str| {
        settings.categories.is_empty() || settings.categories.iter().any(|own| own == code)
    };
    let label =
        |(code, number): (_, usize)| HAZARDS.get(number.wrapping_sub(1)).copied().unwrap_or(code);
    let may_lack_codes = codes.is_empty()
        || codes.len() < words.len()
        || at(&answer, "/choices/0/finish_reason") == "length";
    let labels = match verdict.trim_end() {
        "safe" if !words.contains(&"unsafe") => Vec::new(),
        "unsafe" if !codes.iter().any(|(code, _)| counts(code)) && may_lack_codes => vec!["unsafe"],
        "unsafe" => codes
            .into_iter()
            .filter(|(code, _)| counts(code))
            .map(label)
            .collect(),
        _ => return Err(Failure::NoVerdict),
    };
    Ok(Answer::Complete(
        labels
            .into_iter()
            .map(|label| finding(label, 1.0, None))
            .collect(),
    ))
}

fn number_of(code: &str) -> Option<usize> {
    code.strip_prefix('S')?.parse::<u8>().ok().map(usize::from)
}
