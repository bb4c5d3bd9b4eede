//! Whether a pipeline can send or pay with no approval.
//!
//! A service that admits runs needs one call:
//!
//! ```
//! use elitea_policy::pipeline::PipelineSpec;
//! use elitea_policy::{Policy, Tier};
//!
//! let policy = Policy::from_yaml("{version: 1, tiers: {high: {require_hitl: true}}}")?;
//! let yaml = "
//! entry_point: draft
//! nodes:
//!   - {id: draft, type: llm, transition: post}
//!   - {id: post, type: toolkit, toolkit_name: ops-chat, tool: send_message}
//! ";
//! let spec = PipelineSpec {
//!     yaml: Some(yaml.into()),
//!     tier: Tier::High,
//!     toolkits: Vec::new(),
//!     children: Vec::new(),
//! };
//! let refusal = policy.admit_pipeline(&spec).unwrap_err();
//! assert_eq!(refusal.code(), "PIPELINE_HITL_REQUIRED");
//! assert_eq!(refusal.details()["path"], serde_json::json!(["draft", "post"]));
//! # Ok::<(), elitea_policy::PolicyError>(())
//! ```
//!
//! A tool that reads many files builds an [`Agent`] from each, and asks one [`Analysis`] about all.

mod admission;
mod agent;
mod analysis;
mod calls;
mod composition;
mod finding;
mod graph;
mod limits;
mod link;
mod mermaid;
mod model;
mod names;
mod read;
mod report;
mod run_graph;
mod shape;
mod tools;

pub use admission::{ChildSpec, PipelineSpec};
pub use agent::{Agent, Body, Child, Toolkit};
pub use analysis::Analysis;
pub use finding::{Finding, Severity, Visit, code};
pub use model::Pipeline;
pub use names::{NameIndex, shown};
pub use tools::suggested_category;
