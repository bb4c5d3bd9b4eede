//! The command, as real processes against real databases and NATS.
#![expect(
    clippy::unwrap_used,
    clippy::indexing_slicing,
    reason = "a test fails by panicking"
)]

mod audit;
mod commands;
mod credentials;
mod failures;
mod races;
mod support;
