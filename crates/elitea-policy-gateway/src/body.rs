//! Reading a whole body in bounded memory.

use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::body::Body;

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub(crate) enum ReadError {
    #[error("the body is larger than {} MiB", .0 >> 20)]
    TooLarge(usize),
    #[error("the body ended early")]
    Broken,
}

/// A body that arrives in one piece is not copied.
pub(crate) async fn read<B>(body: &mut B, limit: usize) -> Result<Bytes, ReadError>
where
    B: Body<Data = Bytes> + Unpin,
{
    if body.size_hint().lower() > limit as u64 {
        return Err(ReadError::TooLarge(limit));
    }
    let mut joined = Vec::new();
    while let Some(frame) = body.frame().await {
        let Ok(data) = frame.or(Err(ReadError::Broken))?.into_data() else {
            continue;
        };
        if joined.len() + data.len() > limit {
            return Err(ReadError::TooLarge(limit));
        }
        if joined.is_empty() && body.is_end_stream() {
            return Ok(data);
        }
        joined.extend_from_slice(&data);
    }
    Ok(joined.into())
}
