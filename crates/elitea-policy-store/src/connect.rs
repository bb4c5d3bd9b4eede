//! Opening a database.

use std::time::Duration;

use elitea_policy::Timestamp;
use sqlx::any::AnyPoolOptions;
use sqlx::{AnyConnection, AnyPool, Connection, Executor};

use crate::address::{check_postgres, sqlite_url};
use crate::{Reader, Result, Writer};

const POSTGRES_CONNECTIONS: u32 = 16;
const SQLITE_READERS: u32 = 4;

/// A frozen replica must not hold a lock that the kill switch waits for.
const POSTGRES_SESSION: &str = "SET idle_in_transaction_session_timeout = '5s';
    SET statement_timeout = '30s';
    SET default_transaction_isolation = 'read committed'";
const SQLITE_SESSION: &str =
    "PRAGMA busy_timeout = 30000; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Dialect {
    Sqlite,
    Postgres,
}

/// A database. Clones share its connections, and lost connections are replaced.
#[derive(Clone)]
pub struct Store {
    dialect: Dialect,
    readers: AnyPool,
    writers: AnyPool,
}

impl std::fmt::Debug for Store {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        // The pools would print the address, and its password.
        write!(f, "Store({:?})", self.dialect)
    }
}

impl Store {
    /// Opens `postgres://...`, `sqlite:PATH` or a path, and brings its schema up to date.
    /// A missing SQLite file is created.
    pub async fn open(address: &str) -> Result<Self> {
        let store = Self::connect(address, true).await?;
        store.migrate().await?;
        Ok(store)
    }

    /// Opens a database that a server has used, without creating or migrating anything.
    pub async fn open_existing(address: &str) -> Result<Self> {
        let store = Self::connect(address, false).await?;
        store.read().await?.schema_version().await?;
        Ok(store)
    }

    async fn connect(address: &str, create: bool) -> Result<Self> {
        sqlx::any::install_default_drivers();
        if address.starts_with("postgres://") || address.starts_with("postgresql://") {
            check_postgres(address)?;
            // A pool would retry, and report only that its time ran out.
            AnyConnection::connect(address).await?.close().await?;
            let pool = pool(POSTGRES_SESSION, POSTGRES_CONNECTIONS, 5).connect_lazy(address)?;
            return Ok(Self {
                dialect: Dialect::Postgres,
                readers: pool.clone(),
                writers: pool,
            });
        }
        let url = sqlite_url(address, create)?;
        let mut probe = AnyConnection::connect(&url).await?;
        probe.execute("SELECT 1 FROM sqlite_schema").await?;
        probe.close().await?;
        Ok(Self {
            dialect: Dialect::Sqlite,
            readers: pool(SQLITE_SESSION, SQLITE_READERS, 30).connect_lazy(&url)?,
            // SQLite has one writer. Waiting in the pool's queue is fair; its own retries are not.
            writers: pool(SQLITE_SESSION, 1, 30).connect_lazy(&url)?,
        })
    }

    /// A connection for reading. Each call on it sees everything committed before that call.
    pub async fn read(&self) -> Result<Reader> {
        Ok(Reader::pooled(self.readers.acquire().await?, self.dialect))
    }

    /// A transaction. Its audit events get the time `now`.
    pub async fn write(&self, now: Timestamp) -> Result<Writer> {
        self.begin(
            "BEGIN; SELECT 1 FROM pg_advisory_xact_lock_shared(1701603700)",
            now,
        )
        .await
    }

    /// A transaction that waits for all others to end, and makes new ones wait.
    pub async fn write_alone(&self, now: Timestamp) -> Result<Writer> {
        self.begin(
            "BEGIN; SELECT 1 FROM pg_advisory_xact_lock(1701603700)",
            now,
        )
        .await
    }

    async fn begin(&self, on_postgres: &'static str, now: Timestamp) -> Result<Writer> {
        let statement = match self.dialect {
            Dialect::Sqlite => "BEGIN IMMEDIATE",
            Dialect::Postgres => on_postgres,
        };
        Ok(Writer::new(
            self.writers.begin_with(statement).await?,
            self.dialect,
            now,
        ))
    }

    /// Waits for work in progress and closes every connection.
    pub async fn close(&self) {
        self.readers.close().await;
        self.writers.close().await;
    }
}

fn pool(session: &'static str, connections: u32, wait_seconds: u64) -> AnyPoolOptions {
    AnyPoolOptions::new()
        .max_connections(connections)
        .acquire_timeout(Duration::from_secs(wait_seconds))
        .after_connect(move |link, _| {
            Box::pin(async move { link.execute(session).await.map(drop) })
        })
        // A connection that answered a moment ago is not worth another round trip.
        .test_before_acquire(false)
        .before_acquire(|link, history| {
            Box::pin(async move {
                if history.idle_for > Duration::from_millis(100) {
                    link.ping().await?;
                }
                Ok(true)
            })
        })
}
