//! The text of a file, with positions and excerpts that cost the same on a line of any length.

use std::ops::Range;
use std::sync::OnceLock;

use elitea_policy::document::{Position, Span};

use crate::Excerpt;
use crate::secrets::{self, Secret};

/// Characters are counted ahead of time at each multiple of this many bytes.
const BLOCK: usize = 1024;
/// How many bytes of a long line an excerpt shows before and after its place.
const BEFORE: usize = 40;
const AFTER: usize = 100;

#[derive(Debug, Default)]
pub(crate) struct Text {
    content: String,
    index: OnceLock<Index>,
    secrets: OnceLock<Vec<Secret>>,
}

#[derive(Debug)]
struct Index {
    line_starts: Vec<usize>,
    chars_before_block: Vec<usize>,
}

fn count_chars(bytes: &[u8]) -> usize {
    bytes.iter().filter(|&&byte| byte & 0xC0 != 0x80).count()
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

    fn index(&self) -> &Index {
        self.index.get_or_init(|| {
            let bytes = self.content.as_bytes();
            let ends_line = |&at: &usize| bytes.get(at..at + 2) != Some(b"\r\n");
            let breaks = memchr::memchr2_iter(b'\n', b'\r', bytes).filter(ends_line);
            let totals = bytes.chunks(BLOCK).scan(0, |total, block| {
                *total += count_chars(block);
                Some(*total)
            });
            Index {
                line_starts: [0].into_iter().chain(breaks.map(|at| at + 1)).collect(),
                chars_before_block: [0].into_iter().chain(totals).collect(),
            }
        })
    }

    fn chars_before(&self, offset: usize) -> usize {
        let block = offset / BLOCK;
        let rest = self.content.as_bytes().get(block * BLOCK..offset);
        let before = self.index().chars_before_block.get(block);
        before.copied().unwrap_or_default() + count_chars(rest.unwrap_or_default())
    }

    /// The number and the start of the line that holds `offset`.
    fn line_of(&self, offset: usize) -> (usize, usize) {
        let starts = &self.index().line_starts;
        let line = starts.partition_point(|&start| start <= offset);
        (line, starts.get(line - 1).copied().unwrap_or_default())
    }

    pub(crate) fn position(&self, offset: usize) -> Position {
        let offset = self.content.floor_char_boundary(offset);
        let (line, start) = self.line_of(offset);
        let column = self.chars_before(offset) - self.chars_before(start) + 1;
        Position { line, column }
    }

    pub(crate) fn excerpt(&self, span: Span) -> Excerpt {
        let boundary = |offset| self.content.floor_char_boundary(offset);
        let start = boundary(span.start);
        let (_, line_start) = self.line_of(start);
        let from = boundary(start.saturating_sub(BEFORE)).max(line_start);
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
