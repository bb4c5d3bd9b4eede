//! The part of a secret that has no longest length.

use super::cursor::{Class, Cursor, Quote, Read, Stop, is_base64url, require};

/// The least that each part of a JWT holds, not counting `eyJ`.
const JWT_PART: usize = 10;

#[derive(Debug, Clone, Copy)]
pub(super) enum Tail {
    None,
    Run(Class),
    /// The rest of a password that no quote closes, up to a byte that ends it.
    Until(Class),
    /// The rest of a password, up to its closing quote or the end of the line.
    Quoted(Quote),
    /// Through the END line of a private key, or else to the end of the text.
    KeyBody,
    /// The part, from 0, and how many of its bytes were read.
    Jwt(u8, usize),
}

impl Tail {
    /// Reads on. However it ends, the cursor is left where the next attempt must start.
    pub(super) fn follow(&mut self, cursor: &mut Cursor<'_>) -> Read<()> {
        match self {
            Self::None => Ok(()),
            Self::Run(class) => cursor.run(usize::MAX, *class).map(drop),
            Self::Until(ends) => cursor.value(usize::MAX, *ends).map(drop),
            Self::Quoted(quote) => cursor.up_to_quote(usize::MAX, *quote).map(drop),
            Self::KeyBody => key_body(cursor),
            Self::Jwt(part, length) => jwt(cursor, part, length),
        }
    }
}

fn key_body(cursor: &mut Cursor<'_>) -> Read<()> {
    loop {
        cursor.at += memchr::memchr(b'-', cursor.rest()).unwrap_or(cursor.rest().len());
        if cursor.peek(0)?.is_none() {
            return Ok(());
        }
        let mut line = *cursor;
        if line.eat("-----END")? && key_title(&mut line)? {
            *cursor = line;
            return Ok(());
        }
        cursor.at += 1;
    }
}

/// What follows `BEGIN` or `END`, if it names a private key.
pub(super) fn key_title(cursor: &mut Cursor<'_>) -> Read<bool> {
    for _ in 0..=100 {
        if cursor.eat_any(&["PRIVATE KEY-----", "PRIVATE KEY BLOCK-----"])? {
            return Ok(true);
        }
        if !cursor.eat_if(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b' ' | b'_' | b'-'))? {
            break;
        }
    }
    Ok(false)
}

/// Where this fails, no token can start earlier either, so near-misses are read once.
fn jwt(cursor: &mut Cursor<'_>, part: &mut u8, length: &mut usize) -> Read<()> {
    loop {
        let opening: &[u8] = if *part == 2 { b"" } else { b"eyJ" };
        let is_long_enough = *length >= opening.len() + JWT_PART;
        match (cursor.peek(0)?, opening.get(*length)) {
            (Some(byte), Some(&wanted)) if byte == wanted => *length += 1,
            (Some(byte), None) if is_base64url(byte) => *length += 1,
            _ if *part == 2 => return require(is_long_enough),
            (Some(b'.'), _) if is_long_enough => (*part, *length) = (*part + 1, 0),
            _ => return Err(Stop::NoMatch),
        }
        cursor.at += 1;
    }
}
