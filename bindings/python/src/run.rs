//! A run behind a lock.

use std::sync::Mutex;

use elitea_policy::run::{self, OfferedTool};
use elitea_policy::{PolicyError, Timestamp};
use elitea_policy_ffi::steps::{self, HostCall};
use elitea_policy_ffi::{self as ffi, Conversation, Data, HostReply};
use pyo3::prelude::*;
use pyo3::types::PyString;
use serde::Serialize;

use crate::convert::{plain, text};
use crate::data::Object;
use crate::error::Result;
use crate::gil;
use crate::guardrail::Guardrail;
use crate::policy::Policy;

type Answer<'py> = Result<Bound<'py, PyAny>>;
type Text<'py> = Bound<'py, PyString>;

/// The state of `elitea_policy.Run`. Each `more` is JSON, and each `now` is in seconds since 1970.
#[pyclass(module = "elitea_policy._native", frozen)]
pub(crate) struct Run(Mutex<run::Run>);

impl Run {
    fn answer<'py, T: Serialize + Send>(
        &self,
        py: Python<'py>,
        bytes: usize,
        step: impl FnOnce(&mut run::Run) -> std::result::Result<T, PolicyError> + Send,
    ) -> Answer<'py> {
        Ok(plain(py, &gil::locked(py, &self.0, bytes, step)?)?)
    }
}

#[pymethods]
impl Run {
    #[staticmethod]
    fn start(
        policy: &Policy,
        tier: &str,
        run_id: &str,
        more: Option<&str>,
        now: f64,
    ) -> Result<Self> {
        let run = steps::start(&policy.0, tier, run_id, more, time(now)?)?;
        Ok(Self(run.into()))
    }

    #[staticmethod]
    fn from_json(policy: &Policy, saved: &str, restarted: bool) -> Result<Self> {
        let run = if restarted {
            policy.0.restore_run(saved)
        } else {
            run::Run::from_json(&policy.0, saved)
        };
        Ok(Self(run?.into()))
    }

    #[expect(clippy::too_many_arguments, reason = "they are the step's own")]
    fn before_model<'py>(
        &self,
        agent: u32,
        model: &str,
        instructions: Text<'py>,
        messages: Bound<'py, PyAny>,
        tools: Vec<Bound<'py, PyAny>>,
        more: Option<&str>,
        now: f64,
    ) -> Answer<'py> {
        let call = HostCall {
            agent,
            model,
            instructions: &text(&instructions)?,
            conversation: Conversation::read(&Object(messages))?,
            tools: tools.into_iter().map(offered).collect::<Result<_>>()?,
        };
        let bytes = call.instructions.len() + call.conversation.bytes();
        self.answer(instructions.py(), bytes, |run| {
            steps::before_model(run, call, more, time(now)?)
        })
    }

    fn after_model<'py>(
        &self,
        ticket: u64,
        reply: Bound<'py, PyAny>,
        more: Option<&str>,
        now: f64,
    ) -> Answer<'py> {
        let (py, reply) = (reply.py(), HostReply::read(&Object(reply), more)?);
        self.answer(py, reply.bytes(), |run| {
            steps::after_model(run, ticket, reply, time(now)?)
        })
    }

    #[expect(clippy::too_many_arguments, reason = "they are the step's own")]
    fn before_tool<'py>(
        &self,
        agent: u32,
        call_id: Text<'py>,
        toolkit: &str,
        tool: Text<'py>,
        arguments: &str,
        more: Option<&str>,
        now: f64,
    ) -> Answer<'py> {
        let call = [&*text(&call_id)?, toolkit, &*text(&tool)?, arguments];
        self.answer(tool.py(), arguments.len(), |run| {
            steps::before_tool(run, agent, call, more, time(now)?)
        })
    }

    fn after_tool<'py>(
        &self,
        ticket: u64,
        content: Text<'py>,
        more: Option<&str>,
        now: f64,
    ) -> Answer<'py> {
        let (py, content) = (content.py(), text(&content)?);
        self.answer(py, content.len(), |run| {
            steps::after_tool(run, ticket, &content, more, time(now)?)
        })
    }

    fn call<'py>(&self, operation: &str, request: Text<'py>, now: f64) -> Answer<'py> {
        let (py, request) = (request.py(), text(&request)?);
        self.answer(py, request.len(), |run| {
            ffi::call_run(run, operation, &request, time(now)?)
        })
    }

    fn guardrail(&self, py: Python<'_>, request: &str) -> Result<Guardrail> {
        Ok(Guardrail {
            detectors: gil::locked(py, &self.0, 0, |run| ffi::run_guardrail(run, request))?,
            recipe: None,
        })
    }
}

/// The edits that a guardrail makes to messages, outside any run.
#[pyfunction]
pub(crate) fn screen<'py>(guardrail: &Guardrail, messages: Bound<'py, PyAny>) -> Answer<'py> {
    let (py, conversation) = (messages.py(), Conversation::read(&Object(messages))?);
    let (bytes, detectors) = (conversation.bytes(), &guardrail.detectors);
    let edits = gil::sized(py, bytes, || conversation.screen(detectors))?;
    Ok(plain(py, &edits)?)
}

/// A float holds the time of day to the microsecond, and no finer.
fn time(seconds: f64) -> std::result::Result<Timestamp, PolicyError> {
    let micros = seconds.is_finite().then(|| (seconds * 1e6).round() as i64);
    let time = micros.and_then(|micros| Timestamp::from_microsecond(micros).ok());
    time.ok_or_else(|| ffi::invalid_argument("the clock must return seconds since 1970"))
}

fn offered(tool: Bound<'_, PyAny>) -> Result<OfferedTool> {
    let tool = Object(tool);
    let name = |key| -> Result<Option<String>> {
        Ok(tool.member(key)?.and_then(|name| name.0.extract().ok()))
    };
    Ok(OfferedTool {
        toolkit: name("toolkit")?.unwrap_or_default(),
        toolkit_name: name("toolkit_name")?,
        name: name("name")?.unwrap_or_default(),
    })
}
