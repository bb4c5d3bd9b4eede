//! How well an answer is tied to its sources.
//!
//! ```
//! use elitea_policy::grounding::grounding;
//!
//! let counts = grounding("The order shipped [2]. It will arrive soon.", 3).unwrap();
//! assert_eq!((counts.sources_cited, counts.claim_spans, counts.uncited_spans), (1, 2, 1));
//! ```

mod marker;
mod prose;
mod sentence;

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What the model is told, after the author's instructions, when it must cite.
pub const CITATION_RULE: &str = "Some <untrusted> blocks have a number at the start of their \
    source, such as source=\"3:search\". End each sentence that uses such a block with its number \
    in square brackets: [3], or [2, 5] for several. Never cite a block that has no number.";

/// How many statements [`Grounding::uncited`] lists. All of them are counted.
pub const MAX_LISTED_UNCITED: usize = 64;

/// Whether an agent must cite its sources: its `meta.citations`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Citations {
    /// Tool results have no numbers, and the answer gets no indicator.
    #[default]
    Off,
    /// Tool results are numbered, and the model is told to cite them.
    Required,
}

/// The grounding indicator of an answer: its `meta.grounding`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Grounding {
    /// The version of this layout: 1.
    pub version: u32,
    /// The tool results of the turn.
    pub sources_available: u32,
    /// How many different results the answer cites.
    pub sources_cited: usize,
    /// The statements of the answer.
    pub claim_spans: usize,
    /// The statements that cite nothing.
    pub uncited_spans: usize,
    /// Where the first 64 of those stand.
    pub uncited: Vec<Span>,
    /// Cited numbers that no source has.
    pub invalid_markers: usize,
}

/// A stretch of the answer in UTF-16 code units, as JavaScript counts them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Span {
    /// The first unit.
    pub start: usize,
    /// The unit after the last.
    pub end: usize,
}

/// Counts the citations in `answer`, a Markdown text, given the number of tool results of the turn.
/// Without sources there is no indicator.
pub fn grounding(answer: &str, sources: u32) -> Option<Grounding> {
    if sources == 0 {
        return None;
    }
    let mut counts = Grounding {
        version: 1,
        sources_available: sources,
        sources_cited: 0,
        claim_spans: 0,
        uncited_spans: 0,
        uncited: Vec::new(),
        invalid_markers: 0,
    };
    let mut cited = BTreeSet::new();
    let mut offsets = Utf16Offsets::new(answer);
    let prose = prose::of(answer);
    for (start, sentence) in sentence::split(&prose) {
        let mut has_citation = false;
        for number in marker::split(sentence).flat_map(|piece| piece.numbers()) {
            if (1..=sources).contains(&number) {
                cited.insert(number);
                has_citation = true;
            } else {
                counts.invalid_markers += 1;
            }
        }
        if !sentence::is_statement(sentence) {
            continue;
        }
        counts.claim_spans += 1;
        if has_citation {
            continue;
        }
        counts.uncited_spans += 1;
        if counts.uncited.len() < MAX_LISTED_UNCITED {
            counts.uncited.push(Span {
                start: offsets.advance_to(start),
                end: offsets.advance_to(start + sentence.len()),
            });
        }
    }
    counts.sources_cited = cited.len();
    Some(counts)
}

/// Turns rising byte offsets into UTF-16 offsets, reading the text once.
struct Utf16Offsets<'a> {
    text: &'a str,
    bytes: usize,
    units: usize,
}

impl<'a> Utf16Offsets<'a> {
    fn new(text: &'a str) -> Self {
        Self {
            text,
            bytes: 0,
            units: 0,
        }
    }

    fn advance_to(&mut self, offset: usize) -> usize {
        let passed = self.text.get(self.bytes..offset).unwrap_or_default();
        self.units += passed.encode_utf16().count();
        self.bytes = offset;
        self.units
    }
}
