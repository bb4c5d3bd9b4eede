//! The gateway as a library, under a host of our own. The tests of the whole program are in `e2e/`.
#![expect(clippy::unwrap_used, reason = "a test fails by panicking")]

mod hosts;
mod streams;
mod support;
mod timeouts;
