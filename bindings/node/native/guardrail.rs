//! Guardrails and their streams.

use std::borrow::Cow;

use elitea_policy::Policy;
use elitea_policy::guardrail::{Guardrail, PieceKind, Stream};
use elitea_policy_ffi as ffi;
use napi::bindgen_prelude::{External, Utf16String};
use napi_derive::napi;

use crate::{compiled, json, throw, utf8};

/// In the order of `KINDS` in `src/guardrail.ts`.
fn piece_kind(kind: u32) -> PieceKind {
    match kind {
        0 => PieceKind::Message,
        1 => PieceKind::ToolResult,
        _ => PieceKind::Arguments,
    }
}

#[napi(catch_unwind)]
fn new_guardrail(entry: String) -> napi::Result<External<Guardrail>> {
    let entry = ffi::read(&entry).map_err(throw)?;
    let entry = elitea_policy::document::from_json(&entry).map_err(throw)?;
    Guardrail::new(entry).map(compiled).map_err(throw)
}

#[napi(catch_unwind)]
fn policy_guardrail(
    policy: &External<Policy>,
    stage: String,
    caller: String,
) -> napi::Result<External<Guardrail>> {
    let guardrail = ffi::policy_guardrail(policy, &stage, &caller);
    guardrail.map(External::new).map_err(throw)
}

#[napi(catch_unwind)]
fn enforces(guardrail: &External<Guardrail>) -> bool {
    guardrail.enforces()
}

#[napi(catch_unwind)]
fn is_empty(guardrail: &External<Guardrail>) -> bool {
    guardrail.is_empty()
}

/// `None` for a text that every detector passed, if the caller `knows_clean` verdicts already.
#[napi(catch_unwind)]
fn check(
    guardrail: &External<Guardrail>,
    text: Utf16String,
    kind: u32,
    knows_clean: bool,
) -> Option<String> {
    let text = utf8(&text);
    let checked = guardrail.check_as(piece_kind(kind), &text);
    if knows_clean && checked.report.is_clean() {
        return None;
    }
    let masked = match checked.text {
        Cow::Owned(masked) => Some(masked),
        Cow::Borrowed(_) => None,
    };
    Some(json(&ffi::checked(masked, &checked.report)))
}

#[napi(catch_unwind)]
fn check_step(
    guardrail: &External<Guardrail>,
    text: String,
    kind: u32,
    answered: String,
) -> napi::Result<String> {
    let answered = ffi::read(&answered).map_err(throw)?;
    Ok(json(&ffi::check_step(
        guardrail,
        piece_kind(kind),
        &text,
        answered,
    )))
}

#[napi(catch_unwind)]
fn new_stream(guardrail: &External<Guardrail>) -> External<Stream> {
    External::new(guardrail.stream())
}

/// `None` when the text that may go on is the chunk itself.
#[napi(catch_unwind)]
fn push(stream: &mut External<Stream>, chunk: String) -> napi::Result<Option<String>> {
    let released = stream.push(&chunk).map_err(throw)?;
    Ok((released != chunk).then_some(released))
}

#[napi(catch_unwind)]
fn finish(stream: &mut External<Stream>) -> napi::Result<String> {
    stream.finish().map_err(throw)
}

#[napi(catch_unwind)]
fn stream_verdicts(stream: &External<Stream>) -> String {
    json(&stream.verdicts())
}
