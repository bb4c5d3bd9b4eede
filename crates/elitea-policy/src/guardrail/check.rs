//! One check of whole texts.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use super::Guardrail;
use super::entry::{Detector, Finder, Label};
use super::mask::{Mask, Masker, Replacement, replaced};
use super::packing::Source;
use super::patterns::{PatternSearch, Patterns};
use super::piece::{self, Changed, Joined, Piece, Role, Segment, Segments};
use super::remote::{Answer, Batch, Budget};
use super::report::{Report, Tallies};
use super::search::{Hit, View};
use super::secrets::{Rules, SecretSearch};
use super::spec::Action;
use super::verdict::Verdict;

/// One checked text.
#[derive(Debug, Clone)]
pub struct Checked<'t> {
    /// What may go on: borrowed if nothing changed, and empty if it is refused.
    pub text: Cow<'t, str>,
    /// Whether it is refused, by a block or by a failure under the fail mode `closed`.
    pub blocked: bool,
    /// The refusal and the verdicts.
    pub report: Report,
}

impl Checked<'_> {
    /// One verdict for each detector that ran, in order.
    pub fn verdicts(&self) -> Vec<Verdict> {
        self.report.verdicts()
    }
}

/// What a check would change in one text, for a host that has its own kind of string.
#[derive(Debug, Clone)]
#[must_use = "the report may hold a refusal"]
pub struct Located {
    /// In order, and apart. On a refusal, one of them replaces the whole text by nothing.
    pub replacements: Vec<Replacement>,
    /// The refusal and the verdicts.
    pub report: Report,
}

/// The checked texts of a request or an answer.
#[derive(Debug, Clone)]
#[must_use = "the report may hold a refusal"]
pub struct CheckedPieces {
    /// The position and the new text of each piece that changed, in order. Empty on a refusal.
    pub masked: Vec<(usize, String)>,
    /// The refusal and the verdicts.
    pub report: Report,
}

/// A check that waits for the host to call classifiers.
///
/// Give each [`next_batch`](Self::next_batch) to [`answer`](Self::answer), then call
/// [`finish`](Self::finish). A batch that gets no answer follows its fail mode.
#[derive(Debug)]
pub struct Check<'t> {
    segments: Segments<'t>,
    report: Report,
    /// By segment.
    masks: BTreeMap<usize, Masker>,
    budget: Budget,
    awaited: Option<usize>,
    first_new_segment: usize,
}

impl<'t> Check<'t> {
    #[inline]
    pub(super) fn new(guardrail: &Guardrail, pieces: &[Piece<'t>]) -> Self {
        let segments = piece::segments(pieces);
        let mut report = Report::new(guardrail);
        report.had_tool_results = segments
            .iter()
            .any(|segment| segment.role == Role::ToolResult);
        Self {
            segments,
            report,
            masks: BTreeMap::new(),
            budget: Budget::default(),
            awaited: None,
            first_new_segment: 0,
        }
    }

    /// Says that earlier checks have read the first `pieces`. A `block` classifier fails when it
    /// has no call left for any other text.
    #[must_use]
    pub fn with_history(mut self, pieces: usize) -> Self {
        self.first_new_segment = self.segments.partition_point(|it| it.piece < pieces);
        self
    }

    /// Runs the detectors up to the next classifier, and gives its calls. After a refusal there
    /// are none, so that refused text reaches no later classifier.
    pub fn next_batch(&mut self) -> Option<Batch> {
        if let Some(step) = self.awaited.take() {
            self.report.fail(step);
        }
        while self.report.refusal().is_none() {
            let step = self.report.ran;
            let detector = self.report.guardrail.0.get(step)?;
            self.report.ran += 1;
            let mut found = Findings {
                step,
                detector,
                tallies: &mut self.report.tallies,
                masks: &mut self.masks,
            };
            match &detector.finder {
                Finder::Secrets(rules) => found.secrets(*rules, &self.segments),
                Finder::Patterns(patterns) => found.patterns(patterns, &self.segments),
                Finder::UnresolvedAgent => self.report.fail(step),
                Finder::Remote(classifier) => {
                    let sources = sources(detector, &self.segments);
                    let (budget, first_new) = (&self.budget, self.first_new_segment);
                    match Batch::plan((step, detector), classifier, sources, budget, first_new) {
                        Some(batch) if batch.timeout.is_zero() => self.report.fail(step),
                        Some(batch) => {
                            self.awaited = Some(step);
                            return Some(batch);
                        }
                        None => {}
                    }
                }
            }
            self.report.judge(step);
        }
        None
    }

    /// Takes one answer for each call of the batch, in order, and the time that they took.
    pub fn answer(&mut self, batch: Batch, answers: Vec<Answer>, elapsed: Duration) {
        let step = batch.step;
        let awaited = self.awaited.take_if(|awaited| *awaited == step);
        let Some(detector) = awaited.and_then(|step| self.report.guardrail.0.get(step)) else {
            return;
        };
        self.budget.spend(&batch, elapsed);
        let placed = batch.read(answers, elapsed, self.report.tallies.of(step));
        let mut found = Findings {
            step,
            detector,
            tallies: &mut self.report.tallies,
            masks: &mut self.masks,
        };
        for finding in placed {
            found.add(finding.spans, 0, &finding.label, finding.score);
        }
        self.report.judge(step);
    }

    /// Runs what is left without calling any classifier, and masks the original texts once.
    #[inline]
    pub fn finish(mut self) -> CheckedPieces {
        let mask = |it: Changed<'_>| (it.piece, replaced(it.source, &it.replacements).into_owned());
        CheckedPieces {
            masked: self.changes().into_iter().map(mask).collect(),
            report: self.report,
        }
    }

    /// As [`finish`](Self::finish), for a check of the one piece `text`.
    #[inline]
    pub(super) fn locate(mut self, text: &str) -> Located {
        let replacements = match self.changes().pop() {
            Some(changed) => changed.replacements,
            None if self.report.refusal().is_some() => vec![Replacement {
                span: 0..text.len(),
                text: String::new(),
            }],
            None => Vec::new(),
        };
        Located {
            replacements,
            report: self.report,
        }
    }

    #[inline]
    fn changes(&mut self) -> Vec<Changed<'t>> {
        while self.next_batch().is_some() {}
        if self.masks.is_empty() || self.report.refusal().is_some() {
            return Vec::new();
        }
        let masks = std::mem::take(&mut self.masks).into_iter();
        piece::changed(
            masks.filter_map(|(at, masker)| Some((self.segments.get(at)?, masker.replacements()))),
        )
    }
}

fn read_by<'s, 't>(
    detector: &'s Detector,
    segments: &'s [Segment<'t>],
) -> impl Iterator<Item = (usize, &'s Segment<'t>)> {
    segments
        .iter()
        .enumerate()
        .filter(|(_, segment)| segment.is_read_by(detector))
}

/// Keys and numbers are left out: a finding without a position would mask them all.
fn sources<'s>(
    detector: &'s Detector,
    segments: &'s [Segment<'_>],
) -> impl Iterator<Item = Source<'s>> {
    let is_text = |role| {
        !matches!(
            role,
            Role::Key
                | Role::Value {
                    is_number: true,
                    ..
                }
        )
    };
    let values = read_by(detector, segments).filter(move |(_, segment)| is_text(segment.role));
    values.map(|(index, segment)| Source {
        segment: index,
        offset: 0,
        text: &segment.text,
        tool_result: segment.role == Role::ToolResult,
    })
}

/// Where the findings of one detector go.
struct Findings<'c> {
    step: usize,
    detector: &'c Detector,
    tallies: &'c mut Tallies,
    masks: &'c mut BTreeMap<usize, Masker>,
}

impl Findings<'_> {
    fn secrets(&mut self, rules: Rules, segments: &[Segment<'_>]) {
        let mut hits = Vec::new();
        for (index, segment) in read_by(self.detector, segments) {
            SecretSearch::new(rules).advance(View::whole(&segment.text), None, &mut hits);
            if let Role::Value { has_key: true, .. } = segment.role
                && let Some(key) = segments.get(index - 1)
            {
                hits.extend(rules.find_by_key(&key.text, &segment.text));
            }
            self.add_hits(&mut hits, |span| [(index, span)]);
        }
    }

    fn patterns(&mut self, patterns: &Patterns, segments: &[Segment<'_>]) {
        let mut hits = Vec::new();
        let search = |text: &str, hits: &mut Vec<Hit>| {
            PatternSearch::default().advance(patterns, View::whole(text), None, hits);
        };
        let joins = segments.len() > 1 && patterns.can_cross_messages();
        let mut messages = Joined::default();
        for (index, segment) in read_by(self.detector, segments) {
            if joins && segment.is_whole_piece() {
                messages.push(index, 0, &segment.text);
            } else {
                search(&segment.text, &mut hits);
                self.add_hits(&mut hits, |span| [(index, span)]);
            }
        }
        if joins {
            search(&messages.text, &mut hits);
            hits.retain(|hit| messages.layout.split(hit.span.clone()).next().is_some());
            self.add_hits(&mut hits, |span| messages.layout.split(span));
        }
    }

    #[inline]
    fn add_hits<S>(&mut self, hits: &mut Vec<Hit>, place: impl Fn(Range<usize>) -> S)
    where
        S: IntoIterator<Item = (usize, Range<usize>)>,
    {
        for Hit { span, rule } in hits.drain(..) {
            self.add(place(span), rule, &self.detector.label(rule), 1.0);
        }
    }

    fn add(
        &mut self,
        spans: impl IntoIterator<Item = (usize, Range<usize>)>,
        rule: usize,
        label: &Label,
        score: f64,
    ) {
        let mut spans = spans.into_iter().peekable();
        let place = spans.peek().map(|(segment, span)| (*segment, span.start));
        self.tallies
            .of(self.step)
            .count(place.unwrap_or_default(), label, score);
        for (segment, span) in spans.filter(|_| self.detector.action == Action::Mask) {
            let (rank, label) = ((self.step, rule), label.clone());
            self.masks
                .entry(segment)
                .or_default()
                .add(Mask { span, rank, label });
        }
    }
}
