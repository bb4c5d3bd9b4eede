//! Runs.

use elitea_policy::guardrail::Guardrail;
use elitea_policy::{Policy, Timestamp};
use elitea_policy_ffi::SharedRun;
use napi::bindgen_prelude::External;
use napi_derive::napi;

use crate::throw;

/// The time is that of `Date.now()`, so that a program's fake timers hold here too.
fn moment(milliseconds: i64) -> Timestamp {
    Timestamp::from_millisecond(milliseconds).unwrap_or(Timestamp::MAX)
}

#[napi(catch_unwind)]
fn start_run(
    policy: &External<Policy>,
    options: String,
    now: i64,
) -> napi::Result<External<SharedRun>> {
    SharedRun::start(policy, &options, moment(now))
        .map(External::new)
        .map_err(throw)
}

#[napi(catch_unwind)]
fn restore_run(policy: &External<Policy>, saved: String) -> napi::Result<External<SharedRun>> {
    let run = policy.restore_run(&saved).map_err(throw)?;
    Ok(External::new_with_size_hint(run.into(), saved.len()))
}

#[napi(catch_unwind)]
fn call_run(
    run: &External<SharedRun>,
    operation: String,
    request: String,
    now: i64,
) -> napi::Result<String> {
    run.call(&operation, &request, moment(now)).map_err(throw)
}

#[napi(catch_unwind)]
fn run_guardrail(run: &External<SharedRun>, request: String) -> napi::Result<External<Guardrail>> {
    run.guardrail(&request).map(External::new).map_err(throw)
}
