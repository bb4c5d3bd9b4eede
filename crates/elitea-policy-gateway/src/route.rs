//! The routes that the gateway serves. Nothing else reaches a provider.

use hyper::{Method, StatusCode, Uri};

use crate::Denial;
use crate::config::Api;

const PREFIX: &str = "/llm/v1";
/// The query parameters of the official SDKs and of Azure.
const QUERY_KEYS: [&str; 5] = ["beta", "api-version", "limit", "after_id", "before_id"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Route {
    Chat,
    Completions,
    Responses,
    Messages,
    CountTokens,
    Embeddings,
    Models,
}

/// A route, and what follows the provider's base in the outbound URL.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Target<'a> {
    pub(crate) route: Route,
    pub(crate) path: &'a str,
    pub(crate) query: Option<&'a str>,
    /// The model in `/llm/v1/models/MODEL`.
    pub(crate) model: Option<&'a str>,
}

impl Route {
    const ALL: [Self; 7] = [
        Self::Chat,
        Self::Completions,
        Self::Responses,
        Self::Messages,
        Self::CountTokens,
        Self::Embeddings,
        Self::Models,
    ];

    pub(crate) fn path(self) -> &'static str {
        match self {
            Self::Chat => "/llm/v1/chat/completions",
            Self::Completions => "/llm/v1/completions",
            Self::Responses => "/llm/v1/responses",
            Self::Messages => "/llm/v1/messages",
            Self::CountTokens => "/llm/v1/messages/count_tokens",
            Self::Embeddings => "/llm/v1/embeddings",
            Self::Models => "/llm/v1/models",
        }
    }

    /// Both APIs list models.
    pub(crate) fn api(self) -> Option<Api> {
        match self {
            Self::Messages | Self::CountTokens => Some(Api::Anthropic),
            Self::Models => None,
            _ => Some(Api::OpenAi),
        }
    }

    pub(crate) fn method(self) -> Method {
        match self {
            Self::Models => Method::GET,
            _ => Method::POST,
        }
    }

    /// Whether a call runs a model, and so is throttled and costs money.
    pub(crate) fn runs_a_model(self) -> bool {
        !matches!(self, Self::Models | Self::CountTokens)
    }

    /// Whether the answer holds a model's text.
    pub(crate) fn writes_text(self) -> bool {
        self.runs_a_model() && self != Self::Embeddings
    }
}

impl<'a> Target<'a> {
    pub(crate) fn of(method: &Method, uri: &'a Uri) -> Result<Self, Denial> {
        let model = named_model(uri.path());
        let target = Self {
            model,
            route: Route::ALL
                .into_iter()
                .find(|route| route.path() == uri.path())
                .or(model.map(|_| Route::Models))
                .ok_or_else(|| not_found(uri.path()))?,
            path: uri.path().strip_prefix(PREFIX).unwrap_or_default(),
            query: uri.query().filter(|query| !query.is_empty()),
        };
        let expected = target.route.method();
        if *method != expected {
            let (status, code) = (StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed");
            return Err(Denial::coded(status, code, format!("use {expected}")));
        }
        let is_known = |pair: &str| {
            let pair = pair.split_once('=');
            pair.is_some_and(|(key, value)| QUERY_KEYS.contains(&key) && is_plain_name(value))
        };
        if !target
            .query
            .iter()
            .flat_map(|query| query.split('&'))
            .all(is_known)
        {
            let keys = QUERY_KEYS.join(", ");
            return Err(Denial::bad_request(format!(
                "the query may hold only: {keys}"
            )));
        }
        Ok(target)
    }
}

fn named_model(path: &str) -> Option<&str> {
    let model = path.strip_prefix(Route::Models.path())?.strip_prefix('/')?;
    // The SDKs encode the slash in an id such as `meta-llama/Llama-3`.
    model
        .split("%2F")
        .all(is_plain_name)
        .then_some(model)
        .filter(|model| model.len() <= 256)
}

/// One path segment that no server reads as anything else.
fn is_plain_name(text: &str) -> bool {
    let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.:@".contains(&byte);
    (1..=128).contains(&text.len()) && !text.starts_with('.') && text.bytes().all(allowed)
}

fn not_found(path: &str) -> Denial {
    let message = if path.starts_with("/llm/v1/v1/") {
        "the Anthropic SDK adds `/v1` itself: end its base URL with `/llm`".to_owned()
    } else {
        let routes = Route::ALL.map(Route::path).join(", ");
        format!("the gateway serves only: {routes}")
    };
    Denial::coded(StatusCode::NOT_FOUND, "unknown_route", message)
}

#[cfg(test)]
mod tests {
    use super::named_model;

    #[test]
    fn a_model_id_may_hold_an_encoded_slash_but_cannot_climb() {
        for (id, is_served) in [
            ("org%2Fm-3.1", true),
            ("a%2F..%2Ffiles", false),
            ("%2Fa", false),
            ("a/b", false),
            ("a%2e", false),
        ] {
            let path = format!("/llm/v1/models/{id}");
            assert_eq!(named_model(&path).is_some(), is_served, "{id}");
        }
    }
}
