//! Reading a whole body in bounded memory.

use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::body::Body;
use hyper::header::{CONTENT_ENCODING, HeaderMap};

use crate::room::{CALL_BYTES, NoRoom, Room, Share};

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub(crate) enum ReadError {
    #[error("the body is larger than {} MiB", .0 >> 20)]
    TooLarge(usize),
    #[error("the body ended early")]
    Broken,
    #[error(transparent)]
    NoRoom(#[from] NoRoom),
}

pub(crate) fn is_compressed(headers: &HeaderMap) -> bool {
    let mut encodings = headers.get_all(CONTENT_ENCODING).iter();
    encodings.any(|encoding| encoding != "identity")
}

/// Only bytes that have arrived take room, so a length that is merely announced blocks nobody.
pub(crate) async fn read<B>(body: &mut B, limit: usize, room: &Room) -> Result<Bytes, ReadError>
where
    B: Body<Data = Bytes> + Unpin,
{
    let announced = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
    if announced > limit {
        return Err(ReadError::TooLarge(limit));
    }
    let (mut length, mut kept) = (0, Some((Vec::new(), Share::default())));
    while let Some(frame) = body.frame().await {
        let Ok(data) = frame.or(Err(ReadError::Broken))?.into_data() else {
            continue;
        };
        length += data.len();
        if length > limit {
            return Err(ReadError::TooLarge(limit));
        }
        if length == data.len() && length < CALL_BYTES && body.is_end_stream() {
            return Ok(data);
        }
        // Without room the rest is read and dropped: a sender that is cut off sees no refusal.
        kept.take_if(|(_, share)| room.resize(share, length).is_err());
        if let Some((joined, _)) = &mut kept {
            joined.reserve(announced.saturating_sub(joined.len()));
            joined.extend_from_slice(&data);
        }
    }
    let (joined, share) = kept.ok_or(NoRoom)?;
    Ok(share.attach(joined))
}
