//! The engine, tested through its public interface.
#![expect(
    clippy::unwrap_used,
    clippy::indexing_slicing,
    reason = "a test fails by panicking"
)]

mod arguments;
mod contract;
mod diff;
mod disclosure;
mod egress;
mod grounding;
mod pipeline;
mod re2;
mod schema;
mod splice;
mod support;
mod throttle;
mod untrusted;
