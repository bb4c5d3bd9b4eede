//! The way in: reading a request, admitting it, the input guardrails, and the provider call.

use std::time::Duration;

use bytes::Bytes;
use elitea_policy::Timestamp;
use elitea_policy::guardrail::Stage;
use elitea_policy::splice::{Edit, Json, Value};
use hyper::StatusCode;
use hyper::header::HeaderMap;
use tokio::time::timeout;

use crate::answer::{self, Answer};
use crate::body::{self, ReadError};
use crate::call::Call;
use crate::client::ClientError;
use crate::config::Api;
use crate::gateway::State;
use crate::provider::{Credential, Provider};
use crate::route::{Route, Target};
use crate::secrets::SecretError;
use crate::standalone::scopes;
use crate::texts::Texts;
use crate::usage::{self, Tally};
use crate::{Denial, thinking, values};

const MAX_REQUEST_BYTES: usize = 32 << 20;
const MAX_MODEL_BYTES: usize = 256;
const READ_TIMEOUT: Duration = Duration::from_mins(2);
/// The longest silence of a provider. The official SDKs wait as long.
pub(crate) const PROVIDER_TIMEOUT: Duration = Duration::from_mins(10);

/// A request that may go to its provider.
struct Prepared<'a> {
    provider: &'a Provider,
    body: Bytes,
    wants_stream: bool,
    text_bytes: usize,
}

pub(crate) async fn forward<B>(
    call: &mut Call,
    target: Target<'_>,
    headers: &HeaderMap,
    body: B,
) -> Result<Answer, Denial>
where
    B: hyper::body::Body<Data = Bytes> + Unpin,
{
    let body = read(call, headers, body).await?;
    let state = call.state.clone();
    let by_sdk = || {
        if headers.contains_key("anthropic-version") {
            Api::Anthropic
        } else {
            Api::OpenAi
        }
    };
    let api = call.route.api().unwrap_or_else(by_sdk);
    let prepared = if call.route == Route::Models {
        Prepared {
            provider: choose_provider(&state, call, api, target.model)?,
            body: Bytes::new(),
            wants_stream: false,
            text_bytes: 0,
        }
    } else {
        prepare(&state, call, api, body).await?
    };
    let provider = prepared.provider;
    let key = match &provider.key {
        Some(secret) => Some(state.secrets.read(secret.as_str()).await?),
        None => None,
    };
    let credential = match &key {
        Some(key) => Credential::Configured(api, key),
        None if call.identity.owns_provider_key => Credential::Callers,
        None => Credential::None,
    };
    let request = provider.request(target, headers, credential, prepared.body)?;
    call.provider_key = key;
    call.enter(Stage::Output);
    call.tally = call
        .route
        .runs_a_model()
        .then(|| Tally::new(prepared.text_bytes));
    let (revoked, wants_stream) = (call.revoked(), prepared.wants_stream);
    let exchange = async {
        let sent = provider
            .origin
            .send(&call.policy.file().egress_allowlist, request)
            .await;
        let response = sent.map_err(|error| not_sent(call, error))?;
        answer::receive(call, response, wants_stream).await
    };
    tokio::select! {
        biased;
        denial = revoked => Err(denial),
        answer = timeout(PROVIDER_TIMEOUT, exchange) => {
            answer.map_err(|_| Denial::upstream_timeout())?
        }
    }
}

async fn read<B>(call: &mut Call, headers: &HeaderMap, mut body: B) -> Result<Bytes, Denial>
where
    B: hyper::body::Body<Data = Bytes> + Unpin,
{
    if body::is_compressed(headers) {
        let (status, code) = (StatusCode::UNSUPPORTED_MEDIA_TYPE, "unsupported_encoding");
        return Err(Denial::coded(status, code, "send the body uncompressed"));
    }
    let has_room = call.occupy(0);
    let reading = body::read(&mut body, MAX_REQUEST_BYTES, &call.state.room);
    let read = timeout(READ_TIMEOUT, reading).await.map_err(|_| {
        let (status, code) = (StatusCode::REQUEST_TIMEOUT, "request_timeout");
        Denial::coded(status, code, "the body did not arrive in time")
    })?;
    has_room?;
    read.map_err(|error| match error {
        ReadError::TooLarge(_) => Denial::too_large(error),
        ReadError::Broken => Denial::bad_request(error),
        ReadError::NoRoom(full) => full.into(),
    })
}

async fn prepare<'a>(
    state: &'a State,
    call: &mut Call,
    api: Api,
    body: Bytes,
) -> Result<Prepared<'a>, Denial> {
    values::check_body(&body).map_err(Denial::too_large)?;
    let text = str::from_utf8(&body).map_err(|_| Denial::bad_request("the body is not UTF-8"))?;
    let mut scratch = String::new();
    let json = Json::parse(text, &mut scratch);
    let json =
        json.map_err(|error| Denial::bad_request(format!("the body is not strict JSON: {error}")))?;
    let root = json.root();
    check_shape(root)?;
    let model = model_of(call, root)?;
    call.model = model.map(str::to_owned);
    let provider = choose_provider(state, call, api, model)?;
    let most = usage::most(call.route, root, body.len());
    call.permit = state.host.admit(&call.identity, model, most).await?;
    if call.route.runs_a_model() {
        // The time of arrival may be minutes old, and would turn the counters back.
        let (limits, now) = (&call.policy.file().rate_limits, Timestamp::now());
        call.admission = state.limiter.admit(limits, &call.caller(), now).await?;
    }
    call.enter(Stage::Input);
    if call.inspector.fails_closed() && has_token_ids(root) {
        let message = "a guardrail cannot read token ids: send the prompt as text";
        return Err(Denial::coded(
            StatusCode::BAD_REQUEST,
            "guardrail_blocked",
            message,
        ));
    }
    let texts = Texts::of(root);
    let (pieces, history) = (texts.pieces(), texts.history(root));
    let masks = call.inspector.check_with_history(&pieces, history).await?;
    let mut edits = thinking::leave_out(root, &texts, &masks);
    edits.extend(texts.edits(&masks, call.inspector.enforces()));
    let wants_stream = root.get("stream").is_some_and(Value::is_true);
    if wants_stream && matches!(call.route, Route::Chat | Route::Completions) {
        let asking = ask_for_usage(root);
        call.hides_usage = asking.is_some();
        call.has_strict_tools = has_strict_tools(root);
        edits.extend(asking);
    }
    Ok(Prepared {
        provider,
        body: if edits.is_empty() {
            body.clone()
        } else {
            state.room.keep(json.apply(edits))?
        },
        wants_stream,
        text_bytes: texts.bytes(),
    })
}

fn check_shape(root: Value<'_>) -> Result<(), Denial> {
    if !root.is_object() {
        return Err(Denial::bad_request("the body must be a JSON object"));
    }
    // Some servers match keys in any case, and would read another value than the gateway did.
    for key in root.members().filter_map(|(key, _)| key.as_str()) {
        let mut read_here = ["model", "stream", "stream_options", "prompt", "input"].into_iter();
        if let Some(own) = read_here.find(|own| own.eq_ignore_ascii_case(key) && *own != key) {
            return Err(Denial::bad_request(format!("write `{own}` in lower case")));
        }
    }
    let is_on = |key| root.get(key).is_some_and(Value::is_true);
    if is_on("background") && !is_on("stream") {
        let message =
            "a `background` response needs `stream`: the gateway serves no route to fetch it later";
        return Err(Denial::bad_request(message));
    }
    Ok(())
}

fn model_of<'a>(call: &Call, root: Value<'a>) -> Result<Option<&'a str>, Denial> {
    let is_name = |model: &&str| {
        model.len() <= MAX_MODEL_BYTES
            && model.trim() == *model
            && !model.contains(char::is_control)
    };
    let is_needed = || scopes(&call.policy).any(|(_, scope)| !scope.models.is_empty());
    match root.get("model") {
        None if !is_needed() => Ok(None),
        model => match model.and_then(Value::as_str).filter(is_name) {
            Some(model) => Ok(Some(model)),
            None => Err(Denial::bad_request(format!(
                "`model` must be a name of at most {MAX_MODEL_BYTES} bytes"
            ))),
        },
    }
}

fn choose_provider<'a>(
    state: &'a State,
    call: &mut Call,
    api: Api,
    model: Option<&str>,
) -> Result<&'a Provider, Denial> {
    let provider = state
        .providers
        .iter()
        .find(|provider| provider.serves(api, model));
    let message = "no provider of this gateway serves this model on this route";
    let provider =
        provider.ok_or_else(|| Denial::coded(StatusCode::NOT_FOUND, "model_not_found", message))?;
    call.provider = Some(provider.name.clone());
    Ok(provider)
}

fn has_token_ids(root: Value<'_>) -> bool {
    let is_unreadable = |item: Value<'_>| item.as_str().is_none() && !item.is_object();
    let lists = ["prompt", "input"]
        .into_iter()
        .filter_map(|key| root.get(key));
    lists.flat_map(Value::items).any(is_unreadable)
}

fn has_strict_tools(root: Value<'_>) -> bool {
    let tools = root.get("tools").into_iter().flat_map(Value::items);
    tools
        .filter_map(|tool| tool.get("function")?.get("strict"))
        .any(Value::is_true)
}

fn ask_for_usage(root: Value<'_>) -> Option<Edit> {
    match root
        .get("stream_options")
        .filter(|options| options.is_object())
    {
        Some(options) if options.get("include_usage").is_some_and(Value::is_true) => None,
        Some(options) => Some(options.set("include_usage", "true")),
        None => Some(root.set("stream_options", r#"{"include_usage":true}"#)),
    }
}

fn not_sent(call: &mut Call, error: ClientError) -> Denial {
    tracing::warn!(provider = call.provider, %error, "the provider call failed");
    if !matches!(error, ClientError::Http(_)) {
        call.tally = None;
    }
    match error {
        ClientError::Egress(denied) => Denial::new(StatusCode::BAD_GATEWAY, denied),
        error => Denial::upstream_failed(error),
    }
}

impl From<SecretError> for Denial {
    fn from(error: SecretError) -> Self {
        Self::coded(
            StatusCode::INTERNAL_SERVER_ERROR,
            "provider_key_unavailable",
            error,
        )
    }
}
