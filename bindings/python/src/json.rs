//! Python values as canonical JSON, and their digests.

use std::borrow::Cow;

use elitea_policy::arguments::{self, CanonicalWriter, JsonFault};
use elitea_policy::{PolicyError, Refusal, sha256_digest};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyMapping, PyString, PyTuple, PyType};
use smallvec::SmallVec;

use crate::error::{Error, Result};
use crate::gil;

/// The `sha256:` digest that an approval is bound to.
///
/// `arguments` are native values, or the model's JSON text. Key order and layout do not count.
/// NaN, a repeated key or a lone surrogate raises `PolicyError`.
#[pyfunction]
pub(crate) fn argument_digest(arguments: &Bound<'_, PyAny>) -> Result<String> {
    let py = arguments.py();
    if let Ok(text) = arguments.cast::<PyString>() {
        let text = strict(text)?;
        return Ok(gil::sized(py, text.len(), || {
            arguments::argument_digest(text)
        })?);
    }
    let writer = written(arguments)?;
    let canonical = writer.as_str();
    Ok(gil::sized(py, canonical.len(), || sha256_digest(canonical)))
}

/// Arguments as JSON text: a string as it is, anything else in canonical form.
#[pyfunction]
pub(crate) fn arguments_text<'a>(arguments: &'a Bound<'_, PyAny>) -> Result<Cow<'a, str>> {
    match arguments.cast::<PyString>() {
        Ok(text) => Ok(strict(text)?.into()),
        Err(_) => Ok(written(arguments)?.as_str().to_owned().into()),
    }
}

/// A setting that is given as native values or as JSON text.
pub(crate) fn setting(value: &Bound<'_, PyAny>) -> Result<serde_json::Value> {
    let strict = arguments::Arguments::parse(&arguments_text(value)?)?;
    serde_json::from_str(strict.canonical()).map_err(|_| JsonFault::NumberOutOfRange.into())
}

#[inline]
fn written(value: &Bound<'_, PyAny>) -> Result<CanonicalWriter> {
    let mut writer = CanonicalWriter::new();
    write(&mut writer, value)?;
    Ok(writer)
}

#[inline]
fn strict<'a>(string: &'a Bound<'_, PyString>) -> Result<&'a str> {
    string.to_str().map_err(|_| JsonFault::LoneSurrogate.into())
}

/// Exact types come first: under the stable ABI, each test for a subclass is a call.
fn write(writer: &mut CanonicalWriter, value: &Bound<'_, PyAny>) -> Result<()> {
    if let Ok(string) = value.cast_exact::<PyString>() {
        writer.string(strict(string)?);
    } else if let Ok(integer) = value.cast_exact::<PyInt>() {
        write_integer(writer, integer)?;
    } else if let Ok(dict) = value.cast_exact::<PyDict>() {
        write_dict(writer, dict)?;
    } else if let Ok(list) = value.cast_exact::<PyList>() {
        writer.array(list, |writer, item| write(writer, &item))?;
    } else if let Ok(float) = value.cast_exact::<PyFloat>() {
        writer.float(float.value())?;
    } else if let Ok(boolean) = value.cast_exact::<PyBool>() {
        writer.boolean(boolean.is_true());
    } else if value.is_none() {
        writer.null();
    } else {
        write_unusual(writer, value)?;
    }
    Ok(())
}

#[cold]
fn write_unusual(writer: &mut CanonicalWriter, value: &Bound<'_, PyAny>) -> Result<()> {
    if let Ok(string) = value.cast::<PyString>() {
        writer.string(strict(string)?);
    } else if let Ok(integer) = value.cast::<PyInt>() {
        write_integer(writer, integer)?;
    } else if let Ok(float) = value.cast::<PyFloat>() {
        writer.float(float.value())?;
    } else if value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>() {
        writer.array(value.try_iter()?, |writer, item| write(writer, &item?))?;
    } else if let Ok(mapping) = value.cast::<PyMapping>() {
        let dict = PyDict::new(value.py());
        dict.update(mapping)?;
        write_dict(writer, &dict)?;
    } else if value.is_instance(decimal(value.py())?)? {
        if !value.call_method0("is_finite")?.is_truthy()? {
            return Err(JsonFault::NotFinite.into());
        }
        writer.json(value.str()?.to_str()?)?;
    } else {
        return Err(not_json("value", value));
    }
    Ok(())
}

#[inline]
fn write_integer(writer: &mut CanonicalWriter, integer: &Bound<'_, PyInt>) -> Result<()> {
    match integer.extract() {
        Ok(small) => writer.integer(small),
        // `str` refuses an integer of more than 4300 digits, and `Decimal` does not.
        Err(_) => writer.json(decimal(integer.py())?.call1((integer,))?.str()?.to_str()?)?,
    }
    Ok(())
}

fn write_dict(writer: &mut CanonicalWriter, dict: &Bound<'_, PyDict>) -> Result<()> {
    let entries: SmallVec<_, 16> = dict.iter().collect();
    let mut members = SmallVec::<_, 16>::with_capacity(entries.len());
    for (key, value) in &entries {
        let string = key.cast_exact::<PyString>().ok();
        let string = string.or_else(|| key.cast().ok());
        members.push((strict(string.ok_or_else(|| not_json("key", key))?)?, value));
    }
    writer.object(&mut members, |writer, value| write(writer, value))
}

fn decimal(py: Python<'_>) -> PyResult<&Bound<'_, PyType>> {
    static DECIMAL: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    DECIMAL.import(py, "decimal", "Decimal")
}

#[derive(Debug, thiserror::Error)]
#[error("JSON has no {place} of type `{class}`")]
struct NotJson {
    place: &'static str,
    class: String,
}

impl Refusal for NotJson {
    fn code(&self) -> &'static str {
        "ARGUMENTS_INVALID"
    }

    fn reason(&self) -> Option<&'static str> {
        Some("not_json")
    }
}

#[cold]
fn not_json(place: &'static str, value: &Bound<'_, PyAny>) -> Error {
    match value.get_type().name() {
        Ok(class) => PolicyError::from(NotJson {
            place,
            class: class.to_string(),
        })
        .into(),
        Err(error) => error.into(),
    }
}
