//! The HTTP server of a gateway that runs alone.

use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use hyper::body::Incoming;
use hyper::header::{CONTENT_TYPE, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, Response};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use prometheus_client::encoding::text::encode;
use prometheus_client::registry::Registry;
use tokio::net::TcpListener;

use crate::denial::json_response;
use crate::{Body, Gateway};

/// Also how long an idle connection is kept: longer than clients and load balancers keep theirs.
const HEADER_TIMEOUT: Duration = Duration::from_secs(120);
const SHUTDOWN_GRACE: Duration = Duration::from_secs(25);
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);
const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

impl Gateway {
    /// Serves `/llm/v1/`, `/healthz`, `/governance/status` and `/metrics` until `shutdown`, then
    /// gives the calls in flight 25 seconds to end.
    pub async fn serve(self, listener: TcpListener, shutdown: impl Future<Output = ()>) {
        let mut registry = Registry::default();
        self.register_metrics(&mut registry);
        let site = Arc::new((self, registry));
        let mut builder = http1::Builder::new();
        builder
            .timer(TokioTimer::new())
            .header_read_timeout(HEADER_TIMEOUT);
        let connections = GracefulShutdown::new();
        let mut shutdown = pin!(shutdown);
        loop {
            let accepted = tokio::select! {
                accepted = listener.accept() => accepted,
                () = &mut shutdown => break,
            };
            let socket =
                match accepted.and_then(|(socket, _)| socket.set_nodelay(true).map(|()| socket)) {
                    Ok(socket) => socket,
                    Err(error) => {
                        // Most often no file descriptor is free, which takes a moment to change.
                        tracing::warn!(%error, "cannot accept a connection");
                        tokio::time::sleep(ACCEPT_PAUSE).await;
                        continue;
                    }
                };
            let site = site.clone();
            let service = service_fn(move |request| respond(site.clone(), request));
            tokio::spawn(
                connections.watch(builder.serve_connection(TokioIo::new(socket), service)),
            );
        }
        drop(listener);
        if tokio::time::timeout(SHUTDOWN_GRACE, connections.shutdown())
            .await
            .is_err()
        {
            tracing::warn!("calls were still in flight at shutdown");
        }
    }
}

async fn respond(
    site: Arc<(Gateway, Registry)>,
    request: Request<Incoming>,
) -> Result<Response<Body>, Infallible> {
    let (gateway, registry) = &*site;
    Ok(match (request.method(), request.uri().path()) {
        (&Method::GET, "/healthz") => json_response(&serde_json::json!({"status": "ok"})),
        (&Method::GET, "/governance/status") => gateway.status(),
        (&Method::GET, "/metrics") => metrics(registry),
        _ => gateway.handle(request).await,
    })
}

fn metrics(registry: &Registry) -> Response<Body> {
    let mut text = String::new();
    // Writing to a string cannot fail.
    encode(&mut text, registry).ok();
    let mut response = Response::new(Body::whole(text.into()));
    response
        .headers_mut()
        .insert(CONTENT_TYPE, HeaderValue::from_static(OPEN_METRICS));
    response
}
