//! Text and records between Python and Rust.

use std::borrow::Cow;

use elitea_policy::PolicyError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBytes, PyString, PyTuple};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde::de::value::StrDeserializer;

/// A string's text, borrowed. Halves of a surrogate pair rejoin, and a lone half reads as U+FFFD.
#[inline]
pub(crate) fn text<'a>(string: &'a Bound<'_, PyString>) -> PyResult<Cow<'a, str>> {
    match string.to_str() {
        Ok(text) => Ok(text.into()),
        Err(_) => Ok(String::from_utf16_lossy(&utf16(string)?).into()),
    }
}

#[cold]
pub(crate) fn utf16(string: &Bound<'_, PyString>) -> PyResult<Vec<u16>> {
    let encode = intern!(string.py(), "encode");
    let bytes = string.call_method1(encode, ("utf-16-le", "surrogatepass"))?;
    let (units, _) = bytes.cast::<PyBytes>()?.as_bytes().as_chunks();
    Ok(units.iter().copied().map(u16::from_le_bytes).collect())
}

/// A value as dicts, lists and scalars.
pub(crate) fn plain<'py>(py: Python<'py>, value: &impl Serialize) -> PyResult<Bound<'py, PyAny>> {
    Ok(pythonize::pythonize(py, value)?)
}

/// A value as the package's class of that name.
pub(crate) fn record<'py>(
    py: Python<'py>,
    class: &str,
    value: &impl Serialize,
) -> PyResult<Bound<'py, PyAny>> {
    static DECODE: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let decode = DECODE.import(py, "elitea_policy._wire", "decode")?;
    let class = py.import("elitea_policy")?.getattr(class)?;
    decode.call1((class, plain(py, value)?))
}

/// A list of [`record`]s.
pub(crate) fn records<'py>(
    py: Python<'py>,
    class: &str,
    values: &[impl Serialize],
) -> PyResult<Bound<'py, PyAny>> {
    let records = values.iter().map(|value| record(py, class, value));
    records.collect::<PyResult<Vec<_>>>()?.into_pyobject(py)
}

/// The values of these attributes.
pub(crate) fn fields<'py>(
    object: &Bound<'py, PyAny>,
    names: &[&str],
) -> PyResult<Bound<'py, PyTuple>> {
    let values = names.iter().map(|name| object.getattr(*name));
    PyTuple::new(object.py(), values.collect::<PyResult<Vec<_>>>()?)
}

/// `Class(field=value, ...)`.
pub(crate) fn repr(object: &Bound<'_, PyAny>, fields: &[&str]) -> PyResult<String> {
    let field = |name: &&str| Ok(format!("{name}={}", object.getattr(*name)?.repr()?));
    let fields = fields.iter().map(field).collect::<PyResult<Vec<_>>>()?;
    let class = object.get_type().name()?;
    Ok(format!("{class}({})", fields.join(", ")))
}

/// The variant of an enum that has this name on the wire.
pub(crate) fn named<T: DeserializeOwned>(name: &str) -> Result<T, PolicyError> {
    T::deserialize(StrDeserializer::<serde::de::value::Error>::new(name))
        .map_err(|error| elitea_policy_ffi::invalid_argument(error.to_string()))
}
