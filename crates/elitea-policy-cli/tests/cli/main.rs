//! The command, run as a user runs it.
#![expect(
    clippy::unwrap_used,
    clippy::indexing_slicing,
    reason = "a test fails by panicking"
)]

mod check;
mod commands;
mod conformance;
mod formats;
mod manual;
mod review;
mod scan;
mod support;
