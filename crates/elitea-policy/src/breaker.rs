//! The agent circuit breaker: rules that stop an agent which keeps failing or overspends.

mod limits;

pub use limits::{Limits, Override, OverrideError, Settings, TierLimits};
