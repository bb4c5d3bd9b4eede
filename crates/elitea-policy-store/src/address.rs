//! The address of a database. No error here quotes a password.

use std::fs::{File, OpenOptions};
use std::path::Path;

use sqlx::ConnectOptions;
use sqlx::any::AnyConnectOptions;
use sqlx::postgres::{PgConnectOptions, PgSslMode};
use sqlx::sqlite::SqliteConnectOptions;

use crate::{Result, StoreError};

const FILES: [&str; 3] = ["sslrootcert", "sslcert", "sslkey"];
const SETTINGS: [&str; 9] = [
    "sslmode",
    "host",
    "hostaddr",
    "port",
    "dbname",
    "user",
    "password",
    "application_name",
    "options",
];

/// Refuses what the driver would pass over: a mistyped `sslmode` must not turn verification off.
pub(crate) fn check_postgres(address: &str) -> Result<()> {
    let url = address.parse::<AnyConnectOptions>()?.database_url;
    let refuse = |problem| Err(StoreError::Address(problem));
    for (key, value) in url.query_pairs() {
        if FILES.contains(&&*key) {
            if let Err(error) = File::open(&*value) {
                return refuse(format!("cannot read the file that `{key}` names: {error}"));
            }
        } else if !SETTINGS.contains(&&*key) {
            // The key may be the tail of a password that holds a `?`.
            let known = [SETTINGS.as_slice(), &FILES].concat().join(", ");
            return refuse(format!("its address has a parameter other than {known}"));
        }
    }
    let mode = PgConnectOptions::from_url(&url)?.get_ssl_mode();
    let has_root = url.query_pairs().any(|(key, _)| key == "sslrootcert");
    if has_root && !matches!(mode, PgSslMode::VerifyCa | PgSslMode::VerifyFull) {
        return refuse(
            "`sslrootcert` is checked only with `sslmode=verify-full` or `verify-ca`".into(),
        );
    }
    Ok(())
}

pub(crate) fn sqlite_url(address: &str, create: bool) -> Result<String> {
    let path = match address.strip_prefix("sqlite:") {
        Some(rest) => rest
            .strip_prefix("//")
            .unwrap_or(rest)
            .split('?')
            .next()
            .unwrap_or_default(),
        None => address,
    };
    // A mistyped PostgreSQL address must not become a file's name, password and all.
    let is_address = path.contains("://")
        || ["postgres:", "postgresql:"]
            .iter()
            .any(|it| path.starts_with(it))
        || ["host=", "password=", "dbname="]
            .iter()
            .any(|it| path.contains(it));
    if path.is_empty() || is_address || path == ":memory:" {
        let problem = "a database is `postgres://...`, `sqlite:PATH` or the path of a file";
        return Err(StoreError::Address(problem.to_owned()));
    }
    let unusable = |error| StoreError::Address(format!("cannot open `{path}`: {error}"));
    if !Path::new(path).exists() {
        let mut file = OpenOptions::new();
        // The file holds the key that signs run tokens.
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut file, 0o600);
        file.append(true)
            .create(create)
            .open(path)
            .map_err(unusable)?;
    }
    let absolute = std::path::absolute(path).map_err(unusable)?;
    Ok(SqliteConnectOptions::new()
        .filename(absolute)
        .to_url_lossy()
        .into())
}
