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
use napi_derive::{module_init, napi};

type Thrown<T> = napi::Result<T>;

/// A refusal travels as the JSON message of an error with the code `Cancelled`.
fn throw(refusal: impl Into<PolicyError>) -> napi::Error {
    napi::Error::new(Status::Cancelled, json(&refusal.into()))
}

fn json(value: &impl serde::Serialize) -> String {
    // The engine's types have string keys only, so this cannot fail.
    serde_json::to_string(value).unwrap_or_default()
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
#[expect(clippy::panic, reason = "that is its job")]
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
fn argument_digest(arguments: String) -> Thrown<String> {
    arguments::argument_digest(&arguments).map_err(throw)
}

/// A tool's result in the envelope.
#[napi(catch_unwind)]
fn envelope(source: String, content: String) -> String {
    untrusted::envelope(&source, &content)
}
