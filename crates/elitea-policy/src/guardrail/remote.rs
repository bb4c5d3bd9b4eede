//! Classifier calls as plain values: the engine plans them and reads their answers, and the host
//! makes them.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use super::classifier::Classifier;
use super::entry::{Detector, Label, Shared};
use super::field;
use super::packing::{Source, pack};
use super::piece::Layout;
use super::report::Tally;
use super::spec::Stage;

const MAX_CALLS: usize = 16;
const MAX_FINDINGS: usize = 1000;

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
    /// What is left out is more than the history, which earlier checks have read.
    leaves_new_text_out: bool,
}

/// One request to a classifier.
#[derive(Debug, Clone)]
pub struct Call {
    /// The text to send. It is never empty.
    pub text: String,
    /// Whether it consists of tool results.
    pub tool_results: bool,
    pub(super) layout: Layout,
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

/// Something that a classifier found. A bad label, score or span fails the call.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    /// From 1 to 64 lower-case letters, digits or `_.:-`.
    pub label: String,
    /// From 0 to 1.
    pub score: f64,
    /// Where it is in the call's text, or `None` for all of it. An empty span counts as `None`.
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

    /// The calls that read the newest of `sources`, or `None` if they hold no text. The segments
    /// before `first_new` are history.
    pub(super) fn plan<'t>(
        (step, detector): (usize, &Arc<Detector>),
        classifier: &Arc<Classifier>,
        sources: impl Iterator<Item = Source<'t>>,
        budget: &Budget,
        first_new: usize,
    ) -> Option<Self> {
        let mut calls = pack(sources, classifier);
        calls.sort_by_key(|call| call.layout.newest());
        let excess = calls.len().saturating_sub(MAX_CALLS);
        let left_out = calls.drain(..excess).next_back();
        let left_out = left_out.and_then(|call| call.layout.newest());
        (!calls.is_empty()).then(|| Self {
            calls,
            timeout: budget.left(&detector.entry),
            step,
            detector: Arc::clone(detector),
            classifier: Arc::clone(classifier),
            leaves_text_out: left_out.is_some(),
            leaves_new_text_out: left_out.is_some_and(|(segment, _)| segment >= first_new),
        })
    }

    /// Why this answer to `call` counts as a failure, for the host's log.
    pub fn fault(&self, call: &Call, answer: &Answer) -> Option<&'static str> {
        self.place(call, answer, &mut Vec::new()).err()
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
        let (mut placed, mut misses_new_text) = (Vec::new(), self.leaves_new_text_out);
        for (call, answer) in self.calls.iter().zip(answers) {
            misses_new_text |= matches!(answer, Answer::Partial(_));
            tally.failed |= self.place(call, &answer, &mut placed).is_err();
        }
        tally.partial |= misses_new_text;
        tally.misses_new_text |= misses_new_text;
        if self.calls.len() > 1 {
            // Where two calls overlap, both report the same thing.
            let mut seen = HashSet::default();
            placed.retain(|it| seen.insert((it.label.clone(), it.spans.clone())));
        }
        placed
    }

    /// Adds every sound finding that counts, even where another fails the call.
    fn place(
        &self,
        call: &Call,
        answer: &Answer,
        placed: &mut Vec<Placed>,
    ) -> Result<(), &'static str> {
        let (Answer::Complete(findings) | Answer::Partial(findings)) = answer else {
            return Err("it gave no answer");
        };
        // The limit is the adapter's; a long text can hold more personal data than that.
        if findings.len() > MAX_FINDINGS && matches!(*self.classifier, Classifier::Http(_)) {
            return Err("its answer has more than 1000 findings");
        }
        let (bytes, mut outcome) = (byte_offsets(&call.text, findings), Ok(()));
        for finding @ Finding { label, score, .. } in findings {
            match finding.checked_span(&call.text, &bytes) {
                Err(fault) => outcome = Err(fault),
                Ok(span) if self.classifier.counts(label, *score) => {
                    let in_slot = self.detector.fills_slot.then(|| self.detector.label(0));
                    placed.push(Placed {
                        label: in_slot.unwrap_or_else(|| label.as_str().into()),
                        score: *score,
                        has_position: span.is_some(),
                        spans: (call.layout.split(span.unwrap_or(0..call.text.len()))).collect(),
                    });
                }
                Ok(_) => {}
            }
        }
        outcome
    }
}

impl Finding {
    /// Its bytes of `text`. An empty span is what many languages send for no position.
    fn checked_span(
        &self,
        text: &str,
        bytes: &BTreeMap<usize, usize>,
    ) -> Result<Option<Range<usize>>, &'static str> {
        if field::label(&self.label).is_err() {
            return Err("a label is not 1 to 64 lower-case letters, digits or `_.:-`");
        }
        if !(0.0..=1.0).contains(&self.score) {
            return Err("a score is not from 0 to 1");
        }
        let span = match &self.span {
            None => return Ok(None),
            Some(Span::Bytes(span)) => Some(span.clone()),
            Some(Span::CodePoints(span)) => {
                let ends = bytes.get(&span.start).zip(bytes.get(&span.end));
                ends.map(|(&start, &end)| start..end)
            }
        };
        let span = span.filter(|span| text.get(span.clone()).is_some());
        let span = span.ok_or("a position is not within the text")?;
        Ok((!span.is_empty()).then_some(span))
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
