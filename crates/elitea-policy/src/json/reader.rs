//! From text to tokens, in one pass.

use super::{
    Document, Items, JsonError, JsonFault, Kind, MAX_BYTES, MAX_DEPTH, Members, Token, find_special,
};

/// A float tells apart any two numbers of this many digits.
const SHORT_DIGITS: usize = 15;
const MAX_EXPONENT_DIGITS: usize = 9;
/// Up to this many keys are compared in pairs; more are sorted.
const FEW_KEYS: u32 = 24;

pub(super) fn read(text: &str) -> Result<Document<'_>, JsonError> {
    if text.len() > MAX_BYTES {
        return Err(JsonFault::TooLarge.into());
    }
    let mut reader = Reader {
        bytes: text.as_bytes(),
        document: Document {
            text,
            unescaped: String::new(),
            tokens: Vec::with_capacity((text.len() / 5 + 4).min(1 << 16)),
            has_long_numbers: false,
            phase: Default::default(),
        },
        failure: (JsonFault::TooLarge, 0),
    };
    match reader.whole_text() {
        Some(_) => Ok(reader.document),
        None => Err(JsonError::at(reader.failure.0, text, reader.failure.1)),
    }
}

/// Each step takes the offset to read from and gives the offset after what it read. It gives
/// `None` after setting `failure`, which keeps the results in registers.
struct Reader<'a> {
    bytes: &'a [u8],
    document: Document<'a>,
    failure: (JsonFault, usize),
}

impl Reader<'_> {
    fn whole_text(&mut self) -> Option<usize> {
        let end = self.value(0, 0)?;
        let (at, _) = self.next_symbol(end);
        if at < self.bytes.len() {
            return self.expected("text follows the JSON document", at);
        }
        Some(at)
    }

    #[cold]
    fn fail(&mut self, fault: JsonFault, at: usize) -> Option<usize> {
        self.failure = (fault, at);
        None
    }

    #[cold]
    fn expected(&mut self, problem: &'static str, at: usize) -> Option<usize> {
        let cut = at >= self.bytes.len();
        let problem = if cut { "the JSON ends early" } else { problem };
        self.fail(JsonFault::Syntax(problem), at)
    }

    /// Past the end this is NUL, which no rule accepts.
    #[inline(always)]
    fn byte(&self, at: usize) -> u8 {
        self.bytes.get(at).copied().unwrap_or(0)
    }

    #[inline(always)]
    fn next_symbol(&self, mut at: usize) -> (usize, u8) {
        loop {
            let byte = self.byte(at);
            if byte > b' ' || !matches!(byte, b' ' | b'\n' | b'\r' | b'\t') {
                return (at, byte);
            }
            at += 1;
        }
    }

    #[inline(always)]
    fn push(&mut self, kind: Kind, start: usize, end: usize) {
        // `MAX_BYTES` keeps every offset within 32 bits.
        let (start, end) = (start as u32, end as u32);
        self.document.tokens.push(Token { kind, start, end });
    }

    #[inline(always)]
    fn value(&mut self, at: usize, depth: usize) -> Option<usize> {
        let (at, symbol) = self.next_symbol(at);
        match symbol {
            b'"' => self.string(at + 1),
            b'-' | b'0'..=b'9' => self.number(at),
            b'{' | b'[' if depth == MAX_DEPTH => self.fail(JsonFault::TooDeep, at),
            b'{' => self.object(at, depth + 1),
            b'[' => self.array(at, depth + 1),
            b't' => self.literal(at, b"true", Kind::True),
            b'f' => self.literal(at, b"false", Kind::False),
            _ => self.literal(at, b"null", Kind::Null),
        }
    }

    #[inline(always)]
    fn literal(&mut self, at: usize, word: &[u8], kind: Kind) -> Option<usize> {
        let end = at + word.len();
        if self.bytes.get(at..end) != Some(word) {
            return self.expected("expected a JSON value", at);
        }
        self.push(kind, at, end);
        Some(end)
    }

    #[inline(always)]
    fn close(&mut self, index: usize, children: u32) {
        let end = self.document.tokens.len() as u32;
        if let Some(token) = self.document.tokens.get_mut(index) {
            (token.start, token.end) = (children, end);
        }
    }

    fn array(&mut self, open: usize, depth: usize) -> Option<usize> {
        let index = self.document.tokens.len();
        self.push(Kind::Array, 0, index + 1);
        let (mut at, symbol) = self.next_symbol(open + 1);
        if symbol == b']' {
            return Some(at + 1);
        }
        let mut items = 0;
        loop {
            let end = self.value(at, depth)?;
            items += 1;
            match self.next_symbol(end) {
                (comma, b',') => at = comma + 1,
                (bracket, b']') => {
                    self.close(index, items);
                    return Some(bracket + 1);
                }
                (other, _) => return self.expected("expected `,` or `]`", other),
            }
        }
    }

    fn object(&mut self, open: usize, depth: usize) -> Option<usize> {
        let index = self.document.tokens.len();
        self.push(Kind::Object, 0, index + 1);
        let (mut at, mut symbol) = self.next_symbol(open + 1);
        if symbol == b'}' {
            return Some(at + 1);
        }
        let mut members = 0;
        let mut seen = KeyFilter::default();
        loop {
            if symbol != b'"' {
                return self.expected("expected a key in double quotes", at);
            }
            let key_end = self.string(at + 1)?;
            seen.add(self.byte(at + 1), self.byte(key_end - 2), key_end - at);
            let (colon, b':') = self.next_symbol(key_end) else {
                return self.expected("expected `:`", key_end);
            };
            let escaped = |key: &Token| key.kind == Kind::EscapedString;
            seen.may_repeat |= self.document.tokens.last().is_some_and(escaped);
            let end = self.value(colon + 1, depth)?;
            members += 1;
            match self.next_symbol(end) {
                (comma, b',') => (at, symbol) = self.next_symbol(comma + 1),
                (brace, b'}') => {
                    self.close(index, members);
                    if seen.may_repeat && self.repeats_a_key(index, members) {
                        return self.fail(JsonFault::DuplicateKey, open);
                    }
                    return Some(brace + 1);
                }
                (other, _) => return self.expected("expected `,` or `}`", other),
            }
        }
    }

    /// Whether the object that was just closed has two equal keys.
    #[inline(never)]
    fn repeats_a_key(&self, index: usize, members: u32) -> bool {
        let keys = Members(Items {
            document: &self.document,
            index: index + 1,
            end: self.document.tokens.len(),
        })
        .map(|(key, _)| key);
        if members > FEW_KEYS {
            let mut sorted: Vec<_> = keys.map(|key| (key.len(), key)).collect();
            sorted.sort_unstable();
            return sorted.array_windows().any(|[a, b]| a == b);
        }
        let mut earlier = [""; FEW_KEYS as usize];
        keys.enumerate().any(|(position, key)| {
            let repeated = earlier.iter().take(position).any(|other| *other == key);
            if let Some(slot) = earlier.get_mut(position) {
                *slot = key;
            }
            repeated
        })
    }

    #[inline(always)]
    fn string(&mut self, start: usize) -> Option<usize> {
        let end = find_special(self.bytes, start);
        if self.byte(end) != b'"' {
            return self.escaped_string(start, end);
        }
        self.push(Kind::PlainString, start, end);
        Some(end + 1)
    }

    #[inline(never)]
    fn escaped_string(&mut self, mut run: usize, mut at: usize) -> Option<usize> {
        let start = self.document.unescaped.len();
        if start == 0 {
            let rest = self.bytes.len() - run;
            self.document.unescaped.reserve(rest);
        }
        loop {
            let plain = self.document.text.get(run..at).unwrap_or_default();
            self.document.unescaped.push_str(plain);
            match self.byte(at) {
                b'"' => break,
                b'\\' => run = self.escape(at)?,
                _ => return self.expected("a string holds a raw control character", at),
            }
            at = find_special(self.bytes, run);
        }
        self.push(Kind::EscapedString, start, self.document.unescaped.len());
        Some(at + 1)
    }

    #[inline(always)]
    fn escape(&mut self, at: usize) -> Option<usize> {
        let character = match self.byte(at + 1) {
            byte @ (b'"' | b'\\' | b'/') => char::from(byte),
            b'b' => '\u{8}',
            b'f' => '\u{c}',
            b'n' => '\n',
            b'r' => '\r',
            b't' => '\t',
            _ => return self.unicode_escape(at),
        };
        self.document.unescaped.push(character);
        Some(at + 2)
    }

    fn unicode_escape(&mut self, at: usize) -> Option<usize> {
        let Some(first) = self.code_unit(at) else {
            return self.expected("a string holds an invalid escape", at);
        };
        let second = std::iter::once_with(|| self.code_unit(at + 6)).flatten();
        let Some(Ok(character)) = char::decode_utf16([first].into_iter().chain(second)).next()
        else {
            return self.fail(JsonFault::LoneSurrogate, at);
        };
        self.document.unescaped.push(character);
        Some(at + 6 * character.len_utf16())
    }

    fn code_unit(&self, at: usize) -> Option<u16> {
        let digits = self.bytes.get(at..at + 6)?.strip_prefix(b"\\u")?;
        digits.iter().try_fold(0, |unit, &digit| {
            Some(unit << 4 | char::from(digit).to_digit(16)? as u16)
        })
    }

    #[inline(always)]
    fn digits(&mut self, start: usize) -> Option<usize> {
        let mut at = start;
        while self.byte(at).is_ascii_digit() {
            at += 1;
        }
        if at == start {
            return self.expected("expected a digit", at);
        }
        Some(at)
    }

    #[inline(always)]
    fn number(&mut self, start: usize) -> Option<usize> {
        let first_digit = start + usize::from(self.byte(start) == b'-');
        let mut at = match self.byte(first_digit) {
            b'0' => first_digit + 1,
            _ => self.digits(first_digit)?,
        };
        let mut kind = Kind::ShortInteger;
        if self.byte(at) == b'.' {
            at = self.digits(at + 1)?;
            kind = Kind::ShortFraction;
        }
        let has_exponent = matches!(self.byte(at), b'e' | b'E');
        if has_exponent {
            let exponent = at + 1 + usize::from(matches!(self.byte(at + 1), b'+' | b'-'));
            at = self.digits(exponent)?;
            if at - exponent > MAX_EXPONENT_DIGITS {
                return self.fail(JsonFault::NumberOutOfRange, start);
            }
        }
        if has_exponent || at - first_digit > SHORT_DIGITS {
            kind = Kind::LongNumber;
            self.document.has_long_numbers = true;
        }
        self.push(kind, start, at);
        Some(at)
    }
}

/// Clears most objects of repeated keys without comparing any: each key sets one of 256 bits.
#[derive(Default)]
struct KeyFilter {
    bits: [u64; 4],
    may_repeat: bool,
}

impl KeyFilter {
    #[inline(always)]
    fn add(&mut self, first: u8, last: u8, length: usize) {
        let mixed = u32::from_le_bytes([first, last, length as u8, 0]).wrapping_mul(0x9E37_79B1);
        let bit = 1 << (mixed >> 24 & 63);
        if let Some(word) = self.bits.get_mut((mixed >> 30) as usize) {
            self.may_repeat |= *word & bit != 0;
            *word |= bit;
        }
    }
}
