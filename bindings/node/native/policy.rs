//! Policies, and the calls that go by name.

use elitea_policy::Policy;
use elitea_policy::approval::Call;
use elitea_policy::tools::{Category, ToolRef};
use elitea_policy_ffi::{self as ffi, Throttle};
use napi::bindgen_prelude::{External, Utf16String};
use napi_derive::napi;

use crate::{compiled, json, throw, utf8};

// The bits of `flags`, as in `src/decision.ts`.
const AFTER_READ: u32 = 1;
const HOST_REQUIRES_APPROVAL: u32 = 2;
const DIRECT: u32 = 4;

#[napi(catch_unwind)]
fn default_policy() -> External<Policy> {
    External::new(Policy::default())
}

#[napi(catch_unwind)]
fn policy_from_yaml(text: String) -> napi::Result<External<Policy>> {
    Policy::from_yaml(&text).map(compiled).map_err(throw)
}

#[napi(catch_unwind)]
fn load_policy(path: String) -> napi::Result<External<Policy>> {
    ffi::load_policy(path.as_ref()).map(compiled).map_err(throw)
}

#[napi(catch_unwind)]
fn call(policy: &External<Policy>, operation: String, request: String) -> napi::Result<String> {
    ffi::call(policy, &operation, &request).map_err(throw)
}

#[napi(catch_unwind)]
#[allow(
    clippy::too_many_arguments,
    reason = "reading an object's fields costs far more"
)]
fn decide(
    policy: &External<Policy>,
    toolkit: String,
    tool: String,
    tier: String,
    flags: u32,
    arguments: Option<String>,
    toolkit_name: Option<String>,
    pinned: Option<String>,
) -> napi::Result<String> {
    let unknown = || throw(ffi::invalid_argument("`pinned` must be a tool category"));
    let pinned = pinned.map(|name| Category::from_name(&name).ok_or_else(unknown));
    Ok(json(&policy.decide(&Call {
        tool: ToolRef {
            toolkit: &toolkit,
            toolkit_name: toolkit_name.as_deref(),
            name: &tool,
            pinned: pinned.transpose()?,
        },
        tier: tier.parse().map_err(throw)?,
        arguments: arguments.as_deref(),
        after_read: flags & AFTER_READ != 0,
        host_requires_approval: flags & HOST_REQUIRES_APPROVAL != 0,
        direct: flags & DIRECT != 0,
    })))
}

#[napi(catch_unwind)]
fn disclose(
    policy: &External<Policy>,
    toolkit: String,
    tool: String,
    arguments: Utf16String,
    run_id: String,
    more: Option<String>,
) -> napi::Result<String> {
    let call = [&*toolkit, &tool, &utf8(&arguments), &run_id];
    ffi::disclose(policy, call, more.as_deref()).map_err(throw)
}

#[napi(catch_unwind)]
fn new_throttle(policy: &External<Policy>) -> External<Throttle> {
    External::new(Throttle::new(Policy::clone(policy)))
}

#[napi(catch_unwind)]
fn call_throttle(
    throttle: &External<Throttle>,
    operation: String,
    request: String,
) -> napi::Result<String> {
    throttle.call(&operation, &request).map_err(throw)
}
