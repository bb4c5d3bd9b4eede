//! The way out for an answer that is not a stream.

use bytes::Bytes;
use elitea_policy::guardrail::{PieceKind, find_secrets};
use elitea_policy::splice::Json;
use hyper::Response;
use hyper::header::{CONTENT_TYPE, HeaderMap};

use crate::body::{ReadError, is_compressed};
use crate::call::Call;
use crate::client::Reply;
use crate::provider::clean_answer_headers;
use crate::route::Route;
use crate::texts::Texts;
use crate::{Denial, values};

const MAX_ANSWER_BYTES: usize = 32 << 20;
/// A full batch of the widest vectors, in base64, is just over 32 MiB.
const MAX_EMBEDDINGS_BYTES: usize = 64 << 20;

pub(crate) enum Answer {
    Whole(Response<Bytes>),
    Stream(Response<Reply>),
}

pub(crate) async fn receive(
    call: &mut Call,
    response: Response<Reply>,
    wants_stream: bool,
) -> Result<Answer, Denial> {
    let (mut head, reply) = response.into_parts();
    let succeeded = head.status.is_success();
    if !succeeded {
        call.tally = None;
    }
    if head.status.is_redirection() {
        // An SDK would follow it, and send its unmasked request past the gateway.
        return Err(Denial::upstream_invalid("it is a redirect"));
    }
    if is_compressed(&head.headers) {
        return Err(Denial::upstream_invalid("it is compressed"));
    }
    clean_answer_headers(&mut head.headers);
    if !succeeded {
        drop_headers_with_secrets(call, &mut head.headers);
    }
    head.version = hyper::Version::default();
    head.extensions.clear();
    let content_type = head.headers.get(CONTENT_TYPE).map(|value| value.as_bytes());
    let is_type = |name: &[u8]| {
        let own = content_type.and_then(|own| own.get(..name.len()));
        own.is_some_and(|own| own.eq_ignore_ascii_case(name))
    };
    if succeeded && (is_type(b"text/event-stream") || wants_stream && !is_type(b"application/json"))
    {
        return Ok(Answer::Stream(Response::from_parts(head, reply)));
    }
    let limit = if call.route == Route::Embeddings {
        MAX_EMBEDDINGS_BYTES
    } else {
        MAX_ANSWER_BYTES
    };
    let bytes = reply
        .bytes(limit, &call.state.room)
        .await
        .map_err(|error| match error {
            ReadError::TooLarge(_) => Denial::upstream_invalid(error),
            ReadError::Broken => Denial::upstream_failed(error),
            ReadError::NoRoom(full) => full.into(),
        })?;
    let changed = if succeeded {
        inspect_answer(call, &bytes).await?
    } else {
        Some(Box::pin(inspect_error(call, &bytes)).await?)
    };
    let body = changed.map_or(Ok(bytes), |changed| call.state.room.keep(changed))?;
    Ok(Answer::Whole(Response::from_parts(head, body)))
}

async fn inspect_answer(call: &mut Call, bytes: &[u8]) -> Result<Option<String>, Denial> {
    let has_text = call.route.writes_text();
    let is_inspected = has_text && !call.inspector.is_empty();
    if is_inspected {
        values::check_body(bytes).map_err(Denial::upstream_invalid)?;
    }
    let mut scratch = String::new();
    let text = str::from_utf8(bytes).map_err(|_| "it is not UTF-8".to_owned());
    let json = match text
        .and_then(|text| Json::parse(text, &mut scratch).map_err(|error| error.to_string()))
    {
        Ok(json) => json,
        Err(cause) if is_inspected => {
            return Err(Denial::upstream_invalid(cause));
        }
        Err(_) => return Ok(None),
    };
    let texts = if has_text {
        Texts::of(json.root())
    } else {
        Texts::default()
    };
    if let Some(tally) = &mut call.tally {
        tally.read(call.route, json.root(), texts.bytes());
    }
    // Some servers report a failure under status 200.
    if json
        .root()
        .get("error")
        .is_some_and(|error| !error.is_null())
    {
        return Box::pin(inspect_error(call, bytes)).await.map(Some);
    }
    if !is_inspected {
        return Ok(None);
    }
    masked(call, &json, &texts).await
}

/// Some servers repeat the text of an error in a header.
fn drop_headers_with_secrets(call: &Call, headers: &mut HeaderMap) {
    let leaking = headers.iter().filter(|(_, value)| {
        let value = String::from_utf8_lossy(value.as_bytes());
        call.without_provider_key(&value) != value
            || call.inspector.enforces() && !find_secrets(&value).is_empty()
    });
    for name in leaking.map(|(name, _)| name.clone()).collect::<Vec<_>>() {
        headers.remove(name);
    }
}

async fn inspect_error(call: &mut Call, bytes: &[u8]) -> Result<String, Denial> {
    values::check_body(bytes).map_err(Denial::upstream_invalid)?;
    let text = call.without_provider_key(&String::from_utf8_lossy(bytes));
    let mut scratch = String::new();
    let changed = match Json::parse(&text, &mut scratch) {
        Ok(json) => masked(call, &json, &Texts::of(json.root())).await?,
        Err(_) => call.inspector.check_one(PieceKind::Message, &text).await?,
    };
    Ok(changed.unwrap_or(text))
}

async fn masked(
    call: &mut Call,
    json: &Json<'_>,
    texts: &Texts<'_>,
) -> Result<Option<String>, Denial> {
    let masks = call.inspector.check(&texts.pieces()).await?;
    let edits = texts.edits(&masks, call.inspector.enforces());
    Ok((!edits.is_empty()).then(|| json.apply(edits)))
}
