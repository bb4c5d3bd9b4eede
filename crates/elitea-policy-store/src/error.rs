//! What can go wrong in storage.

use elitea_policy::audit::InvalidEvent;

/// The result of a storage call.
pub type Result<T> = std::result::Result<T, StoreError>;

/// A storage call failed. Unless it was the commit that failed, nothing was written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StoreError {
    /// The database could not be reached, or refused a statement.
    #[error(transparent)]
    Database(#[from] sqlx::Error),
    /// The address names no database that can be used.
    #[error("{0}")]
    Address(String),
    /// A later release has migrated the database.
    #[error("the database has schema version {found}, and this release knows only up to {known}")]
    NewerSchema {
        /// The database's version.
        found: u32,
        /// This release's.
        known: u32,
    },
    /// A stored value is not of its column's type.
    #[error("the stored value in column `{0}` cannot be read")]
    Unreadable(&'static str),
    /// PostgreSQL cannot store this character, so neither database takes it.
    #[error("text must not contain the NUL character")]
    Nul,
    /// An audit event failed validation.
    #[error(transparent)]
    Event(#[from] InvalidEvent),
}

impl StoreError {
    /// Whether the same call may succeed later: the database is away, busy or out of space.
    pub fn is_transient(&self) -> bool {
        match self {
            Self::Database(sqlx::Error::Database(refusal)) => {
                // PostgreSQL's and SQLite's codes for the refusal of a trigger.
                let by_trigger = matches!(refusal.code().as_deref(), Some("P0001" | "1811"));
                refusal.kind() == sqlx::error::ErrorKind::Other && !by_trigger
            }
            Self::Database(_) => true,
            _ => false,
        }
    }
}
