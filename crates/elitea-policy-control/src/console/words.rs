//! Values as a person reads them.

use std::fmt::Display;

use elitea_policy::Timestamp;
use elitea_policy::supervision::{RunRecord, RunState};

pub(super) fn time(at: &Timestamp) -> String {
    at.strftime("%Y-%m-%d %H:%M:%S UTC").to_string()
}

/// A wire name such as `error_rate`, as words.
pub(super) fn spaced(name: impl Display) -> String {
    name.to_string().replace('_', " ")
}

/// One of our error messages, as a sentence.
pub(super) fn sentence(message: impl Display) -> String {
    let mut sentence = message.to_string();
    if let Some(first) = sentence.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    format!("{}.", sentence.trim_end_matches('.'))
}

/// Text from a model, with characters that hide or reorder other text spelled out, so that an
/// approver sees what will be sent.
pub(super) fn visible(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        let hides = matches!(character,
            '\u{ad}' | '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}'
            | '\u{2060}'..='\u{206f}' | '\u{feff}' | '\u{e0000}'..='\u{e01ef}');
        if hides || (character.is_control() && !matches!(character, '\n' | '\r' | '\t')) {
            shown += &format!("⟨U+{:04X}⟩", u32::from(character));
        } else {
            shown.push(character);
        }
    }
    shown
}

/// The style of a run's badge.
pub(super) fn tone(run: &RunRecord) -> &'static str {
    match run.state {
        RunState::Running => "busy",
        RunState::Succeeded => "good",
        RunState::Failed => "bad",
        RunState::Cancelled => "warn",
    }
}

/// Why a run ended, if not by finishing.
pub(super) fn ending(run: &RunRecord) -> String {
    match (run.cap, &run.end_reason) {
        (Some(cap), _) => format!("reached {cap}"),
        (None, reason) => reason.as_ref().map_or_default(spaced),
    }
}
