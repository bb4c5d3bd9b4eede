//! A masked text as a Python string, with one copy of it in memory.

use std::borrow::Cow;

use elitea_policy::guardrail::{Replacement, replaced};
use pyo3::prelude::*;
use pyo3::types::{PySlice, PyString, PyTuple};

use crate::halves::{self, Halves};

/// A part of this size stays in the processor's cache, and its memory is used again for the next.
const PART_BYTES: usize = 64 << 10;
/// With markers closer together than this, an object for each part costs more than it saves.
const LEAST_BYTES_PER_MARKER: usize = 1024;

/// `given`, which reads as `text`, with the replacements made. With none it is `given` itself.
#[inline]
pub(crate) fn string<'py>(
    given: &Bound<'py, PyString>,
    text: Cow<'_, str>,
    replacements: &[Replacement],
    halves: &Halves,
) -> PyResult<Bound<'py, PyString>> {
    if replacements.is_empty() {
        return Ok(given.clone());
    }
    let least_to_splice = PART_BYTES.max(replacements.len() * LEAST_BYTES_PER_MARKER);
    // A subclass may slice in its own way.
    let is_plain = given.is_exact_instance_of::<PyString>();
    match text {
        Cow::Borrowed(text) if is_plain && text.len() > least_to_splice => {
            spliced(given, text, replacements)
        }
        text => {
            let masked = replaced(&text, replacements);
            halves::string(given.py(), &masked, halves.has_stand_ins())
        }
    }
}

/// `str.join` would want every part in memory beside the result. `%` takes them one at a time.
fn spliced<'py>(
    given: &Bound<'py, PyString>,
    text: &str,
    replacements: &[Replacement],
) -> PyResult<Bound<'py, PyString>> {
    let (py, is_ascii) = (given.py(), given.len()? == text.len());
    let characters = |part: &str| match is_ascii {
        true => part.len() as isize,
        false => part.chars().count() as isize,
    };
    let end = Replacement {
        span: text.len()..text.len(),
        text: String::new(),
    };
    let (mut parts, mut byte, mut character) = (Vec::new(), 0, 0);
    for Replacement { span, text: marker } in replacements.iter().chain([&end]) {
        while byte < span.start {
            let next = text.floor_char_boundary(span.start.min(byte + PART_BYTES));
            let stop = character + characters(&text[byte..next]);
            let slice = PySlice::new(py, character, stop, 1).unbind();
            parts.push(Bound::new(py, Part(given.clone().unbind(), slice))?.into_any());
            (byte, character) = (next, stop);
        }
        parts.push(PyString::new(py, marker).into_any());
        (byte, character) = (span.end, character + characters(&text[span.clone()]));
    }
    let format = PyString::new(py, &"%s".repeat(parts.len()));
    Ok(format.rem(PyTuple::new(py, parts)?)?.cast_into()?)
}

/// A slice of a string, which is copied only when it is asked for.
#[pyclass(frozen)]
struct Part(Py<PyString>, Py<PySlice>);

#[pymethods]
impl Part {
    fn __str__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.0.bind(py).get_item(&self.1)
    }
}
