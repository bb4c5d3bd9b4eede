//! A guardrail over a text that arrives in chunks.

use std::sync::Mutex;

use elitea_policy::guardrail;
use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::convert::{records, utf16};
use crate::error::Result;
use crate::gil;
use crate::halves::{self, Halves};

/// One text on its way through a guardrail.
///
/// The pieces that it returns join to exactly what `Guardrail.check` gives for the whole text. A
/// block raises `PolicyError`, then and on every later call.
#[pyclass(module = "elitea_policy", frozen)]
pub(crate) struct Stream(Mutex<(guardrail::Stream, Halves)>);

impl Stream {
    pub(crate) fn new(stream: guardrail::Stream) -> Self {
        Self(Mutex::new((stream, Halves::default())))
    }
}

#[pymethods]
impl Stream {
    /// Takes a chunk, and returns the text that is safe to show now. That may be none.
    fn push<'py>(&self, chunk: &Bound<'py, PyString>) -> Result<Bound<'py, PyString>> {
        let py = chunk.py();
        let (text, units) = match chunk.to_str() {
            Ok(text) => (text, Vec::new()),
            Err(_) => ("", utf16(chunk)?),
        };
        let bytes = text.len() + units.len();
        let (released, has_stand_ins) = gil::locked(py, &self.0, bytes, |(stream, halves)| {
            let released = if units.is_empty() && halves.is_clear() {
                stream.push(text)
            } else {
                stream.push(&halves.chunk(text.encode_utf16().chain(units)))
            };
            Ok((released?, halves.has_stand_ins()))
        })?;
        if !text.is_empty() && released == text {
            return Ok(chunk.clone());
        }
        Ok(halves::string(py, &released, has_stand_ins)?)
    }

    /// Ends the text, and returns what was still held back.
    fn finish<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyString>> {
        let (released, has_stand_ins) = gil::locked(py, &self.0, 0, |(stream, halves)| {
            stream.feed(&halves.rest());
            Ok((stream.finish()?, halves.has_stand_ins()))
        })?;
        Ok(halves::string(py, &released, has_stand_ins)?)
    }

    /// One verdict for each detector, over the text so far.
    #[getter]
    fn verdicts<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyAny>> {
        let verdicts = gil::locked(py, &self.0, 0, |(stream, _)| Ok(stream.verdicts()))?;
        Ok(records(py, "Verdict", &verdicts)?)
    }
}
