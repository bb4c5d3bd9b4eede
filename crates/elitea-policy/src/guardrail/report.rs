//! What each detector of a check has seen, from which verdicts and the refusal follow.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use super::Guardrail;
use super::entry::{Detector, Finder, Label};
use super::spec::{Action, Content, FailMode};
use super::verdict::{Cause, Outcome, Refused, Verdict};

/// A classifier chooses its own labels; this keeps a verdict small whatever it answers.
const MAX_LABELS: usize = 64;

/// The result of a check, apart from its text. Verdicts are built only when asked for.
#[derive(Debug, Clone)]
pub struct Report {
    pub(super) guardrail: Guardrail,
    /// How many of the detectors have run.
    pub(super) ran: usize,
    pub(super) had_tool_results: bool,
    pub(super) tallies: Tallies,
    refused: Option<Box<Refused>>,
}

/// By position of the detector. One that has nothing to tell has no tally.
#[derive(Debug, Clone, Default)]
pub(super) struct Tallies(BTreeMap<usize, Tally>);

#[derive(Debug, Clone, Default)]
pub(super) struct Tally {
    findings: u64,
    max_score: f64,
    labels: BTreeSet<Label>,
    /// The segment and offset of the first finding, and the labels found there.
    first: (usize, usize),
    first_labels: BTreeSet<Label>,
    pub(super) failed: bool,
    pub(super) partial: bool,
    /// A part of what was not read has been through no earlier check.
    pub(super) misses_new_text: bool,
    pub(super) latency: Duration,
    pub(super) batches: u64,
}

impl Tallies {
    pub(super) fn of(&mut self, step: usize) -> &mut Tally {
        self.0.entry(step).or_default()
    }

    /// Where the first finding of a detector starts.
    pub(super) fn first_offset(&self, step: usize) -> Option<usize> {
        let tally = self.0.get(&step).filter(|tally| tally.findings > 0);
        tally.map(|tally| tally.first.1)
    }
}

impl Tally {
    pub(super) fn count(&mut self, place: (usize, usize), label: &Label, score: f64) {
        let order = if self.findings == 0 {
            Ordering::Less
        } else {
            place.cmp(&self.first)
        };
        if order.is_lt() {
            self.first = place;
            self.first_labels.clear();
        }
        if self.labels.len() < MAX_LABELS {
            if order.is_le() {
                self.first_labels.insert(label.clone());
            }
            self.labels.insert(label.clone());
        }
        self.findings += 1;
        self.max_score = self.max_score.max(score);
    }

    fn outcome(&self, detector: &Detector) -> Outcome {
        let failed = self.failed
            || match detector.action {
                // The history is sent again, so it needs its masks again.
                Action::Mask => self.partial,
                Action::Block => self.misses_new_text,
                Action::Flag => false,
            };
        match (self.findings > 0, detector.action, detector.entry.fail_mode) {
            (true, Action::Block, _) => Outcome::Blocked,
            (_, _, FailMode::Closed) if failed => Outcome::ErrorClosed,
            (_, _, FailMode::Open) if failed => Outcome::ErrorOpen,
            (true, Action::Mask, _) => Outcome::Masked,
            (true, Action::Flag, _) => Outcome::Flagged,
            (false, ..) => Outcome::Pass,
        }
    }

    fn troubles(&self, detector: &Detector) -> impl Iterator<Item = &'static str> {
        let failure = match detector.finder {
            Finder::UnresolvedAgent => "agent_unresolved",
            _ => "detector_error",
        };
        let partial = self.partial.then_some("partial_coverage");
        self.failed.then_some(failure).into_iter().chain(partial)
    }

    fn refusal(&self, detector: &Detector) -> Option<Refused> {
        let names = |labels: &BTreeSet<Label>| labels.iter().map(Label::to_string).collect();
        let (cause, labels) = match self.outcome(detector) {
            Outcome::Blocked if detector.blames_first_finding() => {
                (Cause::Blocked, names(&self.first_labels))
            }
            Outcome::Blocked => (Cause::Blocked, names(&self.labels)),
            Outcome::ErrorClosed => (
                Cause::Unavailable,
                self.troubles(detector).map(String::from).collect(),
            ),
            _ => return None,
        };
        Some(Refused {
            cause,
            stage: detector.entry.stage,
            entry: detector.entry.name.clone(),
            detector: detector.name.clone(),
            labels,
        })
    }

    fn verdict(&self, detector: &Detector) -> Verdict {
        let mut labels: BTreeSet<&str> = self.labels.iter().map(|label| &**label).collect();
        labels.extend(self.troubles(detector).map(|trouble| -> &str { trouble }));
        labels.extend(detector.fills_slot.then_some("slot:prompt_injection"));
        Verdict {
            stage: detector.entry.stage,
            row: detector.entry.name.clone(),
            detector: detector.name.clone(),
            detector_type: detector.type_name.to_owned(),
            action: detector.action,
            outcome: self.outcome(detector),
            fail_mode: detector.entry.fail_mode,
            labels: labels.into_iter().map(String::from).collect(),
            findings: self.findings,
            max_score: self.max_score,
            latency_ms: self.latency.as_millis().try_into().unwrap_or(u64::MAX),
            runs: self.batches.max(1),
        }
    }
}

impl Report {
    pub(super) fn new(guardrail: &Guardrail) -> Self {
        Self {
            guardrail: guardrail.clone(),
            ran: 0,
            had_tool_results: false,
            tallies: Tallies::default(),
            refused: None,
        }
    }

    /// Why the text must not go on, if it must not.
    pub fn refusal(&self) -> Option<&Refused> {
        self.refused.as_deref()
    }

    /// Whether no detector found anything, failed or called a classifier.
    pub fn is_clean(&self) -> bool {
        self.tallies.0.is_empty()
    }

    /// One verdict for each detector that ran, in order.
    pub fn verdicts(&self) -> Vec<Verdict> {
        let clean = Tally::default();
        let verdict = |(step, detector): (usize, &Arc<Detector>)| {
            let had_text = detector.content == Content::All || self.had_tool_results;
            // A classifier that was never asked has passed nothing.
            let passed = had_text && !matches!(detector.finder, Finder::Remote(_));
            let tally = self.tallies.0.get(&step).or(passed.then_some(&clean))?;
            Some(tally.verdict(detector))
        };
        let ran = self.guardrail.0.iter().take(self.ran);
        ran.enumerate().filter_map(verdict).collect()
    }

    /// Refuses the text if what this detector has seen calls for it, and nothing else did before.
    #[inline]
    pub(super) fn judge(&mut self, step: usize) {
        if let (None, Some(tally)) = (&self.refused, self.tallies.0.get(&step)) {
            let detector = self.guardrail.0.get(step);
            self.refused = detector
                .and_then(|detector| tally.refusal(detector))
                .map(Box::new);
        }
    }

    pub(super) fn fail(&mut self, step: usize) {
        self.tallies.of(step).failed = true;
        self.judge(step);
    }
}
