//! The service through its HTTP API, on both databases, with a clock that the tests move.
#![expect(
    clippy::unwrap_used,
    clippy::indexing_slicing,
    reason = "a test fails by panicking"
)]

mod access;
mod approvals;
mod breaker;
mod caps;
mod limits;
mod policies;
mod routines;
mod runs;
mod suspensions;
mod unattended;
mod world;
