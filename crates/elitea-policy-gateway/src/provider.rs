//! The configured providers, and the headers that pass to and from them.

use std::fmt::Display;
use std::sync::Arc;

use bytes::Bytes;
use elitea_policy::guardrail::classifier::SecretName;
use http_body_util::Full;
use hyper::header::{self, HeaderMap, HeaderName, HeaderValue};
use hyper::{Request, Uri};

use crate::client::{ClientError, Origin, Trust};
use crate::config::{Api, ConfigError, ProviderConfig};
use crate::route::Target;
use crate::secrets::{SecretError, bearer, sensitive};

const X_API_KEY: HeaderName = HeaderName::from_static("x-api-key");
const API_KEY: HeaderName = HeaderName::from_static("api-key");

#[derive(Debug)]
pub(crate) struct Provider {
    pub(crate) name: String,
    pub(crate) origin: Arc<Origin>,
    pub(crate) key: Option<SecretName>,
    base_path: String,
    api: Option<Api>,
    models: Vec<String>,
}

/// What the provider gets as its key.
#[derive(Clone, Copy)]
pub(crate) enum Credential<'a> {
    None,
    Callers,
    Configured(Api, &'a str),
}

impl Provider {
    pub(crate) fn new(config: &ProviderConfig) -> Result<Self, ConfigError> {
        let error = |problem: String| error(&config.name, problem);
        let url: Uri = config
            .url
            .parse()
            .map_err(|_| error(ClientError::BadUrl.to_string()))?;
        if url.query().is_some() {
            return Err(error("its URL is a base, and takes no query".to_owned()));
        }
        let origin = Origin::new(
            &url,
            if config.from_command_line {
                Trust::CommandLine
            } else {
                Trust::Configured
            },
        );
        let key = config
            .api_key_secret
            .as_deref()
            .map(str::parse::<SecretName>)
            .transpose();
        Ok(Self {
            name: config.name.clone(),
            origin: origin.map_err(|cause| error(cause.to_string()))?.into(),
            key: key.map_err(|cause| error(format!("`api_key_secret`: {cause}")))?,
            base_path: url.path().trim_end_matches('/').to_owned(),
            api: config.api,
            models: config.models.clone(),
        })
    }

    pub(crate) fn error(&self, problem: impl Display) -> ConfigError {
        error(&self.name, problem)
    }

    pub(crate) fn serves(&self, api: Api, model: Option<&str>) -> bool {
        let is_listed = |model: &str| {
            self.models
                .iter()
                .any(|pattern| match pattern.strip_suffix('*') {
                    Some(start) => model
                        .get(..start.len())
                        .is_some_and(|own| own.eq_ignore_ascii_case(start)),
                    None => model.eq_ignore_ascii_case(pattern),
                })
        };
        self.api.is_none_or(|own| own == api)
            && (self.models.is_empty() || model.is_none_or(is_listed))
    }

    /// Headers are not inspected, so only those that the providers define are passed on.
    pub(crate) fn request(
        &self,
        target: Target<'_>,
        received: &HeaderMap,
        credential: Credential<'_>,
        body: Bytes,
    ) -> Result<Request<Full<Bytes>>, SecretError> {
        let mut headers = HeaderMap::with_capacity(8);
        for (name, value) in received {
            let passes = match name.as_str() {
                "accept"
                | "user-agent"
                | "anthropic-version"
                | "anthropic-beta"
                | "openai-beta"
                | "idempotency-key"
                | "x-client-request-id"
                | "traceparent" => true,
                "authorization"
                | "x-api-key"
                | "api-key"
                | "openai-organization"
                | "openai-project" => {
                    matches!(credential, Credential::Callers)
                }
                _ => false,
            };
            if passes {
                headers.append(name, value.clone());
            }
        }
        match credential {
            Credential::Configured(Api::OpenAi, key) => {
                headers.insert(header::AUTHORIZATION, bearer(key)?)
            }
            Credential::Configured(Api::Anthropic, key) => {
                headers.insert(X_API_KEY, sensitive(key)?)
            }
            Credential::None | Credential::Callers => None,
        };
        headers.insert(
            header::ACCEPT_ENCODING,
            HeaderValue::from_static("identity"),
        );
        if !body.is_empty() {
            headers.insert(
                header::CONTENT_TYPE,
                HeaderValue::from_static("application/json"),
            );
        }
        let path = match target.query {
            Some(query) => [&self.base_path, target.path, "?", query].concat(),
            None => [&self.base_path, target.path].concat(),
        };
        let mut request = Request::new(Full::new(body));
        // Both halves come from URIs that were parsed already.
        *request.uri_mut() = Uri::try_from(path).unwrap_or_default();
        *request.method_mut() = target.route.method();
        *request.headers_mut() = headers;
        Ok(request)
    }
}

fn error(provider: &str, problem: impl Display) -> ConfigError {
    ConfigError(format!("provider `{provider}`: {problem}"))
}

/// The API key of a request, wherever its SDK puts it.
pub(crate) fn api_key(headers: &HeaderMap) -> Option<&str> {
    let text = |name| headers.get(name).and_then(|value| value.to_str().ok());
    let authorization = text(header::AUTHORIZATION).and_then(|value| value.split_once(' '));
    let bearer = authorization.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
    let bearer = bearer.map(|(_, token)| token.trim());
    bearer.or_else(|| text(X_API_KEY)).or_else(|| text(API_KEY))
}

/// Removes the provider's headers that speak of its own connection or of the unmasked bytes.
pub(crate) fn clean_answer_headers(headers: &mut HeaderMap) {
    let is_private = |name: &&HeaderName| {
        matches!(
            name.as_str(),
            "connection"
                | "keep-alive"
                | "transfer-encoding"
                | "trailer"
                | "upgrade"
                | "proxy-authenticate"
                | "content-length"
                | "etag"
                | "content-md5"
                | "content-digest"
                | "set-cookie"
                | "alt-svc"
                | "strict-transport-security"
                | "location"
        )
    };
    while let Some(name) = headers.keys().find(is_private).cloned() {
        headers.remove(name);
    }
}
