//! A host's values, read where they are, and the changes to make to them.

use std::borrow::Cow;
use std::collections::BTreeMap;

use elitea_policy::{PolicyError, splice};
use serde::Serialize;
use serde_json::Value;

/// What a value holds.
pub enum Shape<'a, D> {
    /// A string.
    Text(Cow<'a, str>),
    /// Items in order.
    List(Vec<D>),
    /// Keys and their values.
    Object(Vec<(String, D)>),
    /// The language's null.
    Nothing,
    /// A number, a flag or binary data.
    Other,
}

/// A value in the host's language.
pub trait Data: Sized {
    /// A refusal, or the host's own failure.
    type Error: From<PolicyError>;

    /// Looks one level deep. A value that could hide text is an error.
    fn shape(&self) -> Result<Shape<'_, Self>, Self::Error>;

    /// A member that is not null.
    fn member(&self, key: &str) -> Result<Option<Self>, Self::Error>;

    /// The value as a call's arguments: a string as it is, anything else as JSON.
    fn arguments(&self) -> Result<String, Self::Error>;

    /// The characters of a string.
    fn text(&self) -> Result<Option<Cow<'_, str>>, Self::Error> {
        Ok(match self.shape()? {
            Shape::Text(text) => Some(text),
            _ => None,
        })
    }
}

impl Data for splice::Value<'_> {
    type Error = PolicyError;

    fn shape(&self) -> Result<Shape<'_, Self>, PolicyError> {
        let named = |(key, value): (Self, Self)| (key.as_str().unwrap_or_default().into(), value);
        Ok(match self.as_str() {
            Some(text) => Shape::Text(text.into()),
            None if self.is_array() => Shape::List(self.items().collect()),
            None if self.is_object() => Shape::Object(self.members().map(named).collect()),
            None if self.is_null() => Shape::Nothing,
            None => Shape::Other,
        })
    }

    fn member(&self, key: &str) -> Result<Option<Self>, PolicyError> {
        Ok(self.get(key).filter(|value| !value.is_null()))
    }

    fn arguments(&self) -> Result<String, PolicyError> {
        Ok(self.as_str().unwrap_or_else(|| self.raw()).to_owned())
    }
}

/// New texts for parts of a value: a tree of keys and indexes, or null for no change.
#[derive(Debug, Default, Serialize)]
pub struct Edits(Value);

/// The way from a value to each of its parts. No path is spelled out, since keys can be long.
#[derive(Debug, Default)]
pub(crate) struct Paths(Vec<(Option<PathId>, String)>);

/// One of the [`Paths`].
#[derive(Debug, Clone, Copy)]
pub(crate) struct PathId(usize);

impl Paths {
    /// The path to `key` of the part at `parent`, or of the whole value.
    pub(crate) fn add(&mut self, parent: Option<PathId>, key: String) -> PathId {
        self.0.push((parent, key));
        PathId(self.0.len() - 1)
    }

    pub(crate) fn edits(self, texts: Vec<(PathId, String)>) -> Edits {
        // A parent comes before its parts, so the last entry is always complete.
        let texts = texts
            .into_iter()
            .map(|(PathId(id), text)| (id, Value::from(text)));
        let (mut open, mut whole) = (BTreeMap::from_iter(texts), Value::Null);
        while let Some((id, tree)) = open.pop_last() {
            let Some((parent, key)) = self.0.get(id) else {
                continue;
            };
            let outer = parent.map_or(&mut whole, |PathId(id)| open.entry(id).or_default());
            match outer {
                Value::Object(members) => drop(members.insert(key.clone(), tree)),
                _ => *outer = Value::from_iter([(key.clone(), tree)]),
            }
        }
        Edits(whole)
    }
}
