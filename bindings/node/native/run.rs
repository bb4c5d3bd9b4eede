//! Runs. Each `more` is JSON, and each `now` is `Date.now()`, so that fake timers hold here too.

use std::sync::{Mutex, MutexGuard};

use elitea_policy::guardrail::Guardrail;
use elitea_policy::run::Run;
use elitea_policy::splice::Json;
use elitea_policy::{Policy, PolicyError, Timestamp};
use elitea_policy_ffi::steps::{self, HostCall};
use elitea_policy_ffi::{self as ffi, Conversation, HostReply};
use napi::bindgen_prelude::{External, Utf16String};
use napi_derive::napi;

use crate::{json, throw, utf8};

/// One thread uses a run. The lock is for its poison: one that a panic left half changed is refused.
fn lock(run: &Mutex<Run>) -> napi::Result<MutexGuard<'_, Run>> {
    run.lock().map_err(|_| throw(ffi::panicked()))
}

fn moment(milliseconds: i64) -> Timestamp {
    Timestamp::from_millisecond(milliseconds).unwrap_or(Timestamp::MAX)
}

fn parsed<T>(
    text: &Utf16String,
    read: impl FnOnce(&Json<'_>) -> Result<T, PolicyError>,
) -> napi::Result<T> {
    let (text, mut scratch) = (utf8(text), String::new());
    let unreadable = |error| throw(ffi::invalid_argument(format!("{error}")));
    read(&Json::parse(&text, &mut scratch).map_err(unreadable)?).map_err(throw)
}

#[napi(catch_unwind)]
fn start_run(
    policy: &External<Policy>,
    tier: String,
    run_id: String,
    more: Option<String>,
    now: i64,
) -> napi::Result<External<Mutex<Run>>> {
    let run = steps::start(policy, &tier, &run_id, more.as_deref(), moment(now));
    Ok(External::new(run.map_err(throw)?.into()))
}

#[napi(catch_unwind)]
fn restore_run(policy: &External<Policy>, saved: String) -> napi::Result<External<Mutex<Run>>> {
    let run = policy.restore_run(&saved).map_err(throw)?;
    Ok(External::new_with_size_hint(run.into(), saved.len()))
}

#[napi(catch_unwind)]
#[allow(clippy::too_many_arguments, reason = "they are the step's own")]
fn before_model(
    run: &External<Mutex<Run>>,
    agent: u32,
    model: String,
    instructions: Utf16String,
    messages: Utf16String,
    tools: Option<String>,
    more: Option<String>,
    now: i64,
) -> napi::Result<String> {
    let tools = tools.as_deref().map(ffi::read).transpose().map_err(throw)?;
    let call = HostCall {
        agent,
        model: &model,
        instructions: &utf8(&instructions),
        conversation: parsed(&messages, |json| Conversation::read(&json.root()))?,
        tools: tools.unwrap_or_default(),
    };
    let turn = steps::before_model(&mut *lock(run)?, call, more.as_deref(), moment(now));
    Ok(json(&turn.map_err(throw)?))
}

#[napi(catch_unwind)]
fn after_model(
    run: &External<Mutex<Run>>,
    ticket: u32,
    reply: Utf16String,
    more: Option<String>,
    now: i64,
) -> napi::Result<String> {
    let more = more.as_deref();
    let reply = parsed(&reply, |json| HostReply::read(&json.root(), more))?;
    let checked = steps::after_model(&mut *lock(run)?, ticket.into(), reply, moment(now));
    Ok(json(&checked.map_err(throw)?))
}

#[napi(catch_unwind)]
#[allow(clippy::too_many_arguments, reason = "they are the step's own")]
fn before_tool(
    run: &External<Mutex<Run>>,
    agent: u32,
    id: String,
    toolkit: String,
    tool: String,
    arguments: Utf16String,
    more: Option<String>,
    now: i64,
) -> napi::Result<String> {
    let call = [&*id, &toolkit, &tool, &utf8(&arguments)];
    let step = steps::before_tool(&mut *lock(run)?, agent, call, more.as_deref(), moment(now));
    Ok(json(&step.map_err(throw)?))
}

#[napi(catch_unwind)]
fn after_tool(
    run: &External<Mutex<Run>>,
    ticket: u32,
    content: Utf16String,
    more: Option<String>,
    now: i64,
) -> napi::Result<String> {
    let (content, more) = (utf8(&content), more.as_deref());
    steps::after_tool(&mut *lock(run)?, ticket.into(), &content, more, moment(now)).map_err(throw)
}

#[napi(catch_unwind)]
fn call_run(
    run: &External<Mutex<Run>>,
    operation: String,
    request: String,
    now: i64,
) -> napi::Result<String> {
    ffi::call_run(&mut *lock(run)?, &operation, &request, moment(now)).map_err(throw)
}

#[napi(catch_unwind)]
fn run_guardrail(run: &External<Mutex<Run>>, request: String) -> napi::Result<External<Guardrail>> {
    let guardrail = ffi::run_guardrail(&*lock(run)?, &request);
    guardrail.map(External::new).map_err(throw)
}
