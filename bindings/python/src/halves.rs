//! Text that holds half of a surrogate pair, which Python allows and Rust does not.
//!
//! Each lone half goes through the engine as a private-use character, and is itself again after.

use std::borrow::Cow;
use std::ops::Range;

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString};

use crate::convert::utf16;

const HIGH_HALVES: Range<u16> = 0xD800..0xDC00;
/// From a half to its stand-in, the last 2048 code points.
const SHIFT: u32 = 0x10_F800 - 0xD800;

/// Carries the halves of one text, or of one stream of chunks.
#[derive(Default)]
pub(crate) struct Halves {
    /// A high half at the end of a chunk, whose low half may start the next.
    held: Option<u16>,
    has_stand_ins: bool,
}

impl Halves {
    /// Reads a whole text.
    #[inline]
    pub(crate) fn text<'a>(&mut self, string: &'a Bound<'_, PyString>) -> PyResult<Cow<'a, str>> {
        match string.to_str() {
            Ok(text) => Ok(text.into()),
            Err(_) => Ok(self.decode(utf16(string)?).into()),
        }
    }

    /// Whether the next chunk needs no joining.
    pub(crate) fn is_clear(&self) -> bool {
        self.held.is_none()
    }

    /// Reads a chunk that more may follow.
    pub(crate) fn chunk(&mut self, units: impl IntoIterator<Item = u16>) -> String {
        let mut units: Vec<_> = self.held.take().into_iter().chain(units).collect();
        self.held = units.pop_if(|last| HIGH_HALVES.contains(last));
        self.decode(units)
    }

    /// What is still held when no more follows.
    pub(crate) fn rest(&mut self) -> String {
        let held = self.held.take();
        self.decode(held)
    }

    /// Whether the engine's text must go through [`string`].
    pub(crate) fn has_stand_ins(&self) -> bool {
        self.has_stand_ins
    }

    fn decode(&mut self, units: impl IntoIterator<Item = u16>) -> String {
        let mut stand_in = |half: u16| {
            self.has_stand_ins = true;
            char::from_u32(u32::from(half) + SHIFT).unwrap_or(char::REPLACEMENT_CHARACTER)
        };
        char::decode_utf16(units)
            .map(|read| read.unwrap_or_else(|lone| stand_in(lone.unpaired_surrogate())))
            .collect()
    }
}

/// The engine's text as a Python string.
#[inline]
pub(crate) fn string<'py>(
    py: Python<'py>,
    text: &str,
    has_stand_ins: bool,
) -> PyResult<Bound<'py, PyString>> {
    if !has_stand_ins {
        return Ok(PyString::new(py, text));
    }
    let points = text.chars().map(|character| match u32::from(character) {
        point @ 0x10_F800.. => point - SHIFT,
        point => point,
    });
    let bytes = PyBytes::new(py, &points.flat_map(u32::to_le_bytes).collect::<Vec<_>>());
    PyString::from_encoded_object(&bytes, Some(c"utf-32-le"), Some(c"surrogatepass"))
}
