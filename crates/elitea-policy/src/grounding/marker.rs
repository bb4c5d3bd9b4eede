//! Citation markers: `[3]` and `[2, 5]`.

const MAX_DIGITS: usize = 6;

/// A stretch of a sentence, and the marker that follows it.
pub(super) struct Piece<'a> {
    pub(super) words: &'a str,
    list: &'a str,
}

impl<'a> Piece<'a> {
    /// The numbers in the marker. The last piece of a sentence has none.
    pub(super) fn numbers(&self) -> impl Iterator<Item = u32> + use<'a> {
        self.list.split(',').filter_map(number)
    }
}

/// Cuts a sentence at its markers.
pub(super) fn split(sentence: &str) -> impl Iterator<Item = Piece<'_>> {
    let mut remaining = Some(sentence);
    std::iter::from_fn(move || {
        let text = remaining.take()?;
        for bracket in memchr::memchr_iter(b'[', text.as_bytes()) {
            let (words, candidate) = text.split_at(bracket);
            if let Some((list, rest)) = read(candidate) {
                remaining = Some(rest);
                return Some(Piece { words, list });
            }
        }
        Some(Piece {
            words: text,
            list: "",
        })
    })
}

/// What follows the marker that `text` starts with.
pub(super) fn strip(text: &str) -> Option<&str> {
    read(text).map(|(_, rest)| rest)
}

fn read(text: &str) -> Option<(&str, &str)> {
    let inside = text.strip_prefix('[')?;
    let end = inside.find(|c: char| !(c.is_ascii_digit() || c == ',' || c.is_whitespace()))?;
    let (list, rest) = inside.split_at(end);
    let rest = rest.strip_prefix(']')?;
    let is_marker = !rest.starts_with('(') && list.split(',').all(|item| number(item).is_some());
    is_marker.then_some((list, rest))
}

fn number(item: &str) -> Option<u32> {
    let digits = item.trim();
    digits.parse().ok().filter(|_| digits.len() <= MAX_DIGITS)
}
