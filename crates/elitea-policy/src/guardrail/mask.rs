//! The one pass that puts markers in place of what was found, for whole texts and streams alike.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::ops::Range;

use super::entry::Label;
use super::search::View;

/// How every marker starts. The label and `]` follow.
pub const MARKER_PREFIX: &str = "[REDACTED:";

/// A part of a text, and what is to stand there instead.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Replacement {
    /// In bytes of UTF-8.
    pub span: Range<usize>,
    /// A marker, or in tool arguments a whole JSON string.
    pub text: String,
}

/// `text` with the [replacements](super::Located::replacements) that were located in it: what is
/// kept and what is new, in turn.
pub fn replaced_parts<'t>(
    text: &'t str,
    replacements: &'t [Replacement],
) -> impl Iterator<Item = &'t str> {
    let (view, mut copied) = (View::whole(text), 0);
    let rest = replacements.last().map_or(0, |last| last.span.end)..text.len();
    let parts = replacements
        .iter()
        .flat_map(move |Replacement { span, text }| {
            let kept = std::mem::replace(&mut copied, span.end)..span.start;
            [view.slice(kept), text]
        });
    parts.chain([view.slice(rest)])
}

#[inline]
pub(super) fn replaced<'t>(text: &'t str, replacements: &[Replacement]) -> Cow<'t, str> {
    if replacements.is_empty() {
        return text.into();
    }
    let parts: Vec<_> = replaced_parts(text, replacements).collect();
    parts.concat().into()
}

#[derive(Debug, Clone)]
pub(super) struct Mask {
    pub(super) span: Range<usize>,
    /// The detector and its rule. Of two masks with one span, the lower gives the label.
    pub(super) rank: (usize, usize),
    pub(super) label: Label,
}

/// Masks that overlap or touch get one marker, labelled by the earliest and then longest.
#[derive(Debug, Default)]
pub(super) struct Masker {
    waiting: Vec<Mask>,
    earliest: Option<usize>,
    /// All text before this offset is written or masked.
    written: usize,
    last_marker_end: Option<usize>,
}

impl Masker {
    pub(super) fn add(&mut self, mask: Mask) {
        let start = mask.span.start;
        self.earliest = Some(self.earliest.map_or(start, |earliest| earliest.min(start)));
        self.waiting.push(mask);
    }

    pub(super) fn written(&self) -> usize {
        self.written
    }

    /// Writes the text up to `decided`. No mask that is added later may start before that.
    pub(super) fn write(&mut self, view: View<'_>, decided: usize, out: &mut String) {
        self.settle(decided, |kept, label| {
            out.extend([view.slice(kept), MARKER_PREFIX, label, "]"]);
        });
        out.push_str(view.slice(self.written..decided));
        self.written = self.written.max(decided);
    }

    /// The markers of a whole text.
    pub(super) fn replacements(mut self) -> Vec<Replacement> {
        let mut all: Vec<Replacement> = Vec::new();
        self.settle(usize::MAX, |kept, label| {
            if let Some(previous) = all.last_mut() {
                previous.span.end = kept.start;
            }
            let (span, text) = (kept.end..kept.end, [MARKER_PREFIX, label, "]"].concat());
            all.push(Replacement { span, text });
        });
        if let Some(last) = all.last_mut() {
            last.span.end = self.written;
        }
        all
    }

    /// Takes the masks that start before `decided`, and gives the label of each new marker with
    /// the text that is kept before it.
    #[inline]
    fn settle(&mut self, decided: usize, mut mark: impl FnMut(Range<usize>, &str)) {
        if self.earliest.is_none_or(|earliest| earliest >= decided) {
            return;
        }
        let waiting = &mut self.waiting;
        waiting.sort_by_key(|mask| (mask.span.start, Reverse(mask.span.end), mask.rank));
        let ready = waiting.partition_point(|mask| mask.span.start < decided);
        for Mask { span, label, .. } in waiting.drain(..ready) {
            if span.end <= self.written {
                continue;
            }
            if self.last_marker_end.is_none_or(|end| end < span.start) {
                mark(self.written..span.start, &label);
            }
            (self.written, self.last_marker_end) = (span.end, Some(span.end));
        }
        self.earliest = waiting.first().map(|mask| mask.span.start);
    }
}
