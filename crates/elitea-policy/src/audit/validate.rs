//! What an event may hold. Events leave for other systems, so they never carry a credential.

use std::sync::LazyLock;

use regex::Regex;

use super::Event;
use crate::guardrail::find_secrets;
use crate::{Refusal, sha256_digest};

const LONGEST_LIST: usize = 32;
const LONGEST_REASON: usize = 128;
const LONGEST_TEXT: usize = 256;

static CREDENTIAL: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"(?-u)^(?i:bearer) |eyJ[\w-]{4,}\.[\w-]{4,}\.").ok());

/// An event that must not enter a chain.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("the audit event's `{field}` {problem}")]
pub struct InvalidEvent {
    field: &'static str,
    problem: &'static str,
}

impl Refusal for InvalidEvent {
    fn code(&self) -> &'static str {
        "audit_event_invalid"
    }

    fn reason(&self) -> Option<&'static str> {
        Some(self.field)
    }
}

impl Event {
    /// Checks the event's shape, and that none of its text looks like a credential.
    pub fn validate(&self) -> Result<(), InvalidEvent> {
        let require = |holds: bool, field, problem| holds.ok_or(InvalidEvent { field, problem });
        let data = &self.data;
        require(is_uuid(&self.id), "id", "must be a lower-case UUID")?;
        let required = [("source", self.source.as_str()), ("action", &data.action)];
        for (field, text) in required {
            require(!text.is_empty(), field, "is required")?;
        }
        for (field, list) in [
            ("reasons", &data.reasons),
            ("actor_chain", &data.actor_chain),
        ] {
            require(
                list.len() <= LONGEST_LIST,
                field,
                "holds more than 32 items",
            )?;
        }
        let all_codes = data.reasons.iter().all(|reason| is_reason(reason));
        require(all_codes, "reasons", "must be short lower-case codes")?;
        let actors = data
            .actor_chain
            .iter()
            .map(|actor| ("actor_chain", actor.as_str()));
        for (field, text) in required
            .into_iter()
            .chain(actors)
            .chain(data.optional_texts())
        {
            let problem = "is too long, has a control character or looks like a credential";
            require(is_plain(text), field, problem)?;
        }
        Ok(())
    }
}

/// A name from outside as an event can hold it: itself, or else its digest.
pub(super) fn name_or_digest(name: &str) -> String {
    if is_plain(name) && find_secrets(name).is_empty() {
        name.to_owned()
    } else {
        sha256_digest(name)
    }
}

/// `key:value` as a reason, with the digest of a value that is no code.
pub(super) fn reason(key: &str, value: &str) -> String {
    let plain = format!("{key}:{value}");
    if is_reason(&plain) {
        plain
    } else {
        format!("{key}:{}", sha256_digest(value))
    }
}

fn is_plain(text: &str) -> bool {
    text.len() <= LONGEST_TEXT
        && !text.contains(char::is_control)
        && CREDENTIAL
            .as_ref()
            .is_some_and(|pattern| !pattern.is_match(text))
}

fn is_reason(text: &str) -> bool {
    let is_word = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    text.len() <= LONGEST_REASON
        && text.starts_with(is_word)
        && text.chars().all(|c| is_word(c) || "_.:-".contains(c))
}

fn is_uuid(text: &str) -> bool {
    text.split('-').map(str::len).eq([8, 4, 4, 4, 12])
        && text
            .bytes()
            .all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f' | b'-'))
}
