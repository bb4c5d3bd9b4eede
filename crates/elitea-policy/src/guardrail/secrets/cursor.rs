//! Reads a text that may not be complete. Looking past its end gives [`Stop::Undecided`], so a
//! rule that is written with this decides the same however the text is cut.

use crate::guardrail::search::{LOOK_BEHIND, View};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Stop {
    NoMatch,
    Undecided,
}

pub(super) type Read<T> = Result<T, Stop>;
pub(super) type Class = fn(u8) -> bool;
/// A quote, and its length with any backslashes.
pub(super) type Quote = (u8, usize);

pub(super) fn require(condition: bool) -> Read<()> {
    if condition {
        Ok(())
    } else {
        Err(Stop::NoMatch)
    }
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Cursor<'t> {
    text: &'t [u8],
    closed: bool,
    /// Where the rule was tried, until it marks the start of a value.
    pub(super) start: usize,
    pub(super) at: usize,
}

impl<'t> Cursor<'t> {
    pub(super) fn new(view: View<'t>, at: usize) -> Self {
        Self {
            text: view.text.as_bytes(),
            closed: view.closed,
            start: at,
            at,
        }
    }

    /// The bytes before `start`, as many as a stream keeps.
    pub(super) fn before(&self) -> &'t [u8] {
        self.text
            .get(self.start.saturating_sub(LOOK_BEHIND)..self.start)
            .unwrap_or_default()
    }

    /// The bytes that were read since `from`.
    pub(super) fn since(&self, from: usize) -> &'t [u8] {
        self.text.get(from..self.at).unwrap_or_default()
    }

    /// The bytes that are at hand and not read yet.
    pub(super) fn rest(&self) -> &'t [u8] {
        self.text.get(self.at..).unwrap_or_default()
    }

    /// The byte that is `ahead` of the next, or `None` after the end of a complete text.
    #[inline]
    pub(super) fn peek(&self, ahead: usize) -> Read<Option<u8>> {
        match self.text.get(self.at + ahead) {
            None if !self.closed => Err(Stop::Undecided),
            byte => Ok(byte.copied()),
        }
    }

    #[inline]
    pub(super) fn eat_if(&mut self, class: impl Fn(u8) -> bool) -> Read<bool> {
        let is_next = self.peek(0)?.is_some_and(class);
        self.at += usize::from(is_next);
        Ok(is_next)
    }

    #[inline]
    pub(super) fn eat(&mut self, word: &str) -> Read<bool> {
        self.eat_as(word, |byte| byte)
    }

    /// Reads `word` if `fold` turns the next bytes into it.
    #[inline]
    pub(super) fn eat_as(&mut self, word: &str, fold: impl Fn(u8) -> u8) -> Read<bool> {
        for (ahead, wanted) in word.bytes().enumerate() {
            if self.peek(ahead)?.map(&fold) != Some(wanted) {
                return Ok(false);
            }
        }
        self.at += word.len();
        Ok(true)
    }

    pub(super) fn eat_any(&mut self, words: &[&str]) -> Read<bool> {
        for word in words {
            if self.eat(word)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Reads at most `most` bytes of `class`. JSON may write `/` as `\/`.
    #[inline]
    pub(super) fn run(&mut self, most: usize, class: impl Fn(u8) -> bool) -> Read<&'t [u8]> {
        let from = self.at;
        while self.at - from < most {
            if !(self.eat_if(&class)? || class(b'/') && self.eat("\\/")?) {
                break;
            }
        }
        Ok(self.since(from))
    }

    /// Reads about `most` bytes at most, up to one that `ends` a value. An escape such as `\n` or
    /// `\"` counts as the character that it stands for.
    #[inline]
    pub(super) fn value(&mut self, most: usize, ends: impl Fn(u8) -> bool) -> Read<&'t [u8]> {
        let from = self.at;
        while self.at - from < most {
            let (byte, length) = match self.peek(0)? {
                Some(b'\\') => self.escape()?,
                Some(byte) => (byte, 1),
                None => break,
            };
            if ends(byte) {
                break;
            }
            self.at += length;
        }
        Ok(self.since(from))
    }

    /// Reads about `most` bytes of this line at most, and says whether the same quote as
    /// `opening`, written the same way, is next.
    pub(super) fn up_to_quote(&mut self, most: usize, opening: Quote) -> Read<bool> {
        let from = self.at;
        while self.at - from < most {
            let (byte, length) = match self.peek(0)? {
                None | Some(b'\n') => break,
                Some(b'\\') => self.escape()?,
                Some(byte) => (byte, 1),
            };
            if byte == opening.0 && length <= opening.1 {
                return Ok(length == opening.1);
            }
            self.at += length;
        }
        Ok(false)
    }

    /// What the backslashes at hand stand for, with their length. JSON inside JSON has three.
    pub(super) fn escape(&self) -> Read<(u8, usize)> {
        let mut slashes = 1;
        while slashes < 3 && self.peek(slashes)? == Some(b'\\') {
            slashes += 1;
        }
        Ok(match self.peek(slashes)? {
            Some(b'n' | b'r') => (b'\n', slashes + 1),
            Some(b't') => (b'\t', slashes + 1),
            Some(byte @ (b'"' | b'\'' | b'/')) if slashes != 2 => (byte, slashes + 1),
            _ => (b'\\', slashes),
        })
    }

    /// Whether a token may start here. The letters and digits of an escape do not hide it.
    pub(super) fn is_at_word_start(&self) -> bool {
        let hex = |digits: &[&u8]| digits.iter().all(|digit| digit.is_ascii_hexdigit());
        match self.before() {
            [] | [.., b'\\', b'n' | b'r' | b't' | b'b' | b'f'] => true,
            [.., last] if !last.is_ascii_alphanumeric() => true,
            [.., b'\\', b'u', a, b, c, d] => hex(&[a, b, c, d]),
            [.., b'%', a, b] | [.., b'\\', b'x', a, b] if hex(&[a, b]) => true,
            // A terminal colour, such as `ESC[1;31m`.
            [colour @ .., b'm'] => {
                colour
                    .iter()
                    .rfind(|&&byte| !byte.is_ascii_digit() && byte != b';')
                    == Some(&b'[')
            }
            _ => false,
        }
    }
}

pub(super) fn is_alphanumeric(byte: u8) -> bool {
    byte.is_ascii_alphanumeric()
}

pub(super) fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

pub(super) fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'=')
}

pub(super) fn is_base64url(byte: u8) -> bool {
    is_word(byte) || byte == b'-'
}

pub(super) fn is_quote(byte: u8) -> bool {
    matches!(byte, b'"' | b'\'' | b'`')
}

/// `text` without `suffix`, in any case.
pub(super) fn strip_end<'t>(text: &'t [u8], suffix: &str) -> Option<&'t [u8]> {
    let (rest, end) = text.split_at_checked(text.len().checked_sub(suffix.len())?)?;
    end.eq_ignore_ascii_case(suffix.as_bytes()).then_some(rest)
}
