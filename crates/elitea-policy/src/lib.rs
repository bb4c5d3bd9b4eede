//! A policy engine for AI agents.

#![forbid(unsafe_code)]

pub mod access;
pub mod approval;
pub mod arguments;
pub mod audit;
pub mod breaker;
pub mod caps;
pub mod contract;
pub mod diff;
pub mod disclosure;
pub mod document;
pub mod egress;
pub mod grounding;
pub mod guardrail;
pub mod ledger;
pub mod pipeline;
pub mod policy;
pub mod preamble;
pub mod prices;
pub mod re2;
pub mod run;
pub mod scenario;
pub mod schema;
pub mod scope;
pub mod splice;
pub mod supervision;
pub mod suspension;
pub mod throttle;
pub mod tools;
pub mod untrusted;

mod digest;
mod error;
mod json;
mod money;
mod named;
mod setting;
mod tier;

pub use digest::sha256_digest;
pub use error::{PolicyError, Refusal};
pub use jiff::{SignedDuration, Timestamp};
pub use money::{Money, MoneyError};
pub use policy::Policy;
pub use setting::{PathStep, SettingError, did_you_mean};
pub use tier::Tier;
