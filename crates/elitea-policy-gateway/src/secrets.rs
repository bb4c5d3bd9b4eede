//! The values behind `{{secret.NAME}}`. They are read for each call, so a rotation needs no restart.

use std::path::PathBuf;

use hyper::header::HeaderValue;

/// The server's own settings, such as its database, are not for a policy to send anywhere.
const RESERVED_PREFIX: &str = "ELITEA_";

#[derive(Debug)]
pub(crate) struct Secrets {
    pub(crate) folder: Option<PathBuf>,
}

/// It names the secret, and never holds a value.
#[derive(Debug, thiserror::Error)]
pub(crate) enum SecretError {
    #[error("the secret `{0}` is not set")]
    Missing(String),
    #[error("a secret holds characters that a header cannot carry")]
    NotAHeader,
}

impl Secrets {
    pub(crate) async fn read(&self, name: &str) -> Result<String, SecretError> {
        let value = match &self.folder {
            Some(folder) => tokio::fs::read_to_string(folder.join(name)).await.ok(),
            None if name.starts_with(RESERVED_PREFIX) => None,
            None => std::env::var(name).ok(),
        };
        let value = value.map(|value| value.trim_start_matches('\u{feff}').trim().to_owned());
        let value = value.filter(|value| !value.is_empty());
        value.ok_or_else(|| SecretError::Missing(name.to_owned()))
    }
}

/// A header value that `Debug` does not print.
pub(crate) fn sensitive(text: &str) -> Result<HeaderValue, SecretError> {
    let mut value = HeaderValue::from_str(text).map_err(|_| SecretError::NotAHeader)?;
    value.set_sensitive(true);
    Ok(value)
}

pub(crate) fn bearer(token: &str) -> Result<HeaderValue, SecretError> {
    sensitive(&format!("Bearer {token}"))
}
