//! Output contracts.

use elitea_policy::contract::{OutputContract, Validation};
use elitea_policy_ffi as ffi;
use napi::bindgen_prelude::External;
use napi_derive::napi;

use crate::{Thrown, json, throw};

#[napi(catch_unwind)]
fn new_contract(stored: String) -> Thrown<External<OutputContract>> {
    let stored = ffi::read(&stored).map_err(throw)?;
    OutputContract::new(&stored)
        .map(External::new)
        .map_err(throw)
}

/// `None` for a valid answer.
#[napi(catch_unwind)]
fn validate(contract: &External<OutputContract>, answer: String) -> Option<String> {
    let validation = contract.validate(&answer);
    (!validation.valid).then(|| json(&validation))
}

#[napi(catch_unwind)]
fn is_strict(contract: &External<OutputContract>) -> bool {
    contract.is_strict()
}

#[napi(catch_unwind)]
fn response_format(contract: &External<OutputContract>, provider: String) -> Thrown<String> {
    let provider = ffi::read(&provider).map_err(throw)?;
    Ok(json(&contract.response_format(provider)))
}

#[napi(catch_unwind)]
fn retry_message(contract: &External<OutputContract>, failed: String) -> Thrown<String> {
    let failed: Validation = ffi::read(&failed).map_err(throw)?;
    Ok(contract.retry_message(&failed))
}
