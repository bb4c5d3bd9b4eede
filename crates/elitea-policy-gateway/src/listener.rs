//! The HTTP server, and the routes of a gateway that runs alone.

use std::convert::Infallible;
use std::error::Error;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use hyper::body::Incoming;
use hyper::header::{CONTENT_TYPE, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper::{Method, Request, Response};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use prometheus_client::encoding::text::encode;
use prometheus_client::registry::Registry;
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use crate::denial::json_response;
use crate::{Body, Gateway};

/// Also how long an idle connection is kept: longer than clients and load balancers keep theirs.
const HEADER_TIMEOUT: Duration = Duration::from_mins(2);
/// Inside the 30 seconds that an orchestrator usually allows.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(25);
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);
const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// Serves HTTP until `shutdown`, then gives the requests in progress 25 seconds to end. A connection
/// that takes 120 seconds to send its next headers is closed.
pub async fn serve<S, B>(listener: TcpListener, service: S, shutdown: impl Future<Output = ()>)
where
    S: Service<Request<Incoming>, Response = Response<B>, Error = Infallible>,
    S: Clone + Send + 'static,
    S::Future: Send,
    B: hyper::body::Body<Data: Send, Error: Into<Box<dyn Error + Send + Sync>>> + Send + 'static,
{
    let mut builder = http1::Builder::new();
    builder
        .timer(TokioTimer::new())
        .header_read_timeout(HEADER_TIMEOUT);
    let (connections, mut tasks) = (GracefulShutdown::new(), JoinSet::new());
    let mut shutdown = pin!(shutdown);
    loop {
        let accepted = tokio::select! {
            accepted = listener.accept() => accepted,
            Some(_) = tasks.join_next() => continue,
            () = &mut shutdown => break,
        };
        match accepted {
            Ok((socket, _)) => {
                socket.set_nodelay(true).ok();
                let connection = builder.serve_connection(TokioIo::new(socket), service.clone());
                tasks.spawn(connections.watch(connection));
            }
            Err(error) => {
                // Most often no file descriptor is free, which takes a moment to change.
                tracing::warn!(%error, "cannot accept a connection");
                sleep(ACCEPT_PAUSE).await;
            }
        }
    }
    drop(listener);
    if timeout(SHUTDOWN_GRACE, connections.shutdown())
        .await
        .is_err()
    {
        tracing::warn!("cutting off the requests that are still in progress");
    }
    // A call that is cut off is recorded as it is dropped, which must be before its host stops.
    tasks.shutdown().await;
}

impl Gateway {
    /// Serves `/llm/v1/`, `/healthz`, `/governance/status` and `/metrics`, as [`serve`] does.
    pub async fn serve(self, listener: TcpListener, shutdown: impl Future<Output = ()>) {
        let mut registry = Registry::default();
        self.register_metrics(&mut registry);
        let site = Arc::new((self, registry));
        let service = service_fn(move |request| respond(site.clone(), request));
        serve(listener, service, shutdown).await;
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
