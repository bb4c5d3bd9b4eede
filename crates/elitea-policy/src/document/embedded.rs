//! A document that is written inside a string of another, as exports hold a pipeline.

use std::str::CharIndices;

use super::node::{Kind, Node, Span};
use super::{DocumentError, parse};

/// The value of a scalar, and where each part of it is written in its file.
#[derive(Debug)]
pub struct Embedded<'a> {
    file: &'a str,
    value: &'a str,
    span: Span,
    /// Offsets in the value and in the file, at each place where their difference changes.
    shifts: Vec<(usize, usize)>,
}

impl<'a> Embedded<'a> {
    /// Aligns `value` with the text at `span` of `file`, from which it was read.
    pub fn new(file: &'a str, span: Span, value: &'a str) -> Self {
        // Quoting, indentation and folding change only escapes and white space, so the other
        // characters of the two texts pair off in order.
        let written = file.get(span.start..span.end).unwrap_or_default();
        let in_value = value.char_indices().filter(|(_, c)| !c.is_whitespace());
        let mut shifts = vec![(0, span.start)];
        for ((inner, _), outer) in in_value.zip(visible_offsets(written)) {
            let outer = span.start + outer;
            if shifts
                .last()
                .is_none_or(|&(from, to)| outer + from != inner + to)
            {
                shifts.push((inner, outer));
            }
        }
        Self {
            file,
            value,
            span,
            shifts,
        }
    }

    /// Where `inner`, a range of the value, stands in the file.
    pub fn locate(&self, inner: Span) -> Span {
        let outer = |offset: usize| {
            let passed = self.shifts.partition_point(|&(from, _)| from <= offset);
            let (from, to) = self.shifts.get(passed - 1).copied().unwrap_or_default();
            to + (offset - from)
        };
        let start = outer(inner.start).min(self.span.end);
        let end = (outer(inner.end.saturating_sub(1)) + 1).clamp(start, self.span.end);
        Span {
            start: self.file.floor_char_boundary(start),
            end: self.file.ceil_char_boundary(end),
        }
    }

    /// Reads the value as [`parse`] does. Every span and position is one of the file.
    ///
    /// # Errors
    /// Those of [`parse`].
    pub fn parse(&self) -> Result<Vec<Node<'a>>, DocumentError> {
        let mut documents = parse(self.value).map_err(|error| {
            DocumentError::new(
                error.code,
                error.problem,
                self.file,
                self.locate(error.span),
            )
        })?;
        documents.iter_mut().for_each(|root| self.relocate(root));
        Ok(documents)
    }

    fn relocate(&self, node: &mut Node<'_>) {
        node.span = self.locate(node.span);
        match &mut node.kind {
            Kind::List(items) => items.iter_mut().for_each(|item| self.relocate(item)),
            Kind::Mapping(entries) => {
                for entry in entries {
                    entry.key_span = self.locate(entry.key_span);
                    self.relocate(&mut entry.value);
                }
            }
            Kind::Plain(_) | Kind::Quoted(_) => {}
        }
    }
}

/// The offset in a written scalar of each character of its value that is not white space.
fn visible_offsets(written: &str) -> impl Iterator<Item = usize> {
    let quote = ['"', '\'']
        .into_iter()
        .find(|&quote| written.starts_with(quote) && written.ends_with(quote));
    let mut chars = written.char_indices();
    if quote.is_some() {
        chars.next();
    }
    std::iter::from_fn(move || {
        loop {
            let (offset, c) = chars.next()?;
            let is_visible = match (quote, c) {
                (Some('"'), '\\') => escape_is_visible(&mut chars),
                (Some('\''), '\'') => chars.next().is_some(),
                _ => !c.is_whitespace(),
            };
            if is_visible {
                return Some(offset);
            }
        }
    })
}

/// Reads the rest of an escape. A surrogate pair counts once, at its first half.
fn escape_is_visible(chars: &mut CharIndices<'_>) -> bool {
    let digits = match chars.next().map(|(_, c)| c) {
        Some('x') => 2,
        Some('u') => 4,
        Some('U') => 8,
        Some('n' | 'r' | 't' | 'v' | 'f' | 'N' | '_' | 'L' | 'P') | None => return false,
        Some(other) => return !other.is_whitespace(),
    };
    let digits = chars
        .take(digits)
        .filter_map(|(_, digit)| digit.to_digit(16));
    let code = digits.fold(0, |code, digit| code << 4 | digit);
    char::from_u32(code).map_or(code < 0xDC00, |c| !c.is_whitespace())
}
