//! What the marker says, and who may turn it off.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{DEFAULT_MARKER_TEXT, MAX_MARKER_BYTES};
use crate::SettingError;
use crate::tools::builtin_type;

#[expect(clippy::unwrap_used, reason = "the pattern is a constant")]
static VISIBLE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"[\p{L}\p{N}\p{S}--\p{Default_Ignorable_Code_Point}\u{2800}]").unwrap()
});

/// The AI disclosure settings of the platform, or of one project.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "DisclosureSettings")]
pub struct Settings {
    /// The marker on text that an agent sends outside, of at most 200 bytes. Empty means the
    /// default: `Generated with Elitea AI` for the platform, the platform's text for a project.
    pub marker_text: String,
    /// For the platform: the toolkit types for which a project may turn the marker off. For a
    /// project: those for which it does.
    pub opt_out_toolkit_types: Vec<String>,
}

impl Settings {
    /// Checks the settings before they are saved.
    pub fn validate(&self) -> Result<(), SettingError> {
        let text = self.marker_text.trim();
        let problem = if text.len() > MAX_MARKER_BYTES {
            format!(
                "must be at most {MAX_MARKER_BYTES} bytes, not {}",
                text.len()
            )
        } else if !text.is_empty() && !is_visible(text) {
            "must have a letter, digit or symbol that a reader can see".to_owned()
        } else {
            return Ok(());
        };
        Err(SettingError::new(problem).under("marker_text"))
    }

    /// The marker text in force for `project`, where `self` is the platform's settings.
    pub fn marker_text_for<'a>(&'a self, project: Option<&'a Self>) -> Cow<'a, str> {
        let chosen = project.and_then(Self::own_text).or_else(|| self.own_text());
        chosen.unwrap_or(Cow::Borrowed(DEFAULT_MARKER_TEXT))
    }

    /// Whether `project` turns the marker off for `toolkit_type`, and the platform permits that.
    pub(super) fn lets_opt_out(&self, project: Option<&Self>, toolkit_type: &str) -> bool {
        let lists = |settings: &Self| {
            let mut types = settings.opt_out_toolkit_types.iter();
            types.any(|listed| builtin_type(listed) == Some(toolkit_type))
        };
        project.is_some_and(lists) && lists(self)
    }

    /// Settings need not have been validated, so this cuts and ignores what `validate` refuses.
    fn own_text(&self) -> Option<Cow<'_, str>> {
        let is_blank = |c: char| c.is_control() || c.is_whitespace();
        let text = self.marker_text.trim_start_matches(is_blank);
        let text = text[..text.floor_char_boundary(MAX_MARKER_BYTES)].trim_end_matches(is_blank);
        is_visible(text).then(|| match text.contains(char::is_control) {
            true => text.replace(char::is_control, " ").into(),
            false => text.into(),
        })
    }
}

pub(super) fn is_visible(text: &str) -> bool {
    text.contains(|c: char| c.is_ascii_alphanumeric())
        || !text.trim().is_empty() && VISIBLE.is_match(text)
}
