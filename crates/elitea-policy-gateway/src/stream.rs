//! The way out for a streamed answer.

mod channel;
mod filter;
mod parts;
mod place;
mod sse;

use bytes::Bytes;
use elitea_policy::splice::{Json, Value};
use futures_util::StreamExt;
use futures_util::future::BoxFuture;
use hyper::StatusCode;
use serde_json::json;
use tokio::time::timeout;

use self::filter::Filter;
use self::parts::Parts;
use self::sse::{Decoder, Event};
use crate::call::Call;
use crate::client::Reply;
use crate::request::PROVIDER_TIMEOUT;
use crate::route::Route;
use crate::{Body, Denial, values};

const MAX_EVENT_BYTES: usize = 16 << 20;
const MAX_HELD_BYTES: usize = 32 << 20;
const MAX_OPEN_TEXTS: usize = 1024;
const END_OF_CHUNKS: &str = "[DONE]";

struct Relay {
    reply: Reply,
    revoked: BoxFuture<'static, Denial>,
    decoder: Decoder,
    events: Events,
}

/// What is known about the events so far.
struct Events {
    call: Call,
    filter: Filter,
    /// The provider has sent its last event, or an error.
    has_ended: bool,
    /// A chunk with a finish reason waits for the next event. Some servers give every chunk one,
    /// so only that event tells whether the text has ended.
    finishing: Option<String>,
}

/// The events of `reply`, inspected. The provider is read only when the caller wants more.
pub(crate) fn relay(call: Call, reply: Reply) -> Body {
    let relay = Box::new(Relay {
        reply,
        revoked: call.revoked(),
        decoder: Decoder::new(MAX_EVENT_BYTES),
        events: Events {
            filter: Filter::new(call.has_strict_tools),
            call,
            has_ended: false,
            finishing: None,
        },
    });
    let steps = futures_util::stream::unfold(Some(relay), async |relay: Option<Box<Relay>>| {
        let mut relay = relay?;
        let (bytes, goes_on) = relay.step().await;
        Some((bytes, goes_on.then_some(relay)))
    });
    Body::stream(steps.boxed())
}

impl Relay {
    /// The next bytes for the caller, and whether more may follow.
    async fn step(&mut self) -> (Bytes, bool) {
        let mut out = String::new();
        let goes_on = self.fill(&mut out).await.unwrap_or_else(|denial| {
            self.events.refuse(&denial, &mut out);
            false
        });
        if self.events.has_ended || !goes_on {
            self.events.call.settle(StatusCode::OK).await;
        }
        (out.into(), goes_on)
    }

    async fn fill(&mut self, out: &mut String) -> Result<bool, Denial> {
        while out.is_empty() {
            let chunk = tokio::select! {
                biased;
                denial = &mut self.revoked, if !self.events.has_ended => return Err(denial),
                chunk = timeout(PROVIDER_TIMEOUT, self.reply.chunk()) => chunk,
            };
            if !matches!(chunk, Ok(Ok(_))) {
                Box::pin(self.events.pass_finishing("", out)).await?;
            }
            let chunk = match chunk.map_err(|_| Denial::upstream_timeout())? {
                Err(_) if self.events.has_ended => return Ok(false),
                chunk => chunk.map_err(Denial::upstream_failed)?,
            };
            match &chunk {
                Some(bytes) => self.decoder.push(bytes),
                None => self.decoder.close(),
            }
            while let Some(frame) = self
                .decoder
                .next_frame()
                .map_err(Denial::upstream_invalid)?
            {
                // Boxed, so that a stream which is only waiting holds no room for this work.
                Box::pin(self.events.take(&String::from_utf8_lossy(frame), out)).await?;
            }
            if chunk.is_none() {
                Box::pin(self.events.pass_finishing("", out)).await?;
                return self.events.check_complete().map(|()| false);
            }
            let held = self.decoder.bytes() + self.events.bytes();
            self.events.call.occupy(held)?;
        }
        Ok(true)
    }
}

impl Events {
    fn bytes(&self) -> usize {
        self.filter.bytes() + self.finishing.as_ref().map_or(0, String::len)
    }

    async fn take(&mut self, frame: &str, out: &mut String) -> Result<(), Denial> {
        let event = Event::parse(frame);
        if let Some(data) = &event.data {
            if !self.call.inspector.is_empty() {
                values::check_body(data.as_bytes()).map_err(Denial::upstream_invalid)?;
            }
            self.pass_finishing(data, out).await?;
        }
        self.pass(frame, event, None, out).await
    }

    async fn pass_finishing(&mut self, next_data: &str, out: &mut String) -> Result<(), Denial> {
        let Some(frame) = self.finishing.take() else {
            return Ok(());
        };
        let going_on = match Json::parse(next_data, &mut String::new()) {
            Ok(next) => Parts::of(next.root())?.outputs(),
            Err(_) => Vec::new(),
        };
        self.pass(&frame, Event::parse(&frame), Some(&going_on), out)
            .await
    }

    /// `going_on` has the choices that the next event adds to, once that is known.
    async fn pass(
        &mut self,
        frame: &str,
        mut event: Event<'_>,
        going_on: Option<&[u64]>,
        out: &mut String,
    ) -> Result<(), Denial> {
        let Self {
            call,
            filter,
            has_ended,
            finishing,
        } = self;
        let is_inspected = !call.inspector.is_empty();
        let mut is_changed =
            is_inspected && filter.clean_lines(&mut call.inspector, &mut event).await?;
        let data = event.data.take();
        let mut scratch = String::new();
        let (mut changed_data, mut is_error) = (None, false);
        match data.as_deref().map(str::trim) {
            None | Some("") => {}
            Some(END_OF_CHUNKS) => {
                filter.finish(&mut call.inspector, out).await?;
                *has_ended = true;
            }
            Some(data) => match Json::parse(data, &mut scratch) {
                Ok(json) => {
                    let root = json.root();
                    let may_finish = place::finishing_choices(root).next().is_some();
                    if may_finish && going_on.is_none() && call.inspector.enforces() {
                        *finishing = Some(frame.to_owned());
                        return Ok(());
                    }
                    let parts = Parts::of(root)?;
                    if let Some(tally) = &mut call.tally {
                        tally.read(call.route, root, parts.fragment_bytes());
                    }
                    is_error =
                        place::is_error(root) || root.get_str("type") == Some("response.failed");
                    *has_ended |= is_error || place::is_last(root);
                    if call.hides_usage && is_usage_chunk(root) {
                        return Ok(());
                    }
                    if is_inspected {
                        let going_on = going_on.unwrap_or_default();
                        let edits = filter.event(&mut call.inspector, &json, parts, going_on, out);
                        let Some(edits) = edits.await? else {
                            // The event is held. A comment keeps the caller's read from timing out.
                            out.push_str(":\n\n");
                            return Ok(());
                        };
                        changed_data = (!edits.is_empty()).then(|| json.apply(edits));
                    }
                }
                Err(error) if is_inspected => return Err(Denial::upstream_invalid(error)),
                Err(_) => {}
            },
        }
        is_changed |= changed_data.is_some();
        let start = out.len();
        if is_changed {
            event.data = changed_data.map(Into::into).or(data);
            event.write(out);
        } else {
            out.push_str(frame);
        }
        if is_error {
            let error = out.split_off(start);
            out.push_str(&call.without_provider_key(&error));
        }
        Ok(())
    }

    /// Text that is still held may be the first half of a secret, so it is never released.
    fn check_complete(&self) -> Result<(), Denial> {
        let has_last_event = matches!(self.call.route, Route::Responses | Route::Messages);
        if self.filter.is_open() || has_last_event && !self.has_ended {
            return Err(Denial::upstream_failed(
                "the stream ended before its answer did",
            ));
        }
        Ok(())
    }

    fn refuse(&mut self, denial: &Denial, out: &mut String) {
        self.call.refused(denial);
        let error = denial.to_json();
        let event = if matches!(self.call.route, Route::Responses | Route::Messages) {
            // The Responses format has the fields flat, but the SDKs raise only on the nested ones.
            let mut data = json!({
                "type": "error",
                "code": denial.code(),
                "message": denial.to_string(),
                "param": null,
                "error": error,
            });
            if let (Some(members), Some(number)) = (data.as_object_mut(), self.filter.next_number())
            {
                members.insert("sequence_number".to_owned(), number.into());
            }
            Event::new(Some("error"), data.to_string())
        } else {
            Event::new(None, json!({"error": error}).to_string())
        };
        event.write(out);
    }
}

fn is_usage_chunk(chunk: Value<'_>) -> bool {
    let has_choices = chunk
        .get("choices")
        .is_some_and(|choices| choices.items().next().is_some());
    !has_choices && !place::is_error(chunk) && chunk.get("usage").is_some_and(Value::is_object)
}
