//! A host's values, read where they are, and the changes to make to them.

use std::borrow::Cow;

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

impl Edits {
    pub(crate) fn insert(&mut self, path: &[String], text: String) {
        let place = path.iter().fold(&mut self.0, |tree, key| &mut tree[key]);
        *place = text.into();
    }
}
