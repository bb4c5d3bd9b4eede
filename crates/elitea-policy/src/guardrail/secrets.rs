//! The `secrets` detector.
//!
//! A SIMD filter finds the few places where a rule's prefix may stand. There the rule reads a
//! bounded number of bytes and decides; what may go on without bound is a [`Tail`], which resumes
//! where it stopped. So the time is linear in the text, however it is cut.

mod assignment;
mod cursor;
mod expression;
mod filter;
mod password;
mod rules;
mod tail;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use self::cursor::{Cursor, Stop};
use self::rules::RULES;
use self::tail::Tail;
use super::search::{Candidate, Hit, View};
use super::spec::SecretRule;
use super::{Guardrail, PieceKind};

/// The span and rule of each secret in `text`, by start. Spans of different rules can overlap.
pub fn find_secrets(text: &str) -> Vec<(Range<usize>, SecretRule)> {
    let mut hits = Vec::new();
    SecretSearch::new(Rules::ALL).advance(View::whole(text), None, &mut hits);
    hits.sort_by_key(|hit| (hit.span.start, hit.rule));
    let with_rule = |hit: Hit| Some((hit.span, *SecretRule::ALL.get(hit.rule)?));
    hits.into_iter().filter_map(with_rule).collect()
}

/// `text` with a marker in place of each secret.
pub fn mask_secrets(text: &str) -> Cow<'_, str> {
    MASK_ALL.check(text).text
}

/// As [`mask_secrets`], for tool arguments. JSON stays valid JSON.
pub fn mask_secrets_in_arguments(arguments: &str) -> Cow<'_, str> {
    MASK_ALL.check_as(PieceKind::Arguments, arguments).text
}

/// The guardrail that masks every kind of secret, and does nothing else.
pub fn secrets_masker() -> &'static Guardrail {
    &MASK_ALL
}

#[expect(clippy::expect_used, reason = "a constant entry, which the tests use")]
static MASK_ALL: LazyLock<Guardrail> = LazyLock::new(|| {
    let entry =
        r#"{"guardrail":{"stage":"output","detectors":[{"type":"secrets","action":"mask"}]}}"#;
    let guardrail = serde_json::from_str(entry)
        .ok()
        .and_then(|spec| Guardrail::new(spec).ok());
    guardrail.expect("the entry is valid")
});

/// A set of rules, one bit each.
#[derive(Debug, Clone, Copy)]
pub(super) struct Rules(u16);

impl Rules {
    const ALL: Self = Self(u16::MAX);

    pub(super) fn of(rules: &[SecretRule]) -> Self {
        let bits = rules.iter().map(|&rule| 1 << rule as u16);
        bits.reduce(|a, b| a | b).map_or(Self::ALL, Self)
    }

    /// A string of tool arguments that is a secret because of its key, as it is in `key="value"`.
    pub(super) fn find_by_key(self, key: &str, value: &str) -> Option<Hit> {
        let rule = [
            SecretRule::PasswordAssignment,
            SecretRule::AwsSecretAccessKey,
        ]
        .into_iter()
        .find(|&rule| {
            self.0 & (1 << rule as u16) != 0 && assignment::is_secret(rule, key, value)
        })?;
        Some(Hit {
            span: 0..value.len(),
            rule: rule as usize,
        })
    }
}

#[derive(Debug)]
pub(super) struct SecretSearch {
    rules: Rules,
    /// Every rule has been tried at every offset before this.
    at: usize,
    /// For each rule, where its next match may start.
    resume: [usize; RULES.len()],
    open: Vec<Open>,
}

/// A rule whose tail has reached the end of the text so far.
#[derive(Debug)]
struct Open {
    candidate: Candidate,
    at: usize,
    tail: Tail,
}

impl SecretSearch {
    pub(super) fn new(rules: Rules) -> Self {
        Self {
            rules,
            at: 0,
            resume: [0; RULES.len()],
            open: Vec::new(),
        }
    }

    pub(super) fn reached(&self) -> usize {
        self.open
            .iter()
            .fold(self.at, |reached, open| reached.min(open.at))
    }

    /// Reads what is new in `view`, adds the matches that are certain, and gives the earliest
    /// candidate that is left. The one that starts at `forced` is a match wherever it ends.
    #[inline]
    pub(super) fn advance(
        &mut self,
        view: View<'_>,
        forced: Option<usize>,
        hits: &mut Vec<Hit>,
    ) -> Option<Candidate> {
        if !self.open.is_empty() {
            for open in std::mem::take(&mut self.open) {
                self.follow(open, view, forced, hits);
            }
        }
        let mut from = self.at - view.base;
        let undecided = loop {
            let Some(at) = filter::next(view.text.as_bytes(), from, view.closed) else {
                break None;
            };
            if let Some(rule) = self.try_rules(view, at, hits) {
                break Some(Candidate {
                    start: view.base + at,
                    rule,
                });
            }
            from = at + 1;
        };
        self.at = undecided.map_or(view.end(), |candidate| candidate.start);
        self.open
            .iter()
            .map(|open| open.candidate)
            .chain(undecided)
            .min()
    }

    /// Gives a rule that needs more text to decide, if there is one.
    fn try_rules(&mut self, view: View<'_>, at: usize, hits: &mut Vec<Hit>) -> Option<usize> {
        let mut untried = self.rules.0 & filter::rules_at(view.text.as_bytes(), at);
        while untried != 0 {
            let rule = untried.trailing_zeros() as usize;
            untried &= untried - 1;
            if self
                .resume
                .get(rule)
                .is_some_and(|&resume| view.base + at < resume)
            {
                continue;
            }
            let mut cursor = Cursor::new(view, at);
            match RULES.get(rule)?.read(&mut cursor) {
                Ok(tail) => {
                    let candidate = Candidate {
                        start: view.base + cursor.start,
                        rule,
                    };
                    self.follow(
                        Open {
                            candidate,
                            at: view.base + cursor.at,
                            tail,
                        },
                        view,
                        None,
                        hits,
                    );
                }
                Err(Stop::Undecided) => return Some(rule),
                Err(Stop::NoMatch) => {}
            }
        }
        None
    }

    fn follow(
        &mut self,
        mut open: Open,
        view: View<'_>,
        forced: Option<usize>,
        hits: &mut Vec<Hit>,
    ) {
        let Candidate { start, rule } = open.candidate;
        let mut cursor = Cursor::new(view, open.at - view.base);
        let result = open.tail.follow(&mut cursor);
        open.at = view.base + cursor.at;
        let mut resume = open.at;
        match result {
            Err(Stop::Undecided) => {
                resume = usize::MAX;
                self.open.push(open);
            }
            Err(Stop::NoMatch) if forced != Some(start) => {}
            _ => hits.push(Hit {
                span: start..open.at,
                rule,
            }),
        }
        if let Some(slot) = self.resume.get_mut(rule) {
            *slot = resume;
        }
    }
}
