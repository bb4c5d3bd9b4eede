//! The state of one text that is still arriving.

use elitea_policy::guardrail::PieceKind as Kind;
use elitea_policy::splice::Json;
use sha2::{Digest, Sha256};

use super::place::{Place, Shape};
use crate::Denial;
use crate::inspector::{Inspector, StreamId};

/// Names a text without keeping it.
pub(super) type Fingerprint = [u8; 32];

pub(super) struct Channel {
    pub(super) place: Place,
    pub(super) envelope: String,
    kind: Kind,
    flow: Flow,
}

enum Flow {
    /// Nothing is released until the text is complete.
    Held(String),
    Streamed(StreamId),
    /// Responses repeats each text in its closing events, which must say what the deltas said.
    Recorded {
        stream: StreamId,
        received: Box<Sha256>,
        released: String,
    },
}

/// The end of a channel.
pub(super) struct Ending {
    /// What had not been released yet.
    pub(super) rest: String,
    /// The whole text, and its masked form if that differs.
    pub(super) whole: Option<(Fingerprint, Option<String>)>,
}

impl Channel {
    pub(super) fn open(
        inspector: &mut Inspector,
        place: Place,
        envelope: String,
        kind: Kind,
    ) -> Self {
        let flow = if inspector.enforces() && (kind == Kind::Arguments || place.takes_one_delta()) {
            Flow::Held(String::new())
        } else if let Shape::Item(_) = place.shape {
            let (stream, received) = (inspector.open_stream(), hasher(kind).into());
            Flow::Recorded {
                stream,
                received,
                released: String::new(),
            }
        } else {
            Flow::Streamed(inspector.open_stream())
        };
        Self {
            place,
            envelope,
            kind,
            flow,
        }
    }

    pub(super) fn is_held(&self) -> bool {
        matches!(self.flow, Flow::Held(_))
    }

    pub(super) fn holds_complete_arguments(&self) -> bool {
        matches!(&self.flow, Flow::Held(held) if Json::parse(held, &mut String::new()).is_ok())
    }

    /// The memory that it takes, apart from its masker's, which is bounded.
    pub(super) fn bytes(&self) -> usize {
        let kept = match &self.flow {
            Flow::Held(text) | Flow::Recorded { released: text, .. } => text.len(),
            Flow::Streamed(_) => 0,
        };
        kept + self.envelope.len() + self.place.bytes()
    }

    /// Takes a fragment, and gives what may be sent now.
    pub(super) async fn push(
        &mut self,
        inspector: &mut Inspector,
        fragment: &str,
    ) -> Result<String, Denial> {
        match &mut self.flow {
            Flow::Held(held) => {
                held.push_str(fragment);
                Ok(String::new())
            }
            Flow::Streamed(stream) => inspector.advance(*stream, Some(fragment)).await,
            Flow::Recorded {
                stream,
                received,
                released,
            } => {
                received.update(fragment);
                let clean = inspector.advance(*stream, Some(fragment)).await?;
                released.push_str(&clean);
                Ok(clean)
            }
        }
    }

    pub(super) async fn finish(&mut self, inspector: &mut Inspector) -> Result<Ending, Denial> {
        let (rest, whole) = match &mut self.flow {
            Flow::Held(held) => {
                let masked = inspector.check_one(self.kind, held).await?;
                let whole = (fingerprint(self.kind, held), masked.clone());
                let is_repeated = matches!(self.place.shape, Shape::Item(_));
                (
                    masked.unwrap_or_else(|| std::mem::take(held)),
                    is_repeated.then_some(whole),
                )
            }
            Flow::Streamed(stream) => (inspector.advance(*stream, None).await?, None),
            Flow::Recorded {
                stream,
                received,
                released,
            } => {
                let rest = inspector.advance(*stream, None).await?;
                let released = std::mem::take(released) + &rest;
                let received: Fingerprint = received.finalize_reset().into();
                let is_masked = fingerprint(self.kind, &released) != received;
                (rest, Some((received, is_masked.then_some(released))))
            }
        };
        Ok(Ending { rest, whole })
    }
}

pub(super) fn fingerprint(kind: Kind, text: &str) -> Fingerprint {
    hasher(kind).chain_update(text).finalize().into()
}

/// Arguments are decoded before they are checked, so equal bytes of another kind are another text.
fn hasher(kind: Kind) -> Sha256 {
    Sha256::new_with_prefix([u8::from(kind == Kind::Arguments)])
}
