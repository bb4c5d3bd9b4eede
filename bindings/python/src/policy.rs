//! A loaded policy: the hot `decide`, and the door to every cold operation.

use std::path::PathBuf;

use elitea_policy::PolicyError;
use elitea_policy::approval::Call;
use elitea_policy::tools::ToolRef;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyString, PyTuple};

use crate::convert::{named, text};
use crate::decision::Decision;
use crate::error::{Error, Result};
use crate::guardrail::Guardrail;
use crate::{gil, json};

/// The compiled half of `elitea_policy.Policy`.
#[pyclass(module = "elitea_policy._native", frozen, subclass)]
pub(crate) struct Policy(pub(crate) elitea_policy::Policy);

#[pymethods]
impl Policy {
    /// Taking a path or `None` for the defaults would leave the caller with no policy.
    #[new]
    #[pyo3(signature = (*loaded))]
    fn new(loaded: &Bound<'_, PyTuple>) -> PyResult<Self> {
        if loaded.is_empty() {
            return Ok(Self(elitea_policy::Policy::default()));
        }
        let advice = "`Policy()` takes nothing; use `Policy.load` or `Policy.from_yaml`";
        let loaded = loaded.extract::<(Bound<'_, Self>,)>();
        let (loaded,) = loaded.map_err(|_| PyTypeError::new_err(advice))?;
        Ok(Self(loaded.get().0.clone()))
    }

    #[staticmethod]
    fn _parse(yaml: &Bound<'_, PyString>) -> Result<Self> {
        let (py, yaml) = (yaml.py(), text(yaml)?);
        let load = || elitea_policy::Policy::from_yaml(&yaml).map_err(PolicyError::from);
        Ok(Self(gil::sized(py, yaml.len(), load)?))
    }

    #[staticmethod]
    fn _load(py: Python<'_>, path: PathBuf) -> Result<Self> {
        Ok(Self(py.detach(|| elitea_policy_ffi::load_policy(&path))?))
    }

    /// Decides whether a tool call may run, needs a person, or is denied.
    ///
    /// `toolkit` is a name under the policy's `toolkits`, or a toolkit type; with a type, give the
    /// toolkit's own name as `toolkit_name`. `arguments` are native values or JSON text; missing or
    /// unreadable ones never satisfy a rule's `unless`. `after_read` says that a tool has returned
    /// a result in this turn. `pinned` is the category that an MCP tool was approved with. A
    /// `direct` call comes from outside any run, and may only read.
    #[pyo3(signature = (
        toolkit, tool, tier, *, toolkit_name = None, arguments = None, after_read = false,
        pinned = None, host_requires_approval = false, direct = false,
    ))]
    #[expect(clippy::too_many_arguments, reason = "they are Python keywords")]
    fn decide(
        &self,
        py: Python<'_>,
        toolkit: &Bound<'_, PyString>,
        tool: &Bound<'_, PyString>,
        tier: &str,
        toolkit_name: Option<&str>,
        arguments: Option<&Bound<'_, PyAny>>,
        after_read: bool,
        pinned: Option<&str>,
        host_requires_approval: bool,
        direct: bool,
    ) -> Result<Decision> {
        let arguments = match arguments.map(json::arguments_text) {
            Some(Ok(text)) => Some(text),
            None | Some(Err(Error::Refused(_))) => None,
            Some(Err(error)) => return Err(error),
        };
        let (toolkit, name) = (text(toolkit)?, text(tool)?);
        let call = Call {
            tool: ToolRef {
                toolkit: &toolkit,
                toolkit_name,
                name: &name,
                pinned: pinned.map(named).transpose()?,
            },
            tier: tier.parse()?,
            arguments: arguments.as_deref(),
            after_read,
            host_requires_approval,
            direct,
        };
        let bytes = call.arguments.map_or(0, str::len);
        Ok(Decision(gil::sized(py, bytes, || self.0.decide(&call))))
    }

    /// The digest of the policy's content. Comments, layout and key order do not change it.
    #[getter]
    fn digest(&self) -> &str {
        self.0.digest()
    }

    /// The text that the policy was loaded from.
    #[getter]
    fn source(&self) -> &str {
        self.0.source()
    }

    fn _guardrail(this: &Bound<'_, Self>, stage: &str, caller: &str) -> Result<Guardrail> {
        let recipe = (this.getattr("_guardrail")?, (stage, caller)).into_pyobject(this.py())?;
        Ok(Guardrail {
            detectors: elitea_policy_ffi::policy_guardrail(&this.get().0, stage, caller)?,
            recipe: Some(recipe.unbind()),
        })
    }

    fn _disclose(
        &self,
        py: Python<'_>,
        toolkit: &str,
        tool: &str,
        arguments: &str,
        run_id: &str,
        more: Option<&str>,
    ) -> Result<String> {
        let call = [toolkit, tool, arguments, run_id];
        let mark = || elitea_policy_ffi::disclose(&self.0, call, more);
        Ok(gil::sized(py, arguments.len(), mark)?)
    }

    fn _call(&self, operation: &str, request: &Bound<'_, PyString>) -> Result<String> {
        let (py, request) = (request.py(), text(request)?);
        let answer = || elitea_policy_ffi::call(&self.0, operation, &request);
        // A short request can name many files.
        if operation.ends_with("_paths") {
            return Ok(gil::released(py, answer)?);
        }
        Ok(gil::sized(py, request.len(), answer)?)
    }
}

/// The counters of `elitea_policy.Throttle`.
#[pyclass(module = "elitea_policy._native", frozen)]
pub(crate) struct Throttle(elitea_policy_ffi::Throttle);

#[pymethods]
impl Throttle {
    #[new]
    fn new(policy: &Policy) -> Self {
        Self(elitea_policy_ffi::Throttle::new(policy.0.clone()))
    }

    fn _call(&self, operation: &str, request: &str) -> Result<String> {
        Ok(self.0.call(operation, request)?)
    }
}
