//! The connection to NATS.

use anyhow::{Context, Result};
use async_nats::{Client, ConnectOptions, Event, ServerAddr};

use crate::config::Config;

/// A client that keeps trying for as long as NATS is away: the service is safe without it.
pub(crate) async fn connect(config: &Config) -> Result<Option<Client>> {
    let Some(urls) = &config.nats else {
        return Ok(None);
    };
    let servers = urls.split(',').map(|url| url.trim().parse());
    let servers: Vec<ServerAddr> = servers
        .collect::<Result<_, _>>()
        .context("bad NATS address")?;
    let mut options = match servers
        .first()
        .map(|first| (first.username(), first.password()))
    {
        Some((Some(user), Some(password))) => {
            ConnectOptions::with_user_and_password(user.into(), password.into())
        }
        Some((Some(token), None)) => ConnectOptions::with_token(token.into()),
        _ => ConnectOptions::new(),
    };
    if let Some(path) = &config.nats_credentials {
        let loaded = options.credentials_file(path).await;
        options = loaded.with_context(|| format!("cannot use {}", path.display()))?;
    }
    let options = options
        .retry_on_initial_connect()
        .event_callback(async |event| match event {
            Event::Connected => tracing::info!("connected to NATS"),
            trouble => tracing::warn!(%trouble, "NATS"),
        });
    Ok(Some(
        options.connect(servers).await.context("cannot use NATS")?,
    ))
}
