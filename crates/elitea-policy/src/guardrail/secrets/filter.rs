//! Finds the places where a rule's prefix may stand, a vector of bytes at a time.
//!
//! Five bytes from each offset are looked up by their halves, giving one bit for each lane of
//! rules. An offset is a candidate if one lane keeps its bit through all of them.

use std::sync::LazyLock;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x16};

use super::rules::RULES;

/// The last of these tells `github_pat_` from a link, and a BEGIN line from a row of dashes.
const PROBES: [usize; 5] = [0, 1, 2, 3, REACH];
/// No secret with its key is this short.
const REACH: usize = 8;
const WIDEST_VECTOR: usize = 64;

struct Tables {
    level: Level,
    /// For each probe, the lanes that admit each low and each high half of a byte.
    halves: [[[u8; 16]; 2]; PROBES.len()],
    /// For a prefix's first three bytes, the rules that admit each byte.
    rules: [[u16; 256]; 3],
}

static TABLES: LazyLock<Tables> = LazyLock::new(Tables::new);

impl Tables {
    fn new() -> Self {
        let mut tables = Self {
            level: Level::new(),
            halves: Default::default(),
            rules: [[0; 256]; 3],
        };
        for (index, rule) in RULES.iter().enumerate() {
            for prefix in rule.prefixes {
                let forms = |offset: usize| {
                    let byte = *prefix.as_bytes().get(offset)?;
                    Some([
                        byte,
                        if rule.any_case {
                            byte.to_ascii_uppercase()
                        } else {
                            byte
                        },
                    ])
                };
                for (halves, offset) in tables.halves.iter_mut().zip(PROBES) {
                    for (lanes, shift) in halves.iter_mut().zip([0, 4]) {
                        for (half, lanes) in (0u8..).zip(lanes) {
                            let admits = |forms: [u8; 2]| {
                                forms.iter().any(|byte| byte >> shift & 15 == half)
                            };
                            *lanes |= u8::from(forms(offset).is_none_or(admits)) << rule.lane;
                        }
                    }
                }
                for (offset, by_byte) in tables.rules.iter_mut().enumerate() {
                    for byte in forms(offset).into_iter().flatten() {
                        if let Some(rules) = by_byte.get_mut(usize::from(byte)) {
                            *rules |= 1 << index;
                        }
                    }
                }
            }
        }
        tables
    }

    #[inline]
    fn rules_at(&self, text: &[u8], at: usize) -> u16 {
        let bytes = text.get(at..).unwrap_or_default().iter().zip(&self.rules);
        let admitted = bytes.filter_map(|(&byte, rules)| rules.get(usize::from(byte)));
        admitted.fold(u16::MAX, |all, rules| all & rules)
    }
}

/// The rules whose prefix may stand at `at`, one bit each.
#[inline]
pub(super) fn rules_at(text: &[u8], at: usize) -> u16 {
    TABLES.rules_at(text, at)
}

/// The first candidate from `from`. In a text that is not `closed`, it may be cut short.
#[inline]
pub(super) fn next(text: &[u8], from: usize, closed: bool) -> Option<usize> {
    let tables = &*TABLES;
    let probed = text.len().saturating_sub(REACH);
    if from < probed {
        let found = dispatch!(tables.level, simd => next_probed(simd, tables, text, from));
        if found.is_some() {
            return found;
        }
    }
    let unprobed = if closed {
        0..0
    } else {
        from.max(probed)..text.len()
    };
    unprobed
        .into_iter()
        .find(|&at| tables.rules_at(text, at) != 0)
}

#[inline(always)]
fn next_probed<S: Simd>(simd: S, tables: &Tables, text: &[u8], mut at: usize) -> Option<usize> {
    let width = S::u8s::LEN;
    while let Some(block) = text.get(at..at + width + REACH) {
        let found = candidates(simd, tables, block);
        if found != 0 {
            return Some(at + found.trailing_zeros() as usize);
        }
        at += width;
    }
    let left = text
        .len()
        .checked_sub(at + REACH)
        .filter(|&left| left > 0)?;
    let found = match text.len().checked_sub(width + REACH) {
        Some(last) => candidates(simd, tables, text.get(last..)?) >> (at - last),
        None => {
            let mut padded = [0; WIDEST_VECTOR + REACH];
            padded
                .get_mut(..left + REACH)?
                .copy_from_slice(text.get(at..)?);
            candidates(simd, tables, &padded) & ((1 << left) - 1)
        }
    };
    (found != 0).then(|| at + found.trailing_zeros() as usize)
}

/// One bit for each offset of a vector at the start of `block`.
#[inline(always)]
fn candidates<S: Simd>(simd: S, tables: &Tables, block: &[u8]) -> u64 {
    let mut lanes = S::u8s::splat(simd, u8::MAX);
    for ([low, high], offset) in tables.halves.iter().zip(PROBES) {
        let Some(bytes) = block.get(offset..offset + S::u8s::LEN) else {
            break;
        };
        let bytes = S::u8s::from_slice(simd, bytes);
        let low = S::u8s::block_splat(u8x16::from_slice(simd, low));
        let high = S::u8s::block_splat(u8x16::from_slice(simd, high));
        lanes &=
            low.swizzle_dyn_within_blocks(bytes & 15) & high.swizzle_dyn_within_blocks(bytes >> 4);
    }
    (!lanes.simd_eq(0)).to_bitmask()
}
