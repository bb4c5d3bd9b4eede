//! A masked text as a Python string, with one copy of it in memory.

use elitea_policy::guardrail::{Replacement, replaced_parts};
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::halves::{self, Halves};

const LEAST_CHUNK_BYTES: usize = 256 << 10;
/// Keeps the time linear where the allocator moves a string to grow it.
const CHUNKS: usize = 32;

/// `given`, which reads as `text`, with the replacements made. With none it is `given` itself.
#[inline]
pub(crate) fn string<'py>(
    given: &Bound<'py, PyString>,
    text: &str,
    replacements: &[Replacement],
    halves: &Halves,
) -> PyResult<Bound<'py, PyString>> {
    if replacements.is_empty() {
        return Ok(given.clone());
    }
    let decoded = |chunk: &str| halves::string(given.py(), chunk, halves.has_stand_ins());
    let length: usize = replaced_parts(text, replacements).map(str::len).sum();
    let room = LEAST_CHUNK_BYTES.max(length / CHUNKS);
    let (mut masked, mut chunk) = (decoded("")?, String::with_capacity(room.min(length)));
    for mut part in replaced_parts(text, replacements) {
        while chunk.len() + part.len() > room {
            let (fits, rest) = part.split_at(part.floor_char_boundary(room - chunk.len()));
            chunk.push_str(fits);
            masked = appended(masked, &decoded(&chunk)?)?;
            chunk.clear();
            part = rest;
        }
        chunk.push_str(part);
    }
    appended(masked, &decoded(&chunk)?)
}

/// `left + right`, in the memory of `left` if nothing else refers to it.
#[expect(unsafe_code, reason = "PyO3 has no safe form of this call")]
fn appended<'py>(
    left: Bound<'py, PyString>,
    right: &Bound<'py, PyString>,
) -> PyResult<Bound<'py, PyString>> {
    let mut string = left.into_ptr();
    // SAFETY: the thread is attached and both are strings. The call takes over our reference in
    // `string`, and leaves there a new one, or null with an exception set.
    let joined = unsafe {
        ffi::PyUnicode_Append(&raw mut string, right.as_ptr());
        Bound::from_owned_ptr_or_err(right.py(), string)
    };
    Ok(joined?.cast_into()?)
}
