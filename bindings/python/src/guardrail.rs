//! Guardrails over whole texts.

use elitea_policy::guardrail::{self, PieceKind, Report};
use elitea_policy::{PolicyError, document};
use elitea_policy_ffi::{check_step, read};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyString, PyTuple};

use crate::convert::{self, fields, named, record, records, repr};
use crate::error::Result;
use crate::halves::Halves;
use crate::stream::Stream;
use crate::{gil, json, masked};

const FIELDS: [&str; 4] = ["text", "blocked", "verdicts", "error"];

/// Detectors that mask, block or flag what they find in a text.
///
/// Make one from a single entry, `{"guardrail": {"stage": ..., "detectors": [...]}}`, or take a
/// policy's with `Policy.guardrail`. It calls no service itself: outside `check_with`, a remote
/// detector follows its fail mode.
#[pyclass(module = "elitea_policy", frozen)]
pub(crate) struct Guardrail {
    pub(crate) detectors: guardrail::Guardrail,
    /// What `pickle` calls to make it again, with the arguments.
    pub(crate) recipe: Option<Py<PyTuple>>,
}

#[pymethods]
impl Guardrail {
    #[new]
    fn new(entry: &Bound<'_, PyAny>) -> Result<Self> {
        let py = entry.py();
        let entry = json::setting(entry)?;
        let compiled = document::from_json(&entry).and_then(guardrail::Guardrail::new);
        let recipe = (py.get_type::<Self>(), (entry.to_string(),)).into_pyobject(py)?;
        Ok(Self {
            detectors: compiled.map_err(PolicyError::from)?,
            recipe: Some(recipe.unbind()),
        })
    }

    /// Checks a whole text. Its `kind` is `message`, `tool_result` or `arguments` (JSON text).
    #[pyo3(signature = (text, *, kind = None))]
    fn check(&self, text: &Bound<'_, PyString>, kind: Option<&str>) -> Result<Checked> {
        let kind = kind.map_or(Ok(PieceKind::Message), named)?;
        let (text, report) = check(&self.detectors, kind, text)?;
        Ok(Checked {
            text: text.unbind(),
            blocked: report.refusal().is_some(),
            evidence: Evidence::Unread(report),
        })
    }

    /// Checks a whole text, and has `classify` ask the remote detectors.
    ///
    /// It gets a `ClassifierCall` and returns the findings. If it raises or is late, the entry's
    /// fail mode decides.
    #[pyo3(signature = (text, classify, *, kind = None))]
    fn check_with<'py>(
        this: &Bound<'py, Self>,
        text: &Bound<'py, PyString>,
        classify: &Bound<'py, PyAny>,
        kind: Option<&str>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let driver = this.py().import("elitea_policy._classifier")?;
        driver.call_method1("check_with", (this, text, classify, kind))
    }

    fn _check_step<'py>(
        &self,
        text: &Bound<'py, PyString>,
        kind: Option<&str>,
        answered: &str,
    ) -> Result<Bound<'py, PyAny>> {
        let (py, text) = (text.py(), convert::text(text)?);
        let (kind, answered) = (kind.map_or(Ok(PieceKind::Message), named)?, read(answered)?);
        let step = || check_step(&self.detectors, kind, &text, answered);
        Ok(convert::plain(py, &gil::sized(py, text.len(), step))?)
    }

    /// Starts a check of one text that arrives in chunks.
    fn stream(&self) -> Stream {
        Stream::new(self.detectors.stream())
    }

    /// Whether no detector applies, so that every text passes.
    #[getter]
    fn is_empty(&self) -> bool {
        self.detectors.is_empty()
    }

    /// Whether a detector masks or blocks.
    #[getter]
    fn enforces(&self) -> bool {
        self.detectors.enforces()
    }

    fn __reduce__(&self) -> PyResult<&Py<PyTuple>> {
        let advice = || PyTypeError::new_err("pickle the run, and ask it for its guardrail again");
        self.recipe.as_ref().ok_or_else(advice)
    }

    fn __repr__(&self) -> String {
        let verdicts = self.detectors.check("").verdicts();
        let names = verdicts
            .iter()
            .map(|it| format!("{}.{}", it.row, it.detector));
        format!("<Guardrail [{}]>", names.collect::<Vec<_>>().join(", "))
    }
}

#[inline]
fn check<'py>(
    detectors: &guardrail::Guardrail,
    kind: PieceKind,
    given: &Bound<'py, PyString>,
) -> PyResult<(Bound<'py, PyString>, Report)> {
    let mut halves = Halves::default();
    let text = halves.text(given)?;
    let located = gil::sized(given.py(), text.len(), || detectors.locate(kind, &text));
    let masked = masked::string(given, &text, &located.replacements, &halves)?;
    Ok((masked, located.report))
}

/// The text with each secret that the built-in rules find replaced by a marker.
#[pyfunction]
pub(crate) fn mask_secrets<'py>(text: &Bound<'py, PyString>) -> PyResult<Bound<'py, PyString>> {
    Ok(check(guardrail::secrets_masker(), PieceKind::Message, text)?.0)
}

/// Most callers never read the verdicts, so they are built on first use.
enum Evidence {
    Unread(Report),
    Built {
        verdicts: Py<PyAny>,
        error: Py<PyAny>,
    },
}

/// What a guardrail made of a text.
#[pyclass(module = "elitea_policy", frozen)]
pub(crate) struct Checked {
    /// What may go on. It is empty when the text is blocked.
    #[pyo3(get)]
    text: Py<PyString>,
    /// Whether the text is refused, by a block or by a detector that failed closed.
    #[pyo3(get)]
    blocked: bool,
    evidence: Evidence,
}

#[pymethods]
impl Checked {
    #[new]
    fn new(text: Py<PyString>, blocked: bool, verdicts: Py<PyAny>, error: Py<PyAny>) -> Self {
        let evidence = Evidence::Built { verdicts, error };
        Self {
            text,
            blocked,
            evidence,
        }
    }

    /// One verdict for each detector that ran. None holds any of the text.
    #[getter]
    fn verdicts<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        match &self.evidence {
            Evidence::Unread(report) => records(py, "Verdict", &report.verdicts()),
            Evidence::Built { verdicts, .. } => Ok(verdicts.bind(py).clone()),
        }
    }

    /// The `PolicyError` that says why the text is blocked, or `None`.
    #[getter]
    fn error<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        match &self.evidence {
            Evidence::Unread(report) => (report.refusal().cloned())
                .map(|refusal| record(py, "PolicyError", &PolicyError::from(refusal)))
                .transpose(),
            Evidence::Built { error, .. } => Ok(Some(error.bind(py).clone())),
        }
    }

    fn __getnewargs__<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyTuple>> {
        fields(this, &FIELDS)
    }

    /// Leaves the text out: a detector that only flags has not made it safe for a log.
    fn __repr__(this: &Bound<'_, Self>) -> PyResult<String> {
        repr(this, &["blocked", "verdicts"])
    }
}
