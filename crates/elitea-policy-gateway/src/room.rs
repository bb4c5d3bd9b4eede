//! The room that all calls in flight share, so that a flood is refused before memory runs out.

use std::sync::Arc;

use bytes::Bytes;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// About what an open call takes. Room is counted in whole units, so a small body adds nothing.
pub(crate) const CALL_BYTES: usize = 32 << 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("the calls in flight fill the gateway's `max_in_flight_mib`; try again")]
pub(crate) struct NoRoom;

pub(crate) struct Room(Arc<Semaphore>);

/// A part of the room, which is free again once this is dropped.
#[derive(Default)]
pub(crate) struct Share(Option<OwnedSemaphorePermit>);

struct Kept {
    bytes: Vec<u8>,
    _share: Share,
}

impl Room {
    pub(crate) fn new(bytes: usize) -> Self {
        Self(Semaphore::new(bytes / CALL_BYTES).into())
    }

    pub(crate) fn take(&self, bytes: usize) -> Result<Share, NoRoom> {
        let mut share = Share::default();
        self.resize(&mut share, bytes).map(|()| share)
    }

    pub(crate) fn resize(&self, share: &mut Share, bytes: usize) -> Result<(), NoRoom> {
        let wanted = bytes / CALL_BYTES;
        let held = share.0.as_ref().map_or(0, |held| held.num_permits());
        let more = || {
            let count = u32::try_from(wanted - held).or(Err(NoRoom))?;
            self.0.clone().try_acquire_many_owned(count).or(Err(NoRoom))
        };
        match &mut share.0 {
            _ if wanted == held => {}
            Some(permit) if wanted < held => drop(permit.split(held - wanted)),
            Some(permit) => permit.merge(more()?),
            None => share.0 = Some(more()?),
        }
        Ok(())
    }

    /// A body that takes room until it has been sent.
    pub(crate) fn keep(&self, body: String) -> Result<Bytes, NoRoom> {
        Ok(self.take(body.len())?.attach(body.into()))
    }
}

impl Share {
    /// Holds this share for as long as any clone of the bytes lives.
    pub(crate) fn attach(self, bytes: Vec<u8>) -> Bytes {
        match self.0 {
            None => bytes.into(),
            Some(_) => Bytes::from_owner(Kept {
                bytes,
                _share: self,
            }),
        }
    }
}

impl AsRef<[u8]> for Kept {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}
