//! The answer to a tool call. Its fields become Python objects only when they are read.

use elitea_policy::approval::{self, Effect};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyString, PyTuple};
use pythonize::depythonize;

use crate::convert::{fields, plain, repr};

const FIELDS: [&str; 4] = ["effect", "category", "approval_rule", "observed"];

/// The answer to a tool call. It is true only when the call is allowed.
#[pyclass(module = "elitea_policy", frozen, eq)]
#[derive(PartialEq)]
pub(crate) struct Decision(pub(crate) approval::Decision);

#[pymethods]
impl Decision {
    #[new]
    fn new(
        effect: &Bound<'_, PyAny>,
        category: &Bound<'_, PyAny>,
        approval_rule: &Bound<'_, PyAny>,
        observed: &Bound<'_, PyAny>,
    ) -> PyResult<Self> {
        Ok(Self(approval::Decision {
            effect: depythonize(effect)?,
            category: depythonize(category)?,
            approval_rule: depythonize(approval_rule)?,
            observed: depythonize(observed)?,
        }))
    }

    /// `allow`, `require_approval` or `deny`.
    #[getter]
    fn effect<'py>(&self, py: Python<'py>) -> &'py Bound<'py, PyString> {
        match self.0.effect {
            Effect::Allow => intern!(py, "allow"),
            Effect::RequireApproval => intern!(py, "require_approval"),
            Effect::Deny => intern!(py, "deny"),
        }
    }

    /// The tool's category, such as `external_send`.
    #[getter]
    fn category(&self) -> &'static str {
        self.0.category.as_str()
    }

    /// The first rule that has this effect, or `None` when the call is allowed.
    #[getter]
    fn approval_rule<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        plain(py, &self.0.approval_rule)
    }

    /// The rules in `observe` mode that matched, and what each would have done.
    #[getter]
    fn observed<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        plain(py, &self.0.observed)
    }

    /// The decision as JSON values.
    fn to_dict<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        plain(py, &self.0)
    }

    fn __bool__(&self) -> bool {
        self.0.effect == Effect::Allow
    }

    fn __getnewargs__<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyTuple>> {
        fields(this, &FIELDS)
    }

    fn __repr__(this: &Bound<'_, Self>) -> PyResult<String> {
        repr(this, &FIELDS)
    }
}
