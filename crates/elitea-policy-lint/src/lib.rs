//! Checks agent, pipeline and policy files. Files go in as text or bytes, and findings come out;
//! nothing here reads a disk or prints.
//!
//! ```
//! use elitea_policy::{Policy, Tier};
//! use elitea_policy_lint::{Linter, Severity, Source};
//!
//! let policy = Policy::from_yaml("{version: 1, tiers: {high: {require_hitl: true}}}")?;
//! let pipeline = "entry_point: post
//! nodes:
//!   - {id: post, type: toolkit, toolkit_name: ops-chat, tool: send_message}
//! ";
//! let linter = Linter::new(policy).with_tier(Some(Tier::High));
//! let report = linter.lint([Source::new("notify.yaml", pipeline)]);
//!
//! let finding = &report.findings[0];
//! assert_eq!((finding.code, finding.severity), ("PIPELINE_HITL_REQUIRED", Severity::Error));
//! assert_eq!((finding.place.line, finding.place.column), (3, 5));
//! # Ok::<(), elitea_policy::PolicyError>(())
//! ```

#![forbid(unsafe_code)]

mod children;
mod file;
mod finding;
mod formats;
mod linter;
mod rules;
mod secrets;
mod source;
mod text;
mod toolkit_files;

/// A finding as a rule states it: in bytes of one file, before secrets are masked.
type Draft = elitea_policy::pipeline::Finding;

pub use elitea_policy::pipeline::Severity;
pub use file::Reading;
pub use finding::{Excerpt, Finding, Label, Place, Report};
pub use linter::{Chart, Linter};
pub use rules::{RULES, Rule};
pub use source::{MAX_FILE_BYTES, POLICY_FILE_NAMES, Source};
