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

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::time::Duration;

    use tokio::sync::watch;
    use tokio::time::{pause, resume, sleep};

    use super::*;

    #[tokio::test]
    async fn a_request_in_progress_has_25_seconds_at_a_shutdown() -> Result<()> {
        for (milliseconds, last_stage) in [(24_500, "answered"), (25_500, "working")] {
            let (stage, mut seen) = watch::channel("unheard");
            let slow = move || async move {
                stage.send_replace("working");
                sleep(Duration::from_millis(milliseconds)).await;
                stage.send_replace("answered");
            };
            let listener = bind(([127, 0, 0, 1], 0).into()).await?;
            let mut client = std::net::TcpStream::connect(listener.local_addr()?)?;
            client.write_all(b"GET / HTTP/1.1\r\nHost: test\r\n\r\n")?;
            let stop = async {
                drop(seen.changed().await);
                pause();
            };
            serve(listener, Router::new().fallback(slow), stop).await;
            assert_eq!(*seen.borrow(), last_stage);
            resume();
        }
        Ok(())
    }
}
