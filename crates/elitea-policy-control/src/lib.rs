//! The control service: kill switch, circuit breaker, approval ledger and audit chain.
//!
//! Each operation is a method of [`Control`] that checks its caller's permission, loads facts,
//! asks the engine and stores the answer. [`api::router`] gives each one an HTTP route.

pub mod api;
pub mod console;
pub mod tokens;

mod bus;
mod control;
mod error;
mod metrics;
mod model_calls;
mod operations;
mod replica;
mod routines;

pub use control::{Clock, Control, Options};
pub use error::{Error, Result};
pub use model_calls::ModelCaller;
pub use operations::*;
pub use routines::{BREAKER, Maintenance, SELF_TEST, Webhook};
