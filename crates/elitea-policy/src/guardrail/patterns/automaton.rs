//! The NFA of a detector's patterns, and what each pattern can start with and contain.

use regex_automata::PatternID;
use regex_automata::nfa::thompson::{NFA, State, Transition, WhichCaptures};
use regex_automata::util::pool::Pool;
use regex_automata::util::primitives::StateID;
use regex_syntax::hir::Hir;

/// One bit for each pattern; the terms count as one.
pub(super) type PatternSet = u128;

/// For each byte, a set of patterns.
#[derive(Debug)]
pub(super) struct ByteTable(Vec<PatternSet>);

#[derive(Debug)]
pub(super) struct Automaton {
    pub(super) nfa: NFA,
    pub(super) starts_with: ByteTable,
    contains: ByteTable,
    /// The patterns whose matches have no longest length.
    unbounded: PatternSet,
    /// The longest match of the others.
    longest: usize,
    /// Shared by all searches, so that an idle stream holds none of it.
    pub(super) scratch: Pool<Scratch>,
}

/// What one step through the NFA needs.
#[derive(Debug, Default)]
pub(super) struct Scratch {
    pub(super) stack: Vec<StateID>,
    /// For each state, the last round in which it was entered.
    entered: Vec<u64>,
    round: u64,
}

impl Scratch {
    #[inline]
    pub(super) fn next_round(&mut self, nfa: &NFA) {
        self.entered.resize(nfa.states().len(), 0);
        self.round += 1;
    }

    /// Whether this is the first time in this round.
    #[inline]
    pub(super) fn enter(&mut self, state: StateID) -> bool {
        let entered = self.entered.get_mut(state.as_usize());
        entered.is_some_and(|entered| std::mem::replace(entered, self.round) != self.round)
    }
}

impl ByteTable {
    #[inline]
    pub(super) fn get(&self, byte: u8) -> PatternSet {
        self.0.get(usize::from(byte)).copied().unwrap_or_default()
    }

    /// The bytes that each pattern can read first, or if `anywhere`, at all.
    fn of(nfa: &NFA, anywhere: bool) -> Self {
        let mut table = vec![0; 256];
        let mut scratch = Scratch::default();
        for pattern in nfa.patterns() {
            scratch.next_round(nfa);
            scratch.stack.extend(nfa.start_pattern(pattern));
            while let Some(state) = scratch.stack.pop() {
                if !scratch.enter(state) {
                    continue;
                }
                let state = nfa.state(state);
                push_free_moves(state, &mut scratch.stack);
                for Transition { start, end, next } in byte_moves(state) {
                    let bytes = table
                        .iter_mut()
                        .take(usize::from(end) + 1)
                        .skip(start.into());
                    bytes.for_each(|patterns| *patterns |= bit(pattern));
                    scratch.stack.extend(anywhere.then_some(next));
                }
            }
        }
        Self(table)
    }
}

impl Automaton {
    pub(super) fn new(patterns: &[&Hir]) -> Option<Self> {
        let config = NFA::config().which_captures(WhichCaptures::None);
        let nfa = NFA::compiler()
            .configure(config)
            .build_many_from_hir(patterns)
            .ok()?;
        let lengths = patterns.iter().map(|hir| hir.properties().maximum_len());
        let unbounded = nfa
            .patterns()
            .zip(lengths.clone())
            .filter(|(_, length)| length.is_none());
        Some(Self {
            starts_with: ByteTable::of(&nfa, false),
            contains: ByteTable::of(&nfa, true),
            unbounded: unbounded.map(|(pattern, _)| bit(pattern)).sum(),
            longest: lengths.flatten().max().unwrap_or_default(),
            scratch: Pool::new(Scratch::default),
            nfa,
        })
    }

    pub(super) fn can_cross_lines(&self) -> bool {
        self.contains.get(b'\n') != 0 && !self.nfa.look_set_any().contains_anchor_haystack()
    }

    /// At most this many of the last bytes of `text` belong to a match that reaches its end.
    pub(super) fn reach(&self, text: &[u8]) -> usize {
        let mut possible = PatternSet::MAX;
        let is_within = |&(length, &byte): &(usize, &u8)| {
            possible &= self.contains.get(byte);
            if length >= self.longest {
                possible &= self.unbounded;
            }
            possible != 0
        };
        text.iter().rev().enumerate().take_while(is_within).count()
    }
}

pub(super) fn bit(pattern: PatternID) -> PatternSet {
    1 << pattern.as_usize()
}

/// Adds the states that follow without reading a byte, the preferred one last.
#[inline]
pub(super) fn push_free_moves(state: &State, stack: &mut Vec<StateID>) {
    match state {
        State::Look { next, .. } | State::Capture { next, .. } => stack.push(*next),
        State::BinaryUnion { alt1, alt2 } => stack.extend([*alt2, *alt1]),
        State::Union { alternates } => stack.extend(alternates.iter().rev()),
        _ => {}
    }
}

#[inline]
pub(super) fn after_byte(state: &State, byte: u8) -> Option<StateID> {
    match state {
        State::ByteRange { trans } => trans.matches_byte(byte).then_some(trans.next),
        State::Sparse(sparse) => sparse.matches_byte(byte),
        State::Dense(dense) => dense.matches_byte(byte),
        _ => None,
    }
}

fn byte_moves(state: &State) -> Vec<Transition> {
    let single = |byte| {
        Some(Transition {
            start: byte,
            end: byte,
            next: after_byte(state, byte)?,
        })
    };
    match state {
        State::ByteRange { trans } => vec![*trans],
        State::Sparse(sparse) => sparse.transitions.to_vec(),
        State::Dense(_) => (0..=u8::MAX).filter_map(single).collect(),
        _ => Vec::new(),
    }
}
