//! Lets the validator read a [`Document`] where it lies.

use std::borrow::Cow;
use std::collections::HashSet;
use std::str::FromStr;

use jsonschema::JsonType;
use jsonschema::json::{self as view, JsonNumber, NodeIdentity};
use serde_json::Value;

use crate::json::{CanonicalWriter, Decimal, Document, Items, Kind, Members, Node, Numbers, Phase};

pub(crate) struct Tokens;

impl view::Json for Tokens {
    type Node<'a> = Node<'a>;
    type PreparedKey = Box<str>;
    type StringBuffer = ();

    // A lookup walks the object, so one pass over the members always wins.
    const KEYS_PER_LOOKUP: usize = 1 << 16;
    const MEMBERS_PER_PROPERTY: usize = 1 << 16;
    const ACYCLIC: bool = true;

    fn prepare_key(key: &str) -> Box<str> {
        key.into()
    }

    fn with_string_node<T>((): &mut (), key: &str, check: impl FnOnce(Node<'_>) -> T) -> T {
        check(Document::of_string(key).root())
    }
}

/// When an `anyOf` or `oneOf` fails, the validator gathers every error of every branch, which in a
/// recursive schema doubles with each level of the document. Only the outermost error is used, and
/// it is settled before any is built. So from the first one on, containers stay shut.
#[inline]
fn opens(node: Node<'_>, kind: Kind) -> bool {
    node.kind() == kind && !node.is_in(Phase::FaultFound)
}

impl<'a> view::Node<'a, Tokens> for Node<'a> {
    type Object = Object<'a>;
    type Array = Array<'a>;
    type Number = Number<'a>;

    #[inline]
    fn as_object(&self) -> Option<Object<'a>> {
        opens(*self, Kind::Object).then_some(Object(*self))
    }

    #[inline]
    fn as_array(&self) -> Option<Array<'a>> {
        opens(*self, Kind::Array).then_some(Array(*self))
    }

    #[inline]
    fn as_string(&self) -> Option<Cow<'a, str>> {
        self.is_string().then(|| self.text().into())
    }

    #[inline]
    fn as_number(&self) -> Option<Number<'a>> {
        Number::of(*self)
    }

    #[inline]
    fn as_boolean(&self) -> Option<bool> {
        (self.json_type() == JsonType::Boolean).then(|| self.kind() == Kind::True)
    }

    #[inline]
    fn is_null(&self) -> bool {
        self.kind() == Kind::Null
    }

    #[inline]
    fn json_type(&self) -> JsonType {
        match self.kind() {
            Kind::Null => JsonType::Null,
            Kind::True | Kind::False => JsonType::Boolean,
            Kind::ShortInteger | Kind::ShortFraction | Kind::LongNumber => JsonType::Number,
            Kind::PlainString | Kind::EscapedString => JsonType::String,
            Kind::Array => JsonType::Array,
            Kind::Object => JsonType::Object,
        }
    }

    #[inline]
    fn string_length_within(&self, min: u64, max: u64) -> Option<bool> {
        let text = self.is_string().then(|| self.text())?;
        // A character takes one to four bytes, which mostly settles it without counting.
        let bytes = text.len() as u64;
        let surely = min <= bytes.div_ceil(4) && bytes <= max;
        Some(surely || (min..=max).contains(&(text.chars().count() as u64)))
    }

    fn equals_value(&self, expected: &Value) -> bool {
        match expected {
            Value::Null => self.is_null(),
            Value::Bool(expected) => self.as_boolean() == Some(*expected),
            Value::String(expected) => self.is_string() && self.text() == expected,
            Value::Number(expected) => self.as_number().is_some_and(|own| own.equals(expected)),
            Value::Array(items) => {
                let mut pairs = self.items().zip(items);
                self.kind() == Kind::Array
                    && self.len() == items.len()
                    && pairs.all(|(own, item)| own.equals_value(item))
            }
            Value::Object(members) => {
                let matches = |(key, own): (&str, Self)| {
                    members
                        .get(key)
                        .is_some_and(|value| own.equals_value(value))
                };
                self.kind() == Kind::Object
                    && self.len() == members.len()
                    && self.members().all(matches)
            }
        }
    }

    /// Only errors ask for this, and they never show it, so a container is not copied.
    fn to_value(&self) -> Cow<'a, Value> {
        if self.is_in(Phase::SeekingFault) {
            self.enter(Phase::FaultFound);
        }
        Cow::Owned(match self.json_type() {
            JsonType::Object => Value::Object(serde_json::Map::new()),
            JsonType::Array => Value::Array(Vec::new()),
            JsonType::String => self.text().into(),
            JsonType::Boolean => self.as_boolean().into(),
            _ => self.as_number().map(Number::rounded).into(),
        })
    }

    #[inline]
    fn identity(&self) -> Option<NodeIdentity> {
        let (address, tag) = self.address();
        Some(NodeIdentity::tagged(address, tag))
    }
}

pub(crate) struct Object<'a>(Node<'a>);

impl<'a> view::Object<'a, Tokens> for Object<'a> {
    type Node = Node<'a>;
    type MemberName = &'a str;
    type MembersIter = Members<'a>;

    #[inline]
    fn len(&self) -> usize {
        self.0.len()
    }

    #[inline]
    fn get(&self, key: &Box<str>) -> Option<Node<'a>> {
        let found = self.members().find(|(name, _)| *name == &**key);
        found.map(|(_, value)| value)
    }

    #[inline]
    fn members(&self) -> Self::MembersIter {
        self.0.members()
    }
}

pub(crate) struct Array<'a>(Node<'a>);

impl<'a> view::Array<'a, Tokens> for Array<'a> {
    type Node = Node<'a>;
    type ElementsIter = Items<'a>;

    #[inline]
    fn len(&self) -> usize {
        self.0.len()
    }

    #[inline]
    fn elements(&self) -> Self::ElementsIter {
        self.0.items()
    }

    fn is_unique(&self) -> bool {
        let mut seen = HashSet::with_capacity(self.0.len());
        self.0.items().all(|item| {
            let mut writer = CanonicalWriter::default();
            writer.node(item, Numbers::ByValue).is_ok() && seen.insert(writer.into_string())
        })
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Number<'a> {
    literal: &'a str,
    kind: Kind,
}

impl<'a> Number<'a> {
    #[inline]
    pub(super) fn of(node: Node<'a>) -> Option<Self> {
        let kind = node.kind();
        let is_number = matches!(
            kind,
            Kind::ShortInteger | Kind::ShortFraction | Kind::LongNumber
        );
        is_number.then(|| Self {
            literal: node.text(),
            kind,
        })
    }

    pub(super) fn exact(self) -> Decimal {
        Decimal::of(self.literal)
    }

    #[inline]
    fn float(self) -> f64 {
        let float: f64 = self.literal.parse().unwrap_or_default();
        float.clamp(f64::MIN, f64::MAX)
    }

    /// The value as an integer, where it is one that a float might not hold.
    #[inline]
    fn integer<T: FromStr>(self) -> Option<T> {
        match self.kind {
            Kind::ShortInteger => self.literal.parse().ok(),
            Kind::LongNumber if self.float().abs() >= 1e15 => self.exact().to_string().parse().ok(),
            _ => None,
        }
    }

    /// A 64-bit integer, else the nearest finite float.
    pub(super) fn rounded(self) -> serde_json::Number {
        let integer = self.as_u64().map(Into::into);
        let integer = integer.or_else(|| self.as_i64().map(Into::into));
        let number = integer.or_else(|| serde_json::Number::from_f64(self.float()));
        number.unwrap_or_else(|| 0.into())
    }

    fn equals(self, expected: &serde_json::Number) -> bool {
        expected.as_f64() == Some(self.float())
            && (self.kind != Kind::LongNumber || self.exact() == Decimal::of(&expected.to_string()))
    }
}

impl JsonNumber for Number<'_> {
    #[inline]
    fn as_u64(&self) -> Option<u64> {
        self.integer()
    }

    #[inline]
    fn as_i64(&self) -> Option<i64> {
        self.integer()
    }

    #[inline]
    fn as_f64(&self) -> Option<f64> {
        Some(self.float())
    }

    fn as_str(&self) -> Cow<'_, str> {
        self.literal.into()
    }

    fn to_number(&self) -> Cow<'_, serde_json::Number> {
        Cow::Owned(self.rounded())
    }

    #[inline]
    fn is_integer(&self) -> bool {
        self.kind == Kind::ShortInteger || self.exact().is_whole()
    }

    fn is_written_as_integer(&self) -> bool {
        !self.literal.contains(['.', 'e', 'E'])
    }
}
