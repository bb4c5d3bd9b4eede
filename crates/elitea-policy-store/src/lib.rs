//! The control service's storage, on SQLite or PostgreSQL. It holds no rules.
//!
//! Both databases give the same guarantees:
//! - A [`Writer`] commits whole or not at all, with its audit events, and is on disk when
//!   [`Writer::commit`] returns.
//! - A writer from [`Store::write_alone`] overlaps no other writer, on any replica.
//! - Writers that [lock](Writer::lock_run) the same run follow one another.

mod address;
mod agents;
mod approvals;
mod audit;
mod breaker;
mod column;
mod connect;
mod error;
mod gateway_log;
mod migrate;
mod outbox;
mod overrides;
mod policies;
mod pool;
mod record;
mod routines;
mod runs;
mod session;
mod settings;
mod steps;
mod suspensions;
mod tokens;

pub use approvals::{ApprovalFilter, LedgerRow};
pub use audit::{ChainReport, ChainWalk};
pub use breaker::{ActiveAgent, BreakerWindow};
pub use connect::Store;
pub use error::{Result, StoreError};
pub use gateway_log::{GatewayRequest, GatewayTable, GuardrailVerdict};
pub use policies::{PolicyRevision, PreambleRevision};
pub use runs::RunFilter;
pub use session::{Reader, Writer};
pub use steps::Step;
pub use suspensions::SuspensionFilter;
pub use tokens::{Token, User};

/// The most rows in one page of a list.
pub const PAGE: u32 = 200;

/// A new lower-case UUID. Later ones sort after earlier ones.
pub fn new_id() -> String {
    uuid::Uuid::now_v7().to_string()
}
