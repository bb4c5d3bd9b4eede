//! Strict JSON, read into a flat list of tokens that borrow the text.
//!
//! `serde_json` keeps the last of two equal keys and rounds long numbers. A digest or a limit can
//! afford neither, and building its tree would be most of the cost of checking an answer.

mod decimal;
mod reader;
mod writer;

pub(crate) use decimal::Decimal;
pub use writer::CanonicalWriter;
pub(crate) use writer::Numbers;

use std::sync::atomic::{AtomicU8, Ordering};

use crate::Refusal;

/// The most arrays and objects that may be open at once.
const MAX_DEPTH: usize = 128;
const MAX_BYTES: usize = 256 << 20;

/// Why a text or a native value is not strict JSON.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum JsonFault {
    /// The text breaks the JSON grammar; the payload says how.
    #[error("{0}")]
    Syntax(&'static str),
    /// Readers disagree on which of two equal keys counts.
    #[error("an object has the same key twice")]
    DuplicateKey,
    /// A string holds half of a UTF-16 pair, which is no character.
    #[error("a string holds half of a surrogate pair")]
    LoneSurrogate,
    /// JSON has no NaN or infinity.
    #[error("a number is NaN or infinite")]
    NotFinite,
    /// The exponent has more than nine digits.
    #[error("a number has an exponent of more than 9 digits")]
    NumberOutOfRange,
    /// More than 128 levels, as in any native value that contains itself.
    #[error("arrays and objects are nested more than {MAX_DEPTH} deep")]
    TooDeep,
    /// More than 256 MiB.
    #[error("the JSON is larger than {} MiB", MAX_BYTES >> 20)]
    TooLarge,
}

/// A [`JsonFault`] and, in a text, its place. It never quotes the input.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("{fault}{}", .place.map_or_else(String::new, |(line, column)| format!(" at line {line}, column {column}")))]
pub struct JsonError {
    fault: JsonFault,
    place: Option<(u32, u32)>,
}

impl JsonError {
    #[cold]
    fn at(fault: JsonFault, text: &str, offset: usize) -> Self {
        let before = &text[..text.floor_char_boundary(offset)];
        let line = memchr::memchr_iter(b'\n', before.as_bytes()).count() + 1;
        let column = before.chars().rev().take_while(|&c| c != '\n').count() + 1;
        Self {
            fault,
            place: Some((line as u32, column as u32)),
        }
    }

    /// What is wrong.
    pub fn fault(&self) -> JsonFault {
        self.fault
    }
}

impl From<JsonFault> for JsonError {
    fn from(fault: JsonFault) -> Self {
        Self { fault, place: None }
    }
}

impl Refusal for JsonError {
    fn code(&self) -> &'static str {
        "ARGUMENTS_INVALID"
    }

    fn reason(&self) -> Option<&'static str> {
        Some(match self.fault {
            JsonFault::Syntax(_) => "syntax",
            JsonFault::DuplicateKey => "duplicate_key",
            JsonFault::LoneSurrogate => "lone_surrogate",
            JsonFault::NotFinite => "not_finite",
            JsonFault::NumberOutOfRange => "number_out_of_range",
            JsonFault::TooDeep => "too_deep",
            JsonFault::TooLarge => "too_large",
        })
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Null,
    True,
    False,
    /// At most 15 digits, with no fraction or exponent.
    ShortInteger,
    /// At most 15 digits, with no exponent: no two of these share a float.
    ShortFraction,
    /// Any other number.
    LongNumber,
    /// A string that needs no escape.
    PlainString,
    /// A string that was written with escapes.
    EscapedString,
    Array,
    Object,
}

/// A key or a value. A scalar's `start..end` is its text. For a container, `start` counts its
/// children and `end` is the index of the token after its last descendant.
#[derive(Debug, Clone, Copy)]
struct Token {
    kind: Kind,
    start: u32,
    end: u32,
}

/// One JSON document with no repeated key and no lone surrogate.
#[derive(Debug)]
pub(crate) struct Document<'a> {
    text: &'a str,
    /// The decoded text of every [`Kind::EscapedString`].
    unescaped: String,
    tokens: Vec<Token>,
    has_long_numbers: bool,
    /// A [`Phase`]. It is atomic only so that a document can be held across an `await`.
    phase: AtomicU8,
}

/// How far a schema's validator has come with a document.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Phase {
    Deciding,
    SeekingFault,
    FaultFound,
}

impl<'a> Document<'a> {
    pub(crate) fn parse(text: &'a str) -> Result<Self, JsonError> {
        reader::read(text)
    }

    /// The document that is this one string.
    pub(crate) fn of_string(characters: &'a str) -> Self {
        Self {
            text: characters,
            unescaped: String::new(),
            tokens: vec![Token {
                kind: Kind::PlainString,
                start: 0,
                end: characters.len() as u32,
            }],
            has_long_numbers: false,
            phase: AtomicU8::default(),
        }
    }

    pub(crate) fn root(&self) -> Node<'_> {
        Node {
            document: self,
            index: 0,
        }
    }

    /// The numbers that a float may not hold exactly.
    pub(crate) fn long_numbers(&self) -> impl Iterator<Item = Node<'_>> {
        let searched = usize::from(self.has_long_numbers) * self.tokens.len();
        (0..searched)
            .map(|index| Node {
                document: self,
                index,
            })
            .filter(|node| node.kind() == Kind::LongNumber)
    }
}

/// One value of a [`Document`].
#[derive(Debug, Clone, Copy)]
pub(crate) struct Node<'a> {
    document: &'a Document<'a>,
    index: usize,
}

impl<'a> Node<'a> {
    #[inline]
    fn token(self) -> Token {
        const ABSENT: Token = Token {
            kind: Kind::Null,
            start: 0,
            end: 0,
        };
        *self.document.tokens.get(self.index).unwrap_or(&ABSENT)
    }

    #[inline]
    pub(crate) fn kind(self) -> Kind {
        self.token().kind
    }

    /// A string's characters, or a number or literal as written.
    #[inline]
    pub(crate) fn text(self) -> &'a str {
        let Token { kind, start, end } = self.token();
        let source = match kind {
            Kind::EscapedString => &self.document.unescaped,
            _ => self.document.text,
        };
        source.get(start as usize..end as usize).unwrap_or_default()
    }

    /// How many items or members a container has.
    #[inline]
    pub(crate) fn len(self) -> usize {
        self.token().start as usize
    }

    #[inline]
    pub(crate) fn is_in(self, phase: Phase) -> bool {
        self.document.phase.load(Ordering::Relaxed) == phase as u8
    }

    /// Moves the whole document to `phase`.
    pub(crate) fn enter(self, phase: Phase) {
        self.document.phase.store(phase as u8, Ordering::Relaxed);
    }

    /// What tells this node from every other that is alive.
    pub(crate) fn address(self) -> (usize, u32) {
        (std::ptr::from_ref(self.document).addr(), self.index as u32)
    }

    #[inline]
    fn next_index(self) -> usize {
        let token = self.token();
        match token.kind {
            Kind::Array | Kind::Object => token.end as usize,
            _ => self.index + 1,
        }
    }

    /// The items of an array; of an object, keys and values in turn.
    #[inline]
    pub(crate) fn items(self) -> Items<'a> {
        Items {
            document: self.document,
            index: self.index + 1,
            end: self.next_index(),
        }
    }

    #[inline]
    pub(crate) fn members(self) -> Members<'a> {
        Members(self.items())
    }

    /// The JSON pointer from the root to this value.
    pub(crate) fn pointer(self) -> String {
        let holds_self = |node: &Node<'_>| node.next_index() > self.index;
        let mut pointer = String::new();
        let mut parent = self.document.root();
        while parent.index != self.index {
            let step = if parent.kind() == Kind::Object {
                let member = parent.members().find(|(_, value)| holds_self(value));
                member.map(|(key, value)| (key.replace('~', "~0").replace('/', "~1"), value))
            } else {
                let item = parent.items().zip(0..).find(|(item, _)| holds_self(item));
                item.map(|(item, position)| (position.to_string(), item))
            };
            let Some((name, child)) = step else { break };
            pointer.extend(["/", &name]);
            parent = child;
        }
        pointer
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Items<'a> {
    document: &'a Document<'a>,
    index: usize,
    end: usize,
}

impl<'a> Iterator for Items<'a> {
    type Item = Node<'a>;

    #[inline]
    fn next(&mut self) -> Option<Node<'a>> {
        if self.index >= self.end {
            return None;
        }
        let node = Node {
            document: self.document,
            index: self.index,
        };
        self.index = node.next_index();
        Some(node)
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Members<'a>(Items<'a>);

impl<'a> Iterator for Members<'a> {
    type Item = (&'a str, Node<'a>);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let key = self.0.next()?;
        Some((key.text(), self.0.next()?))
    }
}

/// The offset of the first quote, backslash or control character from `at`, else the length.
#[inline]
fn find_special(bytes: &[u8], mut at: usize) -> usize {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    let below = |word: u64, bound: u64| word.wrapping_sub(ONES * bound) & !word;
    while let Some(chunk) = bytes.get(at..).and_then(<[u8]>::first_chunk) {
        let word = u64::from_le_bytes(*chunk);
        // Flipping bit 1 moves the quote next to the control characters. A borrow can mark a
        // byte wrongly only above one that is marked rightly.
        let marked = below(word ^ (ONES * 2), 0x21) | below(word ^ (ONES * u64::from(b'\\')), 1);
        let marked = marked & (ONES * 0x80);
        if marked != 0 {
            return at + marked.trailing_zeros() as usize / 8;
        }
        at += 8;
    }
    while !matches!(bytes.get(at), None | Some(b'"' | b'\\' | 0..0x20)) {
        at += 1;
    }
    at
}
