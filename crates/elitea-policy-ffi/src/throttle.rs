//! A policy's rate limits, counted in this process.

use std::sync::Mutex;

use elitea_policy::throttle::{Admission, Counters, ceilings};
use elitea_policy::{Policy, PolicyError, Timestamp};

use crate::caller::CallerFields;
use crate::host::now;
use crate::panicked;
use crate::wire::{operations, unknown_operation};

/// Counters behind a lock.
#[derive(Debug)]
pub struct Throttle {
    policy: Policy,
    counters: Mutex<Counters>,
}

impl Throttle {
    /// Counters at zero for this policy's `rate_limits`.
    pub fn new(policy: Policy) -> Self {
        Self {
            policy,
            counters: Mutex::default(),
        }
    }

    /// Answers `admit`, `give_back` or `record_tokens`. Without `at`, the time is the clock's.
    pub fn call(&self, operation: &str, request: &str) -> Result<String, PolicyError> {
        self.answer(operation, request)?
            .ok_or_else(|| unknown_operation(operation))
    }

    fn answer(&self, operation: &str, request: &str) -> Result<Option<String>, PolicyError> {
        let mut counters = self.counters.lock().map_err(|_| panicked())?;
        operations! { operation, request;
            "admit" { caller: CallerFields, at: Option<Timestamp> } => {
                let ceilings = ceilings(&self.policy.file().rate_limits, &caller.caller());
                counters.admit(ceilings.ordered, at.unwrap_or_else(now))?
            },
            "give_back" { admission: Admission } => counters.give_back(admission),
            "record_tokens" { admission: Admission, tokens: u64, at: Option<Timestamp> } =>
                counters.record_tokens(&admission, tokens, at.unwrap_or_else(now)),
        }
    }
}
