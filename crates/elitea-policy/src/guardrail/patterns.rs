//! The `regex` detector: a user's patterns and terms.
//!
//! A DFA skips the text in which nothing can match. Around a match, and at the end of a chunk,
//! [`PatternSearch`] follows the NFA, which knows where each possible match started.

mod automaton;
mod lanes;
mod simulation;
mod terms;

use std::sync::OnceLock;

use regex_automata::Input;
use regex_automata::meta::Regex;
use regex_automata::nfa::thompson::WhichCaptures;
use regex_syntax::hir::Hir;
pub(super) use simulation::PatternSearch;

use self::automaton::Automaton;
use self::lanes::{Lanes, WINDOW_BYTES};
use super::field::field;
use super::spec::DetectorSpec;
use crate::{SettingError, re2};

const MAX_PATTERNS: usize = 64;
/// Room for the states of 1,000 terms. It is used only as far as the text needs it.
const DFA_CACHE_BYTES: usize = 32 << 20;

/// Checked patterns. They are compiled on first use, so that a policy loads at once.
#[derive(Debug)]
pub(super) struct Patterns {
    patterns: Vec<Hir>,
    terms: Vec<String>,
    compiled: OnceLock<Compiled>,
}

#[derive(Debug)]
struct Compiled {
    any_match: Regex,
    automaton: Automaton,
    /// For patterns with no rare literal that `any_match` could look for.
    lanes: Option<Lanes>,
}

impl Compiled {
    /// Where a match from `at` ends. Any match that starts before it reaches that far too.
    fn first_end(&self, text: &[u8], mut at: usize) -> Option<usize> {
        let search = |span| {
            let input = Input::new(text).range(span).earliest(true);
            Some(self.any_match.search_half(&input)?.offset())
        };
        if let Some(lanes) = &self.lanes
            && text.len() - at > lanes::GROUP_BYTES
        {
            // Where matches are close together, the lanes would only find them twice.
            if let Some(end) = search(at..at + WINDOW_BYTES) {
                return Some(end);
            }
            at = lanes.skip(&self.automaton, text, at);
        }
        search(at..text.len())
    }
}

impl Patterns {
    pub(super) fn compile(spec: &DetectorSpec) -> Result<Self, SettingError> {
        let patterns = field!(spec.patterns).list(MAX_PATTERNS, |pattern| {
            let hir = re2::ascii_hir(pattern).map_err(|e| SettingError::new(e.to_string()))?;
            if hir.properties().minimum_len() == Some(0) {
                let problem = "matches an empty text; make it need a character, as `+` does";
                return Err(SettingError::new(problem));
            }
            Ok(hir)
        })?;
        let terms = terms::checked(spec)?;
        if patterns.is_empty() && terms.is_empty() {
            return Err(SettingError::new(
                "finds nothing: give `patterns` or `terms`",
            ));
        }
        Ok(Self {
            patterns,
            terms,
            compiled: OnceLock::new(),
        })
    }

    /// Whether messages are to be read as one text. With an anchor each is read alone, so that
    /// `^` means the start of any message.
    pub(super) fn can_cross_messages(&self) -> bool {
        self.compiled().automaton.can_cross_lines()
    }

    #[expect(
        clippy::expect_used,
        reason = "checked patterns are far within the builders' limits"
    )]
    fn compiled(&self) -> &Compiled {
        self.compiled.get_or_init(|| {
            let terms = (!self.terms.is_empty()).then(|| terms::pattern(&self.terms));
            let all: Vec<&Hir> = self.patterns.iter().chain(&terms).collect();
            let config = Regex::config()
                .nfa_size_limit(None)
                .hybrid_cache_capacity(DFA_CACHE_BYTES)
                .which_captures(WhichCaptures::Implicit);
            let any_match = Regex::builder().configure(config).build_many_from_hir(&all);
            let both = any_match.ok().zip(Automaton::new(&all));
            let (any_match, automaton) = both.expect("the patterns were checked");
            let lanes = Lanes::new(&automaton).filter(|_| !any_match.is_accelerated());
            Compiled {
                lanes,
                any_match,
                automaton,
            }
        })
    }
}
