//! Runs.

use elitea_policy::Policy;
use elitea_policy::guardrail::Guardrail;
use elitea_policy_ffi::SharedRun;
use napi::bindgen_prelude::External;
use napi_derive::napi;

use crate::{Thrown, throw};

#[napi(catch_unwind)]
fn start_run(policy: &External<Policy>, options: String) -> Thrown<External<SharedRun>> {
    SharedRun::start(policy, &options)
        .map(External::new)
        .map_err(throw)
}

#[napi(catch_unwind)]
fn restore_run(policy: &External<Policy>, saved: String) -> Thrown<External<SharedRun>> {
    let run = policy.restore_run(&saved).map_err(throw)?;
    Ok(External::new_with_size_hint(run.into(), saved.len()))
}

#[napi(catch_unwind)]
fn call_run(run: &External<SharedRun>, operation: String, request: String) -> Thrown<String> {
    run.call(&operation, &request).map_err(throw)
}

#[napi(catch_unwind)]
fn run_guardrail(run: &External<SharedRun>, request: String) -> Thrown<External<Guardrail>> {
    run.guardrail(&request).map(External::new).map_err(throw)
}
