//! The tree, and what its scalars mean.

use std::borrow::Cow;
use std::collections::hash_map;
use std::ops::Range;

use foldhash::HashMap;
use serde::de::DeserializeOwned;
use serde_json::{Number, Value};

use crate::{PathStep, SettingError};

/// A range of bytes in the parsed text.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    /// The first byte.
    pub start: usize,
    /// One past the last byte.
    pub end: usize,
}

impl From<Span> for Range<usize> {
    fn from(span: Span) -> Self {
        span.start..span.end
    }
}

/// A scalar, a list or a mapping.
#[derive(Debug, Clone)]
pub struct Node<'a> {
    pub(super) span: Span,
    pub(super) kind: Kind<'a>,
}

#[derive(Debug, Clone)]
pub(super) enum Kind<'a> {
    /// Unquoted, so it may be a null, a boolean or a number.
    Plain(Cow<'a, str>),
    Quoted(Cow<'a, str>),
    List(Vec<Node<'a>>),
    Mapping(Vec<Entry<'a>>),
}

/// A key of a mapping, with its value.
#[derive(Debug, Clone)]
pub struct Entry<'a> {
    /// The key as text. A key that is a list or a mapping, as in `{{name}}`, is empty.
    pub key: Cow<'a, str>,
    /// Where the key stands.
    pub key_span: Span,
    /// The value.
    pub value: Node<'a>,
}

/// A key that one mapping gives twice.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct DuplicateKey<'a> {
    /// The key.
    pub key: &'a str,
    /// Where it first stands.
    pub first: Span,
    /// Where it stands again.
    pub second: Span,
}

/// How large a tree is, with its aliases expanded.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Extent {
    /// Keys, scalars, lists and mappings.
    pub nodes: usize,
    /// The bytes of all keys and scalars.
    pub scalar_bytes: usize,
    /// Levels of lists and mappings.
    pub depth: usize,
}

impl<'a> Node<'a> {
    /// Where this value stands.
    pub fn span(&self) -> Span {
        self.span
    }

    /// The text of any scalar but null, so that `id: 7` reads as `"7"`.
    pub fn as_str(&self) -> Option<&str> {
        match &self.kind {
            Kind::Plain(text) | Kind::Quoted(text) if !self.is_null() => Some(text),
            _ => None,
        }
    }

    /// Whether this is `null`, `~` or nothing.
    pub fn is_null(&self) -> bool {
        matches!(self.plain(), Some("" | "~" | "null" | "Null" | "NULL"))
    }

    /// An unquoted `true` or `false`.
    pub fn as_bool(&self) -> Option<bool> {
        match self.plain()? {
            "true" | "True" | "TRUE" => Some(true),
            "false" | "False" | "FALSE" => Some(false),
            _ => None,
        }
    }

    /// An unquoted finite number.
    pub fn as_number(&self) -> Option<Number> {
        let text = self.plain()?;
        for (prefix, radix) in [("0x", 16), ("0o", 8)] {
            if let Some(digits) = text.strip_prefix(prefix) {
                return u64::from_str_radix(digits, radix).ok().map(Number::from);
            }
        }
        (text.parse::<u64>().ok().map(Number::from))
            .or_else(|| text.parse::<i64>().ok().map(Number::from))
            .or_else(|| Number::from_f64(text.parse().ok()?))
    }

    /// Whether this is a list.
    pub fn is_list(&self) -> bool {
        matches!(self.kind, Kind::List(_))
    }

    /// Whether this is a mapping.
    pub fn is_mapping(&self) -> bool {
        matches!(self.kind, Kind::Mapping(_))
    }

    /// The items of a list. Anything else has none.
    pub fn items(&self) -> &[Node<'a>] {
        match &self.kind {
            Kind::List(items) => items,
            _ => &[],
        }
    }

    /// The entries of a mapping in file order, duplicates included. Anything else has none.
    pub fn entries(&self) -> &[Entry<'a>] {
        match &self.kind {
            Kind::Mapping(entries) => entries,
            _ => &[],
        }
    }

    /// The entry for `key`; the last one, if the key is given twice.
    pub fn entry(&self, key: &str) -> Option<&Entry<'a>> {
        self.entries().iter().rfind(|entry| entry.key == key)
    }

    /// The value of `key`; the last one, if the key is given twice.
    pub fn get(&self, key: &str) -> Option<&Node<'a>> {
        self.entry(key).map(|entry| &entry.value)
    }

    /// The text under `key`, unless it is empty.
    pub fn text_of(&self, key: &str) -> Option<&str> {
        self.get(key)?.as_str().filter(|text| !text.is_empty())
    }

    /// The items of the list under `key`, if there is one.
    pub fn items_of(&self, key: &str) -> &[Node<'a>] {
        self.get(key).map_or(&[], Node::items)
    }

    /// The entries of the mapping under `key`, if there is one.
    pub fn entries_of(&self, key: &str) -> &[Entry<'a>] {
        self.get(key).map_or(&[], Node::entries)
    }

    /// Every key that a mapping in this tree gives twice, in file order.
    pub fn duplicate_keys(&self) -> Vec<DuplicateKey<'_>> {
        let mut found = Vec::new();
        let mut pending = vec![self];
        let mut seen = HashMap::default();
        while let Some(node) = pending.pop() {
            pending.extend(node.children().filter(|child| child.plain().is_none()));
            // Clearing a table takes as long as the largest mapping that it ever held.
            seen.clear();
            seen.shrink_to(64);
            for entry in node.entries() {
                let (key, second) = (&*entry.key, entry.key_span);
                match seen.entry(key) {
                    hash_map::Entry::Vacant(slot) => drop(slot.insert(second)),
                    // An alias repeats the fault of its anchor, which is reported there.
                    hash_map::Entry::Occupied(first) if *first.get() == second => {}
                    hash_map::Entry::Occupied(first) => {
                        let first = *first.get();
                        found.push(DuplicateKey { key, first, second });
                    }
                }
            }
        }
        found.sort_by_key(|duplicate| duplicate.second);
        found
    }

    /// How large this tree is.
    pub fn extent(&self) -> Extent {
        let keys = self.entries();
        let mut extent = Extent {
            nodes: 1 + keys.len(),
            scalar_bytes: keys.iter().map(|entry| entry.key.len()).sum(),
            depth: usize::from(self.is_list() || self.is_mapping()),
        };
        extent.scalar_bytes += self.as_str().map_or(0, str::len);
        for child in self.children().map(Node::extent) {
            extent.nodes += child.nodes;
            extent.scalar_bytes += child.scalar_bytes;
            extent.depth = extent.depth.max(child.depth + 1);
        }
        extent
    }

    /// This tree as JSON.
    pub fn to_json(&self) -> Value {
        match &self.kind {
            Kind::List(items) => items.iter().map(Node::to_json).collect(),
            Kind::Mapping(entries) => entries
                .iter()
                .map(|entry| (entry.key.to_string(), entry.value.to_json()))
                .collect(),
            Kind::Plain(_) | Kind::Quoted(_) => (self.as_bool().map(Value::Bool))
                .or_else(|| self.as_number().map(Value::Number))
                .unwrap_or_else(|| self.as_str().into()),
        }
    }

    /// Reads this tree as a `T`. [`locate`](Self::locate) places the error.
    pub fn deserialize<T: DeserializeOwned>(&self) -> Result<T, SettingError> {
        T::deserialize(super::typed::Reader(self))
    }

    /// The place of the value that `error` is about, or of the nearest one that exists.
    pub fn locate(&self, error: &SettingError) -> Span {
        let (mut node, mut label) = (self, self.span);
        for step in error.path() {
            let next = match step {
                PathStep::Key(key) => node.entry(key).map(|entry| (&entry.value, entry.key_span)),
                PathStep::Index(index) => node.items().get(*index).map(|item| (item, item.span)),
            };
            let Some(next) = next else { return label };
            (node, label) = next;
        }
        if error.blames_key() || node.as_str().is_none() {
            label
        } else {
            node.span
        }
    }

    pub(super) fn from_json(value: &'a Value) -> Self {
        let entry = |(key, value): (&'a String, &'a Value)| Entry {
            key: key.into(),
            key_span: Span::default(),
            value: Self::from_json(value),
        };
        let kind = match value {
            Value::String(text) => Kind::Quoted(text.into()),
            Value::Array(items) => Kind::List(items.iter().map(Self::from_json).collect()),
            Value::Object(map) => Kind::Mapping(map.iter().map(entry).collect()),
            scalar => Kind::Plain(scalar.to_string().into()),
        };
        let span = Span::default();
        Self { span, kind }
    }

    pub(super) fn plain(&self) -> Option<&str> {
        match &self.kind {
            Kind::Plain(text) => Some(text),
            _ => None,
        }
    }

    fn children(&self) -> impl Iterator<Item = &Node<'a>> {
        let values = self.entries().iter().map(|entry| &entry.value);
        self.items().iter().chain(values)
    }
}
