//! How deep a pattern is, and an upper estimate of its compiled size.

use regex_syntax::hir::{Class, Hir, HirKind, Repetition};
use regex_syntax::utf8::Utf8Sequences;

use super::constructs::Outline;
use super::{Classes, MAX_NESTING, PatternError};

const BASE: u64 = 512;
const NODE: u64 = 96;
const LITERAL_BYTE: u64 = 40;
const CLASS: u64 = 128;
const SEQUENCE: u64 = 112;
const SEQUENCE_BYTE: u64 = 2;
const DOT: u64 = 1304;

/// The pattern's meaning and estimated size, if both syntax and size are acceptable.
pub(super) fn checked(
    pattern: &str,
    classes: Classes,
    limit: u64,
) -> Result<(Hir, u64), PatternError> {
    let outline = Outline::of(pattern)?;
    let whole = 0..pattern.len();
    let hir = classes.hir(&outline, whole.clone())?;
    // Anchors join a sequence, and put anything else one level down.
    let anchoring = usize::from(!matches!(hir.kind(), HirKind::Concat(_)));
    if height(&hir) + anchoring > MAX_NESTING {
        return Err(PatternError::too_deep(whole));
    }
    let size = BASE + cost(&hir);
    if size <= limit {
        return Ok((hir, size));
    }
    let costs = outline.counted.iter().map(|part| {
        let hir = classes.hir(&outline, part.clone());
        (hir.map_or(0, |hir| cost(&hir)), part)
    });
    let costliest = costs
        .filter(|&(cost, _)| cost > size / 4)
        .max_by_key(|&(cost, _)| cost);
    Err(PatternError::new(
        costliest.map_or(whole, |(_, part)| part.clone()),
        format!(
            "the pattern would compile to about {} KiB, and the limit is {} KiB",
            size.div_ceil(1024),
            limit / 1024
        ),
        "repeat an ASCII class such as `[0-9]` or `[A-Za-z0-9_]`, lower the count, or use `+`",
    ))
}

fn height(hir: &Hir) -> usize {
    1 + hir.kind().subs().iter().map(height).max().unwrap_or(0)
}

/// Counts multiply to at most 1000 and a pattern is short, so this cannot overflow.
fn cost(hir: &Hir) -> u64 {
    match hir.kind() {
        HirKind::Literal(literal) => LITERAL_BYTE * literal.0.len() as u64,
        HirKind::Class(Class::Unicode(class)) => match class.ranges() {
            [all] if (all.start(), all.end()) == ('\0', char::MAX) => DOT,
            ranges => {
                let sequences = ranges
                    .iter()
                    .flat_map(|range| Utf8Sequences::new(range.start(), range.end()));
                let costs =
                    sequences.map(|sequence| SEQUENCE + SEQUENCE_BYTE * sequence.len() as u64);
                CLASS + costs.sum::<u64>()
            }
        },
        HirKind::Class(Class::Bytes(class)) => {
            CLASS + (SEQUENCE + SEQUENCE_BYTE) * class.ranges().len() as u64
        }
        HirKind::Repetition(repetition) => expanded_cost(repetition),
        other => NODE + other.subs().iter().map(cost).sum::<u64>(),
    }
}

/// The cost as copies: `x{2,4}` is `xx(?:xx?)?` and `x{2,}` is `xx+`.
fn expanded_cost(repetition: &Repetition) -> u64 {
    let one = cost(&repetition.sub);
    let required = u64::from(repetition.min);
    let (copies, operators) = match repetition.max.map(u64::from) {
        None => (required.max(1), 1 + u64::from(required > 1)),
        Some(most) => {
            let optional_levels = (2 * (most - required)).saturating_sub(1);
            (most, optional_levels + u64::from(required > 0))
        }
    };
    copies * one + operators * NODE
}
