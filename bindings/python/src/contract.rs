//! Output contracts.

use elitea_policy::PolicyError;
use elitea_policy::contract;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyString;

use crate::convert::{named, plain, record, text};
use crate::error::Result;
use crate::{gil, json};

/// A rule that a final answer must meet: a JSON Schema, an RE2 pattern or a format.
///
/// A bad contract raises `PolicyError` with the code `OUTPUT_CONTRACT_INVALID`.
#[pyclass(module = "elitea_policy", frozen, eq)]
#[derive(PartialEq)]
pub(crate) struct OutputContract(contract::OutputContract);

#[pymethods]
impl OutputContract {
    #[new]
    fn new(contract: &Bound<'_, PyAny>) -> Result<Self> {
        let compiled = contract::OutputContract::new(&json::setting(contract)?);
        Ok(Self(compiled.map_err(PolicyError::from)?))
    }

    /// Checks an answer. The result says where it fails, and holds none of its text.
    fn validate<'py>(&self, answer: &Bound<'py, PyString>) -> PyResult<Bound<'py, PyAny>> {
        static VALID: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let py = answer.py();
        let answer = text(answer)?;
        let validation = gil::sized(py, answer.len(), || self.0.validate(&answer));
        let build = || record(py, "Validation", &validation);
        if !validation.valid {
            return build();
        }
        let valid = VALID.get_or_try_init(py, || build().map(Bound::unbind))?;
        Ok(valid.bind(py).clone())
    }

    /// The message that asks the model to answer again, or `None` if the answer is valid.
    fn retry_message(&self, answer: &Bound<'_, PyString>) -> PyResult<Option<String>> {
        let validation = self.0.validate(&text(answer)?);
        Ok((!validation.valid).then(|| self.0.retry_message(&validation)))
    }

    /// What makes `openai` or `anthropic` follow this contract, or `None` if it cannot.
    fn response_format<'py>(&self, py: Python<'py>, provider: &str) -> Result<Bound<'py, PyAny>> {
        Ok(plain(py, &self.0.response_format(named(provider)?))?)
    }

    /// Whether the schema fits the providers' strict mode.
    #[getter]
    fn strict(&self) -> bool {
        self.0.is_strict()
    }

    /// The mapping that the contract was made from.
    fn to_dict<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        plain(py, self.0.stored())
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyAny>,)> {
        Ok((self.to_dict(py)?,))
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        Ok(format!("OutputContract({})", self.to_dict(py)?.repr()?))
    }
}
