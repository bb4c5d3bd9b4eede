//! Whether a pattern means the same in RE2 and here.
//!
//! A pattern that passes runs in linear time and can move between this engine and any that
//! uses RE2. A refusal points at the place and says what to write instead.
//!
//! ```
//! use elitea_policy::re2;
//!
//! assert!(re2::check(r"[A-Z]{3}-\d+").is_ok());
//!
//! let refusal = re2::check(r"id\012").unwrap_err();
//! assert_eq!(refusal.span(), 2..6);
//! assert_eq!(refusal.fix(), r"write the character in hex, such as `\x0A`");
//! ```

mod constructs;
mod parse_errors;
mod size;

use std::ops::Range;

use regex_syntax::ast::ClassPerlKind;
use regex_syntax::hir::Hir;
use serde_json::Value;

use self::constructs::{Outline, Shorthand};
use crate::Refusal;

const MAX_BYTES: usize = 1024;
const MAX_NESTING: usize = 100;
const MAX_CONTRACT_SIZE: u64 = 768 << 10;
/// Room for RE2's longest repetition of any character, `.{0,1000}`.
const MAX_GUARDRAIL_SIZE: u64 = 2 << 20;

/// A pattern that is refused: where, why, and what to write instead.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{problem} (at byte {}); {fix}", .span.start)]
pub struct PatternError {
    span: Range<usize>,
    problem: String,
    fix: &'static str,
}

impl PatternError {
    fn new(span: Range<usize>, problem: impl Into<String>, fix: &'static str) -> Self {
        let problem = problem.into();
        Self { span, problem, fix }
    }

    fn too_deep(span: Range<usize>) -> Self {
        let problem = format!("the pattern is nested more than {MAX_NESTING} levels deep");
        Self::new(span, problem, "remove groups that it does not need")
    }

    /// The bytes of the pattern that are at fault.
    pub fn span(&self) -> Range<usize> {
        self.span.clone()
    }

    /// What is wrong.
    pub fn problem(&self) -> &str {
        &self.problem
    }

    /// What to write instead.
    pub fn fix(&self) -> &'static str {
        self.fix
    }

    pub(crate) fn is_too_long(&self) -> bool {
        self.span.end > MAX_BYTES
    }
}

impl Refusal for PatternError {
    fn code(&self) -> &'static str {
        "PATTERN_INVALID"
    }

    fn details(&self) -> Vec<(&'static str, Value)> {
        vec![
            ("start", self.span.start.into()),
            ("end", self.span.end.into()),
            ("fix", self.fix.into()),
        ]
    }
}

/// Checks the pattern of an output contract, and gives its estimated compiled size in bytes.
///
/// There `\d`, `\s`, `\w` and `\b` cover all of Unicode, which makes them large.
///
/// # Errors
/// A pattern that is empty, over 1024 bytes, not RE2, read differently by RE2 and this engine,
/// nested over 100 levels, or estimated above 768 KiB.
pub fn check(pattern: &str) -> Result<u64, PatternError> {
    size::checked(pattern, Classes::Estimated, MAX_CONTRACT_SIZE).map(|(_, size)| size)
}

/// A checked pattern, with Unicode `\d`, `\s`, `\w` and `\b`.
pub(crate) fn unicode_hir(pattern: &str) -> Result<Hir, PatternError> {
    check(pattern)?;
    Classes::Unicode.hir(&Outline::of(pattern)?, 0..pattern.len())
}

/// A checked pattern with RE2's own meaning: `\d`, `\s`, `\w` and `\b` are ASCII.
pub(crate) fn ascii_hir(pattern: &str) -> Result<Hir, PatternError> {
    size::checked(pattern, Classes::Ascii, MAX_GUARDRAIL_SIZE).map(|(hir, _)| hir)
}

/// What the shorthand classes stand for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Classes {
    Ascii,
    /// Unicode, and on ASCII text the same as RE2, whose `\s` lacks the vertical tab.
    Unicode,
    /// Unicode, with the margin that the size estimate gives `\w`.
    Estimated,
}

impl Classes {
    fn members(self, class: &ClassPerlKind) -> &'static str {
        match (self, class) {
            (Self::Ascii, ClassPerlKind::Digit) => "0-9",
            (Self::Ascii, ClassPerlKind::Space) => r"\t\n\f\r ",
            (Self::Ascii, ClassPerlKind::Word) => "0-9A-Za-z_",
            (Self::Unicode, ClassPerlKind::Space) => r"\s--\x0B",
            (Self::Unicode, ClassPerlKind::Word) => r"\w",
            (Self::Unicode | Self::Estimated, ClassPerlKind::Digit) => r"\d",
            (Self::Estimated, ClassPerlKind::Space) => r"\s",
            (Self::Estimated, ClassPerlKind::Word) => r"\pL\pM\d\p{Pc}\p{Nl}\p{So}\x{200C}\x{200D}",
        }
    }

    /// The meaning of one part of a pattern.
    fn hir(self, outline: &Outline<'_>, part: Range<usize>) -> Result<Hir, PatternError> {
        let mut spelled = String::new();
        let mut copied = part.start;
        let shorthands = outline.shorthands.iter();
        for (span, shorthand) in shorthands.filter(|(span, _)| part.contains(&span.start)) {
            spelled += &outline.pattern[copied..span.start];
            match shorthand {
                Shorthand::Class(class) => {
                    let open = if class.negated { "[^" } else { "[" };
                    spelled.extend([open, self.members(&class.kind), "]"]);
                }
                Shorthand::Boundary if self == Self::Unicode => {
                    spelled += &outline.pattern[span.clone()]
                }
                Shorthand::Boundary => {
                    spelled.extend(["(?-u:", &outline.pattern[span.clone()], ")"])
                }
            }
            copied = span.end;
        }
        spelled += &outline.pattern[copied..part.end];
        translate(&spelled, part)
    }
}

fn translate(checked: &str, span: Range<usize>) -> Result<Hir, PatternError> {
    let mut parser = regex_syntax::ParserBuilder::new();
    let parsed = parser.nest_limit(u32::MAX).build().parse(checked);
    parsed.map_err(|_| PatternError::new(span, "the pattern does not compile", "simplify it"))
}
