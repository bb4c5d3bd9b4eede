//! Output contracts.

use elitea_policy::contract::OutputContract;
use elitea_policy_ffi as ffi;
use napi::bindgen_prelude::{External, Utf16String};
use napi_derive::napi;

use crate::{compiled, json, throw, utf8};

#[napi(catch_unwind)]
fn new_contract(stored: String) -> napi::Result<External<OutputContract>> {
    let stored = ffi::read(&stored).map_err(throw)?;
    OutputContract::new(&stored).map(compiled).map_err(throw)
}

/// `None` for a valid answer.
#[napi(catch_unwind)]
fn validate(contract: &External<OutputContract>, answer: Utf16String) -> Option<String> {
    let validation = contract.validate(&utf8(&answer));
    (!validation.valid).then(|| json(&validation))
}

#[napi(catch_unwind)]
fn is_strict(contract: &External<OutputContract>) -> bool {
    contract.is_strict()
}

#[napi(catch_unwind)]
fn response_format(contract: &External<OutputContract>, provider: String) -> napi::Result<String> {
    let provider = ffi::read(&provider).map_err(throw)?;
    Ok(json(&contract.response_format(provider)))
}

#[napi(catch_unwind)]
fn retry_message(contract: &External<OutputContract>, answer: Utf16String) -> Option<String> {
    let validation = contract.validate(&utf8(&answer));
    (!validation.valid).then(|| contract.retry_message(&validation))
}
