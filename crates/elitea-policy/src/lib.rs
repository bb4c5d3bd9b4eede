//! A policy engine for AI agents: one policy file decides which tool calls need a person, how much
//! a run may use, what an answer must look like and which text may not leave.
//!
//! Load a [`Policy`] once and share it. [`Policy::start_run`] applies every control to one agent
//! [`run`], in the right order; each control is also a module of its own.
//!
//! ```
//! use elitea_policy::approval::{Call, Effect};
//! use elitea_policy::{Policy, Tier};
//!
//! let policy = Policy::from_yaml("version: 1\ntoolkits: {billing: {tools: {refund: payment}}}")?;
//! let decision = policy.decide(&Call::new("billing", "refund", Tier::High));
//! assert_eq!(decision.effect, Effect::RequireApproval);
//! # Ok::<(), elitea_policy::PolicyError>(())
//! ```
//!
//! The crate does no I/O and reads no clock: time and facts are arguments, and decisions are
//! values. Every error is a [`Refusal`] with a stable code, and `?` turns it into a [`PolicyError`].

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
mod request;
mod setting;
mod tier;

pub use digest::sha256_digest;
pub use error::{PolicyError, Refusal};
pub use jiff::{SignedDuration, Timestamp};
pub use money::{Money, MoneyError};
pub use policy::Policy;
pub use setting::{PathStep, SettingError, did_you_mean};
pub use tier::Tier;
