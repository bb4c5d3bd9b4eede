//! The rules that find a secret by the key in front of it.

use super::cursor::{Cursor, Quote, Read, is_base64, is_quote, is_word, require, strip_end};
use super::expression::{self, BareValue};
use super::password::{self, ends_bare_value};
use super::rules::RULES;
use super::tail::Tail;
use crate::guardrail::search::View;
use crate::guardrail::spec::SecretRule;

/// Whether a value is a secret is decided on this much of it.
const JUDGED_BYTES: usize = 256;
const MOST_BLANKS: usize = 256;

/// What stands between a key and its value.
#[derive(Debug, Clone, Copy)]
pub(super) struct Sign {
    pub(super) is_colon: bool,
    pub(super) is_spaced: bool,
    pub(super) breaks_line: bool,
    pub(super) key_is_quoted: bool,
    /// The quote that opens the value.
    quote: Option<Quote>,
}

/// Reads from the end of a key to the start of its value, and marks that.
fn sign(cursor: &mut Cursor<'_>) -> Read<Sign> {
    let key_is_quoted = quote(cursor)?.is_some();
    cursor.eat(if key_is_quoted { "]" } else { "**" })?;
    let key_end = cursor.at;
    cursor.run(MOST_BLANKS, is_blank)?;
    let mut past_type = *cursor;
    if !key_is_quoted && string_type(&mut past_type)? {
        *cursor = past_type;
    }
    let sign_start = cursor.at;
    require(cursor.eat_any(&[":=", "=>", ":", "="])?)?;
    let is_colon = cursor.since(sign_start) == b":";
    // `==` compares, and `::` is a path.
    require(
        !cursor
            .peek(0)?
            .is_some_and(|byte| byte == b'=' || is_colon && byte == b':'),
    )?;
    cursor.eat("** ")?;
    let blanks = cursor.run(MOST_BLANKS, |byte| byte.is_ascii_whitespace())?;
    let (is_spaced, breaks_line) = (sign_start > key_end, blanks.contains(&b'\n'));
    if cursor.peek(0)? == Some(b'b') && cursor.peek(1)?.is_some_and(is_quote) {
        cursor.at += 1;
    }
    let quote = quote(cursor)?;
    cursor.start = cursor.at;
    Ok(Sign {
        is_colon,
        is_spaced,
        breaks_line,
        key_is_quoted,
        quote,
    })
}

fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t')
}

/// Reads an annotation such as `: str` up to its `=`. Only string types count, because any other
/// word after the colon may be the secret itself.
fn string_type(cursor: &mut Cursor<'_>) -> Read<bool> {
    if !cursor.eat(":")? {
        return Ok(false);
    }
    cursor.eat(" ")?;
    cursor.eat_any(&["Final[", "Optional[", "&'static ", "&"])?;
    if !cursor.eat_any(&["string", "String", "str", "SecretStr", "bytes"])? {
        return Ok(false);
    }
    cursor.eat_any(&["]", "?", " | None"])?;
    Ok(cursor.eat(" ")? && cursor.peek(0)? == Some(b'='))
}

fn quote(cursor: &mut Cursor<'_>) -> Read<Option<Quote>> {
    let next = match cursor.peek(0)? {
        Some(b'\\') => Some(cursor.escape()?),
        byte => byte.map(|byte| (byte, 1)),
    };
    let quote = next.filter(|&(byte, _)| is_quote(byte));
    cursor.at += quote.map_or(0, |(_, length)| length);
    Ok(quote)
}

pub(super) fn is_in_secret_access_key(cursor: &Cursor<'_>) -> bool {
    let before = strip_end(cursor.before(), "acce").unwrap_or_default();
    let words = ["secret", "secret_", "secret-", "secret "];
    words.iter().any(|word| strip_end(before, word).is_some())
}

pub(super) fn aws_secret_access_key(cursor: &mut Cursor<'_>) -> Read<Tail> {
    let sign = sign(cursor)?;
    let value = cursor.run(JUDGED_BYTES, is_base64)?;
    require(value.len() >= 40 && !value.ends_with(b"EXAMPLEKEY"))?;
    require(sign.quote.is_some() || !expression::is_made_of_words(value))?;
    Ok(Tail::Run(is_base64))
}

pub(super) fn is_in_password(cursor: &Cursor<'_>) -> bool {
    matches!(cursor.rest(), [b'p' | b'P', ..]) || strip_end(cursor.before(), "pa").is_some()
}

pub(super) fn password(cursor: &mut Cursor<'_>) -> Read<Tail> {
    let word = cursor.since(cursor.start);
    let is_pwd = word.len() == 3;
    let before = strip_end(cursor.before(), if is_pwd { "" } else { "pa" }).unwrap_or_default();
    // `/etc/passwd:` starts a line of grep's output, and `NOPASSWD:` one of sudo's rules.
    require(!(before.ends_with(b"/") || word == b"SSWD" && before.ends_with(b"NO")))?;
    let (lead, name) = before.split_at(
        before
            .iter()
            .rposition(|&byte| !is_word(byte))
            .map_or(0, |at| at + 1),
    );
    let key = [name, if is_pwd { b"" } else { b"pa" }, word];
    let sign = sign(cursor)?;
    // The shell's `PWD` is a folder.
    require(!(is_pwd && cursor.peek(0)? == Some(b'/')))?;
    if let Some(quote) = sign.quote {
        let mut inside = *cursor;
        let is_closed = inside.up_to_quote(JUDGED_BYTES, quote)?;
        let value = inside.since(inside.start);
        let is_secret = || password::is_quoted_secret(value) && !password::spells(key, value);
        // With no second quote near, the first may close a string, and a sign would follow it.
        let starts_a_word = value.first().is_some_and(|it| !it.is_ascii_punctuation());
        if is_closed || value.len() >= JUDGED_BYTES && starts_a_word && is_secret() {
            require(is_secret())?;
            *cursor = inside;
            return Ok(Tail::Quoted(quote));
        }
    }
    let text = cursor.value(JUDGED_BYTES, ends_bare_value)?;
    require(!password::is_placeholder(text))?;
    let next = cursor.peek(0)?;
    let value = BareValue {
        text,
        sign,
        key_is_capitals: word.iter().all(u8::is_ascii_uppercase),
        lead,
        is_in_open_quote: sign.quote.is_some(),
        next,
        after_space: if next == Some(b' ') {
            cursor.peek(1)?
        } else {
            None
        },
    };
    require(value.is_secret())?;
    Ok(Tail::Until(ends_bare_value))
}

/// Whether `rule` would find `value`, if it were written in quotes after `key`.
pub(super) fn is_secret(rule: SecretRule, key: &str, value: &str) -> bool {
    let Some(rule) = RULES.get(rule as usize) else {
        return false;
    };
    let mut starts = rule
        .prefixes
        .iter()
        .filter_map(|end| strip_end(key.as_bytes(), end));
    starts.any(|before| {
        let judged = &value[..value.floor_char_boundary(JUDGED_BYTES / 2)];
        let text = format!("{key}={}", crate::splice::quoted(judged));
        rule.read(&mut Cursor::new(View::whole(&text), before.len()))
            .is_ok()
    })
}
