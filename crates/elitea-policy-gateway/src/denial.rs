//! The gateway's own errors, in the shapes that the official SDKs raise.

use elitea_policy::PolicyError;
use elitea_policy::guardrail::{Cause, Refused};
use elitea_policy::throttle::RateLimited;
use hyper::header::{CONTENT_TYPE, HeaderValue, RETRY_AFTER};
use hyper::{Response, StatusCode};
use serde_json::{Value, json};

use crate::Body;
use crate::room::NoRoom;

/// Why a call is not served. It never quotes inspected text.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{error}")]
pub struct Denial {
    status: StatusCode,
    error: PolicyError,
}

impl Denial {
    /// A refusal with this HTTP status.
    pub fn new(status: StatusCode, error: impl Into<PolicyError>) -> Self {
        let error = error.into();
        Self { status, error }
    }

    /// A missing or unknown token.
    pub fn unauthenticated() -> Self {
        let message = "send a token of this gateway as the API key";
        Self::coded(StatusCode::UNAUTHORIZED, "invalid_api_key", message)
    }

    pub(crate) fn coded(status: StatusCode, code: &'static str, message: impl ToString) -> Self {
        Self::new(status, PolicyError::new(code, message.to_string()))
    }

    pub(crate) fn bad_request(message: impl ToString) -> Self {
        Self::coded(StatusCode::BAD_REQUEST, "invalid_request", message)
    }

    pub(crate) fn too_large(message: impl ToString) -> Self {
        Self::coded(StatusCode::PAYLOAD_TOO_LARGE, "request_too_large", message)
    }

    /// The provider did not answer, or stopped answering.
    pub(crate) fn upstream_failed(cause: impl ToString) -> Self {
        let message = format!("the provider failed: {}", cause.to_string());
        Self::coded(StatusCode::BAD_GATEWAY, "upstream_unavailable", message)
    }

    /// The provider sent something that cannot be inspected.
    pub(crate) fn upstream_invalid(cause: impl ToString) -> Self {
        let message = format!("the provider's answer is unusable: {}", cause.to_string());
        Self::coded(StatusCode::BAD_GATEWAY, "upstream_invalid", message)
    }

    pub(crate) fn upstream_timeout() -> Self {
        let message = "the provider did not answer in time";
        Self::coded(StatusCode::GATEWAY_TIMEOUT, "upstream_timeout", message)
    }

    pub(crate) fn code(&self) -> &str {
        self.error.code()
    }

    /// The `error` object of a body or a stream event.
    pub(crate) fn to_json(&self) -> Value {
        let mut error = self.error.details().clone();
        error.extend([
            ("type".to_owned(), self.kind().into()),
            ("code".to_owned(), self.code().into()),
            ("message".to_owned(), self.error.message().into()),
            ("param".to_owned(), Value::Null),
        ]);
        error.into()
    }

    pub(crate) fn to_response(&self) -> Response<Body> {
        let mut response = json_response(&json!({"error": self.to_json()}));
        *response.status_mut() = self.status;
        let headers = response.headers_mut();
        let retry_after = self.error.details().get("retry_after_seconds");
        if let Some(seconds) = retry_after.and_then(Value::as_u64) {
            headers.insert(RETRY_AFTER, seconds.into());
        }
        if !self.is_transient() {
            // Otherwise the SDKs try a 409 or a 5xx twice more.
            headers.insert("x-should-retry", HeaderValue::from_static("false"));
        }
        response
    }

    fn kind(&self) -> &'static str {
        match self.status.as_u16() {
            _ if self.code().starts_with("guardrail_") => "guardrail_error",
            401 => "authentication_error",
            403 | 409 => "permission_error",
            429 => "rate_limit_error",
            500.. => "api_error",
            _ => "invalid_request_error",
        }
    }

    fn is_transient(&self) -> bool {
        let lasting = ["guardrail_unavailable", "upstream_invalid", "egress_denied"];
        matches!(self.status.as_u16(), 408 | 429 | 502..) && !lasting.contains(&self.code())
    }
}

impl From<Refused> for Denial {
    fn from(refused: Refused) -> Self {
        let status = match refused.cause {
            Cause::Blocked => StatusCode::BAD_REQUEST,
            Cause::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        };
        Self::new(status, refused)
    }
}

impl From<RateLimited> for Denial {
    fn from(limited: RateLimited) -> Self {
        Self::new(StatusCode::TOO_MANY_REQUESTS, limited)
    }
}

impl From<NoRoom> for Denial {
    fn from(full: NoRoom) -> Self {
        Self::coded(StatusCode::SERVICE_UNAVAILABLE, "gateway_overloaded", full)
    }
}

pub(crate) fn json_response(json: &Value) -> Response<Body> {
    let mut response = Response::new(Body::whole(json.to_string().into()));
    let json = HeaderValue::from_static("application/json");
    response.headers_mut().insert(CONTENT_TYPE, json);
    response
}
