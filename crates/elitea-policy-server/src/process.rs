//! What every long-running command does: log, listen and shut down.

use std::io::{IsTerminal, stderr};
use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::Router;
use axum::serve::ListenerExt;
use tokio::net::TcpListener;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

/// Inside the 30 seconds that an orchestrator usually allows.
const GRACE: Duration = Duration::from_secs(25);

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
pub(crate) async fn serve(
    listener: TcpListener,
    router: Router,
    stop: impl Future<Output = ()>,
) -> Result<()> {
    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
    let (stopping, stopped) = tokio::sync::oneshot::channel::<()>();
    let server =
        axum::serve(listener, router).with_graceful_shutdown(async { drop(stopped.await) });
    let out_of_time = async {
        stop.await;
        drop(stopping);
        tokio::time::sleep(GRACE).await;
    };
    tokio::select! {
        served = server => served?,
        () = out_of_time => tracing::warn!("cutting off the requests that are still in progress"),
    }
    Ok(())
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
