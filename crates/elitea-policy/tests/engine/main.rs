//! The engine, tested through its public interface.
#![expect(
    clippy::unwrap_used,
    clippy::indexing_slicing,
    reason = "a test fails by panicking"
)]

mod access;
mod approval;
mod arguments;
mod audit;
mod breaker;
mod builtin_tools;
mod caps;
mod contract;
mod diff;
mod disclosure;
mod document;
mod egress;
mod grounding;
mod guardrail;
mod ledger;
mod limits;
mod pipeline;
mod policy;
mod re2;
mod run;
mod scenario;
mod schema;
mod splice;
mod supervision;
mod support;
mod suspension;
mod throttle;
mod untrusted;
