//! A run behind a lock. Text is typed natively; the rarely given options come as JSON.

use std::sync::Mutex;

use elitea_policy::run::{
    self, AgentId, CallKind, Message, ModelCall, Purpose, Reply, RequestedCall, Resolution,
    ToolCall, ToolResult,
};
use elitea_policy::tools::{Category, ToolRef};
use elitea_policy::{Money, PolicyError, Timestamp};
use elitea_policy_ffi::{invalid_argument, read};
use pyo3::prelude::*;
use pyo3::types::PyString;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::convert::{named, plain, text};
use crate::error::Result;
use crate::gil;
use crate::guardrail::Guardrail;
use crate::policy::Policy;

type Answer<'py> = Result<Bound<'py, PyAny>>;
type Text<'py> = Bound<'py, PyString>;
/// An id, a name and the arguments.
type CallParts<'py> = [Text<'py>; 3];
/// A role, the content, the calls and the id of the call that it answers.
type MessageParts<'py> = (Text<'py>, Text<'py>, Vec<CallParts<'py>>, Option<String>);

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ModelOptions {
    agent: AgentId,
    provider: Option<String>,
    purpose: Purpose,
    estimate: Money,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ToolOptions {
    agent: AgentId,
    toolkit_name: Option<String>,
    pinned: Option<Category>,
    kind: CallKind,
    host_requires_approval: bool,
    awaits_credential: bool,
    estimate: Money,
    pipeline_step: u64,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ResultOptions {
    failed: bool,
    records: Option<u64>,
    cost: Option<Money>,
}

/// The state of `elitea_policy.Run`. Each `now` is in seconds since 1970.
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
    fn start(policy: &Policy, options: &str, now: f64) -> Result<Self> {
        Ok(Self(policy.0.start_run(read(options)?, time(now)?)?.into()))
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

    fn before_model<'py>(
        &self,
        model: &str,
        instructions: Text<'py>,
        messages: Vec<MessageParts<'py>>,
        options: &str,
        now: f64,
    ) -> Answer<'py> {
        let (options, now) = (optional::<ModelOptions>(options)?, time(now)?);
        let call = ModelCall {
            model,
            instructions: &text(&instructions)?,
            messages: messages.iter().map(message).collect::<Result<_>>()?,
            tools: Vec::new(),
            provider: options.provider.as_deref(),
            purpose: options.purpose,
            estimate: options.estimate,
            agent: options.agent,
        };
        let bytes = (call.messages.iter()).map(|it| size(&it.content, &it.tool_calls));
        let bytes = bytes.sum::<usize>() + call.instructions.len();
        self.answer(instructions.py(), bytes, |run| run.before_model(call, now))
    }

    fn after_model<'py>(
        &self,
        ticket: u64,
        content: Text<'py>,
        calls: Vec<CallParts<'py>>,
        options: &str,
        now: f64,
    ) -> Answer<'py> {
        let reply = Reply {
            text: text(&content)?.into_owned(),
            tool_calls: requested(&calls)?,
            ..optional(options)?
        };
        let (bytes, now) = (size(&reply.text, &reply.tool_calls), time(now)?);
        self.answer(content.py(), bytes, |run| {
            run.after_model(ticket, reply, now)
        })
    }

    fn model_failed<'py>(&self, py: Python<'py>, ticket: u64, now: f64) -> Answer<'py> {
        self.answer(py, 0, |run| run.model_failed(ticket, time(now)?))
    }

    fn before_tool<'py>(
        &self,
        py: Python<'py>,
        toolkit: &str,
        call: CallParts<'py>,
        options: &str,
        now: f64,
    ) -> Answer<'py> {
        let options: ToolOptions = optional(options)?;
        let [id, name, arguments] = &call;
        let call = ToolCall {
            id: &text(id)?,
            tool: ToolRef {
                toolkit,
                toolkit_name: options.toolkit_name.as_deref(),
                name: &text(name)?,
                pinned: options.pinned,
            },
            arguments: arguments.to_str()?,
            kind: options.kind,
            host_requires_approval: options.host_requires_approval,
            awaits_credential: options.awaits_credential,
            estimate: options.estimate,
            pipeline_step: options.pipeline_step,
            agent: options.agent,
        };
        self.answer(py, call.arguments.len(), |run| {
            run.before_tool(&call, time(now)?)
        })
    }

    fn after_tool<'py>(
        &self,
        ticket: u64,
        content: Text<'py>,
        options: &str,
        now: f64,
    ) -> Answer<'py> {
        let ResultOptions {
            failed,
            records,
            cost,
        } = optional(options)?;
        let result = ToolResult {
            content: &text(&content)?,
            failed,
            records,
            cost,
        };
        let settle = |run: &mut run::Run| run.after_tool(ticket, &result, time(now)?);
        self.answer(content.py(), result.content.len(), settle)
    }

    /// Unless `claimed`, a decision that would use an approval up changes nothing and answers
    /// `{"claim": ...}`. The host then claims it, with no lock held, and calls again.
    fn resume<'py>(
        &self,
        py: Python<'py>,
        pause_id: &str,
        resolution: &str,
        arguments: &str,
        claimed: bool,
        now: f64,
    ) -> Answer<'py> {
        let (resolution, now) = (read::<Resolution>(resolution)?, time(now)?);
        self.answer(py, arguments.len(), |run| {
            let mut wanted = None;
            let step = run.resume_claiming(pause_id, &resolution, arguments, now, |claim| {
                if claimed {
                    return Ok(());
                }
                wanted = Some(claim.clone());
                Err(invalid_argument("the approval has not been claimed"))
            });
            wanted.map_or_else(|| Ok(json!(step?)), |claim| Ok(json!({ "claim": claim })))
        })
    }

    fn wait<'py>(
        &self,
        py: Python<'py>,
        agent: &str,
        id: &str,
        wait: &str,
        now: f64,
    ) -> Answer<'py> {
        self.answer(py, 0, |run| {
            run.wait(read(agent)?, id, named(wait)?, time(now)?)
        })
    }

    fn finish<'py>(&self, agent: &str, answer: Text<'py>, now: f64) -> Answer<'py> {
        let (py, answer) = (answer.py(), text(&answer)?);
        self.answer(py, answer.len(), |run| {
            run.finish_agent(read(agent)?, &answer, time(now)?)
        })
    }

    fn delegate<'py>(&self, py: Python<'py>, caller: &str, options: &str) -> Answer<'py> {
        self.answer(py, 0, |run| run.delegate(read(caller)?, read(options)?))
    }

    fn offers<'py>(
        &self,
        py: Python<'py>,
        toolkit: &str,
        toolkit_name: Option<&str>,
        name: &str,
    ) -> Answer<'py> {
        let tool = ToolRef {
            toolkit_name,
            ..ToolRef::new(toolkit, name)
        };
        self.answer(py, 0, |run| Ok(run.offers(tool)))
    }

    fn guardrail(
        &self,
        py: Python<'_>,
        stage: &str,
        model: &str,
        provider: Option<&str>,
    ) -> Result<Guardrail> {
        let select = |run: &mut run::Run| Ok(run.guardrail(named(stage)?, model, provider));
        Ok(Guardrail {
            detectors: gil::locked(py, &self.0, 0, select)?,
            recipe: None,
        })
    }

    fn stop<'py>(&self, py: Python<'py>, reason: &str, now: f64) -> Answer<'py> {
        self.answer(py, 0, |run| {
            run.stop(read(reason)?, time(now)?);
            Ok(())
        })
    }

    fn expire<'py>(&self, py: Python<'py>, now: f64) -> Answer<'py> {
        self.answer(py, 0, |run| time(now).map(|now| run.expire(now)))
    }

    fn observe_spend<'py>(&self, py: Python<'py>, total: &str) -> Answer<'py> {
        self.answer(py, 0, |run| {
            read(total).map(|total| run.observe_spend(total))
        })
    }

    fn set_suspended_toolkit_types<'py>(&self, py: Python<'py>, types: Vec<String>) -> Answer<'py> {
        self.answer(py, 0, |run| {
            run.set_suspended_toolkit_types(types);
            Ok(())
        })
    }

    fn records<'py>(&self, py: Python<'py>, take: bool) -> Answer<'py> {
        self.answer(py, 0, |run| {
            Ok(if take {
                run.take_records()
            } else {
                run.records().to_vec()
            })
        })
    }

    fn status<'py>(&self, py: Python<'py>) -> Answer<'py> {
        self.answer(py, 0, |run| {
            Ok(json!({
                "id": run.id(),
                "tier": run.tier(),
                "caps": run.caps(),
                "used": run.used(),
                "stopped": run.stopped(),
                "pending": run.pending().collect::<Vec<_>>(),
                "chain_head": run.chain_head(),
                "failure_streak": run.failure_streak(),
            }))
        })
    }

    fn to_json<'py>(&self, py: Python<'py>) -> Answer<'py> {
        self.answer(py, 0, |run| Ok(run.to_json()))
    }
}

/// A float holds the time of day to the microsecond, and no finer.
fn time(seconds: f64) -> std::result::Result<Timestamp, PolicyError> {
    let micros = seconds.is_finite().then(|| (seconds * 1e6).round() as i64);
    let time = micros.and_then(|micros| Timestamp::from_microsecond(micros).ok());
    time.ok_or_else(|| invalid_argument("the clock must return seconds since 1970"))
}

fn optional<T: Default + DeserializeOwned>(options: &str) -> Result<T> {
    if options.is_empty() {
        return Ok(T::default());
    }
    Ok(read(options)?)
}

fn message((role, content, calls, call_id): &MessageParts<'_>) -> Result<Message> {
    Ok(Message {
        role: named(role.to_str()?)?,
        content: text(content)?.into_owned(),
        tool_calls: requested(calls)?,
        tool_call_id: call_id.clone(),
    })
}

fn requested(calls: &[CallParts<'_>]) -> Result<Vec<RequestedCall>> {
    let call = |[id, name, arguments]: &CallParts<'_>| {
        Ok(RequestedCall {
            id: text(id)?.into_owned(),
            name: text(name)?.into_owned(),
            arguments: text(arguments)?.into_owned(),
        })
    };
    calls.iter().map(call).collect()
}

fn size(content: &str, calls: &[RequestedCall]) -> usize {
    content.len() + calls.iter().map(|call| call.arguments.len()).sum::<usize>()
}
