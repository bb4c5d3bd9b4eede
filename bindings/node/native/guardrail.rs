//! Guardrails and their streams.

use elitea_policy::Policy;
use elitea_policy::guardrail::{self, Guardrail, PieceKind, Replacement, Stream};
use elitea_policy_ffi as ffi;
use napi::bindgen_prelude::{External, FromNapiValue, Latin1String, Utf16String};
use napi::{JsString, JsValue};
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

#[napi(catch_unwind)]
fn secrets_masker() -> External<Guardrail> {
    External::new(guardrail::secrets_masker().clone())
}

/// The evidence and the replacements, which the caller makes in its own string. `None` for a text
/// that every detector passed, if the caller `knows_clean` verdicts already.
#[napi(catch_unwind)]
fn check(
    guardrail: &External<Guardrail>,
    text: JsString<'_>,
    is_wide: bool,
    kind: u32,
    knows_clean: bool,
) -> napi::Result<Option<String>> {
    let latin1;
    let text = if is_wide {
        utf8(&Utf16String::from_unknown(text.to_unknown())?).into()
    } else {
        latin1 = Latin1String::from_unknown(text.to_unknown())?;
        encoding_rs::mem::decode_latin1(&latin1)
    };
    let located = guardrail.locate(piece_kind(kind), &text);
    if knows_clean && located.report.is_clean() {
        return Ok(None);
    }
    let replacements = in_utf16(&text, &located.replacements);
    Ok(Some(json(&(
        ffi::checked(None, &located.report),
        replacements,
    ))))
}

/// Each replacement with its start and its end as JavaScript counts them.
fn in_utf16<'a>(text: &str, replacements: &'a [Replacement]) -> Vec<(usize, usize, &'a str)> {
    let (mut byte, mut unit) = (0, 0);
    let mut position = |next: usize| {
        let part = text.get(byte..next).unwrap_or_default();
        // A character of four bytes takes two units.
        let pairs = |block: &[u8]| block.iter().map(|&byte| u8::from(byte >= 0xF0)).sum::<u8>();
        unit += part.chars().count();
        unit += (part.as_bytes().chunks(128).map(pairs)).fold(0, |sum, n| sum + usize::from(n));
        byte = next;
        unit
    };
    let convert = |Replacement { span, text }: &'a Replacement| {
        (position(span.start), position(span.end), text.as_str())
    };
    replacements.iter().map(convert).collect()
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
