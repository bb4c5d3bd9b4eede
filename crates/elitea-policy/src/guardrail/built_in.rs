//! A built-in detector on a stream, and the limit on what it may leave undecided.

use std::sync::Arc;

use super::patterns::{PatternSearch, Patterns};
use super::search::{Candidate, Hit, View};
use super::secrets::SecretSearch;

/// A candidate that is still undecided after this many bytes counts as a match.
pub const MAX_UNDECIDED_BYTES: usize = 64 << 10;

#[derive(Debug)]
pub(super) struct BuiltIn {
    pub(super) search: Search,
    /// The start of a candidate that outgrew the limit, and counts as a match until it ends.
    pub(super) forced: Option<usize>,
    /// No later finding starts before this offset, except within a forced one.
    pub(super) decided: usize,
}

#[derive(Debug)]
pub(super) enum Search {
    Secrets(SecretSearch),
    Patterns(PatternSearch, Arc<Patterns>),
}

impl BuiltIn {
    pub(super) fn new(search: Search) -> Self {
        Self {
            search,
            forced: None,
            decided: 0,
        }
    }

    pub(super) fn advance(&mut self, view: View<'_>, hits: &mut Vec<Hit>) {
        let candidate = match &mut self.search {
            Search::Secrets(search) => search.advance(view, self.forced, hits),
            Search::Patterns(search, patterns) => search.advance(patterns, view, self.forced, hits),
        };
        (self.forced, self.decided) = match candidate {
            Some(Candidate { start, rule }) if view.end() - start > MAX_UNDECIDED_BYTES => {
                hits.push(Hit {
                    span: start..view.end(),
                    rule,
                });
                (Some(start), view.end())
            }
            Some(candidate) => (None, candidate.start),
            None => (None, view.end()),
        };
    }
}

impl Search {
    pub(super) fn reached(&self) -> usize {
        match self {
            Self::Secrets(search) => search.reached(),
            Self::Patterns(search, _) => search.reached(),
        }
    }
}
