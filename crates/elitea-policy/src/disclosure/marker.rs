//! The marker in each format, and whether a body has it already.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::{html, markdown};

const RUN_ID_OPENING: &str = " <!-- elitea-run-id: ";
const RUN_ID_CLOSING: &str = " -->";
const MAX_RUN_ID_BYTES: usize = 128;

/// How the target system shows a text.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Format {
    Plain,
    Markdown,
    Html,
}

/// The marker for one call.
pub(super) struct Marker<'a> {
    pub(super) text: &'a str,
    format: Format,
    /// `text` as the format spells it.
    spelled: Cow<'a, str>,
    run_id: Option<&'a str>,
}

impl<'a> Marker<'a> {
    pub(super) fn new(text: &'a str, format: Format, run_id: &'a str) -> Self {
        Self {
            text,
            format,
            spelled: match format {
                Format::Plain => text.into(),
                Format::Markdown => markdown::literal(text),
                Format::Html => html::paragraph(text).into(),
            },
            run_id: (format == Format::Markdown && is_run_id(run_id)).then_some(run_id),
        }
    }

    /// What to put after `body`, which has no trailing whitespace, or `None` if it is marked.
    pub(super) fn ending_for(&self, body: &str) -> Option<String> {
        if self.is_on(body) {
            return None;
        }
        let mut ending = self.closers(body);
        ending.extend([if body.is_empty() { "" } else { "\n\n" }, &self.spelled]);
        if let Some(run_id) = self.run_id {
            ending.extend([RUN_ID_OPENING, run_id, RUN_ID_CLOSING]);
        }
        Some(ending)
    }

    /// The words alone are not enough: they must stand apart, where a reader sees them.
    fn is_on(&self, body: &str) -> bool {
        let suffix = self.spelled.as_ref();
        let before = without_run_id(body).strip_suffix(suffix);
        let Some(before) = before.or_else(|| body.strip_suffix(suffix)) else {
            return false;
        };
        let stands_apart = match self.format {
            Format::Plain => before.ends_with('\n'),
            Format::Markdown => before.ends_with("\n\n") || before.ends_with("\n\r\n"),
            Format::Html => true,
        };
        before.is_empty() || stands_apart && self.closers(before.trim_end()).is_empty()
    }

    /// What ends everything in `body` that would hide the text after it.
    fn closers(&self, body: &str) -> String {
        match self.format {
            Format::Plain => String::new(),
            Format::Markdown => markdown::closers(body),
            Format::Html => html::closers(body),
        }
    }
}

fn is_run_id(id: &str) -> bool {
    let permitted = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_' | b'.');
    (1..=MAX_RUN_ID_BYTES).contains(&id.len()) && id.bytes().all(permitted)
}

fn without_run_id(body: &str) -> &str {
    let before_closing = body.strip_suffix(RUN_ID_CLOSING);
    match before_closing.and_then(|rest| rest.rsplit_once(RUN_ID_OPENING)) {
        Some((before, id)) if is_run_id(id) => before,
        _ => body,
    }
}
