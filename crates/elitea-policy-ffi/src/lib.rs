//! What the Python and Node packages share.
//!
//! A binding types its hot calls natively, as it does a run's [`steps`]. Every other call goes
//! through [`call`] or [`call_run`]: an operation's name and a JSON object in, JSON or a
//! [`PolicyError`] out. Keys have their names on the wire.
//!
//! ```
//! use elitea_policy::Policy;
//!
//! let request = r#"{"toolkit": "slack", "tool": "send_message", "tier": "high"}"#;
//! let answer = elitea_policy_ffi::call(&Policy::default(), "explain", request)?;
//! assert!(answer.contains(r#""effect":"require_approval""#));
//! # Ok::<(), elitea_policy::PolicyError>(())
//! ```

#![forbid(unsafe_code)]

mod caller;
mod conversation;
mod data;
mod guardrail;
mod host;
mod operations;
mod reply;
pub mod steps;
mod throttle;
mod wire;

pub use conversation::Conversation;
pub use data::{Data, Edits, Shape};
pub use elitea_policy::PolicyError;
pub use guardrail::{Answered, check_step, checked, policy_guardrail, run_guardrail};
pub use host::{load_policy, panicked};
pub use operations::{call, call_run, disclose};
pub use reply::{CheckedCall, HostReply};
pub use throttle::Throttle;
pub use wire::{invalid_argument, read};
