//! An LLM gateway. A caller points the official OpenAI or Anthropic SDK at it, and the guardrails
//! and rate limits of the policy hold for all its model traffic.
//!
//! The rules are in [`elitea_policy`]. This crate finds the text in each wire format, calls
//! providers and classifiers, and asks its [`Host`] who is calling.

mod answer;
mod body;
mod call;
mod classifier;
mod client;
mod config;
mod denial;
mod gateway;
mod host;
mod inspector;
mod limiter;
mod listener;
mod metrics;
mod provider;
mod request;
mod response_body;
mod room;
mod route;
mod secrets;
mod standalone;
mod stream;
mod texts;
mod thinking;
mod usage;
mod values;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use config::{Api, Config, ConfigError, ProviderConfig, StaticToken};
pub use denial::Denial;
pub use gateway::Gateway;
pub use host::{CallRecord, Host, Identity, Permit};
pub use listener::serve;
pub use response_body::Body;
pub use standalone::Standalone;

/// Every value behind a lock here is valid between any two statements, so poison means nothing.
fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
