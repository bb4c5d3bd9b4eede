//! The gateway's state, and its entry point for a request.

use std::num::NonZeroU16;
use std::sync::Arc;

use bytes::Bytes;
use hyper::header::ORIGIN;
use hyper::{Request, Response, StatusCode};
use prometheus_client::registry::Registry;
use serde_json::json;

use crate::answer::Answer;
use crate::call::Call;
use crate::classifier::Classifiers;
use crate::denial::json_response;
use crate::limiter::Limiter;
use crate::metrics::Metrics;
use crate::provider::{Provider, api_key};
use crate::room::Room;
use crate::route::Target;
use crate::secrets::Secrets;
use crate::standalone::scopes;
use crate::{Body, Config, ConfigError, Denial, Host, request, stream};

const DEFAULT_IN_FLIGHT_MIB: u16 = 512;

/// The proxy behind `/llm/v1/`. It is cheap to clone.
#[derive(Clone)]
pub struct Gateway(Arc<State>);

pub(crate) struct State {
    pub(crate) host: Arc<dyn Host>,
    pub(crate) providers: Vec<Provider>,
    pub(crate) secrets: Secrets,
    pub(crate) classifiers: Classifiers,
    pub(crate) limiter: Limiter,
    pub(crate) metrics: Metrics,
    pub(crate) room: Room,
}

impl Gateway {
    /// A gateway whose rate counters are shared through `nats`, if that is given. It fails on a
    /// provider whose URL is wrong or whose key is missing.
    pub async fn new(
        config: &Config,
        host: Arc<dyn Host>,
        nats: Option<async_nats::Client>,
    ) -> Result<Self, ConfigError> {
        let providers = config.providers.iter().map(Provider::new);
        let mib = config
            .max_in_flight_mib
            .map_or(DEFAULT_IN_FLIGHT_MIB, NonZeroU16::get);
        let state = State {
            host,
            providers: providers.collect::<Result<_, _>>()?,
            secrets: Secrets {
                folder: config.secrets_dir.clone(),
            },
            classifiers: Classifiers::new(config)?,
            limiter: Limiter::new(nats),
            metrics: Metrics::default(),
            room: Room::new(usize::from(mib) << 20),
        };
        state.check_providers().await?;
        Ok(Self(state.into()))
    }

    /// Fails if the policy in force refuses a provider's address, or has a scope that names no
    /// configured provider.
    pub fn check_policy(&self) -> Result<(), ConfigError> {
        let (policy, providers) = (self.0.host.policy(), &self.0.providers);
        for provider in providers {
            let admitted = provider.origin.admit(&policy.file().egress_allowlist, None);
            admitted.map_err(|denied| provider.error(denied))?;
        }
        let is_unknown = |name: &String| self.0.count_named(name) == 0;
        for (name, scope) in scopes(&policy) {
            if !scope.providers.is_empty() && scope.providers.iter().all(is_unknown) {
                let known: Vec<_> = providers.iter().map(|provider| &*provider.name).collect();
                let (name, known) = (name.escape_debug(), known.join(", "));
                return Err(ConfigError(format!(
                    "`{name}` selects no provider of this gateway, which has: {known}"
                )));
            }
        }
        Ok(())
    }

    /// Adds the gateway's metrics, whose names start with `gateway_`.
    pub fn register_metrics(&self, registry: &mut Registry) {
        self.0.metrics.register(&self.0.limiter, registry);
    }

    /// Answers a request for `/llm/...`. Dropping the future or the body cancels the provider's call.
    pub async fn handle<B>(&self, request: Request<B>) -> Response<Body>
    where
        B: hyper::body::Body<Data = Bytes> + Unpin,
    {
        let response = self.try_handle(request).await;
        response.unwrap_or_else(|denial| denial.to_response())
    }

    /// The answer to `GET /governance/status`.
    pub fn status(&self) -> Response<Body> {
        let State {
            host,
            limiter,
            metrics,
            ..
        } = &*self.0;
        let policy = host.policy();
        json_response(&json!({
            "policy_digest": policy.digest(),
            "guardrails": policy.file().guardrails.len(),
            "rate_limits": policy.file().rate_limits.len(),
            "guardrail_agent_scope": {"unresolved": metrics.agent_unresolved.get()},
            "rate_limiter": {
                "shared": limiter.is_shared(),
                "refused": limiter.refused.get(),
                "degraded": limiter.degraded.get(),
            },
        }))
    }

    async fn try_handle<B>(&self, request: Request<B>) -> Result<Response<Body>, Denial>
    where
        B: hyper::body::Body<Data = Bytes> + Unpin,
    {
        let (head, body) = request.into_parts();
        let target = Target::of(&head.method, &head.uri)?;
        let identity = self.0.host.identify(api_key(&head.headers)).await?;
        let borrows_our_key = || {
            self.0
                .providers
                .iter()
                .any(|provider| provider.key.is_some())
        };
        if identity.owns_provider_key && head.headers.contains_key(ORIGIN) && borrows_our_key() {
            // Any web page can post to a loopback port, and would spend the configured key.
            let message = "a web page needs a token to call this gateway";
            return Err(Denial::coded(
                StatusCode::FORBIDDEN,
                "origin_refused",
                message,
            ));
        }
        let mut call = Call::begin(self.0.clone(), target.route, identity);
        let response = match request::forward(&mut call, target, &head.headers, body).await {
            Ok(Answer::Stream(response)) => {
                return Ok(response.map(|reply| stream::relay(call, reply)));
            }
            Ok(Answer::Whole(response)) => response.map(Body::whole),
            Err(denial) => {
                call.refused(&denial);
                denial.to_response()
            }
        };
        call.settle(response.status()).await;
        Ok(response)
    }
}

impl State {
    async fn check_providers(&self) -> Result<(), ConfigError> {
        for provider in &self.providers {
            if self.count_named(&provider.name) > 1 {
                return Err(provider.error("another provider has this name"));
            }
            if let Some(key) = &provider.key {
                let read = self.secrets.read(key.as_str()).await;
                read.map_err(|missing| provider.error(missing))?;
            }
        }
        Ok(())
    }

    fn count_named(&self, name: &str) -> usize {
        let names = self.providers.iter().map(|provider| &provider.name);
        names.filter(|own| own.eq_ignore_ascii_case(name)).count()
    }
}
