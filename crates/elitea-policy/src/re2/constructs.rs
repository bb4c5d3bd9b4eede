//! Syntax that this engine reads, but that RE2 refuses or reads differently.

use std::ops::Range;

use regex_syntax::ast::parse::ParserBuilder;
use regex_syntax::ast::{
    AssertionKind, Ast, ClassBracketed, ClassPerl, ClassSet, ClassSetItem, ClassUnicode,
    ClassUnicodeKind, Flag, Flags, FlagsItemKind, Group, GroupKind, HexLiteralKind, Literal,
    LiteralKind, Repetition, RepetitionKind, RepetitionRange, Span,
};

use super::parse_errors::{
    BRACE, BRACE_FIX, CLASS_RANGE, DASH_FIX, FLAG, FLAG_FIX, GROUP_NAME, GROUP_NAME_FIX, WORD_EDGE,
    WORD_EDGE_FIX, explain, range,
};
use super::{MAX_BYTES, MAX_NESTING, PatternError};

/// The `regex` crate's own limit, less the two levels that anchoring adds.
const MAX_SYNTAX_DEPTH: u32 = 248;
/// RE2's limit on a count, and on the product of nested counts.
const MAX_REPEATS: u32 = 1000;
/// Any other script name of four letters is an ISO code, which RE2 does not know.
const FOUR_LETTER_SCRIPTS: &str = "ahom cham kawi lisu miao modi newa thai toto";

pub(super) enum Shorthand {
    Class(ClassPerl),
    Boundary,
}

/// A pattern whose syntax is accepted, and the places that later steps need.
pub(super) struct Outline<'a> {
    pub(super) pattern: &'a str,
    /// Every `\d`, `\s`, `\w`, `\b` and their negations, in order.
    pub(super) shorthands: Vec<(Range<usize>, Shorthand)>,
    /// The counted repetitions that lie in no other.
    pub(super) counted: Vec<Range<usize>>,
}

#[derive(Clone, Copy)]
struct Nesting {
    groups: usize,
    repeats: u32,
}

type Checked = Result<(), PatternError>;

fn refuse(span: &Span, problem: &str, fix: &'static str) -> Checked {
    Err(PatternError::new(range(span), problem, fix))
}

impl<'a> Outline<'a> {
    pub(super) fn of(pattern: &'a str) -> Result<Self, PatternError> {
        if pattern.is_empty() {
            return Err(PatternError::new(
                0..0,
                "the pattern is empty",
                "write what must match",
            ));
        }
        if pattern.len() > MAX_BYTES {
            let excess = pattern.floor_char_boundary(MAX_BYTES)..pattern.len();
            let problem = format!("the pattern is longer than {MAX_BYTES} bytes");
            return Err(PatternError::new(excess, problem, "shorten it"));
        }
        if let Some(at) = pattern.find('\0') {
            return Err(PatternError::new(
                at..at + 1,
                "the pattern holds a NUL",
                r"write `\x00`",
            ));
        }
        let mut parser = ParserBuilder::new().nest_limit(MAX_SYNTAX_DEPTH).build();
        let ast = parser.parse(pattern).map_err(|error| explain(&error))?;
        let mut outline = Self {
            pattern,
            shorthands: Vec::new(),
            counted: Vec::new(),
        };
        outline.visit(
            &ast,
            Nesting {
                groups: 0,
                repeats: 1,
            },
        )?;
        Ok(outline)
    }

    fn visit(&mut self, ast: &Ast, nesting: Nesting) -> Checked {
        match ast {
            Ast::Empty(_) | Ast::Dot(_) => Ok(()),
            Ast::Flags(set) => flags(&set.flags),
            Ast::Literal(character) => literal(character),
            Ast::Assertion(assertion) => self.assertion(&assertion.kind, &assertion.span),
            Ast::ClassUnicode(class) => unicode_class(class),
            Ast::ClassPerl(class) => self.shorthand(class),
            Ast::ClassBracketed(class) => self.bracketed(class),
            Ast::Repetition(repetition) => self.repetition(repetition, nesting),
            Ast::Group(group) => self.group(group, nesting),
            Ast::Alternation(node) => node
                .asts
                .iter()
                .try_for_each(|ast| self.visit(ast, nesting)),
            Ast::Concat(node) => node
                .asts
                .iter()
                .try_for_each(|ast| self.visit(ast, nesting)),
        }
    }

    fn assertion(&mut self, kind: &AssertionKind, span: &Span) -> Checked {
        use AssertionKind::{
            EndLine, EndText, NotWordBoundary, StartLine, StartText, WordBoundary,
        };
        match kind {
            StartLine | EndLine | StartText | EndText => Ok(()),
            WordBoundary if self.pattern[span.end.offset..].starts_with('{') => {
                refuse(span, WORD_EDGE, WORD_EDGE_FIX)
            }
            WordBoundary | NotWordBoundary => {
                self.shorthands.push((range(span), Shorthand::Boundary));
                Ok(())
            }
            _ => refuse(span, WORD_EDGE, WORD_EDGE_FIX),
        }
    }

    fn shorthand(&mut self, class: &ClassPerl) -> Checked {
        self.shorthands
            .push((range(&class.span), Shorthand::Class(class.clone())));
        Ok(())
    }

    fn group(&mut self, group: &Group, mut nesting: Nesting) -> Checked {
        nesting.groups += 1;
        if nesting.groups > MAX_NESTING {
            return Err(PatternError::too_deep(range(&group.span)));
        }
        let is_word = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_';
        match &group.kind {
            GroupKind::CaptureName { name, .. } if !name.name.bytes().all(is_word) => {
                refuse(&name.span, GROUP_NAME, GROUP_NAME_FIX)?;
            }
            GroupKind::NonCapturing(set) => flags(set)?,
            _ => {}
        }
        self.visit(&group.ast, nesting)
    }

    fn repetition(&mut self, repetition: &Repetition, mut nesting: Nesting) -> Checked {
        let operator = &repetition.op.span;
        if matches!(*repetition.ast, Ast::Repetition(_)) {
            let fix = "put the first in a group, as in `(?:a+)*`";
            return refuse(operator, "RE2 cannot repeat a repetition directly", fix);
        }
        if let RepetitionKind::Range(counts) = &repetition.op.kind {
            let (RepetitionRange::Exactly(most)
            | RepetitionRange::AtLeast(most)
            | RepetitionRange::Bounded(_, most)) = *counts;
            // RE2 reads a count with a space or a leading zero as plain text.
            let written = &self.pattern[range(operator)];
            let padded = |count: &str| count.len() > 1 && count.starts_with('0');
            if written.contains(char::is_whitespace) || written.split(['{', ',', '}']).any(padded) {
                return refuse(operator, BRACE, BRACE_FIX);
            }
            if nesting.repeats == 1 && most > 1 {
                self.counted.push(range(&repetition.span));
            }
            nesting.repeats = nesting.repeats.saturating_mul(most.max(1));
            if nesting.repeats > MAX_REPEATS {
                let problem =
                    format!("RE2 repeats at most {MAX_REPEATS} times, nested counts multiplied");
                return refuse(operator, &problem, "lower the count, or use `+` or `*`");
            }
        }
        self.visit(&repetition.ast, nesting)
    }

    fn bracketed(&mut self, class: &ClassBracketed) -> Checked {
        match &class.kind {
            ClassSet::Item(item) => self.class_item(item),
            ClassSet::BinaryOp(operation) => {
                let end = operation.rhs.span().start.offset;
                Err(set_operation(end.saturating_sub(2)..end))
            }
        }
    }

    fn class_item(&mut self, item: &ClassSetItem) -> Checked {
        match item {
            ClassSetItem::Empty(_) | ClassSetItem::Ascii(_) => Ok(()),
            ClassSetItem::Literal(character) => literal(character),
            ClassSetItem::Range(ends) => literal(&ends.start).and(literal(&ends.end)),
            ClassSetItem::Unicode(class) => unicode_class(class),
            ClassSetItem::Perl(class) => self.shorthand(class),
            ClassSetItem::Bracketed(inner) => refuse(
                &inner.span,
                "RE2 has no class inside a class, except ASCII ones such as `[:alpha:]`",
                r"list its members in the outer class, or write `\[` for the character",
            ),
            ClassSetItem::Union(union) => {
                self.dashes(&union.items)?;
                union
                    .items
                    .iter()
                    .try_for_each(|item| self.class_item(item))
            }
        }
    }

    /// Finds a `-` that is a plain character here and makes a range in RE2.
    fn dashes(&self, items: &[ClassSetItem]) -> Checked {
        for [before, dash] in items.array_windows() {
            let rest = &self.pattern[dash.span().start.offset..];
            let pair = before.span().start.offset..dash.span().start.offset + 1;
            match (&self.pattern[range(before.span())], before) {
                _ if !rest.starts_with('-') => {}
                ("-", _) => return Err(set_operation(pair)),
                _ if rest.starts_with("-]") => {}
                ("]", _) => {
                    let problem = "RE2 reads a range from `]` here";
                    return Err(PatternError::new(pair, problem, r"write `\]`"));
                }
                (_, ClassSetItem::Ascii(_)) => {
                    return Err(PatternError::new(pair, CLASS_RANGE, DASH_FIX));
                }
                _ => {}
            }
        }
        Ok(())
    }
}

fn set_operation(span: Range<usize>) -> PatternError {
    let problem = "`&&`, `~~` and `--` are set operations here, and characters in RE2";
    PatternError::new(
        span,
        problem,
        "write the character once, with a backslash before it",
    )
}

fn flags(flags: &Flags) -> Checked {
    flags.items.iter().try_for_each(|item| match item.kind {
        FlagsItemKind::Flag(Flag::Unicode | Flag::CRLF | Flag::IgnoreWhitespace) => {
            refuse(&item.span, FLAG, FLAG_FIX)
        }
        _ => Ok(()),
    })
}

fn literal(literal: &Literal) -> Checked {
    match &literal.kind {
        LiteralKind::HexFixed(kind) | LiteralKind::HexBrace(kind) if *kind != HexLiteralKind::X => {
            refuse(
                &literal.span,
                r"RE2 has no `\u` or `\U`",
                r"write `\x{...}` with the same digits",
            )
        }
        _ => Ok(()),
    }
}

fn unicode_class(class: &ClassUnicode) -> Checked {
    let name = match &class.kind {
        ClassUnicodeKind::OneLetter(letter) => letter.to_string(),
        ClassUnicodeKind::Named(name) => name.to_ascii_lowercase(),
        ClassUnicodeKind::NamedValue { .. } => String::new(),
    };
    let names = |property: &str| regex_syntax::parse(&format!(r"\p{{{property}={name}}}")).is_ok();
    let is_script_code = name.len() == 4 && !FOUR_LETTER_SCRIPTS.contains(&name);
    let is_plain = name.is_ascii() && !name.starts_with("is");
    match name.as_str() {
        negated if negated.starts_with('^') => refuse(
            &class.span,
            r"`\p{^...}` is not supported",
            r"write `\P{...}` to negate",
        ),
        "cs" | "surrogate" => refuse(&class.span, "no text holds a surrogate", "remove the class"),
        _ if is_plain && (names("gc") || !is_script_code && names("sc")) => Ok(()),
        _ => refuse(
            &class.span,
            "not a Unicode general category or script",
            r"name one directly, such as `\p{Lu}` or `\p{Greek}`",
        ),
    }
}
