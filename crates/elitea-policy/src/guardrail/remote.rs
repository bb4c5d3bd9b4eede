//! Classifier calls as plain values: the engine plans them and reads their answers, and the host
//! makes them.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::classifier::Classifier;
use super::entry::{Detector, Label, Shared};
use super::field;
use super::piece::{Joined, Layout};
use super::report::Tally;
use super::spec::Stage;

const MAX_CALLS: usize = 16;
const MAX_FINDINGS: usize = 1000;
/// A long message is cut at a space that is at most this many bytes before the limit.
const NEAR_BYTES: usize = 256;

/// The calls of one detector in one check. Make at most four at a time.
#[derive(Debug)]
pub struct Batch {
    /// From 1 to 16 calls.
    pub calls: Vec<Call>,
    /// What is left of the entry's `timeout_ms`, for all the calls together.
    pub timeout: Duration,
    pub(super) step: usize,
    detector: Arc<Detector>,
    classifier: Arc<Classifier>,
    leaves_text_out: bool,
}

/// One request to a classifier.
#[derive(Debug, Clone)]
pub struct Call {
    /// The text to send. It is never empty.
    pub text: String,
    /// Whether it consists of tool results.
    pub tool_results: bool,
    layout: Layout,
}

/// What a classifier said to one [`Call`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    /// It read all of the text. No findings means that the text is clean.
    Complete(Vec<Finding>),
    /// It read, or reported on, only a part.
    Partial(Vec<Finding>),
    /// It gave no verdict in time.
    Failed,
}

/// Something that a classifier found. A bad label, score or span fails the whole call.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    /// From 1 to 64 lower-case letters, digits or `_.:-`.
    pub label: String,
    /// From 0 to 1.
    pub score: f64,
    /// Where it is in the call's text, or `None` for all of it.
    pub span: Option<Span>,
}

/// A part of a call's text.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Span {
    /// In UTF-8 bytes.
    Bytes(Range<usize>),
    /// In Unicode code points.
    CodePoints(Range<usize>),
}

/// A text for a classifier to read.
pub(super) struct Source<'t> {
    pub(super) segment: usize,
    /// Where the text starts in its segment.
    pub(super) offset: usize,
    pub(super) text: &'t str,
    pub(super) tool_result: bool,
}

/// A finding that counts, placed in the segments that it touches.
#[derive(Debug)]
pub(super) struct Placed {
    pub(super) label: Label,
    pub(super) score: f64,
    pub(super) has_position: bool,
    pub(super) spans: Vec<(usize, Range<usize>)>,
}

/// The time that the detectors of one entry have used in one check.
#[derive(Debug, Default)]
pub(super) struct Budget(Option<(Arc<Shared>, Duration)>);

impl Budget {
    fn spent(&self, entry: &Arc<Shared>) -> Duration {
        let same = self.0.as_ref().filter(|(last, _)| Arc::ptr_eq(last, entry));
        same.map_or(Duration::ZERO, |&(_, spent)| spent)
    }

    pub(super) fn left(&self, entry: &Arc<Shared>) -> Duration {
        entry.timeout.saturating_sub(self.spent(entry))
    }

    pub(super) fn spend(&mut self, batch: &Batch, elapsed: Duration) {
        let entry = &batch.detector.entry;
        self.0 = Some((Arc::clone(entry), self.spent(entry).saturating_add(elapsed)));
    }
}

impl Batch {
    /// The settings of the service to call.
    pub fn classifier(&self) -> &Classifier {
        &self.classifier
    }

    /// The name of the detector.
    pub fn detector(&self) -> &str {
        &self.detector.name
    }

    /// The side of the model call that the text comes from.
    pub fn stage(&self) -> Stage {
        self.detector.entry.stage
    }

    /// The calls that read the newest of `sources`, or `None` if they hold no text.
    pub(super) fn plan<'t>(
        (step, detector): (usize, &Arc<Detector>),
        classifier: &Arc<Classifier>,
        sources: impl Iterator<Item = Source<'t>>,
        budget: &Budget,
    ) -> Option<Self> {
        let mut calls = pack(sources, classifier);
        calls.sort_by_key(|call| call.layout.newest());
        let left_out = calls.drain(..calls.len().saturating_sub(MAX_CALLS)).count();
        (!calls.is_empty()).then(|| Self {
            calls,
            timeout: budget.left(&detector.entry),
            step,
            detector: Arc::clone(detector),
            classifier: Arc::clone(classifier),
            leaves_text_out: left_out > 0,
        })
    }

    /// Notes the time and any trouble in `tally`, and gives the findings that count.
    pub(super) fn read(
        &self,
        answers: Vec<Answer>,
        elapsed: Duration,
        tally: &mut Tally,
    ) -> Vec<Placed> {
        tally.batches += 1;
        tally.latency = tally.latency.saturating_add(elapsed);
        tally.partial |= self.leaves_text_out;
        tally.failed |= answers.len() != self.calls.len();
        let mut placed = Vec::new();
        for (call, answer) in self.calls.iter().zip(answers) {
            tally.partial |= matches!(answer, Answer::Partial(_));
            let found = match answer {
                Answer::Complete(findings) | Answer::Partial(findings) => {
                    self.place(call, &findings)
                }
                Answer::Failed => None,
            };
            tally.failed |= found.is_none();
            placed.extend(found.into_iter().flatten());
        }
        placed
    }

    fn place(&self, call: &Call, findings: &[Finding]) -> Option<Vec<Placed>> {
        // The limit is the adapter's; a long text can hold more personal data than that.
        if findings.len() > MAX_FINDINGS && matches!(*self.classifier, Classifier::Http(_)) {
            return None;
        }
        let bytes = byte_offsets(&call.text, findings);
        let mut placed = Vec::new();
        for Finding { label, score, span } in findings {
            let in_bytes = match span {
                None => 0..call.text.len(),
                Some(Span::Bytes(span)) => span.clone(),
                Some(Span::CodePoints(span)) => *bytes.get(&span.start)?..*bytes.get(&span.end)?,
            };
            let found = call.text.get(in_bytes.clone())?;
            if field::label(label).is_err() || !(0.0..=1.0).contains(score) {
                return None;
            }
            if found.is_empty() || !self.classifier.counts(label, *score) {
                continue;
            }
            let in_slot = self.detector.fills_slot.then(|| self.detector.label(0));
            placed.push(Placed {
                label: in_slot.unwrap_or_else(|| label.as_str().into()),
                score: *score,
                has_position: span.is_some(),
                spans: call.layout.split(in_bytes).collect(),
            });
        }
        Some(placed)
    }
}

/// The byte offset of each code-point offset in `findings` that lies within the text.
fn byte_offsets(text: &str, findings: &[Finding]) -> BTreeMap<usize, usize> {
    let ends = findings.iter().filter_map(|finding| match &finding.span {
        Some(Span::CodePoints(span)) => Some([span.start, span.end]),
        _ => None,
    });
    let mut wanted: Vec<_> = ends.flatten().collect();
    wanted.sort_unstable();
    wanted.dedup();
    let mut offsets = text
        .char_indices()
        .map(|(at, _)| at)
        .chain([text.len()])
        .enumerate();
    let find = |point| offsets.find(|&(index, _)| index == point);
    wanted.into_iter().map_while(find).collect()
}

/// A call that still has room.
#[derive(Default)]
struct Unit {
    joined: Joined,
    size: usize,
    has_messages: bool,
}

/// Packs whole messages into calls. Tool results get calls of their own, and fill them even when
/// other messages stand between, as they do in every agent's history.
fn pack<'t>(sources: impl Iterator<Item = Source<'t>>, classifier: &Classifier) -> Vec<Call> {
    let (limit, mixes) = (
        classifier.unit_size(),
        matches!(classifier, Classifier::Http(_)),
    );
    let mut full = Vec::new();
    let [mut messages, mut results] = [Unit::default(), Unit::default()];
    for source in sources {
        let unit = if source.tool_result && !mixes {
            &mut results
        } else {
            &mut messages
        };
        let mut at = 0;
        while at < source.text.len() {
            let (part, size) = first_part(&source.text[at..], limit);
            if unit.size > 0 && unit.size + size > limit {
                full.push(std::mem::take(unit));
            }
            unit.joined.push(source.segment, source.offset + at, part);
            unit.size += size + Joined::SEPARATOR.len();
            unit.has_messages |= !source.tool_result;
            at += part.len();
            if at < source.text.len() {
                full.push(std::mem::take(unit));
            }
        }
    }
    let units = full
        .into_iter()
        .chain([messages, results])
        .filter(|unit| unit.size > 0);
    let call = |Unit {
                    joined,
                    has_messages,
                    ..
                }| Call {
        text: joined.text,
        tool_results: !has_messages,
        layout: joined.layout,
    };
    units.map(call).collect()
}

/// As much of `text` as fits in `limit` UTF-16 units, and a bound on its size.
fn first_part(text: &str, limit: usize) -> (&str, usize) {
    let mut size = 0;
    for (at, character) in text.char_indices() {
        if size + character.len_utf16() > limit {
            let near = text[..at]
                .bytes()
                .rev()
                .take(NEAR_BYTES)
                .position(|b| b.is_ascii_whitespace());
            return (&text[..at - near.unwrap_or(0)], size);
        }
        size += character.len_utf16();
    }
    (text, size)
}
