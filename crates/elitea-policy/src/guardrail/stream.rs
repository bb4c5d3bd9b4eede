//! One check of a text that arrives in chunks.

use std::sync::Arc;
use std::time::Duration;

use super::Guardrail;
use super::built_in::{BuiltIn, MAX_UNDECIDED_BYTES, Search};
use super::entry::{Detector, Finder};
use super::mask::{Mask, Masker};
use super::packing::Source;
use super::patterns::PatternSearch;
use super::remote::{Answer, Batch, Budget};
use super::report::Report;
use super::search::{Hit, LOOK_BEHIND, View};
use super::secrets::SecretSearch;
use super::spec::{Action, Content};
use super::verdict::{Refused, Verdict};
use super::window::Window;

/// Text that is no longer needed is dropped in steps of at least this size.
const TRIM_BYTES: usize = 512;

/// Masks a text as it arrives. What it gives adds up to what [`Guardrail::check`] gives for the
/// whole text. If that is a refusal, it gives the same one, after only clean text.
///
/// Call [`push`](Self::push) for each chunk and then [`finish`](Self::finish). A host that calls
/// classifiers uses their parts instead: [`feed`](Self::feed) or [`close`](Self::close), then
/// [`answer`](Self::answer) for each [`next_batch`](Self::next_batch), then
/// [`release`](Self::release).
#[derive(Debug)]
pub struct Stream {
    report: Report,
    /// One for each detector.
    watches: Vec<Watch>,
    buffer: Buffer,
    masker: Masker,
    budget: Budget,
    awaited: Option<usize>,
    /// A block detector has found something, though another may yet be the one to name.
    doomed: bool,
}

#[derive(Debug, Default)]
struct Buffer {
    text: String,
    base: usize,
    closed: bool,
}

#[derive(Debug)]
enum Watch {
    BuiltIn(BuiltIn),
    Remote(Window),
    Idle,
}

impl Stream {
    pub(super) fn new(guardrail: &Guardrail) -> Self {
        let mut report = Report::new(guardrail);
        let built_in = |search| Watch::BuiltIn(BuiltIn::new(search));
        let watch = |(step, detector): (usize, &Arc<Detector>)| {
            report.ran += usize::from(report.refusal().is_none());
            match &detector.finder {
                _ if detector.content == Content::ToolResults => Watch::Idle,
                Finder::Secrets(rules) => built_in(Search::Secrets(SecretSearch::new(*rules))),
                Finder::Patterns(patterns) => built_in(Search::Patterns(
                    PatternSearch::default(),
                    Arc::clone(patterns),
                )),
                Finder::Remote(_) => Watch::Remote(Window::new(detector)),
                Finder::UnresolvedAgent => {
                    report.fail(step);
                    Watch::Idle
                }
            }
        };
        Self {
            watches: guardrail.0.iter().enumerate().map(watch).collect(),
            report,
            buffer: Buffer::default(),
            masker: Masker::default(),
            budget: Budget::default(),
            awaited: None,
            doomed: false,
        }
    }

    /// Takes a chunk and gives the text that may go on now. Each classifier follows its fail mode.
    ///
    /// # Errors
    /// The refusal, which every later call repeats.
    pub fn push(&mut self, chunk: &str) -> Result<String, Refused> {
        self.feed(chunk);
        let mut released = String::new();
        self.release(&mut released).map(|()| released)
    }

    /// Ends the text and gives the rest of it.
    ///
    /// # Errors
    /// The refusal.
    pub fn finish(&mut self) -> Result<String, Refused> {
        self.close();
        self.push("")
    }

    /// Takes a chunk. Nothing is taken once the text is closed or refused.
    pub fn feed(&mut self, chunk: &str) {
        if self.buffer.closed || self.report.refusal().is_some() {
            return;
        }
        let offset = self.buffer.view().end();
        self.buffer.text.push_str(chunk);
        for (step, watch) in self.watches.iter_mut().enumerate() {
            if let Watch::Remote(window) = watch
                && window.keep(offset, chunk)
            {
                self.report.tallies.of(step).partial = true;
            }
        }
        self.search();
    }

    /// Ends the text.
    pub fn close(&mut self) {
        if !std::mem::replace(&mut self.buffer.closed, true) && self.report.refusal().is_none() {
            self.search();
        }
    }

    /// Whether the text has ended.
    pub fn is_closed(&self) -> bool {
        self.buffer.closed
    }

    /// Whether a refusal is certain. The error can come later than this, while an earlier detector
    /// could still be the one to name; a host that would rather not wait can end the text now.
    pub fn is_refused(&self) -> bool {
        self.doomed || self.report.refusal().is_some()
    }

    /// One verdict for each detector, over the text so far.
    pub fn verdicts(&self) -> Vec<Verdict> {
        self.report.verdicts()
    }

    /// The calls that are due. A batch that gets no answer follows its fail mode.
    pub fn next_batch(&mut self) -> Option<Batch> {
        loop {
            if let Some(step) = self.awaited.take() {
                self.settle(step, None);
            }
            if self.is_refused() {
                return None;
            }
            let batch = self.plan()?;
            self.awaited = Some(batch.step);
            if !batch.timeout.is_zero() {
                return Some(batch);
            }
        }
    }

    /// Takes one answer for each call of the batch, in order, and the time that they took.
    pub fn answer(&mut self, batch: Batch, answers: Vec<Answer>, elapsed: Duration) {
        if let Some(step) = self.awaited.take_if(|awaited| *awaited == batch.step) {
            self.settle(step, Some((batch, answers, elapsed)));
        }
    }

    /// Adds the text that may go on now to `out`.
    ///
    /// # Errors
    /// The refusal, which every later call repeats.
    pub fn release(&mut self, out: &mut String) -> Result<(), Refused> {
        while self.next_batch().is_some() {}
        if let Some(refused) = self.report.refusal() {
            return Err(refused.clone());
        }
        let view = self.buffer.view();
        let (mut decided, mut needed) = (view.end(), view.end());
        for (watch, detector) in self.watches.iter().zip(&*self.report.guardrail.0) {
            let (watched, context) = match watch {
                Watch::BuiltIn(watch) => (watch.decided, watch.search.reached()),
                Watch::Remote(_) if self.doomed => continue,
                Watch::Remote(window) => (window.decided(view), window.context),
                Watch::Idle => continue,
            };
            needed = needed.min(context);
            if detector.action != Action::Flag {
                decided = decided.min(watched);
            }
        }
        if self.doomed {
            self.masker = Masker::default();
        } else {
            self.masker.write(view, decided, out);
            needed = needed.min(self.masker.written());
        }
        self.buffer.keep_from(needed.saturating_sub(LOOK_BEHIND));
        Ok(())
    }

    fn search(&mut self) {
        let view = self.buffer.view();
        let mut hits = Vec::new();
        // The whole text names the first block detector that finds anything anywhere.
        let (mut is_first_block, mut to_name) = (true, None);
        let watches = self.watches.iter_mut().zip(&*self.report.guardrail.0);
        for (step, (watch, detector)) in watches.enumerate() {
            let mut mask = |span, rule, label| {
                if detector.action == Action::Mask {
                    self.masker.add(Mask {
                        span,
                        rank: (step, rule),
                        label,
                    });
                }
            };
            let watch = match watch {
                Watch::BuiltIn(watch) => watch,
                Watch::Remote(Window {
                    endless: Some(found),
                    ..
                }) => {
                    let spans = found.spans.iter();
                    spans
                        .for_each(|(_, span)| mask(span.start..view.end(), 0, found.label.clone()));
                    continue;
                }
                _ => continue,
            };
            let counted = watch.forced;
            watch.advance(view, &mut hits);
            for Hit { span, rule } in hits.drain(..) {
                let label = detector.label(rule);
                if counted != Some(span.start) {
                    self.report
                        .tallies
                        .of(step)
                        .count((0, span.start), &label, 1.0);
                }
                mask(span, rule, label);
            }
            if detector.action == Action::Block {
                if let Some(first) = self.report.tallies.first_offset(step) {
                    self.doomed = true;
                    let has_its_labels = matches!(watch.search, Search::Patterns(..))
                        || detector.blames_first_finding() && first < watch.decided;
                    if view.closed || is_first_block && has_its_labels {
                        to_name = to_name.or(Some(step));
                    }
                }
                is_first_block = false;
            }
        }
        if let Some(step) = to_name {
            self.report.judge(step);
        }
    }

    fn plan(&mut self) -> Option<Batch> {
        let view = self.buffer.view();
        // Text that an earlier detector may yet block is sent to no classifier.
        let mut readable = view.end();
        let watches = self.watches.iter_mut().zip(&*self.report.guardrail.0);
        for (step, (watch, detector)) in watches.enumerate() {
            match (watch, &detector.finder) {
                (Watch::BuiltIn(watch), _) if detector.action == Action::Block => {
                    readable = readable.min(watch.decided);
                }
                (Watch::Remote(window), Finder::Remote(classifier)) => {
                    if let Some((offset, text)) = window.next_call(view, readable) {
                        let source = Source {
                            segment: 0,
                            offset,
                            text,
                            tool_result: false,
                        };
                        let sources = std::iter::once(source);
                        return Batch::plan((step, detector), classifier, sources, &self.budget, 0);
                    }
                }
                _ => {}
            }
        }
        // Each window is a check of its own, with a new timeout.
        self.budget = Budget::default();
        None
    }

    fn settle(&mut self, step: usize, answered: Option<(Batch, Vec<Answer>, Duration)>) {
        let (Some(Watch::Remote(window)), Some(detector)) = (
            self.watches.get_mut(step),
            self.report.guardrail.0.get(step),
        ) else {
            return;
        };
        let tally = self.report.tallies.of(step);
        tally.failed |= answered.is_none();
        let findings = answered.map_or_else(Vec::new, |(batch, answers, elapsed)| {
            self.budget.spend(&batch, elapsed);
            batch.read(answers, elapsed, tally)
        });
        let view = self.buffer.view();
        let mut mask = |span, label| {
            if detector.action == Action::Mask {
                self.masker.add(Mask {
                    span,
                    rank: (step, 0),
                    label,
                });
            }
        };
        for finding in &findings {
            if window.is_new(finding) {
                tally.count((0, 0), &finding.label, finding.score);
            }
            for (_, span) in &finding.spans {
                mask(span.clone(), finding.label.clone());
            }
        }
        window.advance(view, findings);
        if let Some(found) = &window.endless {
            for (_, span) in &found.spans {
                mask(span.start..view.end(), found.label.clone());
            }
        }
        self.report.judge(step);
    }
}

impl Buffer {
    fn view(&self) -> View<'_> {
        View {
            text: &self.text,
            base: self.base,
            closed: self.closed,
        }
    }

    /// Drops text before `offset` once that is more than what would have to be moved.
    fn keep_from(&mut self, offset: usize) {
        if offset.saturating_sub(self.base) >= TRIM_BYTES.max(self.text.len() / 2) {
            let base = self.view().floor(offset);
            self.text.drain(..base - self.base);
            self.text.shrink_to(4 * MAX_UNDECIDED_BYTES);
            self.base = base;
        }
    }
}
