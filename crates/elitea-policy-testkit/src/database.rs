//! An empty database of either kind.

use tempfile::TempDir;

use crate::Postgres;

/// An empty database.
#[derive(Debug)]
pub struct Database {
    /// Its address.
    pub url: String,
    folder: Option<TempDir>,
}

impl Database {
    /// A SQLite file that does not exist yet.
    pub fn sqlite() -> Self {
        let folder = TempDir::new().expect("a temporary folder");
        Self {
            url: folder.path().join("a 100% test.db").display().to_string(),
            folder: Some(folder),
        }
    }

    /// A database in the [shared](Postgres::shared) cluster.
    pub fn postgres() -> Self {
        Self {
            url: Postgres::shared().new_database(),
            folder: None,
        }
    }

    /// Whichever of two statements is for this kind of database.
    pub fn dialect<'a>(&self, sqlite: &'a str, postgres: &'a str) -> &'a str {
        self.folder.as_ref().map_or(postgres, |_| sqlite)
    }

    /// The statement that lets a test damage an append-only table.
    pub fn unprotect(&self, table: &str) -> String {
        let sqlite = format!("DROP TRIGGER {table}_no_update; DROP TRIGGER {table}_no_delete;");
        self.dialect(&sqlite, &format!("DROP TRIGGER append_only ON {table};"))
            .to_owned()
    }
}

/// Makes two tests of each `async fn(&Database)`: one on SQLite and one on PostgreSQL.
#[macro_export]
macro_rules! on_both_databases {
    ($($test:ident),+ $(,)?) => {
        $crate::on_both_databases!(sqlite: $($test),+);
        $crate::on_both_databases!(postgres: $($test),+);
    };
    ($kind:ident: $($test:ident),+) => {
        mod $kind {$(
            #[tokio::test]
            async fn $test() {
                super::$test(&$crate::Database::$kind()).await;
            }
        )+}
    };
}
