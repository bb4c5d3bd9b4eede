//! Step records: a hash chain of what a run did, with digests in place of content.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::{Message, Run};
use crate::guardrail::Verdict;
use crate::named::named_enum;
use crate::{PolicyError, Refusal, Timestamp, digest, sha256_digest};

/// A longer name is recorded as its digest: a model chooses tool names and call ids.
const MAX_NAME_BYTES: usize = 256;

named_enum! {
    /// What a record is about.
    pub enum RecordKind {
        /// A model call.
        Model = "model",
        /// A tool call.
        Tool = "tool",
        /// A pause for an approval, or its end.
        Approval = "approval",
        /// A wait for a credential, or its end.
        Credential = "credential",
        /// A check of a final answer.
        Output = "output",
        /// The error that ended the run.
        Error = "error",
    }
}

named_enum! {
    /// How a step went.
    pub enum RecordStatus {
        /// It was taken.
        Ok = "ok",
        /// It was taken and failed.
        Failed = "failed",
        /// It was not taken. For a tool, this is not a failure.
        Refused = "refused",
        /// It waits for a person.
        Paused = "paused",
    }
}

/// One step of a run.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct StepRecord {
    /// Its place in the run, from 1.
    pub seq: u64,
    /// When it was recorded.
    #[schemars(with = "String")]
    pub at: Timestamp,
    /// What it is about.
    pub kind: RecordKind,
    /// The model, tool, check or error.
    pub name: String,
    /// How it went.
    pub status: RecordStatus,
    /// The agents that led to it, from the root down.
    pub callers: Vec<String>,
    /// The tool's toolkit.
    pub toolkit: Option<String>,
    /// The host's id for the call.
    pub call_id: Option<String>,
    /// The digest of the request, the arguments or the answer.
    pub input_digest: Option<String>,
    /// The digest of the reply, the result, or the arguments after an edit.
    pub output_digest: Option<String>,
    /// Counts, codes and other facts of its kind. Money is a decimal string.
    pub summary: BTreeMap<String, Value>,
    /// The hash of the record before it. For the first, the digest of the run id.
    pub prev_hash: String,
    /// The digest of this record as compact JSON with sorted keys, without this field.
    pub hash: String,
}

impl StepRecord {
    /// A record that has no place in the chain yet.
    pub(super) fn new(
        kind: RecordKind,
        name: &str,
        status: RecordStatus,
        callers: &[String],
    ) -> Self {
        Self {
            seq: 0,
            at: Timestamp::UNIX_EPOCH,
            kind,
            name: name.to_owned(),
            status,
            callers: callers.to_vec(),
            toolkit: None,
            call_id: None,
            input_digest: None,
            output_digest: None,
            summary: BTreeMap::new(),
            prev_hash: String::new(),
            hash: String::new(),
        }
    }

    pub(super) fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        let mut value = value.into();
        value.sort_all_objects();
        self.summary.insert(key.to_owned(), value);
        self
    }

    pub(super) fn with_labels(self, verdicts: &[Verdict]) -> Self {
        let labels: BTreeSet<&str> = verdicts
            .iter()
            .flat_map(|v| &v.labels)
            .map(AsRef::as_ref)
            .collect();
        if labels.is_empty() {
            return self;
        }
        self.with("guardrail_labels", Value::from_iter(labels))
    }

    /// What the first record of this run has as its `prev_hash`.
    pub fn genesis(run_id: &str) -> String {
        sha256_digest(run_id)
    }

    /// Whether this record is intact, and follows the one at `seq` that has `hash`.
    pub fn follows(&self, seq: u64, hash: &str) -> bool {
        seq.checked_add(1) == Some(self.seq)
            && self.prev_hash == hash
            && self.hash == self.own_hash()
    }

    fn own_hash(&self) -> String {
        #[derive(Serialize)]
        struct SortedKeys<'a> {
            at: Timestamp,
            call_id: &'a Option<String>,
            callers: &'a [String],
            input_digest: &'a Option<String>,
            kind: RecordKind,
            name: &'a str,
            output_digest: &'a Option<String>,
            prev_hash: &'a str,
            seq: u64,
            status: RecordStatus,
            summary: &'a BTreeMap<String, Value>,
            toolkit: &'a Option<String>,
        }
        let hashed = SortedKeys {
            at: self.at,
            call_id: &self.call_id,
            callers: &self.callers,
            input_digest: &self.input_digest,
            kind: self.kind,
            name: &self.name,
            output_digest: &self.output_digest,
            prev_hash: &self.prev_hash,
            seq: self.seq,
            status: self.status,
            summary: &self.summary,
            toolkit: &self.toolkit,
        };
        let mut json = Vec::with_capacity(1024);
        // Strings, numbers and string-keyed maps always serialise.
        let _ = serde_json::to_writer(&mut json, &hashed);
        sha256_digest(json)
    }
}

/// The place where a chain of step records was changed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("step record {seq} is missing or was changed")]
pub struct ChainBreak {
    /// The first record that cannot be trusted.
    pub seq: u64,
}

impl Refusal for ChainBreak {
    fn code(&self) -> &'static str {
        "STEP_CHAIN_BROKEN"
    }

    fn details(&self) -> Vec<(&'static str, Value)> {
        vec![("seq", self.seq.into())]
    }
}

/// Checks a run's records from its first on. To see that none is missing at the end, compare the
/// last hash with [`Run::chain_head`].
pub fn verify_records(run_id: &str, records: &[StepRecord]) -> Result<(), ChainBreak> {
    let genesis = StepRecord::genesis(run_id);
    let mut previous = genesis.as_str();
    for (seq, record) in (0..).zip(records) {
        if !record.follows(seq, previous) {
            return Err(ChainBreak { seq: seq + 1 });
        }
        previous = &record.hash;
    }
    Ok(())
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Chain {
    length: u64,
    head: String,
    untaken: Vec<StepRecord>,
}

impl Chain {
    pub(super) fn new(run_id: &str) -> Self {
        Self {
            length: 0,
            head: StepRecord::genesis(run_id),
            untaken: Vec::new(),
        }
    }

    pub(super) fn append(&mut self, mut record: StepRecord, now: Timestamp) {
        let optional = record.toolkit.iter_mut().chain(&mut record.call_id);
        for name in optional.chain([&mut record.name]) {
            if name.len() > MAX_NAME_BYTES {
                *name = sha256_digest(&name);
            }
        }
        self.length = self.length.saturating_add(1);
        (record.seq, record.at) = (self.length, now);
        record.prev_hash = std::mem::take(&mut self.head);
        record.hash = record.own_hash();
        self.head.clone_from(&record.hash);
        self.untaken.push(record);
    }

    pub(super) fn error(&mut self, error: &PolicyError, now: Timestamp) {
        let name = error.code().to_ascii_lowercase();
        let mut record = StepRecord::new(RecordKind::Error, &name, RecordStatus::Failed, &[]);
        if let Some(cap) = error.details().get("cap") {
            record = record.with("cap", cap.clone());
        }
        self.append(record.with("code", error.code()), now);
    }
}

impl Run {
    /// The records that have not been taken. They are saved with the run.
    pub fn records(&self) -> &[StepRecord] {
        &self.state.records.untaken
    }

    /// Hands over the records written since the last call.
    pub fn take_records(&mut self) -> Vec<StepRecord> {
        std::mem::take(&mut self.state.records.untaken)
    }

    /// The hash of the newest record.
    pub fn chain_head(&self) -> &str {
        &self.state.records.head
    }
}

/// The digest of a system prompt and messages, and the bytes of text in them.
pub(super) fn digest_of(system: &str, messages: &[Message]) -> (String, u64) {
    let (mut hasher, mut bytes) = (Sha256::new(), 0);
    let mut field = |text: &str| {
        hasher.update((text.len() as u64).to_be_bytes());
        hasher.update(text);
        bytes += text.len() as u64;
    };
    field(system);
    for message in messages {
        field(message.role.as_str());
        field(&message.content);
        field(message.tool_call_id.as_deref().unwrap_or_default());
        field(&message.tool_calls.len().to_string());
        for call in &message.tool_calls {
            [&call.id, &call.name, &call.arguments]
                .into_iter()
                .for_each(|text| field(text));
        }
    }
    (digest::spell(&hasher.finalize().into()), bytes)
}
