//! The native half of the `elitea_policy` Python package. It converts values and holds no rules.

mod contract;
mod convert;
mod data;
mod decision;
mod error;
mod gil;
mod guardrail;
mod halves;
mod json;
mod masked;
mod policy;
mod run;
mod stream;

use std::ffi::OsString;

use elitea_policy::untrusted;
use pyo3::prelude::*;
use pyo3::types::PyString;

use self::convert::{plain, text};
use self::halves::Halves;

/// glibc hands the buffers of a large call back to the system after each, and the next call pays
/// for fresh pages.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Wraps a tool result, with the number that the model may cite it by, if any.
#[pyfunction]
fn envelope<'py>(
    source: &Bound<'py, PyString>,
    content: &Bound<'py, PyString>,
    number: Option<u32>,
) -> PyResult<Bound<'py, PyString>> {
    let (py, mut halves) = (source.py(), Halves::default());
    let (source, content) = (text(source)?, halves.text(content)?);
    let wrapped = gil::sized(py, content.len(), || match number {
        Some(number) => untrusted::numbered_envelope(number, &source, &content),
        None => untrusted::envelope(&source, &content),
    });
    halves::string(py, &wrapped, halves.has_stand_ins())
}

/// Counts the citations in a Markdown answer, given the number of tool results of the turn.
///
/// Without sources there is no indicator.
#[pyfunction]
fn grounding<'py>(answer: &Bound<'py, PyString>, sources: u32) -> PyResult<Bound<'py, PyAny>> {
    let (py, answer) = (answer.py(), text(answer)?);
    let count = || elitea_policy::grounding::grounding(&answer, sources);
    plain(py, &gil::sized(py, answer.len(), count))
}

/// Runs the `elitea-policy` command and returns its exit status.
#[pyfunction]
fn command(py: Python<'_>, args: Vec<OsString>) -> u8 {
    py.detach(|| elitea_policy_cli::run(args))
}

/// The engine. Import from `elitea_policy` instead.
#[pymodule(gil_used = true)]
mod _native {
    #[pymodule_export]
    use super::{
        command,
        contract::OutputContract,
        decision::Decision,
        envelope,
        gil::before_fork,
        grounding,
        guardrail::{Checked, Guardrail, mask_secrets},
        json::{argument_digest, arguments_text},
        policy::{Policy, Throttle},
        run::{Run, screen},
        stream::Stream,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
