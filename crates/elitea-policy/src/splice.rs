//! Changes to single values of a JSON text that leave every other byte as it was.
//!
//! ```
//! use elitea_policy::splice::{Edits, Json};
//!
//! let mut scratch = String::new();
//! let json = Json::parse(r#"{"n": 1.50, "to": "me"}"#, &mut scratch)?;
//! let mut edits = Edits::default();
//! edits.extend(json.root().get("to").map(|to| to.replace_text("you")));
//! assert_eq!(json.apply(edits), r#"{"n": 1.50, "to": "you"}"#);
//! # Ok::<(), elitea_policy::arguments::JsonError>(())
//! ```

use std::ops::Range;
use std::sync::OnceLock;

use crate::json::{Document, JsonError, JsonFault, Kind, Node};

/// A JSON text in which no object repeats a key.
#[derive(Debug)]
pub struct Json<'a> {
    text: &'a str,
    document: Document<'a>,
    /// Where each key and value is written. Most texts are only read, and never need this.
    spans: OnceLock<Vec<Range<u32>>>,
}

/// A key or a value of a [`Json`].
#[derive(Debug, Clone, Copy)]
pub struct Value<'a> {
    json: &'a Json<'a>,
    node: Node<'a>,
}

/// One change, for [`Json::apply`].
#[derive(Debug)]
pub struct Edit {
    span: Range<usize>,
    /// `None` removes an item together with its comma.
    json: Option<String>,
}

/// Changes in any order. One that lies inside another is dropped.
pub type Edits = Vec<Edit>;

impl<'a> Json<'a> {
    /// Reads `text`. Half of a surrogate pair reads as U+FFFD, for which `scratch` holds a copy.
    pub fn parse(text: &'a str, scratch: &'a mut String) -> Result<Self, JsonError> {
        let document = match Document::parse(text) {
            Err(error) if error.fault() == JsonFault::LoneSurrogate => {
                *scratch = without_lone_surrogates(text);
                Document::parse(scratch)
            }
            parsed => parsed,
        }?;
        let spans = OnceLock::new();
        Ok(Self {
            text,
            document,
            spans,
        })
    }

    /// The outermost value.
    pub fn root(&self) -> Value<'_> {
        let node = self.document.root();
        Value { json: self, node }
    }

    /// The text with the changes made.
    pub fn apply(&self, mut edits: Edits) -> String {
        edits.sort_by_key(|edit| (edit.span.start, !edit.span.is_empty()));
        let added = edits.iter().flat_map(|edit| &edit.json).map(String::len);
        let mut changed = String::with_capacity(self.text.len() + added.sum::<usize>());
        let mut copied = 0;
        for Edit { span, json } in edits {
            let Some(between) = self.text.get(copied..span.start) else {
                continue;
            };
            changed.push_str(between);
            copied = span.end;
            if let Some(json) = json {
                changed.push_str(&json);
            } else if let Some(before_comma) = changed.trim_end().strip_suffix(',') {
                changed.truncate(before_comma.len());
            } else if let Some(rest) = self.text[copied..].trim_start().strip_prefix(',') {
                copied = self.text.len() - rest.len();
            }
        }
        changed + &self.text[copied..]
    }

    /// Adds the spans of `node` and its descendants, which follow `at`, and gives its end.
    fn measure(&self, node: Node<'_>, at: usize, spans: &mut Vec<Range<u32>>) -> usize {
        let next_symbol = |at: usize| {
            let separators = |byte: &&u8| b" \t\r\n,:".contains(byte);
            let rest = self.text.as_bytes().get(at..).unwrap_or_default();
            at + rest.iter().take_while(separators).count()
        };
        let (start, index) = (next_symbol(at), spans.len());
        spans.push(0..0);
        let end = match node.kind() {
            Kind::Array | Kind::Object => {
                let measure = |at, child| self.measure(child, at, spans);
                next_symbol(node.items().fold(start + 1, measure)) + 1
            }
            Kind::PlainString => start + node.text().len() + 2,
            Kind::EscapedString => string_end(self.text.as_bytes(), start + 1),
            _ => start + node.text().len(),
        };
        if let Some(span) = spans.get_mut(index) {
            *span = start as u32..end as u32;
        }
        end
    }
}

impl<'a> Value<'a> {
    /// The characters of a string.
    #[inline]
    pub fn as_str(self) -> Option<&'a str> {
        matches!(self.node.kind(), Kind::PlainString | Kind::EscapedString)
            .then(|| self.node.text())
    }

    /// A whole number of up to 15 digits that is not negative.
    pub fn as_u64(self) -> Option<u64> {
        let whole = self.node.kind() == Kind::ShortInteger;
        whole.then(|| self.node.text().parse().ok())?
    }

    /// Whether this is `true`.
    pub fn is_true(self) -> bool {
        self.node.kind() == Kind::True
    }

    /// Whether this is `null`.
    pub fn is_null(self) -> bool {
        self.node.kind() == Kind::Null
    }

    /// Whether this is an object.
    #[inline]
    pub fn is_object(self) -> bool {
        self.node.kind() == Kind::Object
    }

    /// Whether this is an array.
    #[inline]
    pub fn is_array(self) -> bool {
        self.node.kind() == Kind::Array
    }

    /// The items of an array, or nothing.
    #[inline]
    pub fn items(self) -> impl Iterator<Item = Self> {
        self.children(self.is_array())
    }

    /// The keys and values of an object, or nothing.
    #[inline]
    pub fn members(self) -> impl Iterator<Item = (Self, Self)> {
        let mut children = self.children(self.is_object());
        std::iter::from_fn(move || children.next().zip(children.next()))
    }

    /// The value of a key of an object.
    #[inline]
    pub fn get(self, key: &str) -> Option<Self> {
        let member = self.members().find(|(name, _)| name.node.text() == key);
        member.map(|(_, value)| value)
    }

    /// The value of a key, if that is a string.
    #[inline]
    pub fn get_str(self, key: &str) -> Option<&'a str> {
        self.get(key)?.as_str()
    }

    /// The value of a key, if that is a whole number.
    pub fn get_u64(self, key: &str) -> Option<u64> {
        self.get(key)?.as_u64()
    }

    /// The value as it is written.
    pub fn raw(self) -> &'a str {
        &self.json.text[self.span()]
    }

    /// Writes `json` in place of this value.
    pub fn replace(self, json: impl Into<String>) -> Edit {
        let (span, json) = (self.span(), Some(json.into()));
        Edit { span, json }
    }

    /// Writes `json` in place of what follows the first `kept` bytes of this value.
    pub(crate) fn replace_after(self, kept: usize, json: impl Into<String>) -> Edit {
        let mut edit = self.replace(json);
        edit.span.start += kept;
        edit
    }

    /// Writes a string in place of this key or value.
    pub fn replace_text(self, text: &str) -> Edit {
        self.replace(quoted(text))
    }

    /// Gives `key` the value `json` in this object, adding the key if it is new.
    pub fn set(self, key: &str, json: &str) -> Edit {
        if let Some(value) = self.get(key) {
            return value.replace(json);
        }
        let comma = if self.node.len() == 0 { "" } else { "," };
        let closing_brace = self.span().end - 1;
        Edit {
            span: closing_brace..closing_brace,
            json: Some(format!("{comma}{}:{json}", quoted(key))),
        }
    }

    /// Takes this item out of its array.
    pub fn remove(self) -> Edit {
        let span = self.span();
        Edit { span, json: None }
    }

    #[inline]
    fn children(self, wanted: bool) -> impl Iterator<Item = Self> {
        let json = self.json;
        let nodes = self.node.items().take_while(move |_| wanted);
        nodes.map(move |node| Self { json, node })
    }

    fn span(self) -> Range<usize> {
        let spans = self.json.spans.get_or_init(|| {
            let mut spans = Vec::new();
            self.json.measure(self.json.document.root(), 0, &mut spans);
            spans
        });
        let (_, index) = self.node.address();
        let span = spans.get(index as usize);
        span.map_or(0..0, |span| span.start as usize..span.end as usize)
    }
}

/// `text` as a JSON string.
pub fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// The offset after the quote that closes a string.
fn string_end(bytes: &[u8], mut at: usize) -> usize {
    while let Some(found) = bytes
        .get(at..)
        .and_then(|rest| memchr::memchr2(b'"', b'\\', rest))
    {
        at += found;
        if bytes.get(at) == Some(&b'"') {
            break;
        }
        at += 2;
    }
    at + 1
}

/// The escape of U+FFFD is as long as the one that it replaces, so every offset stays valid.
fn without_lone_surrogates(text: &str) -> String {
    let unit_at =
        |at: usize| u16::from_str_radix(text.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    let mut mended = text.to_owned();
    let mut at = 0;
    while let Some(found) = text
        .as_bytes()
        .get(at..)
        .and_then(|rest| memchr::memchr(b'\\', rest))
    {
        at += found;
        at += match (unit_at(at), unit_at(at + 6)) {
            (Some(0xd800..0xdc00), Some(0xdc00..0xe000)) => 12,
            (Some(0xd800..0xe000), _) => {
                mended.replace_range(at..at + 6, "\\ufffd");
                6
            }
            _ => 2,
        };
    }
    mended
}
