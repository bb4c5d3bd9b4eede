//! Tells a password from the placeholders, code and prose that also follow the word.

use super::assignment::Sign;
use super::cursor::{is_quote, is_word};
use crate::guardrail::MARKER_PREFIX;

const STAND_INS: &str = "password passwd changeme example placeholder redacted none null undefined";
const URL_STAND_INS: &str = "pass pwd secret ...";
const CODE_STARTS: &str = "os. env( process.env your-password your_password yourpassword";
/// Types, keywords and the words of forms and manuals.
const NOT_VALUES: &str = "string boolean object unknown number bytes binary integer optional \
    required function return lambda default incorrect invalid missing hidden enabled disabled \
    nullptr typeof";

pub(super) fn ends_bare_value(byte: u8) -> bool {
    byte.is_ascii_whitespace() || is_quote(byte) || b";,&)}".contains(&byte)
}

fn is_one_of(value: &[u8], words: &str) -> bool {
    words
        .split(' ')
        .any(|word| value.eq_ignore_ascii_case(word.as_bytes()))
}

fn contains(value: &[u8], word: &str) -> bool {
    value
        .windows(word.len())
        .any(|part| part.eq_ignore_ascii_case(word.as_bytes()))
}

fn characters(value: &[u8]) -> usize {
    value.iter().filter(|&&byte| byte & 0xC0 != 0x80).count()
}

fn has_digit(value: &[u8]) -> bool {
    value.iter().any(u8::is_ascii_digit)
}

fn stands_in(value: &[u8]) -> bool {
    matches!(value.first(), Some(b'$' | b'{' | b'<' | b'%'))
        || value.starts_with(MARKER_PREFIX.as_bytes())
        || value.iter().all(|byte| b"*xX.".contains(byte))
        || is_one_of(value, STAND_INS)
        || matches!(value, [b'[', word @ .., b']'] if word.iter().all(|&b| b.is_ascii_alphabetic() || b"_-".contains(&b)))
}

pub(super) fn is_secret_in_url(value: &[u8]) -> bool {
    // `host:8080?to=a@b` has a port, not a password.
    let after_digits = value.iter().position(|byte| !byte.is_ascii_digit());
    let is_port =
        after_digits.is_some_and(|at| at > 0 && matches!(value.get(at), Some(b'?' | b',')));
    characters(value) >= 3 && !is_port && !stands_in(value) && !is_one_of(value, URL_STAND_INS)
}

pub(super) fn is_placeholder(value: &[u8]) -> bool {
    let starts = |start: &str| {
        value
            .get(..start.len())
            .is_some_and(|s| s.eq_ignore_ascii_case(start.as_bytes()))
    };
    characters(value) < 6 || stands_in(value) || CODE_STARTS.split(' ').any(starts)
}

pub(super) fn is_quoted_secret(value: &[u8]) -> bool {
    // In `"password: " + x + "…"` the first quote closes a string.
    let is_between_strings = matches!(
        value,
        [b' ' | b',' | b')' | b';' | b']', ..] | [b'+', .., b'+' | b' '] | [b'.', .., b'.' | b'(']
    );
    let is_sentence = value.contains(&b' ')
        && (contains(value, "password")
            || value.first().is_some_and(u8::is_ascii_uppercase) && !has_digit(value));
    !is_placeholder(value) && !is_between_strings && !is_sentence
}

/// A value with no quotes around it, and its surroundings.
pub(super) struct BareValue<'t> {
    pub(super) text: &'t [u8],
    pub(super) sign: Sign,
    pub(super) key_is_capitals: bool,
    /// As in `self.password` or `$password`.
    pub(super) key_is_field: bool,
    pub(super) is_in_open_quote: bool,
    pub(super) next: Option<u8>,
    pub(super) after_space: Option<u8>,
}

impl BareValue<'_> {
    pub(super) fn is_secret(&self) -> bool {
        let on_next_line = self.sign.breaks_line && !self.sign.key_is_quoted;
        let is_next_statement =
            on_next_line && (!has_digit(self.text) || self.text.iter().any(|b| b"(=:".contains(b)));
        let is_after_string = self.is_in_open_quote && matches!(self.text, [b'+' | b'.', ..]);
        !is_next_statement
            && !is_after_string
            && (self.is_variable_of_environment() || !self.is_code() && !self.is_prose())
    }

    /// `DB_PASSWORD=…`, where the value is never an expression.
    fn is_variable_of_environment(&self) -> bool {
        self.key_is_capitals
            && !self.sign.is_colon
            && !self.sign.is_spaced
            && !self.key_is_field
            && !matches!(self.next, Some(b',' | b')' | b'"' | b'\''))
    }

    fn is_code(&self) -> bool {
        let operators = self
            .text
            .iter()
            .take_while(|byte| b"*!([@".contains(byte))
            .count();
        let (_, expression) = self.text.split_at(operators);
        let length = expression
            .iter()
            .take_while(|&&byte| is_word(byte) || b".:?".contains(&byte))
            .count();
        let (name, rest) = expression.split_at(length);
        if !name
            .first()
            .is_some_and(|&byte| byte.is_ascii_alphabetic() || byte == b'_')
        {
            return false;
        }
        let is_path = name
            .windows(2)
            .any(|pair| matches!(pair, [b'.' | b':', b'a'..=b'z' | b'A'..=b'Z' | b'_']));
        let has_humps = name
            .windows(2)
            .any(|pair| matches!(pair, [b'a'..=b'z', b'A'..=b'Z']));
        let is_compound = is_path || has_humps || name.contains(&b'_');
        match rest {
            [] if has_digit(name) => {
                is_path && (self.key_is_field || self.sign.is_spaced || self.is_in_list())
            }
            [] => {
                is_one_of(name, NOT_VALUES)
                    || is_path
                    || self.key_is_field && self.sign.is_spaced
                    || is_compound && (self.sign.is_spaced || self.is_in_list() || operators > 0)
            }
            [b'(' | b'[' | b'<', inside @ ..]
            | [b'!', b'(', inside @ ..]
            | [b'-', b'>', inside @ ..] => {
                let is_closed = inside.is_empty()
                    || matches!(inside.last(), Some(b']' | b'>'))
                    || self.next == Some(b')');
                is_closed || is_path || name.contains(&b'_') || !has_digit(name)
            }
            [b']' | b'>' | b'{', ..] => !has_digit(name),
            _ => false,
        }
    }

    /// As an argument, a field or a statement is.
    fn is_in_list(&self) -> bool {
        matches!(self.next, Some(b',' | b')' | b'}'))
            || self.next == Some(b';') && (self.sign.is_colon || self.sign.is_spaced)
            || matches!(self.after_space, Some(b'}' | b'|' | b'=' | b'?'))
    }

    /// `password: Specifies the…` in a manual.
    fn is_prose(&self) -> bool {
        let is_capitalised = matches!(self.text, [b'A'..=b'Z', rest @ ..] if rest.iter().all(u8::is_ascii_lowercase));
        self.sign.is_colon
            && is_capitalised
            && self
                .after_space
                .is_some_and(|byte| byte.is_ascii_alphabetic())
    }
}
