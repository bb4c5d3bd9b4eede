//! Words and phrases as one pattern.

use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, Hir, Look};

use crate::SettingError;
use crate::guardrail::field::{self, field};
use crate::guardrail::spec::DetectorSpec;

/// Editors and models put these between the words of a name, and a reader cannot tell them apart.
const SPACES: [char; 5] = [' ', '\u{a0}', '\u{2009}', '\u{202f}', '\u{3000}'];
const MAX_TERMS: usize = 1000;
const MAX_TERM_BYTES: usize = 256;
const MAX_TOTAL_BYTES: usize = 64 << 10;

pub(super) fn checked(spec: &DetectorSpec) -> Result<Vec<String>, SettingError> {
    let advice = format!("must be 1 to {MAX_TERM_BYTES} bytes, and not blank");
    let terms = field!(spec.terms).list(MAX_TERMS, |term| {
        field::word(term.trim(), MAX_TERM_BYTES, |_| true, &advice)
    })?;
    if terms.iter().map(String::len).sum::<usize>() > MAX_TOTAL_BYTES {
        let problem = format!("must be at most {} KiB together", MAX_TOTAL_BYTES >> 10);
        return Err(SettingError::new(problem).under("terms"));
    }
    Ok(terms)
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Symbol {
    /// A character in any case, by the least of its forms.
    Character(char),
    Boundary,
}

/// Matches the longest of the terms, in any case. Terms share their common starts, so that the
/// cost of a search hardly depends on their number.
pub(super) fn pattern(terms: &[String]) -> Hir {
    let mut spelled: Vec<Vec<Symbol>> = terms.iter().map(|term| symbols(term)).collect();
    spelled.sort_unstable();
    spelled.dedup();
    tree(&spelled, 0)
}

fn symbols(term: &str) -> Vec<Symbol> {
    let boundary = |edge: Option<char>| {
        edge.filter(|&c| c.is_ascii_alphanumeric() || c == '_')
            .map(|_| Symbol::Boundary)
    };
    let least = |c| Symbol::Character(any_case(c).iter().next().map_or(c, |range| range.start()));
    (boundary(term.chars().next()).into_iter())
        .chain(term.chars().map(least))
        .chain(boundary(term.chars().next_back()))
        .collect()
}

fn any_case(character: char) -> ClassUnicode {
    let same: &[char] = if SPACES.contains(&character) {
        &SPACES
    } else {
        &[character]
    };
    let mut class = ClassUnicode::new(same.iter().map(|&c| ClassUnicodeRange::new(c, c)));
    class.case_fold_simple();
    class
}

/// What follows `depth` in sorted terms that agree up to there.
fn tree(terms: &[Vec<Symbol>], depth: usize) -> Hir {
    let groups = terms.chunk_by(|a, b| a.get(depth) == b.get(depth));
    let mut branches: Vec<Hir> = groups.map(|group| branch(group, depth)).collect();
    // A term that ends here sorts first, but must give way to the longer ones.
    if terms.first().is_some_and(|term| term.len() == depth) {
        branches.rotate_left(1);
    }
    Hir::alternation(branches)
}

fn branch(terms: &[Vec<Symbol>], depth: usize) -> Hir {
    let (Some(first), Some(last)) = (terms.first(), terms.last()) else {
        return Hir::fail();
    };
    let common = first
        .iter()
        .zip(last)
        .skip(depth)
        .take_while(|(a, b)| a == b);
    let mut parts: Vec<Hir> = common
        .map(|(&symbol, _)| match symbol {
            Symbol::Character(character) => Hir::class(Class::Unicode(any_case(character))),
            Symbol::Boundary => Hir::look(Look::WordAscii),
        })
        .collect();
    if terms.len() > 1 {
        parts.push(tree(terms, depth + parts.len()));
    }
    Hir::concat(parts)
}
