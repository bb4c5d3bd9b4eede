//! Numbered schema changes. A migration that was released is never edited.

use elitea_policy::Timestamp;

use crate::column::params;
use crate::connect::Dialect;
use crate::{Reader, Result, Store, StoreError};

struct Migration {
    /// In PostgreSQL's spelling, which SQLite shares but for generated keys.
    both: &'static str,
    sqlite: &'static str,
    postgres: &'static str,
}

const MIGRATIONS: &[Migration] = &[
    Migration {
        both: include_str!("../migrations/0001_control.sql"),
        sqlite: include_str!("../migrations/0001_control.sqlite.sql"),
        postgres: include_str!("../migrations/0001_control.postgres.sql"),
    },
    Migration {
        both: include_str!("../migrations/0002_gateway.sql"),
        sqlite: "",
        postgres: "",
    },
    Migration {
        both: include_str!("../migrations/0003_routine_indexes.sql"),
        sqlite: "",
        postgres: "",
    },
];

impl Store {
    pub(crate) async fn migrate(&self) -> Result<()> {
        let mut writer = self.write_alone(Timestamp::now()).await?;
        let versions = "CREATE TABLE IF NOT EXISTS schema_migrations (version BIGINT PRIMARY KEY)";
        writer.script(versions).await?;
        let applied = writer.schema_version().await?;
        for (version, migration) in (1u32..).zip(MIGRATIONS).skip(applied as usize) {
            let script = match writer.dialect {
                Dialect::Postgres => {
                    let unhurried = "SET LOCAL statement_timeout = 0;";
                    [unhurried, migration.both, migration.postgres].concat()
                }
                Dialect::Sqlite => {
                    let key = "INTEGER PRIMARY KEY AUTOINCREMENT";
                    migration.both.replace("BIGSERIAL PRIMARY KEY", key) + migration.sqlite
                }
            };
            writer.script(&script).await?;
            let record = "INSERT INTO schema_migrations VALUES ($1)";
            writer.execute(record, params![version]).await?;
        }
        writer.commit().await
    }
}

impl Reader {
    /// How many migrations the database has had.
    pub(crate) async fn schema_version(&mut self) -> Result<u32> {
        let latest = "SELECT version FROM schema_migrations ORDER BY version DESC LIMIT 1";
        let found = self.value(latest, params![]).await?.unwrap_or(0);
        match MIGRATIONS.len() as u32 {
            known if found > known => Err(StoreError::NewerSchema { found, known }),
            _ => Ok(found),
        }
    }
}
