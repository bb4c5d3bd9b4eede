//! The parser's errors, in words that name the fix.

use std::ops::Range;

use regex_syntax::ast::{Error, ErrorKind, Span};

use super::PatternError;

pub(super) const BRACE: &str = "this `{` does not start `{n}`, `{n,}` or `{n,m}`";
pub(super) const BRACE_FIX: &str = r"write a count with no spaces, or `\{` for the character";
pub(super) const CLASS_RANGE: &str = "a range cannot start or end at a class";
pub(super) const DASH_FIX: &str = r"to match `-`, put it first or last in the class, or write `\-`";
pub(super) const GROUP_NAME: &str = "not a group name";
pub(super) const GROUP_NAME_FIX: &str = "use ASCII letters, digits and `_`, with no digit first";
pub(super) const WORD_EDGE: &str =
    r"`\<`, `\>` and `\b{...}` are word boundaries here, but not in RE2";
pub(super) const WORD_EDGE_FIX: &str =
    r"write `\b` for a boundary, or `<` and `>` with no backslash for the characters";
pub(super) const FLAG: &str = "not an RE2 flag or group";
pub(super) const FLAG_FIX: &str =
    "use `(?:...)`, `(?P<name>...)` or the flags `i`, `m`, `s` and `U`";

pub(super) fn range(span: &Span) -> Range<usize> {
    span.start.offset..span.end.offset
}

pub(super) fn explain(error: &Error) -> PatternError {
    let pattern = error.pattern();
    let mut span = range(error.span());
    let rest = &pattern[span.start..];
    let (problem, fix) = match error.kind() {
        ErrorKind::NestLimitExceeded(_) => return PatternError::too_deep(span),
        ErrorKind::UnsupportedBackreference => {
            let digits = rest
                .bytes()
                .skip(1)
                .take(3)
                .take_while(u8::is_ascii_digit)
                .count();
            span.end = span.start + 1 + digits;
            if digits > 1 || rest.starts_with(r"\0") {
                (
                    "octal escapes are not supported",
                    r"write the character in hex, such as `\x0A`",
                )
            } else {
                ("RE2 has no back references", "repeat the group's pattern")
            }
        }
        ErrorKind::UnsupportedLookAround => (
            "RE2 has no look-ahead or look-behind",
            r"match the surrounding text itself, or use `\b`, `^` or `$`",
        ),
        ErrorKind::EscapeUnrecognized if rest.starts_with(r"\Q") => {
            span.end = rest
                .find(r"\E")
                .map_or(pattern.len(), |end| span.start + end + 2);
            (
                r"`\Q...\E` quoting is not supported",
                r"escape each special character, as in `a\.b`",
            )
        }
        ErrorKind::EscapeUnrecognized if rest.starts_with(r"\Z") => {
            (r"RE2 has no `\Z`", r"write `\z` for the end of the text")
        }
        ErrorKind::EscapeUnrecognized | ErrorKind::EscapeUnexpectedEof => (
            "not a complete, known escape",
            r"drop the backslash, or write `\\` to match one",
        ),
        ErrorKind::EscapeHexInvalid => (
            "a surrogate, or a number past U+10FFFF, is not a character",
            r"write the whole code point, such as `\x{1F600}`",
        ),
        ErrorKind::EscapeHexEmpty | ErrorKind::EscapeHexInvalidDigit => (
            "not a hex escape",
            r"write two digits, as in `\x0A`, or `\x{1F600}`",
        ),
        ErrorKind::RepetitionCountInvalid => (
            "the repetition's minimum is above its maximum",
            "put the smaller count first",
        ),
        ErrorKind::RepetitionMissing if !rest.starts_with('{') => (
            "there is nothing to repeat",
            "put something before it, or a backslash to match the character",
        ),
        ErrorKind::RepetitionMissing
        | ErrorKind::RepetitionCountDecimalEmpty
        | ErrorKind::RepetitionCountUnclosed
        | ErrorKind::DecimalEmpty
        | ErrorKind::DecimalInvalid => {
            let brace = pattern[..span.start].rfind('{');
            span.start = brace
                .filter(|_| !rest.starts_with('{'))
                .unwrap_or(span.start);
            (BRACE, BRACE_FIX)
        }
        ErrorKind::SpecialWordBoundaryUnclosed
        | ErrorKind::SpecialWordBoundaryUnrecognized
        | ErrorKind::SpecialWordOrRepetitionUnexpectedEof => (WORD_EDGE, WORD_EDGE_FIX),
        ErrorKind::ClassRangeLiteral => (CLASS_RANGE, DASH_FIX),
        ErrorKind::ClassRangeInvalid => ("the range runs backwards", DASH_FIX),
        ErrorKind::ClassEscapeInvalid => (
            "a boundary cannot stand in a class",
            "drop the backslash, or move it outside",
        ),
        ErrorKind::ClassUnclosed => ("this `[` is never closed", r"add `]`, or write `\[`"),
        ErrorKind::GroupUnclosed => ("this `(` is never closed", r"add `)`, or write `\(`"),
        ErrorKind::GroupUnopened => ("this `)` closes no group", r"remove it, or write `\)`"),
        ErrorKind::GroupNameDuplicate { .. } => ("two groups have this name", "rename one"),
        ErrorKind::GroupNameEmpty
        | ErrorKind::GroupNameInvalid
        | ErrorKind::GroupNameUnexpectedEof => (GROUP_NAME, GROUP_NAME_FIX),
        ErrorKind::FlagUnrecognized => (FLAG, FLAG_FIX),
        other => return PatternError::new(span, other.to_string(), "correct the syntax"),
    };
    span.end = pattern.ceil_char_boundary(span.end.max(span.start + 1));
    PatternError::new(span, problem, fix)
}
