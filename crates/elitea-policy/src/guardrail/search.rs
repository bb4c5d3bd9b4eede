//! What the two built-in finders share. A whole text is searched as a stream of one chunk, so
//! the two cannot differ.

use std::ops::Range;

/// A search may read this many bytes before the offset that it has reached.
pub(super) const LOOK_BEHIND: usize = 64;

/// The part of a text that is at hand. Offsets count from the start of the whole text.
#[derive(Debug, Clone, Copy)]
pub(super) struct View<'t> {
    pub(super) text: &'t str,
    /// The offset of the first byte of `text`.
    pub(super) base: usize,
    /// Whether nothing follows.
    pub(super) closed: bool,
}

impl<'t> View<'t> {
    pub(super) fn whole(text: &'t str) -> Self {
        Self {
            text,
            base: 0,
            closed: true,
        }
    }

    pub(super) fn end(self) -> usize {
        self.base + self.text.len()
    }

    /// Empty if the span is.
    pub(super) fn slice(self, span: Range<usize>) -> &'t str {
        let [start, end] = [span.start, span.end].map(|at| at.saturating_sub(self.base));
        self.text.get(start..end).unwrap_or_default()
    }

    /// The start of the character at `offset`, or of the view.
    pub(super) fn floor(self, offset: usize) -> usize {
        self.base
            + self
                .text
                .floor_char_boundary(offset.saturating_sub(self.base))
    }
}

/// A match.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Hit {
    pub(super) span: Range<usize>,
    pub(super) rule: usize,
}

/// Text that could still become a match, or a match whose end is not known yet.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Candidate {
    pub(super) start: usize,
    pub(super) rule: usize,
}
