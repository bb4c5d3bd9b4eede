//! The canonical form: compact, keys in byte order, the fewest escapes.

use core::fmt::NumBuffer;
use std::cmp::Ordering;

use serde_json::Value;
use smallvec::SmallVec;

use super::{
    Decimal, Document, JsonError, JsonFault, Kind, MAX_BYTES, MAX_DEPTH, Node, find_special,
};

/// How the numbers of a text are copied.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Numbers {
    AsWritten,
    /// One spelling for each value.
    ByValue,
}

/// Writes one native value as canonical JSON, with no tree in between.
///
/// Call one method for the root. [`array`](Self::array) and [`object`](Self::object) call back
/// for each child, and the callback calls one method in turn. After an error,
/// [`clear`](Self::clear) the writer or drop it.
///
/// ```
/// use elitea_policy::arguments::{CanonicalWriter, JsonError};
///
/// let mut writer = CanonicalWriter::new();
/// writer.object(&mut [("b", 1.0), ("a", 0.5)], |writer, &value| writer.float(value))?;
/// assert_eq!(writer.as_str(), r#"{"a":0.5,"b":1}"#);
/// # Ok::<(), JsonError>(())
/// ```
#[derive(Debug, Default)]
pub struct CanonicalWriter {
    text: String,
    depth: usize,
}

impl CanonicalWriter {
    /// A writer with room for a typical tool call.
    pub fn new() -> Self {
        Self::with_capacity(1000)
    }

    pub(crate) fn with_capacity(bytes: usize) -> Self {
        Self {
            text: String::with_capacity(bytes),
            depth: 0,
        }
    }

    /// Starts again and keeps the buffer.
    pub fn clear(&mut self) {
        self.text.clear();
        self.depth = 0;
    }

    /// What has been written.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub(crate) fn into_string(self) -> String {
        self.text
    }

    /// Writes `null`.
    #[inline]
    pub fn null(&mut self) {
        self.text.push_str("null");
    }

    /// Writes `true` or `false`.
    #[inline]
    pub fn boolean(&mut self, value: bool) {
        self.text.push_str(if value { "true" } else { "false" });
    }

    /// Writes an integer. For a larger one, give its digits to [`json`](Self::json).
    #[inline]
    pub fn integer(&mut self, value: i64) {
        self.text.push_str(value.format_into(&mut NumBuffer::new()));
    }

    /// Writes a float as JavaScript does, in the fewest digits that read back as the same float:
    /// `1.0` is `1`, `-0.0` is `0`, and exponents start at `1e+21` and `1e-7`.
    ///
    /// # Errors
    /// NaN and the infinities.
    #[inline]
    pub fn float(&mut self, value: f64) -> Result<(), JsonError> {
        if !value.is_finite() {
            return Err(JsonFault::NotFinite.into());
        }
        let whole = value as i64;
        if value.abs() < 1e15 && whole as f64 == value {
            self.integer(whole);
            return Ok(());
        }
        let mut buffer = zmij::Buffer::new();
        let shortest = buffer.format_finite(value);
        if (1e-4..1e15).contains(&value.abs()) {
            self.text.push_str(shortest);
        } else {
            self.text.push_str(&Decimal::of(shortest).to_string());
        }
        Ok(())
    }

    /// Writes a string.
    #[inline]
    pub fn string(&mut self, value: &str) {
        self.text.push('"');
        match find_special(value.as_bytes(), 0) {
            end if end == value.len() => self.text.push_str(value),
            special => self.escape(value, special),
        }
        self.text.push('"');
    }

    fn escape(&mut self, value: &str, mut special: usize) {
        let mut run = 0;
        while let Some(&byte) = value.as_bytes().get(special) {
            self.text.push_str(&value[run..special]);
            match byte {
                b'"' => self.text.push_str("\\\""),
                b'\\' => self.text.push_str("\\\\"),
                b'\n' => self.text.push_str("\\n"),
                b'\r' => self.text.push_str("\\r"),
                b'\t' => self.text.push_str("\\t"),
                0x08 => self.text.push_str("\\b"),
                0x0C => self.text.push_str("\\f"),
                _ => self.text.push_str(&format!("\\u{byte:04x}")),
            }
            run = special + 1;
            special = find_special(value.as_bytes(), run);
        }
        self.text.push_str(&value[run..]);
    }

    /// Writes a value given as JSON text, such as a big integer. Its numbers keep their digits.
    ///
    /// # Errors
    /// Text that is not strict JSON.
    pub fn json(&mut self, text: &str) -> Result<(), JsonError> {
        self.node(Document::parse(text)?.root(), Numbers::AsWritten)
    }

    /// Writes an array, calling `write` for each item.
    ///
    /// # Errors
    /// Those of `write`, and nesting or size past the limits.
    #[inline]
    pub fn array<T, E: From<JsonError>>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        write: impl FnMut(&mut Self, T) -> Result<(), E>,
    ) -> Result<(), E> {
        self.container(['[', ']'], items, write)
    }

    /// Sorts `members` by key and writes them as an object, calling `write` for each value.
    ///
    /// # Errors
    /// Those of `write`, two equal keys, and nesting or size past the limits.
    #[inline]
    pub fn object<K: AsRef<str>, V, E: From<JsonError>>(
        &mut self,
        members: &mut [(K, V)],
        mut write: impl FnMut(&mut Self, &V) -> Result<(), E>,
    ) -> Result<(), E> {
        // A sort has to compare every two keys that end up side by side.
        let mut repeated = false;
        members.sort_unstable_by(|(a, _), (b, _)| {
            let order = byte_order(a.as_ref(), b.as_ref());
            repeated |= order.is_eq();
            order
        });
        let equal = |[(a, _), (b, _)]: &[(K, V); 2]| a.as_ref() == b.as_ref();
        if repeated && members.array_windows().any(equal) {
            return Err(JsonError::from(JsonFault::DuplicateKey).into());
        }
        self.container(['{', '}'], &*members, |writer, (key, value)| {
            writer.string(key.as_ref());
            writer.text.push(':');
            write(writer, value)
        })
    }

    #[inline]
    fn container<T, E: From<JsonError>>(
        &mut self,
        [open, close]: [char; 2],
        children: impl IntoIterator<Item = T>,
        mut write: impl FnMut(&mut Self, T) -> Result<(), E>,
    ) -> Result<(), E> {
        if self.depth == MAX_DEPTH {
            return Err(JsonError::from(JsonFault::TooDeep).into());
        }
        self.depth += 1;
        self.text.push(open);
        for (position, child) in children.into_iter().enumerate() {
            if position > 0 {
                self.text.push(',');
            }
            write(self, child)?;
            // Native values can share parts, so a small one can spell an endless text.
            if self.text.len() >= MAX_BYTES {
                return Err(JsonError::from(JsonFault::TooLarge).into());
            }
        }
        self.text.push(close);
        self.depth -= 1;
        Ok(())
    }

    pub(crate) fn node(&mut self, node: Node<'_>, numbers: Numbers) -> Result<(), JsonError> {
        match node.kind() {
            Kind::Object => {
                let mut members = SmallVec::<_, 12>::with_capacity(node.len());
                members.extend(node.members());
                return self.object(&mut members, |writer, &value| writer.node(value, numbers));
            }
            Kind::Array => {
                return self.array(node.items(), |writer, item| writer.node(item, numbers));
            }
            Kind::PlainString => self.text.extend(["\"", node.text(), "\""]),
            Kind::EscapedString => self.string(node.text()),
            Kind::ShortInteger | Kind::ShortFraction | Kind::LongNumber
                if numbers == Numbers::ByValue =>
            {
                self.text.push_str(&Decimal::of(node.text()).to_string());
            }
            _ => self.text.push_str(node.text()),
        }
        Ok(())
    }

    pub(crate) fn value(&mut self, value: &Value) -> Result<(), JsonError> {
        match value {
            Value::Null => self.null(),
            Value::Bool(value) => self.boolean(*value),
            Value::Number(number) => match number.as_f64() {
                Some(float) if number.is_f64() => self.float(float)?,
                _ => self.text.push_str(&number.to_string()),
            },
            Value::String(text) => self.string(text),
            Value::Array(items) => self.array(items, Self::value)?,
            Value::Object(members) => {
                let mut members: Vec<_> = members.iter().collect();
                self.object(&mut members, |writer, value| writer.value(value))?;
            }
        }
        Ok(())
    }
}

/// Keys mostly differ in the first byte, which saves a call to `memcmp`.
#[inline]
fn byte_order(a: &str, b: &str) -> Ordering {
    let first = |key: &str| key.bytes().next();
    first(a).cmp(&first(b)).then_with(|| a.cmp(b))
}
