//! The operator's console: pages rendered on the server, on the same operations as the API.

mod agents;
mod approvals;
mod audit;
mod kill_switch;
mod page;
mod policy;
mod run;
mod runs;
mod session;
mod words;

use axum::Router;
use axum::extract::{DefaultBodyLimit, Request};
use axum::http::{HeaderValue, header};
use axum::middleware::{Next, from_fn};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};

use self::page::Problem;
use crate::{Control, Error};

const LARGEST_FORM: usize = 256 << 10;

const HEADERS: [(header::HeaderName, &str); 4] = [
    (
        header::CONTENT_SECURITY_POLICY,
        "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; \
         img-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    ),
    (header::CACHE_CONTROL, "no-store"),
    (header::REFERRER_POLICY, "same-origin"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
];

/// Every page under `/console`, and a redirect to it from `/`.
pub fn router(control: Control) -> Router {
    let asset = |kind, text: &'static str| {
        get(move || async move { ([(header::CONTENT_TYPE, kind)], text) })
    };
    let unknown = async || Problem::from(Error::not_found("page"));
    let pages = Router::new()
        .route("/", get(session::home))
        .route(
            "/sign-in",
            get(session::sign_in_page).post(session::sign_in),
        )
        .route("/sign-out", post(session::sign_out))
        .route(
            "/kill-switch",
            get(kill_switch::show).post(kill_switch::suspend),
        )
        .route("/suspensions/{id}/resume", post(kill_switch::resume))
        .route("/approvals", get(approvals::show).post(approvals::decide))
        .route("/agents", get(agents::show).post(agents::stop))
        .route("/runs", get(runs::show))
        .route("/runs/{project}/{run}", get(run::show))
        .route("/runs/{project}/{run}/cancel", post(run::cancel))
        .route("/runs/{project}/{run}/override", post(run::override_cap))
        .route("/policy", get(policy::show))
        .route("/audit", get(audit::show))
        .route(
            "/console.css",
            asset(
                "text/css; charset=utf-8",
                include_str!("../assets/console.css"),
            ),
        )
        .route(
            "/live.js",
            asset(
                "text/javascript; charset=utf-8",
                include_str!("../assets/live.js"),
            ),
        )
        .route(
            "/icon.svg",
            asset("image/svg+xml", include_str!("../assets/icon.svg")),
        )
        .fallback(unknown)
        .layer(DefaultBodyLimit::max(LARGEST_FORM))
        .layer(from_fn(guard));
    let to_console = get(async || Redirect::to("/console"));
    Router::new()
        .route("/", to_console.clone())
        .route("/console/", to_console)
        .nest("/console", pages)
        .with_state(control)
}

async fn guard(request: Request, next: Next) -> Response {
    let mut response = if request.method().is_safe() || session::is_same_origin(request.headers()) {
        next.run(request).await
    } else {
        Problem::from(Error::new(
            "forbidden",
            "this form was sent from another site",
        ))
        .into_response()
    };
    for (name, value) in HEADERS {
        response
            .headers_mut()
            .insert(name, HeaderValue::from_static(value));
    }
    response
}
