//! What every route does before and after its operation.

use axum::body::{Bytes, to_bytes};
use axum::extract::{FromRequestParts, Path, Query, Request, State};
use axum::http::header::AUTHORIZATION;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::routing::{MethodFilter, on};
use axum::{Json, Router};
use elitea_policy::access::Principal;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::openapi::Description;
use crate::{Control, Error, Result};

const LONGEST_BODY: usize = 5 << 20;

type Success<R> = (u16, fn(&R) -> bool);

/// A route, as its description needs it.
pub(super) struct Route<R: 'static> {
    pub(super) method: Method,
    pub(super) path: &'static str,
    pub(super) id: &'static str,
    pub(super) summary: &'static str,
    pub(super) permission: Option<elitea_policy::access::Permission>,
    /// Each status of a success, with the replies that get it. The first that fits is used.
    pub(super) successes: &'static [Success<R>],
}

/// What a route reads besides its path: nothing, a query, a JSON body or a text body.
pub(super) trait Input: Sized + Send + 'static {
    fn read(uri: &Uri, body: Bytes) -> Result<Self>;

    /// The keys that this adds to an OpenAPI operation.
    fn describe(description: &mut Description) -> Value;
}

impl Input for () {
    fn read(_: &Uri, _: Bytes) -> Result<Self> {
        Ok(())
    }

    fn describe(_: &mut Description) -> Value {
        json!({})
    }
}

impl<T: DeserializeOwned + JsonSchema + Send + 'static> Input for Query<T> {
    fn read(uri: &Uri, _: Bytes) -> Result<Self> {
        Self::try_from_uri(uri).map_err(|rejection| unreadable(&rejection.body_text()))
    }

    fn describe(description: &mut Description) -> Value {
        description.query::<T>()
    }
}

impl<T: DeserializeOwned + JsonSchema + Send + 'static> Input for Json<T> {
    fn read(uri: &Uri, body: Bytes) -> Result<Self> {
        let Text(text) = Text::read(uri, body)?;
        let json = match text.trim_start_matches('\u{feff}').trim() {
            "" => "{}",
            object if object.starts_with('{') => object,
            _ => return Err(Error::invalid("the body must be a JSON object")),
        };
        Self::from_bytes(json.as_bytes()).map_err(|rejection| unreadable(&rejection.body_text()))
    }

    fn describe(description: &mut Description) -> Value {
        description.body::<T>("application/json")
    }
}

/// A file as the body.
pub(super) struct Text(pub(super) String);

impl Input for Text {
    fn read(_: &Uri, body: Bytes) -> Result<Self> {
        String::from_utf8(body.into())
            .map(Self)
            .map_err(|_| Error::invalid("the body must be UTF-8"))
    }

    fn describe(description: &mut Description) -> Value {
        description.body::<String>("application/yaml")
    }
}

#[derive(Default)]
pub(super) struct Table {
    pub(super) router: Router<Control>,
    pub(super) description: Description,
}

impl Table {
    pub(super) fn add<P, I, R, F>(
        &mut self,
        route: Route<R>,
        operation: fn(Control, Principal, P, I) -> F,
    ) where
        P: DeserializeOwned + Send + 'static,
        I: Input,
        R: Serialize + JsonSchema + 'static,
        F: Future<Output = Result<R>> + Send + 'static,
    {
        self.description.add::<I, R>(&route);
        let successes = route.successes;
        let handler = move |State(control): State<Control>, request: Request| async move {
            let (mut head, body) = request.into_parts();
            // Nothing is read from a stranger.
            let caller = control.authenticate(bearer_token(&head.headers)?).await?;
            let path = Path::<P>::from_request_parts(&mut head, &()).await;
            let Path(path) = path.map_err(|rejection| unreadable(&rejection.body_text()))?;
            let too_large = |_| Error::new("request_too_large", "a request body is at most 5 MiB");
            let input = I::read(
                &head.uri,
                to_bytes(body, LONGEST_BODY).await.map_err(too_large)?,
            )?;
            let reply = operation(control, caller, path, input).await?;
            let status = successes.iter().find(|(_, fits)| fits(&reply));
            let status = status.and_then(|&(status, _)| StatusCode::from_u16(status).ok());
            Ok::<_, Error>((status.unwrap_or(StatusCode::OK), Json(reply)))
        };
        let method = MethodFilter::try_from(route.method).unwrap_or(MethodFilter::GET);
        // The router cannot match a verb after a parameter, so the parameter's type does.
        let path = route.path.trim_end_matches(":resume");
        self.router = std::mem::take(&mut self.router).route(path, on(method, handler));
    }
}

/// The framework's message without its opening words, which speak of Rust types.
fn unreadable(message: &str) -> Error {
    let cause = message.split_once(": ").map_or(message, |(_, cause)| cause);
    Error::invalid(format!("cannot read the request: {cause}"))
}

fn bearer_token(headers: &HeaderMap) -> Result<&str> {
    let header = headers
        .get(AUTHORIZATION)
        .and_then(|header| header.to_str().ok());
    match header.and_then(|header| header.split_once(' ')) {
        Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") => Ok(token.trim()),
        _ => Err(Error::new(
            "unauthenticated",
            "send `Authorization: Bearer TOKEN`; `elitea-policy-server token create` makes one",
        )),
    }
}
