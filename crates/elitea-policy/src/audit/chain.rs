//! Adding to a chain.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{Break, Draft, Event, Fault, InvalidEvent};

/// The end of a chain. A copy that is kept elsewhere proves that the chain was not rewritten.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "AuditHead")]
pub struct Head {
    /// The chain: a project id, or 0 for the platform.
    pub project_id: u32,
    /// The sequence of its last event.
    pub last_seq: u64,
    /// The hash of its last event, in hex.
    pub last_hash: String,
}

/// An event as a database holds it. Nothing in it is trusted until it is verified.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Row {
    /// The chain.
    pub project_id: u32,
    /// The place in the chain.
    pub sequence: u64,
    /// The event's id.
    pub event_id: String,
    /// The event as JSON text.
    pub event: String,
    /// The hash of the event before it, in hex.
    pub prev_hash: String,
    /// The SHA-256 of the previous hash's bytes and the canonical event, in hex.
    pub hash: String,
}

/// An event with its hashes, as the API and an export give it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "AuditEntry")]
pub struct Entry {
    /// The event.
    pub event: Event,
    /// The hash of the event before it, in hex.
    pub prev_hash: String,
    /// Its own hash, in hex.
    pub hash: String,
}

impl Head {
    /// The head of a chain with no events.
    pub fn genesis(project_id: u32) -> Self {
        Self {
            project_id,
            last_seq: 0,
            last_hash: hex::encode([0; 32]),
        }
    }

    /// Validates an event, gives it the next place in this chain and moves the head onto it.
    pub fn append(
        &mut self,
        mut draft: Draft,
        id: &str,
        now: Timestamp,
    ) -> Result<Row, InvalidEvent> {
        draft.data.tenant_project_id = self.project_id;
        let sequence = self.last_seq.saturating_add(1);
        let event = draft.place(sequence, id, now);
        event.validate()?;
        let event = event.canonical();
        // A damaged head must not block the kill switch. The verifier reports the broken link.
        let hash = link(&parse_hash(&self.last_hash).unwrap_or_default(), &event);
        self.last_seq = sequence;
        Ok(Row {
            project_id: self.project_id,
            sequence,
            event_id: id.to_owned(),
            event,
            prev_hash: std::mem::replace(&mut self.last_hash, hash.clone()),
            hash,
        })
    }
}

impl Row {
    /// The row with its event read. An unknown field is an error.
    pub fn decode(&self) -> Result<Entry, Break> {
        let event = serde_json::from_str(&self.event).map_err(|_| Break {
            project_id: self.project_id,
            sequence: self.sequence,
            fault: Fault::Undecodable,
        })?;
        Ok(Entry {
            event,
            prev_hash: self.prev_hash.clone(),
            hash: self.hash.clone(),
        })
    }

    /// The head of the chain when this row was its last.
    pub fn head(&self) -> Head {
        Head {
            project_id: self.project_id,
            last_seq: self.sequence,
            last_hash: self.hash.clone(),
        }
    }
}

impl From<Entry> for Row {
    fn from(entry: Entry) -> Self {
        Self {
            project_id: entry.event.data.tenant_project_id,
            // No event has the sequence 0, so an unreadable one fails verification.
            sequence: entry.event.sequence.parse().unwrap_or(0),
            event: entry.event.canonical(),
            event_id: entry.event.id,
            prev_hash: entry.prev_hash,
            hash: entry.hash,
        }
    }
}

pub(super) fn link(previous: &[u8; 32], canonical: &str) -> String {
    hex::encode(
        Sha256::new()
            .chain_update(previous)
            .chain_update(canonical)
            .finalize(),
    )
}

pub(super) fn parse_hash(digits: &str) -> Option<[u8; 32]> {
    hex::FromHex::from_hex(digits).ok()
}
