//! A tree as typed settings, with errors that carry their path and a did-you-mean.

use std::fmt::Display;
use std::iter::Enumerate;
use std::slice;

use serde::de::value::{MapAccessDeserializer, StrDeserializer};
use serde::de::{self, DeserializeSeed, Deserializer, Expected, Unexpected, Visitor};

use super::node::{Entry, Kind, Node};
use crate::{SettingError, did_you_mean};

pub(super) struct Reader<'n, 'a>(pub(super) &'n Node<'a>);

impl<'n, 'a> Reader<'n, 'a> {
    fn entries(&self) -> Entries<'n, 'a> {
        Entries {
            rest: self.0.entries().iter(),
            current: None,
        }
    }

    fn items(&self) -> Items<'n, 'a> {
        Items(self.0.items().iter().enumerate())
    }
}

impl<'de> Deserializer<'de> for Reader<'_, '_> {
    type Error = SettingError;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, SettingError> {
        match self.0.kind {
            Kind::List(_) => visitor.visit_seq(self.items()),
            Kind::Mapping(_) => visitor.visit_map(self.entries()),
            _ => {
                use serde_json::Value;
                match self.0.to_json() {
                    Value::Bool(value) => visitor.visit_bool(value),
                    Value::String(text) => visitor.visit_string(text),
                    Value::Number(number) => match (number.as_u64(), number.as_i64()) {
                        (Some(whole), _) => visitor.visit_u64(whole),
                        (_, Some(whole)) => visitor.visit_i64(whole),
                        _ => visitor.visit_f64(number.as_f64().unwrap_or_default()),
                    },
                    _ => visitor.visit_unit(),
                }
            }
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, SettingError> {
        if self.0.is_null() {
            visitor.visit_none()
        } else {
            visitor.visit_some(self)
        }
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, SettingError> {
        match self.0.as_str() {
            Some(text) => visitor.visit_str(text),
            None => self.deserialize_any(visitor),
        }
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, SettingError> {
        self.deserialize_str(visitor)
    }

    // A section whose lines are all commented out is null, and means the same as an empty one.
    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, SettingError> {
        if self.0.is_list() || self.0.is_null() {
            return visitor.visit_seq(self.items());
        }
        Err(SettingError::new("expected a list, such as `[a, b]`"))
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, SettingError> {
        if self.0.is_mapping() || self.0.is_null() {
            return visitor.visit_map(self.entries());
        }
        Err(SettingError::new("expected a mapping of keys to values"))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        _fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, SettingError> {
        self.deserialize_map(visitor)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        visitor: V,
    ) -> Result<V::Value, SettingError> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, SettingError> {
        match (self.0.as_str(), self.0.entries()) {
            (Some(name), _) => visitor.visit_enum(StrDeserializer::new(name)),
            (_, [_]) => visitor.visit_enum(MapAccessDeserializer::new(self.entries())),
            _ => Err(SettingError::new(format!("expected {}", one_of(variants)))),
        }
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char bytes byte_buf
        unit unit_struct tuple tuple_struct identifier ignored_any
    }
}

struct Items<'n, 'a>(Enumerate<slice::Iter<'n, Node<'a>>>);

impl<'de> de::SeqAccess<'de> for Items<'_, '_> {
    type Error = SettingError;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, SettingError> {
        let read = |(index, item)| seed.deserialize(Reader(item)).map_err(|e| e.under(index));
        self.0.next().map(read).transpose()
    }
}

struct Entries<'n, 'a> {
    rest: slice::Iter<'n, Entry<'a>>,
    current: Option<&'n Entry<'a>>,
}

impl<'de> de::MapAccess<'de> for Entries<'_, '_> {
    type Error = SettingError;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, SettingError> {
        self.current = self.rest.next();
        let read = |entry: &Entry<'_>| {
            seed.deserialize(StrDeserializer::new(&entry.key))
                .map_err(|error: SettingError| SettingError::of_key(&entry.key, error.problem()))
        };
        self.current.map(read).transpose()
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<S::Value, SettingError> {
        let entry = (self.current).ok_or_else(|| SettingError::new("a value has no key"))?;
        seed.deserialize(Reader(&entry.value))
            .map_err(|error| error.under(&*entry.key))
    }
}

impl de::Error for SettingError {
    fn custom<T: Display>(problem: T) -> Self {
        Self::new(problem.to_string())
    }

    fn invalid_type(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        Self::invalid_value(found, expected)
    }

    fn invalid_value(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        let expected = expected.to_string();
        let expected = match expected.as_str() {
            "u8" | "u16" | "u32" | "u64" | "usize" => "a whole number, 0 or more and in range",
            "i32" | "i64" => "a whole number",
            "f32" | "f64" => "a number",
            "a boolean" => "`true` or `false`",
            "a sequence" => "a list",
            other => other,
        };
        // Text is not repeated: a misplaced value may be a credential.
        let found = match found {
            Unexpected::Str(_) => "text".into(),
            Unexpected::Unit => "nothing".into(),
            Unexpected::Seq => "a list".into(),
            Unexpected::Map => "a mapping".into(),
            other => other.to_string(),
        };
        Self::new(format!("expected {expected}, found {found}"))
    }

    fn unknown_variant(written: &str, known: &'static [&'static str]) -> Self {
        Self::new(format!("unknown value; {}", advice(written, known)))
    }

    fn unknown_field(written: &str, known: &'static [&'static str]) -> Self {
        Self::of_key(written, format!("unknown key; {}", advice(written, known)))
    }

    fn missing_field(key: &'static str) -> Self {
        Self::new(format!("the key `{key}` is missing"))
    }
}

fn advice(written: &str, known: &[&'static str]) -> String {
    match did_you_mean(written, known.iter().copied()) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => format!("expected {}", one_of(known)),
    }
}

fn one_of(words: &[&str]) -> String {
    format!("one of `{}`", words.join("`, `"))
}
