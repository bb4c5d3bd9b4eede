//! Which part of a stream a classifier reads next, and how much of it that clears.

use std::ops::Range;

use super::built_in::MAX_UNDECIDED_BYTES;
use super::entry::Detector;
use super::remote::Placed;
use super::search::View;
use super::spec::Action;

/// A `flag` classifier reads this much of an answer, once, at its end.
const MAX_FLAGGED_BYTES: usize = 1 << 20;

#[derive(Debug)]
pub(super) struct Window {
    size: usize,
    /// The end of the text that the classifier has been given.
    read: usize,
    /// Text before this offset may leave.
    pub(super) cleared: usize,
    /// Where the next call starts: a window before the held text, or with a match that may go on.
    pub(super) context: usize,
    /// What was found in that text already, which the next call will find again.
    known: Vec<Range<usize>>,
    /// A match that outgrew the limit. It takes the rest of the stream.
    pub(super) endless: Option<Placed>,
    /// The start of the answer, for a detector that only flags.
    copy: Option<String>,
}

impl Window {
    pub(super) fn new(detector: &Detector) -> Self {
        let only_flags = detector.action == Action::Flag;
        let holds_from = if only_flags { usize::MAX } else { 0 };
        Self {
            size: detector.entry.window_bytes,
            read: 0,
            cleared: holds_from,
            context: holds_from,
            known: Vec::new(),
            endless: None,
            copy: only_flags.then(String::new),
        }
    }

    /// Takes a chunk that starts at `offset`. Returns whether a part of it will never be read.
    pub(super) fn keep(&mut self, offset: usize, chunk: &str) -> bool {
        self.copy.as_mut().is_some_and(|copy| {
            let room = chunk.floor_char_boundary(MAX_FLAGGED_BYTES.saturating_sub(offset));
            copy.push_str(&chunk[..room]);
            room < chunk.len()
        })
    }

    /// The offset and text of the next call, if one is due with text up to `readable`.
    pub(super) fn next_call<'w>(
        &'w mut self,
        view: View<'w>,
        readable: usize,
    ) -> Option<(usize, &'w str)> {
        let unread = readable.saturating_sub(self.read);
        let is_due = unread >= self.size && self.copy.is_none() || view.closed && unread > 0;
        if !is_due || self.endless.is_some() {
            return None;
        }
        if let Some(copy) = &self.copy {
            self.read = readable;
            return Some((0, copy));
        }
        // A large chunk is read in turns, so that no part of it is left out.
        self.read = view.floor(readable.min(self.read + MAX_UNDECIDED_BYTES));
        Some((self.context, view.slice(self.context..self.read)))
    }

    /// Whether a finding is more than one that an earlier call gave.
    pub(super) fn is_new(&self, finding: &Placed) -> bool {
        let overlaps = |span: &Range<usize>| {
            self.known
                .iter()
                .any(|known| known.start < span.end && span.start < known.end)
        };
        !finding.spans.iter().any(|(_, span)| overlaps(span))
    }

    /// Moves on after a call, whether it gave these findings or failed.
    pub(super) fn advance(&mut self, view: View<'_>, findings: Vec<Placed>) {
        if self.copy.is_some() {
            return;
        }
        self.cleared = view
            .floor(self.read.saturating_sub(self.size))
            .max(self.cleared);
        self.context = view
            .floor(self.cleared.saturating_sub(self.size))
            .max(self.context);
        self.known.clear();
        for finding in findings {
            self.known
                .extend(finding.spans.iter().map(|(_, span)| span.clone()));
            let open = finding.spans.first().map(|(_, span)| span.clone());
            match open.filter(|span| finding.has_position && span.end > self.cleared) {
                Some(span) if span.len() > MAX_UNDECIDED_BYTES => self.endless = Some(finding),
                Some(span) => self.context = self.context.min(span.start),
                None => {}
            }
        }
        if self.endless.is_some() {
            (self.cleared, self.context) = (usize::MAX, usize::MAX);
        }
    }

    /// The offset before which no later call can find anything that matters.
    pub(super) fn decided(&self, view: View<'_>) -> usize {
        if view.closed && self.read == view.end() {
            usize::MAX
        } else {
            self.cleared
        }
    }
}
