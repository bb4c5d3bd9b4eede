//! The texts of a check, and the segments that detectors read of them.

use std::borrow::Cow;
use std::ops::Range;

use foldhash::HashMap;
use serde::de::IgnoredAny;
use smallvec::SmallVec;

use super::arguments;
use super::entry::Detector;
use super::mask::{Replacement, replaced};
use super::spec::Content;
use crate::named::named_enum;
use crate::splice::quoted;

named_enum! {
    /// What a text is.
    #[derive(Default)]
    pub enum PieceKind {
        /// A prompt, a message or an answer.
        #[default]
        Message = "message",
        /// What a tool gave back.
        ToolResult = "tool_result",
        /// The arguments of a tool call. If they are JSON, each string is read in decoded form,
        /// numbers are read too, and they stay valid JSON.
        Arguments = "arguments",
    }
}

/// One text of a request or an answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Piece<'t> {
    /// The text.
    pub text: &'t str,
    /// What it is.
    pub kind: PieceKind,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Message,
    ToolResult,
    Key,
    /// The key of a value that has one is the segment before it.
    Value {
        has_key: bool,
        is_number: bool,
    },
}

#[derive(Debug)]
pub(super) struct Segment<'t> {
    pub(super) text: Cow<'t, str>,
    pub(super) role: Role,
    pub(super) piece: usize,
    /// The whole piece.
    source: &'t str,
    /// Where the text is written in it.
    literal: Range<usize>,
}

pub(super) type Segments<'t> = SmallVec<Segment<'t>, 1>;

impl Segment<'_> {
    pub(super) fn is_read_by(&self, detector: &Detector) -> bool {
        detector.content == Content::All || self.role == Role::ToolResult
    }

    pub(super) fn is_whole_piece(&self) -> bool {
        matches!(self.role, Role::Message | Role::ToolResult)
    }

    /// Turns replacements in this segment's text into replacements in its piece.
    fn in_source(&self, replacements: Vec<Replacement>, keys: &mut MaskedKeys) -> Vec<Replacement> {
        let masked = || replaced(&self.text, &replacements);
        let text = match self.text {
            Cow::Borrowed(_) if self.is_whole_piece() => return replacements,
            Cow::Owned(_) if self.is_whole_piece() => masked().into_owned(),
            _ if self.role == Role::Key => quoted(&keys.distinct(&self.text, &masked())),
            _ => quoted(&masked()),
        };
        let span = self.literal.clone();
        vec![Replacement { span, text }]
    }
}

/// For each masked key, the keys that became it, numbered from 1.
#[derive(Default)]
struct MaskedKeys(HashMap<String, HashMap<String, usize>>);

impl MaskedKeys {
    /// Two equal keys would lose a value.
    fn distinct(&mut self, key: &str, masked: &str) -> String {
        let originals = self.0.entry(masked.to_owned()).or_default();
        let next = originals.len() + 1;
        match *originals.entry(key.to_owned()).or_insert(next) {
            1 => masked.to_owned(),
            number => format!("{masked}#{number}"),
        }
    }
}

#[inline]
pub(super) fn segments<'t>(pieces: &[Piece<'t>]) -> Segments<'t> {
    let mut segments = Segments::with_capacity(pieces.len());
    for (piece, &Piece { text: source, kind }) in pieces.iter().enumerate() {
        let mut add = |text, role, literal| {
            segments.push(Segment {
                text,
                role,
                piece,
                source,
                literal,
            });
        };
        let whole = 0..source.len();
        match kind {
            PieceKind::Message => add(source.into(), Role::Message, whole),
            PieceKind::ToolResult => add(source.into(), Role::ToolResult, whole),
            // Unlike a tree, this check takes repeated keys and any depth, as a tool might.
            PieceKind::Arguments if serde_json::from_str::<IgnoredAny>(source).is_ok() => {
                for (literal, role) in arguments::literals(source) {
                    add(arguments::decoded(&source[literal.clone()]), role, literal);
                }
            }
            PieceKind::Arguments => {
                let text = arguments::without_needless_escapes(source);
                add(text, Role::Message, whole);
            }
        }
    }
    segments
}

/// A piece that is to be masked.
pub(super) struct Changed<'t> {
    pub(super) piece: usize,
    pub(super) source: &'t str,
    pub(super) replacements: Vec<Replacement>,
}

/// Gathers the replacements of segments, which come in order, by piece.
pub(super) fn changed<'s, 't: 's>(
    segments: impl Iterator<Item = (&'s Segment<'t>, Vec<Replacement>)>,
) -> Vec<Changed<'t>> {
    let mut pieces: Vec<Changed<'t>> = Vec::new();
    let mut keys = MaskedKeys::default();
    for (segment, replacements) in segments {
        if pieces
            .last()
            .is_some_and(|last| last.piece != segment.piece)
        {
            keys = MaskedKeys::default();
        }
        let replacements = segment.in_source(replacements, &mut keys);
        match pieces.last_mut() {
            Some(last) if last.piece == segment.piece => last.replacements.extend(replacements),
            _ => pieces.push(Changed {
                piece: segment.piece,
                source: segment.source,
                replacements,
            }),
        }
    }
    pieces
}

/// Several texts as one, with a blank line between them.
#[derive(Debug, Default)]
pub(super) struct Joined {
    pub(super) text: String,
    pub(super) layout: Layout,
}

/// Where the parts of a [`Joined`] come from.
#[derive(Debug, Clone, Default)]
pub(super) struct Layout(Vec<Part>);

#[derive(Debug, Clone)]
struct Part {
    joined: Range<usize>,
    segment: usize,
    offset: usize,
}

impl Joined {
    pub(super) const SEPARATOR: &str = "\n\n";

    /// Adds `text`, which starts at `offset` of `segment`.
    pub(super) fn push(&mut self, segment: usize, offset: usize, text: &str) {
        if !self.layout.0.is_empty() {
            self.text.push_str(Self::SEPARATOR);
        }
        let joined = self.text.len()..self.text.len() + text.len();
        self.text.push_str(text);
        self.layout.0.push(Part {
            joined,
            segment,
            offset,
        });
    }
}

impl Layout {
    /// The segments that a span of the joined text touches, each with its share.
    pub(super) fn split(&self, span: Range<usize>) -> impl Iterator<Item = (usize, Range<usize>)> {
        let Range { start, end } = span;
        let before = self.0.partition_point(|part| part.joined.end <= start);
        let touched = self
            .0
            .iter()
            .skip(before)
            .take_while(move |part| part.joined.start < end);
        touched
            .filter(|part| !part.joined.is_empty())
            .map(move |part| {
                let Range {
                    start: first,
                    end: last,
                } = part.joined;
                let [start, end] =
                    [start, end].map(|at| at.clamp(first, last) - first + part.offset);
                (part.segment, start..end)
            })
    }

    /// The segment and offset of the last part.
    pub(super) fn newest(&self) -> Option<(usize, usize)> {
        self.0.last().map(|part| (part.segment, part.offset))
    }
}
