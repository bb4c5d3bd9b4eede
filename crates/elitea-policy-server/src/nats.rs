//! The connection to NATS.

use std::error::Error;
use std::io;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use async_nats::{Client, ConnectError, ConnectErrorKind, ConnectOptions, Event, ServerAddr};
use percent_encoding::percent_decode_str;

use crate::config::Config;

/// How long a start waits to hear whether NATS accepts it.
const FIRST_ATTEMPT: Duration = Duration::from_secs(5);

/// A client that keeps trying for as long as NATS is away: the service is safe without it.
/// A credential or certificate that is refused at the start is a wrong setting, and stops it.
pub(crate) async fn connect(config: &Config) -> Result<Option<Client>> {
    let Some(urls) = &config.nats else {
        return Ok(None);
    };
    let servers = urls.split(',').map(|url| url.trim().parse());
    let servers: Vec<ServerAddr> = servers
        .collect::<Result<_, _>>()
        .context("bad NATS address")?;
    let first_attempt = options(config, &servers).await?.connect(&servers);
    match tokio::time::timeout(FIRST_ATTEMPT, first_attempt).await {
        Ok(Ok(client)) => return Ok(Some(client)),
        Ok(Err(error)) if is_refusal(&error) => bail!("cannot use NATS: {error}"),
        _ => {}
    }
    let patient = options(config, &servers).await?.retry_on_initial_connect();
    Ok(Some(
        patient.connect(&servers).await.context("cannot use NATS")?,
    ))
}

async fn options(config: &Config, servers: &[ServerAddr]) -> Result<ConnectOptions> {
    let decoded = |part| percent_decode_str(part).decode_utf8_lossy().into_owned();
    let login = servers
        .iter()
        .find_map(|server| Some((server.username()?, server.password())));
    let mut options = match login {
        Some((user, Some(password))) => {
            ConnectOptions::with_user_and_password(decoded(user), decoded(password))
        }
        Some((token, None)) => ConnectOptions::with_token(decoded(token)),
        None => ConnectOptions::new(),
    };
    if let Some(path) = &config.nats_credentials {
        let loaded = options.credentials_file(path).await;
        options = loaded.with_context(|| format!("cannot use {}", path.display()))?;
    }
    Ok(options.event_callback(async |event| match event {
        Event::Connected => tracing::info!("connected to NATS"),
        trouble => tracing::warn!(%trouble, "NATS"),
    }))
}

fn is_refusal(error: &ConnectError) -> bool {
    use ConnectErrorKind::{Authentication, AuthorizationViolation, Tls};
    // A certificate of an unknown issuer is reported as unreadable data.
    let cause = error.source().and_then(|cause| cause.downcast_ref());
    matches!(error.kind(), Authentication | AuthorizationViolation | Tls)
        || cause.map(io::Error::kind) == Some(io::ErrorKind::InvalidData)
}
