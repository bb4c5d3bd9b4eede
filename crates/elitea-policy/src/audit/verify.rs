//! Finding the first break in a chain.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::chain::{link, parse_hash};
use super::{Head, Row};
use crate::Refusal;
use crate::named::named_enum;

named_enum! {
    /// What is wrong at a break.
    #[schemars(rename = "AuditFault")]
    pub enum Fault {
        /// The row belongs to another chain.
        Partition = "partition",
        /// An event was removed or repeated.
        Sequence = "sequence",
        /// A hash is not 32 bytes.
        HashLength = "hash_length",
        /// The row does not follow the one before it.
        Link = "link",
        /// The event is not an audit event.
        Undecodable = "undecodable",
        /// The event's id, chain or sequence is not the row's.
        RowMismatch = "row_mismatch",
        /// The event was edited.
        Hash = "hash",
        /// The chain ends before a head that it once had.
        Truncated = "truncated",
        /// The chain does not lead to a head that it once had.
        HeadMismatch = "head_mismatch",
    }
}

/// The first place at which a chain cannot be trusted.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, thiserror::Error,
)]
#[schemars(rename = "AuditBreak")]
#[error("audit chain {project_id} breaks at event {sequence}: {}", match .fault {
    Fault::Partition => "it belongs to another chain",
    Fault::Sequence => "it is missing or out of place",
    Fault::HashLength => "its hashes are malformed",
    Fault::Link => "it does not follow the event before it",
    Fault::Undecodable => "it is not an audit event",
    Fault::RowMismatch => "its id, chain or sequence differs from its row's",
    Fault::Hash => "it was edited",
    Fault::Truncated => "the chain is cut off there",
    Fault::HeadMismatch => "the chain does not match its recorded head",
})]
pub struct Break {
    /// The chain.
    pub project_id: u32,
    /// The first event that cannot be trusted.
    pub sequence: u64,
    /// What is wrong.
    pub fault: Fault,
}

impl Refusal for Break {
    fn code(&self) -> &'static str {
        "audit_chain_broken"
    }

    fn reason(&self) -> Option<&'static str> {
        Some(self.fault.as_str())
    }

    fn details(&self) -> Vec<(&'static str, Value)> {
        vec![
            ("project_id", self.project_id.into()),
            ("sequence", self.sequence.into()),
        ]
    }
}

/// Checks a chain one row at a time, in constant memory.
#[derive(Debug, Clone)]
pub struct Verifier {
    reached: Head,
    saved: Option<Head>,
}

impl Verifier {
    /// Checks the rows after `anchor`: [`Head::genesis`] for a whole chain.
    pub fn after(anchor: Head) -> Self {
        Self {
            reached: anchor,
            saved: None,
        }
    }

    /// Also requires the chain to pass through a head that was saved earlier.
    #[must_use]
    pub fn through(self, saved: Option<Head>) -> Self {
        Self { saved, ..self }
    }

    /// The last row that was found intact.
    pub fn reached(&self) -> &Head {
        &self.reached
    }

    /// Checks the next row.
    pub fn check(&mut self, row: &Row) -> Result<(), Break> {
        let next = self.reached.last_seq.saturating_add(1);
        let broken = |fault| self.broken(next, fault);
        let require = |holds: bool, fault| holds.ok_or(broken(fault));
        require(row.project_id == self.reached.project_id, Fault::Partition)?;
        require(row.sequence == next, Fault::Sequence)?;
        let hashes = parse_hash(&row.prev_hash).zip(parse_hash(&row.hash));
        let (previous, _) = hashes.ok_or(broken(Fault::HashLength))?;
        require(row.prev_hash == self.reached.last_hash, Fault::Link)?;
        let event = row.decode()?.event;
        let matches_row = event.id == row.event_id
            && event.partitionkey == row.project_id.to_string()
            && event.sequence == format!("{next:020}");
        require(matches_row, Fault::RowMismatch)?;
        require(link(&previous, &event.canonical()) == row.hash, Fault::Hash)?;
        let saved_here = self.saved.as_ref().filter(|saved| saved.last_seq == next);
        require(
            saved_here.is_none_or(|saved| *saved == row.head()),
            Fault::HeadMismatch,
        )?;
        self.reached = row.head();
        Ok(())
    }

    /// Checks that the rows ended at `head`, and not before the saved one.
    pub fn finish(&self, head: &Head) -> Result<(), Break> {
        let reached = self.reached.last_seq;
        let saved = self.saved.as_ref().map_or(0, |saved| saved.last_seq);
        if reached < head.last_seq.max(saved) {
            Err(self.broken(reached + 1, Fault::Truncated))
        } else if self.reached != *head {
            let first_unvouched = reached.min(head.last_seq.saturating_add(1));
            Err(self.broken(first_unvouched, Fault::HeadMismatch))
        } else {
            Ok(())
        }
    }

    fn broken(&self, sequence: u64, fault: Fault) -> Break {
        Break {
            project_id: self.reached.project_id,
            sequence,
            fault,
        }
    }
}

/// Checks one whole chain that is in memory, such as an export, and returns its head.
/// Only a `saved` head can reveal that the end was cut off.
pub fn verify(project_id: u32, rows: &[Row], saved: Option<Head>) -> Result<Head, Break> {
    let mut verifier = Verifier::after(Head::genesis(project_id)).through(saved);
    rows.iter().try_for_each(|row| verifier.check(row))?;
    verifier.finish(&verifier.reached)?;
    Ok(verifier.reached)
}
