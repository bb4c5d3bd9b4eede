//! Tells a password from what stands in for one.

use super::cursor::is_quote;
use crate::guardrail::MARKER_PREFIX;

const STAND_INS: &str =
    "password passwd changeme example placeholder redacted none null undefined !secret";
const URL_STAND_INS: &str = "pass pwd secret ...";
const CODE_STARTS: &str = "os. env( process.env your-password your_password yourpassword";

pub(super) fn ends_bare_value(byte: u8) -> bool {
    byte.is_ascii_whitespace() || is_quote(byte) || b";,&)}".contains(&byte)
}

pub(super) fn is_one_of(value: &[u8], words: &str) -> bool {
    words
        .split(' ')
        .any(|word| value.eq_ignore_ascii_case(word.as_bytes()))
}

pub(super) fn contains(value: &[u8], word: &str) -> bool {
    value
        .windows(word.len())
        .any(|part| part.eq_ignore_ascii_case(word.as_bytes()))
}

fn characters(value: &[u8]) -> usize {
    value.iter().filter(|&&byte| byte & 0xC0 != 0x80).count()
}

pub(super) fn has_digit(value: &[u8]) -> bool {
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
    // A manual writes `user[:password]@host`.
    let stands_in =
        |value: &[u8]| stands_in(value) || value.strip_suffix(b"]").is_some_and(stands_in);
    // `host:8080?to=a@b` has a port, not a password.
    let is_port = starts_with_port(value, b"?,");
    characters(value) >= 3 && !is_port && !stands_in(value) && !is_one_of(value, URL_STAND_INS)
}

pub(super) fn starts_with_port(value: &[u8], ends: &[u8]) -> bool {
    let digits = value.iter().take_while(|it| it.is_ascii_digit()).count();
    digits > 0 && value.get(digits).is_some_and(|next| ends.contains(next))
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
        && !has_digit(value)
        && (contains(value, "password") || matches!(value, [b'A'..=b'Z', .., b'.' | b':' | b' ']));
    !is_placeholder(value) && !is_between_strings && !is_sentence
}

/// Whether a value only repeats its key, as in `RESET_PASSWORD = "reset-password"`.
pub(super) fn spells(key: [&[u8]; 3], value: &[u8]) -> bool {
    let letter = |byte: &u8| {
        byte.is_ascii_alphanumeric()
            .then(|| byte.to_ascii_lowercase())
    };
    let is_name = value
        .iter()
        .all(|byte| letter(byte).is_some() || b"_-".contains(byte));
    is_name
        && key
            .into_iter()
            .flatten()
            .filter_map(letter)
            .eq(value.iter().filter_map(letter))
}
