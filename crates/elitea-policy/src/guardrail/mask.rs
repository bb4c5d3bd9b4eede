//! The one pass that puts markers in place of what was found, for whole texts and streams alike.

use std::cmp::Reverse;
use std::ops::Range;

use super::entry::Label;
use super::search::View;

/// How every marker starts. The label and `]` follow.
pub const MARKER_PREFIX: &str = "[REDACTED:";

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
        if self.earliest.is_some_and(|earliest| earliest < decided) {
            let waiting = &mut self.waiting;
            waiting.sort_by_key(|mask| (mask.span.start, Reverse(mask.span.end), mask.rank));
            let ready = waiting.partition_point(|mask| mask.span.start < decided);
            for Mask { span, label, .. } in waiting.drain(..ready) {
                if span.end <= self.written {
                    continue;
                }
                if self.last_marker_end.is_none_or(|end| end < span.start) {
                    out.extend([
                        view.slice(self.written..span.start),
                        MARKER_PREFIX,
                        &label,
                        "]",
                    ]);
                }
                (self.written, self.last_marker_end) = (span.end, Some(span.end));
            }
            self.earliest = waiting.first().map(|mask| mask.span.start);
        }
        out.push_str(view.slice(self.written..decided));
        self.written = self.written.max(decided);
    }

    pub(super) fn apply(mut self, text: &str) -> String {
        let markers = self.waiting.iter().map(|mask| {
            (MARKER_PREFIX.len() + mask.label.len() + 1).saturating_sub(mask.span.len())
        });
        let mut masked = String::with_capacity(text.len() + markers.sum::<usize>());
        self.write(View::whole(text), text.len(), &mut masked);
        masked
    }
}
