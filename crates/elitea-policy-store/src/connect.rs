//! Opening a database.

use elitea_policy::Timestamp;

use crate::address::{check_postgres, sqlite_url};
use crate::pool::Pool;
use crate::{Reader, Result, Writer};

const POSTGRES_CONNECTIONS: usize = 16;
const SQLITE_READERS: usize = 4;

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
    readers: Pool,
    writers: Pool,
}

impl std::fmt::Debug for Store {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Store({:?})", self.dialect)
    }
}

impl Store {
    /// Opens `postgres://...`, `sqlite:PATH` or a path, and brings its schema up to date.
    /// A missing SQLite file is created.
    pub async fn open(address: &str) -> Result<Self> {
        let store = Self::at(address, true)?;
        store.migrate().await?;
        Ok(store)
    }

    /// Opens a database that a server has used, without creating or migrating anything.
    pub async fn open_existing(address: &str) -> Result<Self> {
        let store = Self::at(address, false)?;
        store.read().await?.schema_version().await?;
        Ok(store)
    }

    fn at(address: &str, create: bool) -> Result<Self> {
        sqlx::any::install_default_drivers();
        if address.starts_with("postgres://") || address.starts_with("postgresql://") {
            check_postgres(address)?;
            let pool = Pool::new(address, POSTGRES_SESSION, POSTGRES_CONNECTIONS, 5)?;
            return Ok(Self {
                dialect: Dialect::Postgres,
                readers: pool.clone(),
                writers: pool,
            });
        }
        let url = sqlite_url(address, create)?;
        Ok(Self {
            dialect: Dialect::Sqlite,
            readers: Pool::new(&url, SQLITE_SESSION, SQLITE_READERS, 30)?,
            // SQLite has one writer. Waiting in the pool's queue is fair; its own retries are not.
            writers: Pool::new(&url, SQLITE_SESSION, 1, 30)?,
        })
    }

    /// A connection for reading. Each call on it sees everything committed before that call.
    pub async fn read(&self) -> Result<Reader> {
        Ok(Reader {
            link: self.readers.link().await?,
            dialect: self.dialect,
        })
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
        let (mut link, dialect) = (self.writers.link().await?, self.dialect);
        link.begin(statement).await?;
        Ok(Writer::new(Reader { link, dialect }, now))
    }

    /// Closes the connections. One that is in use is closed when its work ends.
    pub async fn close(&self) {
        self.readers.close().await;
        self.writers.close().await;
    }
}
