//! The addon behind the Node.js package. `src/native.ts` declares these functions.
//!
//! Building a JavaScript object from here costs more than most decisions do. So state crosses as an
//! opaque handle, an everyday answer as `null`, and any other answer as JSON text.

mod contract;
mod guardrail;
mod policy;
mod run;

use std::io::Write;

use elitea_policy::{PolicyError, arguments, untrusted};
use napi::Status;
use napi::bindgen_prelude::{External, Utf16String};
use napi_derive::{module_init, napi};

/// glibc hands the buffers of a large call back to the system after each, and the page faults of
/// taking them again cost as much as the call.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// A refusal travels as the JSON message of an error with the code `Cancelled`.
fn throw(refusal: impl Into<PolicyError>) -> napi::Error {
    napi::Error::new(Status::Cancelled, json(&refusal.into()))
}

fn json(value: &impl serde::Serialize) -> String {
    // The engine's types have string keys only, so this cannot fail.
    serde_json::to_string(value).unwrap_or_default()
}

/// A handle for something that can hold compiled patterns. Without a size, the collector sees a few
/// bytes, and lets a program that compiles one for each request grow by hundreds of megabytes.
fn compiled<T>(value: T) -> External<T> {
    const TYPICAL_BYTES: usize = 512 << 10;
    External::new_with_size_hint(value, TYPICAL_BYTES)
}

/// Once a text has one character outside ASCII, V8 encodes all of it a character at a time. Copying
/// its UTF-16 and converting here is several times quicker.
fn utf8(text: &[u16]) -> String {
    let mut converted = String::with_capacity(text.len() + text.len() / 16);
    let mut piece = [0; 1024];
    let Ok(piece) = str::from_utf8_mut(&mut piece) else {
        return String::from_utf16_lossy(text);
    };
    let mut rest = text;
    while !rest.is_empty() {
        let (read, written) = encoding_rs::mem::convert_utf16_to_str_partial(rest, piece);
        converted.push_str(&piece[..written]);
        rest = rest.split_at(read).1;
    }
    converted
}

/// The standard hook prints a panic's message, which can quote inspected text.
#[module_init]
fn keep_panics_quiet() {
    std::panic::set_hook(Box::new(|panic| {
        if let Some(place) = panic.location() {
            let _ = writeln!(
                std::io::stderr(),
                "elitea-policy: internal error at {place}"
            );
        }
    }));
}

/// Lets the tests show that a panic becomes an exception.
#[cfg(debug_assertions)]
#[napi(catch_unwind)]
#[allow(clippy::panic, reason = "that is its job")]
fn panic_with(message: String) {
    panic!("{message}")
}

/// Runs the `elitea-policy` command, and gives its exit status.
#[napi(catch_unwind)]
fn run_command(arguments: Vec<String>) -> u8 {
    let status = elitea_policy_cli::run(arguments);
    // Rust flushes at the end of `main`, which a library does not have.
    let _ = std::io::stdout().flush();
    status
}

/// The digest of arguments given as JSON text.
#[napi(catch_unwind)]
fn argument_digest(arguments: Utf16String) -> napi::Result<String> {
    arguments::argument_digest(&utf8(&arguments)).map_err(throw)
}

/// A tool's result in the envelope, with the number that the model may cite it by, if any.
#[napi(catch_unwind)]
fn envelope(source: String, content: Utf16String, number: Option<u32>) -> String {
    match number {
        Some(number) => untrusted::numbered_envelope(number, &source, &utf8(&content)),
        None => untrusted::envelope(&source, &utf8(&content)),
    }
}

#[napi(catch_unwind)]
fn grounding(answer: Utf16String, sources: u32) -> String {
    json(&elitea_policy::grounding::grounding(
        &utf8(&answer),
        sources,
    ))
}
