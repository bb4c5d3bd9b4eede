//! The texts of a check, and the segments that detectors read of them.

use std::borrow::Cow;
use std::ops::Range;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use smallvec::SmallVec;

use super::entry::Detector;
use super::spec::Content;
use crate::named::named_enum;
use crate::splice::{Json, quoted};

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
        /// and they stay valid JSON.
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
    /// A string whose key is the segment before it.
    Member,
    /// Any other string of the arguments.
    Item,
}

#[derive(Debug)]
pub(super) struct Segment<'t> {
    pub(super) text: Cow<'t, str>,
    pub(super) role: Role,
    pub(super) piece: usize,
    /// The whole piece.
    source: &'t str,
    /// Where a JSON string is written in it.
    literal: Range<usize>,
}

pub(super) type Segments<'t> = SmallVec<[Segment<'t>; 1]>;

impl Segment<'_> {
    pub(super) fn is_read_by(&self, detector: &Detector) -> bool {
        detector.content == Content::All || self.role == Role::ToolResult
    }

    pub(super) fn is_whole_piece(&self) -> bool {
        matches!(self.role, Role::Message | Role::ToolResult)
    }
}

#[inline]
pub(super) fn segments<'t>(pieces: &[Piece<'t>]) -> Segments<'t> {
    let mut segments = Segments::with_capacity(pieces.len());
    for (piece, &Piece { text, kind }) in pieces.iter().enumerate() {
        let role = match kind {
            // Unlike a tree, this check takes repeated keys and any depth, as a tool might.
            PieceKind::Arguments if serde_json::from_str::<IgnoredAny>(text).is_ok() => {
                add_strings(piece, text, &mut segments);
                continue;
            }
            PieceKind::ToolResult => Role::ToolResult,
            _ => Role::Message,
        };
        segments.push(Segment {
            text: text.into(),
            role,
            piece,
            source: text,
            literal: 0..0,
        });
    }
    segments
}

fn add_strings<'t>(piece: usize, json: &'t str, segments: &mut Segments<'t>) {
    let mut at = 0;
    while let Some(gap) = json[at..].find('"') {
        let start = at + gap;
        let mut reader = serde_json::Deserializer::from_str(&json[start..]);
        let Ok(written) = <&RawValue>::deserialize(&mut reader).map(RawValue::get) else {
            return;
        };
        let end = start + written.len();
        let role = if json[end..].trim_ascii_start().starts_with(':') {
            Role::Key
        } else if json[at..start].trim_ascii() == ":" {
            Role::Member
        } else {
            Role::Item
        };
        let text = decoded(written);
        segments.push(Segment {
            text,
            role,
            piece,
            source: json,
            literal: start..end,
        });
        at = end;
    }
}

fn decoded(literal: &str) -> Cow<'_, str> {
    let inside = &literal[1..literal.len() - 1];
    let unescape = || {
        let mut scratch = String::new();
        Json::parse(literal, &mut scratch)
            .ok()?
            .root()
            .as_str()
            .map(String::from)
    };
    let unescaped = inside.contains('\\').then(unescape).flatten();
    unescaped.map_or(Cow::Borrowed(inside), Cow::Owned)
}

/// The pieces that hold these segments, with each segment's new text in its place.
pub(super) fn rebuild<'s, 't: 's>(
    changed: impl Iterator<Item = (&'s Segment<'t>, String)>,
) -> Vec<(usize, String)> {
    let mut changed = changed.peekable();
    let mut pieces = Vec::new();
    let (mut json, mut copied) = (String::new(), 0);
    while let Some((segment, text)) = changed.next() {
        if segment.is_whole_piece() {
            pieces.push((segment.piece, text));
            continue;
        }
        json.extend([
            &segment.source[copied..segment.literal.start],
            &quoted(&text),
        ]);
        copied = segment.literal.end;
        if changed
            .peek()
            .is_none_or(|(next, _)| next.piece != segment.piece)
        {
            pieces.push((
                segment.piece,
                std::mem::take(&mut json) + &segment.source[copied..],
            ));
            copied = 0;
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
