//! Fits the texts of a check into the calls of a classifier.

use super::classifier::Classifier;
use super::piece::Joined;
use super::remote::Call;

/// A long message is cut at a space that is at most this many bytes before the limit.
const NEAR_BYTES: usize = 256;

/// A text for a classifier to read.
pub(super) struct Source<'t> {
    pub(super) segment: usize,
    /// Where the text starts in its segment.
    pub(super) offset: usize,
    pub(super) text: &'t str,
    pub(super) tool_result: bool,
}

/// A call that still has room.
#[derive(Default)]
struct Unit {
    joined: Joined,
    size: usize,
    has_messages: bool,
}

/// Packs whole messages into calls. Tool results get calls of their own, and fill them even when
/// other messages stand between, as they do in every agent's history.
pub(super) fn pack<'t>(
    sources: impl Iterator<Item = Source<'t>>,
    classifier: &Classifier,
) -> Vec<Call> {
    let (limit, mixes) = (
        classifier.unit_size(),
        matches!(classifier, Classifier::Http(_)),
    );
    let mut full = Vec::new();
    let [mut messages, mut results] = [Unit::default(), Unit::default()];
    for source in sources {
        let unit = if source.tool_result && !mixes {
            &mut results
        } else {
            &mut messages
        };
        let mut at = 0;
        while at < source.text.len() {
            let (part, size) = first_part(&source.text[at..], limit);
            if unit.size > 0 && unit.size + size > limit {
                full.push(std::mem::take(unit));
            }
            unit.joined.push(source.segment, source.offset + at, part);
            unit.size += size + Joined::SEPARATOR.len();
            unit.has_messages |= !source.tool_result;
            at += part.len();
            if at < source.text.len() {
                full.push(std::mem::take(unit));
                at -= overlap(part);
            }
        }
    }
    let units = full
        .into_iter()
        .chain([messages, results])
        .filter(|unit| unit.size > 0);
    let call = |Unit {
                    joined,
                    has_messages,
                    ..
                }| Call {
        text: joined.text,
        tool_results: !has_messages,
        layout: joined.layout,
    };
    units.map(call).collect()
}

/// As much of `text` as fits in `limit` UTF-16 units, and a bound on its size.
fn first_part(text: &str, limit: usize) -> (&str, usize) {
    let mut size = 0;
    for (at, character) in text.char_indices() {
        if size + character.len_utf16() > limit {
            let near = text[..at]
                .bytes()
                .rev()
                .take(NEAR_BYTES)
                .position(|b| b.is_ascii_whitespace());
            return (&text[..at - near.unwrap_or(0)], size);
        }
        size += character.len_utf16();
    }
    (text, size)
}

/// How much of the end of `part` the next call reads again, so that it has whole what was cut.
fn overlap(part: &str) -> usize {
    let end = &part[part.floor_char_boundary(part.len().saturating_sub(NEAR_BYTES))..];
    let space = end.find(char::is_whitespace);
    end.len() - space.filter(|&at| at < NEAR_BYTES / 2).unwrap_or(0)
}
