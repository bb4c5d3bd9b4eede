//! The text of a file, with positions and excerpts that cost the same on a line of any length.

use std::ops::Range;
use std::sync::OnceLock;

use elitea_policy::document::{Lines, Position, Span};

use crate::Excerpt;
use crate::secrets::{self, Secret};

/// How many bytes of a long line an excerpt shows before and after its place.
const BEFORE: usize = 40;
const AFTER: usize = 100;

#[derive(Debug, Default)]
pub(crate) struct Text {
    content: String,
    lines: OnceLock<Lines>,
    secrets: OnceLock<Vec<Secret>>,
}

impl Text {
    pub(crate) fn new(mut content: String) -> Self {
        if content.starts_with('\u{feff}') {
            content.remove(0);
        }
        Self {
            content,
            ..Self::default()
        }
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.content
    }

    /// In file order, and not overlapping.
    pub(crate) fn secrets(&self) -> &[Secret] {
        self.secrets.get_or_init(|| secrets::find(&self.content))
    }

    fn lines(&self) -> &Lines {
        self.lines.get_or_init(|| Lines::new(&self.content))
    }

    pub(crate) fn position(&self, offset: usize) -> Position {
        self.lines().position(&self.content, offset)
    }

    pub(crate) fn excerpt(&self, span: Span) -> Excerpt {
        let boundary = |offset| self.content.floor_char_boundary(offset);
        let start = boundary(span.start);
        let (_, line_start) = self.lines().line_of(start);
        let from = boundary(start.saturating_sub(BEFORE)).max(line_start.min(start));
        let limit = boundary(start + AFTER);
        let line_break = self.slice(start..limit).find(['\n', '\r']);
        let to = line_break.map_or(limit, |length| start + length);
        let end = boundary(span.end).clamp(start, to);

        let mut text = String::from(if from > line_start { "..." } else { "" });
        self.push_blanked(from..start, &mut text);
        let first_marked = text.len();
        self.push_blanked(start..end, &mut text);
        let marked = first_marked..text.len();
        self.push_blanked(end..to, &mut text);
        if line_break.is_none() && to < self.content.len() {
            text.push_str("...");
        }
        Excerpt { text, marked }
    }

    fn slice(&self, range: Range<usize>) -> &str {
        self.content.get(range).unwrap_or_default()
    }

    /// Secrets are found in the whole file, so one that a window cuts, or that spans lines, is
    /// still blanked.
    fn push_blanked(&self, range: Range<usize>, text: &mut String) {
        let secrets = self.secrets();
        let is_secret = |offset: usize| {
            let next = secrets.partition_point(|secret| secret.range.end <= offset);
            secrets
                .get(next)
                .is_some_and(|secret| secret.range.contains(&offset))
        };
        let chars = self.slice(range.clone()).char_indices();
        text.extend(chars.map(|(at, c)| if is_secret(range.start + at) { '*' } else { c }));
    }
}
