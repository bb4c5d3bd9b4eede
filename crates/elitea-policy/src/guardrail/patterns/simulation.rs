//! Finds every match of every pattern in one pass that can stop after any byte.
//!
//! Each pattern gives the matches that a repeated leftmost-first search would. Such a search reads
//! text again after each match, which can take quadratic time. Here the threads of later matches
//! run beside those of earlier ones, and are dropped if an earlier match grows over them.

use std::ops::Range;

use regex_automata::PatternID;
use regex_automata::nfa::thompson::{NFA, State};
use regex_automata::util::primitives::StateID;

use super::automaton::{self, PatternSet, Scratch, bit};
use super::{Compiled, Patterns};
use crate::guardrail::search::{Candidate, Hit, View};

/// In an unfinished text, fewer bytes than this are not worth asking the DFA about.
const WORTH_SKIPPING: usize = 64;

#[derive(Debug, Default)]
pub(in crate::guardrail) struct PatternSearch {
    at: usize,
    /// By start, and then by preference.
    threads: Vec<Thread>,
    spare: Vec<Thread>,
    /// For each pattern, the matches that a preferred thread could still replace.
    tentative: Vec<Vec<Range<usize>>>,
}

#[derive(Debug, Clone, Copy)]
struct Thread {
    start: usize,
    state: StateID,
    pattern: PatternID,
}

impl PatternSearch {
    pub(in crate::guardrail) fn reached(&self) -> usize {
        self.at
    }

    /// Reads what is new in `view`, adds the matches that are certain, and gives the earliest
    /// candidate that is left. The one that starts at `forced` is a match wherever it ends.
    pub(in crate::guardrail) fn advance(
        &mut self,
        patterns: &Patterns,
        view: View<'_>,
        mut forced: Option<usize>,
        hits: &mut Vec<Hit>,
    ) -> Option<Candidate> {
        let compiled = patterns.compiled();
        let automaton = &compiled.automaton;
        let text = view.text.as_bytes();
        let mut scratch = None;
        let mut at = self.at - view.base;
        let (mut stretch_end, mut patience) = (at, WORTH_SKIPPING);
        loop {
            // Threads that never all die, as those of `.{0,50}x`, must not keep the DFA out.
            let wait = if self.threads.is_empty() { 0 } else { patience };
            if at >= stretch_end.saturating_add(wait)
                && (view.closed || text.len() - at >= WORTH_SKIPPING)
                && let Some(from) = self.earliest_in(view, at).filter(|_| forced.is_none())
            {
                let (start, end) = next_stretch(compiled, view, from);
                (stretch_end, patience) = (end.max(at), at - from + WORTH_SKIPPING);
                if start > at {
                    self.threads.clear();
                    at = start;
                }
            }
            if self.threads.is_empty() {
                let cannot_start = |&&byte: &&u8| automaton.starts_with.get(byte) == 0;
                at += text.iter().skip(at).take_while(cannot_start).count();
            }
            let byte = text.get(at).copied();
            if byte.is_none() && (self.threads.is_empty() || !view.closed) {
                break;
            }
            let scratch = scratch.get_or_insert_with(|| automaton.scratch.get());
            let starting = byte.map_or(0, |byte| automaton.starts_with.get(byte));
            self.step(&automaton.nfa, scratch, view, at, starting);
            let earliest = self.threads.first().map(|thread| thread.start);
            if let Some(start) = forced.take_if(|start| earliest != Some(*start)) {
                hits.push(Hit {
                    span: start..view.floor(view.base + at),
                    rule: 0,
                });
            }
            at += usize::from(byte.is_some());
        }
        self.at = view.end();
        self.take_certain(forced.is_some(), hits);
        self.threads.first().map(|thread| Candidate {
            start: thread.start,
            rule: 0,
        })
    }

    /// Where the next match can start, if the view holds that place and the byte before it.
    fn earliest_in(&self, view: View<'_>, at: usize) -> Option<usize> {
        let start = self
            .threads
            .first()
            .map_or(view.base + at, |thread| thread.start);
        (start > view.base || view.base == 0).then(|| start - view.base)
    }

    /// Moves every thread over the byte at `at`, and starts one for each of `starting`.
    #[inline]
    fn step(
        &mut self,
        nfa: &NFA,
        scratch: &mut Scratch,
        view: View<'_>,
        at: usize,
        mut starting: PatternSet,
    ) {
        scratch.next_round(nfa);
        let mut threads = std::mem::replace(&mut self.threads, std::mem::take(&mut self.spare));
        let mut matched: PatternSet = 0;
        for thread in threads.drain(..) {
            if matched & bit(thread.pattern) == 0 && self.follow(nfa, scratch, view, at, thread) {
                matched |= bit(thread.pattern);
                self.note_match(thread, view.base + at);
            }
        }
        self.spare = threads;
        while starting != 0 {
            let pattern = PatternID::new_unchecked(starting.trailing_zeros() as usize);
            starting &= starting - 1;
            if let Some(state) = nfa.start_pattern(pattern) {
                let start = view.base + at;
                self.follow(
                    nfa,
                    scratch,
                    view,
                    at,
                    Thread {
                        start,
                        state,
                        pattern,
                    },
                );
            }
        }
    }

    /// Adds what becomes of `thread` after the byte at `at`. Returns whether it matches before
    /// that byte, in which case the ways that it prefers less are left out.
    #[inline]
    fn follow(
        &mut self,
        nfa: &NFA,
        scratch: &mut Scratch,
        view: View<'_>,
        at: usize,
        thread: Thread,
    ) -> bool {
        let text = view.text.as_bytes();
        scratch.stack.clear();
        scratch.stack.push(thread.state);
        while let Some(id) = scratch.stack.pop() {
            if !scratch.enter(id) {
                continue;
            }
            match nfa.state(id) {
                State::Match { .. } => return true,
                State::Look { look, .. } if !nfa.look_matcher().matches(*look, text, at) => {}
                state if state.is_epsilon() => {
                    automaton::push_free_moves(state, &mut scratch.stack)
                }
                state => {
                    let next = text
                        .get(at)
                        .and_then(|&byte| automaton::after_byte(state, byte));
                    self.threads
                        .extend(next.map(|state| Thread { state, ..thread }));
                }
            }
        }
        false
    }

    fn note_match(&mut self, thread: Thread, end: usize) {
        let pattern = thread.pattern.as_usize();
        if self.tentative.len() <= pattern {
            self.tentative.resize(pattern + 1, Vec::new());
        }
        if let Some(matches) = self.tentative.get_mut(pattern) {
            while matches
                .pop_if(|replaced| replaced.start >= thread.start)
                .is_some()
            {}
            matches.push(thread.start..end);
        }
    }

    /// With `all`, the text is being masked anyway, and nothing needs to wait.
    fn take_certain(&mut self, all: bool, hits: &mut Vec<Hit>) {
        for (pattern, matches) in self.tentative.iter_mut().enumerate() {
            if matches.is_empty() {
                continue;
            }
            let rival = self
                .threads
                .iter()
                .find(|thread| thread.pattern.as_usize() == pattern);
            let limit = rival
                .filter(|_| !all)
                .map_or(usize::MAX, |thread| thread.start);
            let certain = matches.partition_point(|span| span.start < limit);
            hits.extend(matches.drain(..certain).map(|span| Hit { span, rule: 0 }));
        }
    }
}

/// The next stretch that has to be simulated: around the first match, or else the end of an
/// unfinished text. No match starts between `at` and it.
fn next_stretch(compiled: &Compiled, view: View<'_>, at: usize) -> (usize, usize) {
    let text = view.text.as_bytes();
    let end = match compiled.first_end(text, at) {
        Some(end) => end,
        None if view.closed => return (text.len(), usize::MAX),
        None => text.len(),
    };
    (
        end - compiled
            .automaton
            .reach(text.get(at..end).unwrap_or_default()),
        end,
    )
}
