//! Keeps the secrets of checked files out of everything that the linter returns.

use std::ops::Range;

use elitea_policy::guardrail;

/// A secret in a text.
#[derive(Debug)]
pub(crate) struct Secret {
    pub(crate) range: Range<usize>,
    pub(crate) rule: &'static str,
}

/// In order. Where the spans of two rules overlap, they are one secret.
pub(crate) fn find(text: &str) -> Vec<Secret> {
    let mut secrets: Vec<Secret> = Vec::new();
    for (range, rule) in guardrail::find_secrets(text) {
        match secrets.last_mut() {
            Some(last) if range.start < last.range.end => {
                last.range.end = last.range.end.max(range.end)
            }
            _ => secrets.push(Secret {
                range,
                rule: rule.as_str(),
            }),
        }
    }
    secrets
}

/// `text` with a marker in place of each secret.
pub(crate) fn mask_secrets(text: &str) -> String {
    guardrail::mask_secrets(text).into_owned()
}
