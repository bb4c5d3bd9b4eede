//! The limit on the keys and values of JSON. Inspecting one takes many times the two bytes in which
//! it can be written, so they are counted before anything is built.

use elitea_policy::guardrail::{Piece, PieceKind};

const MAX_VALUES: usize = 1_000_000;
/// About what a check keeps for each of its texts.
const BYTES_PER_TEXT: usize = 160;

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("{0} more than {MAX_VALUES} JSON keys and values")]
pub(crate) struct TooManyValues(&'static str);

pub(crate) fn check_body(json: &[u8]) -> Result<(), TooManyValues> {
    if json.len() > 2 * MAX_VALUES && count(json) > MAX_VALUES {
        return Err(TooManyValues("the body holds"));
    }
    Ok(())
}

/// The room that a check of `pieces` needs. Tool arguments are JSON again, inside their strings.
pub(crate) fn bytes_to_check(pieces: &[Piece<'_>]) -> Result<usize, TooManyValues> {
    let arguments = pieces
        .iter()
        .filter(|piece| piece.kind == PieceKind::Arguments);
    match arguments.map(|piece| count(piece.text.as_bytes())).sum() {
        inner @ 0..=MAX_VALUES => Ok((pieces.len() + inner) * BYTES_PER_TEXT),
        _ => Err(TooManyValues("the tool arguments hold")),
    }
}

fn count(mut json: &[u8]) -> usize {
    let (mut count, mut in_scalar) = (0, false);
    while let Some(&byte) = json.split_off_first() {
        let opens = matches!(byte, b'"' | b'[' | b'{');
        let is_scalar = !(opens || matches!(byte, b']' | b'}' | b',' | b':' | ..=b' '));
        count += usize::from(opens || is_scalar && !in_scalar);
        in_scalar = is_scalar;
        if byte == b'"' {
            json = after_string(json);
        }
    }
    count
}

fn after_string(text: &[u8]) -> &[u8] {
    let is_end = |(string, _): &(&[u8], _)| {
        let backslashes = string.iter().rev().take_while(|&&byte| byte == b'\\');
        backslashes.count() % 2 == 0
    };
    let mut quotes = memchr::memchr_iter(b'"', text).map(|at| text.split_at(at));
    let rest = quotes.find(is_end).and_then(|(_, rest)| rest.get(1..));
    rest.unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::count;

    #[test]
    fn each_key_and_value_counts_once_and_nothing_inside_a_string_does() {
        for (json, expected) in [
            (r#"{"a": [-1.5e+3, true, null, {}], "b":[]}"#, 9),
            (r#"["1, 2, \"3\", [4]", "\\", "\\\"", 5]"#, 5),
            (r#"["open, 1, 2"#, 2),
        ] {
            assert_eq!(count(json.as_bytes()), expected, "{json}");
        }
    }
}
