//! The HTTP API. One table of routes gives both the router and its OpenAPI description.

mod openapi;
mod routes;
mod table;

use axum::Router;
use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;
use serde_json::{Value, json};

use crate::{Control, Result};

/// Every route under `/api`, and `/healthz` and `/readyz`. It has no fallback, so it can be merged.
pub fn router(control: Control) -> Router {
    let alive = async || axum::Json(json!({"status": "ok"}));
    let probes = Router::new()
        .route("/healthz", get(alive))
        .route("/readyz", get(ready));
    routes::table().router.merge(probes).with_state(control)
}

/// `/metrics`, which needs no token.
pub fn metrics_router(control: Control) -> Router {
    let page = async |State(control): State<Control>| {
        let format = "application/openmetrics-text; version=1.0.0; charset=utf-8";
        ([(CONTENT_TYPE, format)], control.metrics_text())
    };
    Router::new()
        .route("/metrics", get(page))
        .with_state(control)
}

/// The OpenAPI 3.1 description of the routes under `/api`.
pub fn openapi() -> Value {
    routes::table().description.finish()
}

async fn ready(State(control): State<Control>) -> Result<axum::Json<Value>> {
    control.reread_suspensions().await?;
    Ok(axum::Json(json!({"status": "ready"})))
}
