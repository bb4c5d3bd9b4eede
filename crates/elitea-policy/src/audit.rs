//! The audit chain: CloudEvents, each hashed onto the one before it, one chain per project.
//!
//! ```
//! use elitea_policy::Timestamp;
//! use elitea_policy::audit::{Actor, Draft, Head, Kind, Verifier};
//!
//! let mut head = Head::genesis(7);
//! let draft = Draft::new(Kind::ConfigChanged, "config.policy.revised", 7, Actor::User(4));
//! let row = head.append(draft, "0190f2a6-7d1c-7cc1-9a35-3f4b4d2a1b11", Timestamp::UNIX_EPOCH)?;
//!
//! let mut verifier = Verifier::after(Head::genesis(7));
//! verifier.check(&row)?;
//! verifier.finish(&head)?;
//! # Ok::<(), elitea_policy::PolicyError>(())
//! ```

mod chain;
mod draft;
mod event;
mod evidence;
mod validate;
mod verify;

pub use chain::{Entry, Head, Row};
pub use draft::{Actor, Draft};
pub use event::{Data, Effect, Event, Kind};
pub use evidence::ApprovalEvidence;
pub use validate::InvalidEvent;
pub use verify::{Break, Fault, Verifier, verify};

/// The chain of events that belong to no project.
pub const PLATFORM_CHAIN: u32 = 0;
