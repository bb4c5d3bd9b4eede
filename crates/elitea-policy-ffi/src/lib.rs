//! What the Python and Node packages share.
//!
//! A binding types its hot calls natively. Every other call goes through [`call`]: an operation's
//! name and a JSON object in, JSON or a [`PolicyError`] out. Keys have their names on the wire.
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
mod guardrail;
mod host;
mod operations;
mod run;
mod throttle;
mod wire;

pub use caller::CallerFields;
pub use elitea_policy::PolicyError;
pub use guardrail::{Answered, check_step, checked};
pub use host::{load_policy, now, panicked};
pub use operations::call;
pub use run::SharedRun;
pub use throttle::Throttle;
pub use wire::{invalid_argument, read};
