//! Skips long clean text with several DFAs side by side.
//!
//! Each step of a DFA waits for the load of the step before. Steps in other windows of the text
//! do not, so the processor takes them in the same time.

use std::array;

use regex_automata::hybrid::LazyStateID;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::util::pool::Pool;
use regex_automata::util::start;

use super::DFA_CACHE_BYTES;
use super::automaton::Automaton;

const LANES: usize = 6;
pub(super) const WINDOW_BYTES: usize = 1024;
pub(super) const GROUP_BYTES: usize = LANES * WINDOW_BYTES;

#[derive(Debug)]
pub(super) struct Lanes {
    dfa: DFA,
    caches: Pool<Option<Cache>>,
}

impl Lanes {
    pub(super) fn new(automaton: &Automaton) -> Option<Self> {
        // Clearing a full cache would void the states of the other lanes.
        let config = DFA::config()
            .cache_capacity(DFA_CACHE_BYTES)
            .minimum_cache_clear_count(Some(0));
        let nfa = automaton.nfa.clone();
        Some(Self {
            dfa: DFA::builder().configure(config).build_from_nfa(nfa).ok()?,
            caches: Pool::new(Option::default),
        })
    }

    /// Gives an offset such that no match starts between `at` and it.
    pub(super) fn skip(&self, automaton: &Automaton, text: &[u8], mut at: usize) -> usize {
        let mut cache = self.caches.get();
        while let Some((starts, next)) = windows(automaton, text, at) {
            let states = cache.get_or_insert_with(|| self.dfa.create_cache());
            match self.are_clean(states, text, starts) {
                Some(true) => at = next,
                Some(false) => break,
                None => {
                    *cache = None;
                    break;
                }
            }
        }
        at
    }

    /// `None` when the cache is full.
    #[expect(
        clippy::indexing_slicing,
        clippy::needless_range_loop,
        reason = "arrays of constant lengths, read side by side"
    )]
    fn are_clean(&self, cache: &mut Cache, text: &[u8], starts: [usize; LANES]) -> Option<bool> {
        let mut states = [LazyStateID::default(); LANES];
        let mut windows = [&[0; WINDOW_BYTES]; LANES];
        for (lane, start) in starts.into_iter().enumerate() {
            let (before, window) = text.split_at_checked(start)?;
            let config = start::Config::new().look_behind(before.last().copied());
            states[lane] = self.dfa.start_state(cache, &config).ok()?;
            windows[lane] = window.first_chunk()?;
        }
        // A tag marks a match, a dead end, or a move that is not in the cache yet.
        let any_tagged = |states: &[LazyStateID]| states.iter().any(LazyStateID::is_tagged);
        if any_tagged(&states) {
            return Some(false);
        }
        for step in 0..WINDOW_BYTES {
            let byte = |lane: usize| windows[lane][step];
            let cached = |lane| (self.dfa).next_state_untagged(cache, states[lane], byte(lane));
            let mut next: [_; LANES] = array::from_fn(cached);
            if any_tagged(&next) {
                for (lane, next) in next.iter_mut().enumerate() {
                    *next = self.dfa.next_state(cache, states[lane], byte(lane)).ok()?;
                }
                if any_tagged(&next) {
                    return Some(false);
                }
            }
            states = next;
        }
        Some(true)
    }
}

/// Where the next windows start, and the one after them. Each goes back far enough to hold any
/// match that reaches the end of the one before.
fn windows(automaton: &Automaton, text: &[u8], mut at: usize) -> Option<([usize; LANES], usize)> {
    let mut starts = [0; LANES];
    for start in &mut starts {
        *start = at;
        let overlap = automaton.reach(text.get(at..at + WINDOW_BYTES)?);
        if overlap > WINDOW_BYTES / 2 {
            return None;
        }
        at += WINDOW_BYTES - overlap;
    }
    Some((starts, at))
}
