//! What every long-running command does: log, listen and shut down.

use std::io::{IsTerminal, stderr};
use std::net::SocketAddr;

use anyhow::{Context, Result};
use axum::Router;
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

/// Logs go to standard error: as text on a terminal, and otherwise as JSON lines.
pub(crate) fn start_logging() {
    let levels = Targets::new()
        .with_target("elitea_policy", Level::INFO)
        // It would warn of a malformed line by quoting it, password and all.
        .with_target("sqlx_postgres::options::pgpass", Level::ERROR)
        .with_default(Level::WARN);
    let logs = tracing_subscriber::fmt()
        .with_writer(stderr)
        .with_target(false);
    if stderr().is_terminal() {
        logs.finish().with(levels).init();
    } else {
        logs.json().flatten_event(true).finish().with(levels).init();
    }
}

pub(crate) async fn bind(address: SocketAddr) -> Result<TcpListener> {
    TcpListener::bind(address)
        .await
        .with_context(|| format!("cannot listen on {address}"))
}

/// Serves until `stop` resolves, then lets the requests in progress finish.
pub(crate) async fn serve(listener: TcpListener, router: Router, stop: impl Future<Output = ()>) {
    // Unlike axum's own server, this one closes a connection whose headers never come.
    elitea_policy_gateway::serve(listener, TowerToHyperService::new(router), stop).await;
}

/// Resolves at Ctrl-C or SIGTERM.
#[cfg(unix)]
pub(crate) fn termination() -> Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

/// Resolves at Ctrl-C.
#[cfg(not(unix))]
pub(crate) fn termination() -> Result<impl Future<Output = ()>> {
    Ok(async { drop(tokio::signal::ctrl_c().await) })
}
