//! What each kind of secret looks like.

use super::assignment;
use super::cursor::{
    Class, Cursor, Read, Stop, is_alphanumeric, is_base64, is_base64url, is_quote, is_word, require,
};
use super::password;
use super::tail::{Tail, key_title};

pub(super) struct Rule {
    /// One of these stands where the rule is tried.
    pub(super) prefixes: &'static [&'static str],
    pub(super) any_case: bool,
    /// One of the filter's eight bits. Rules that share one should not, mixed, spell common text.
    pub(super) lane: u8,
    /// Asked first, so that a stream holds nothing back where the text before rules a secret out.
    may_start: fn(&Cursor<'_>) -> bool,
    rest: Rest,
}

type Rest = fn(&mut Cursor<'_>) -> Read<Tail>;

const fn word(lane: u8, prefixes: &'static [&'static str], rest: Rest) -> Rule {
    Rule {
        prefixes,
        any_case: false,
        lane,
        may_start: |at| at.is_at_word_start(),
        rest,
    }
}

impl Rule {
    const fn after(self, may_start: fn(&Cursor<'_>) -> bool) -> Self {
        Self { may_start, ..self }
    }

    const fn in_any_case(self) -> Self {
        Self {
            any_case: true,
            ..self
        }
    }

    /// Reads as far as it takes to decide, and leaves `cursor.start` at the first byte to mask.
    #[inline]
    pub(super) fn read(&self, cursor: &mut Cursor<'_>) -> Read<Tail> {
        require((self.may_start)(cursor))?;
        let fold = |byte: u8| {
            if self.any_case {
                byte.to_ascii_lowercase()
            } else {
                byte
            }
        };
        for prefix in self.prefixes {
            if cursor.eat_as(prefix, fold)? {
                return (self.rest)(cursor);
            }
        }
        Err(Stop::NoMatch)
    }
}

/// In the order of [`SecretRule`](crate::guardrail::SecretRule). The rules that mask only a value
/// are tried within their key, at its rarest letters, and look back for the others.
pub(super) const RULES: [Rule; 15] = [
    word(
        0,
        &["AKIA", "ASIA", "ABIA", "ACCA", "A3T"],
        aws_access_key_id,
    ),
    word(
        1,
        &["sskey", "ss_key", "ss-key", "ss key"],
        assignment::aws_secret_access_key,
    )
    .after(assignment::is_in_secret_access_key)
    .in_any_case(),
    word(2, &["-----BEGIN"], private_key).after(|_| true),
    word(3, &["ghp_", "gho_", "ghu_", "ghs_", "ghr_"], |at| {
        token(at, 36, is_alphanumeric)
    }),
    word(2, &["github_pat_"], |at| token(at, 82, is_word)),
    word(3, &["glpat-", "gldt-", "glptt-", "glrt-"], |at| {
        token(at, 20, is_base64url)
    }),
    word(
        4,
        &["xoxa-", "xoxb-", "xoxp-", "xoxo-", "xoxs-", "xoxr-"],
        |at| token(at, 10, |byte| is_alphanumeric(byte) || byte == b'-'),
    ),
    word(
        2,
        &["https://hooks.slack.com", r"https:\/\/hooks.slack.com"],
        slack_webhook,
    )
    .after(|_| true),
    word(4, &["eyJ"], |_| Ok(Tail::Jwt(0, 3))),
    word(5, &["sk-"], openai_api_key),
    word(5, &["sk-ant-"], |at| token(at, 20, is_base64url)),
    word(0, &["AIza"], |at| token(at, 35, is_base64url)),
    word(
        6,
        &["sk_live_", "sk_test_", "rk_live_", "rk_test_", "whsec_"],
        |at| token(at, 16, is_alphanumeric),
    ),
    word(5, &["://", r":\/\/"], connection_string_password).after(is_after_scheme),
    word(7, &["ssword", "sswd", "pwd"], assignment::password)
        .after(assignment::is_in_password)
        .in_any_case(),
];

/// At least `least` bytes of `class`. There is no most, as issuers make their tokens longer.
fn token(cursor: &mut Cursor<'_>, least: usize, class: Class) -> Read<Tail> {
    let body = cursor.run(least, class)?;
    let is_placeholder = matches!(body.split_at_checked(4), Some((word, [b'-' | b'_', ..]))
        if word.eq_ignore_ascii_case(b"your"));
    require(body.len() >= least && !is_placeholder)?;
    Ok(Tail::Run(class))
}

fn aws_access_key_id(cursor: &mut Cursor<'_>) -> Read<Tail> {
    if cursor.since(cursor.start) == b"A3T" {
        require(cursor.eat_if(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit())?)?;
    }
    let body = cursor.run(124, |byte| matches!(byte, b'A'..=b'Z' | b'2'..=b'7'))?;
    let id = cursor.since(cursor.start);
    // `ASIA` and `ACCA` also start long words in capitals, and gene sequences.
    let is_word =
        body.len() > 16 && !id.starts_with(b"AKIA") && !body.iter().any(u8::is_ascii_digit);
    let is_gene = id.iter().all(|letter| b"ACGT".contains(letter));
    require(body.len() >= 16 && !is_word && !is_gene && !id.ends_with(b"EXAMPLE"))?;
    require(!cursor.peek(0)?.is_some_and(is_alphanumeric))?;
    Ok(Tail::None)
}

fn private_key(cursor: &mut Cursor<'_>) -> Read<Tail> {
    require(key_title(cursor)?)?;
    // Code that looks for a key holds the BEGIN line alone in a string, with no key near it.
    let mut ahead = *cursor;
    ahead.eat_any(&[r"\r\n", r"\n"])?;
    if ahead.eat_if(is_quote)? {
        while ahead.run(32, is_base64)?.len() < 32 {
            require(ahead.at - cursor.at < 160 && ahead.eat_if(|_| true)?)?;
        }
    }
    Ok(Tail::KeyBody)
}

fn slack_webhook(cursor: &mut Cursor<'_>) -> Read<Tail> {
    let is_path = |byte: u8| is_alphanumeric(byte) || matches!(byte, b'+' | b'/');
    require(cursor.eat_any(&[
        "/services/",
        "/workflows/",
        r"\/services\/",
        r"\/workflows\/",
    ])?)?;
    require(cursor.run(20, is_path)?.len() >= 20)?;
    Ok(Tail::Run(is_path))
}

fn openai_api_key(cursor: &mut Cursor<'_>) -> Read<Tail> {
    if cursor.eat_any(&["proj-", "svcacct-", "admin-", "None-"])? {
        return token(cursor, 20, is_base64url);
    }
    token(cursor, 20, is_alphanumeric).map(|_| Tail::Run(is_base64url))
}

fn is_after_scheme(cursor: &Cursor<'_>) -> bool {
    matches!(cursor.before(), &[.., a, b] if (is_base64url(a) || b"+.".contains(&a)) && is_alphanumeric(b))
}

fn ends_authority(byte: u8) -> bool {
    byte.is_ascii_whitespace() || is_quote(byte) || byte == b'/'
}

fn connection_string_password(cursor: &mut Cursor<'_>) -> Read<Tail> {
    // Registries and databases take whole access tokens as passwords, and as users.
    const JUDGED_BYTES: usize = 2048;
    cursor.value(JUDGED_BYTES, |byte| ends_authority(byte) || byte == b':')?;
    require(cursor.eat(":")?)?;
    cursor.start = cursor.at;
    let rest = cursor.value(JUDGED_BYTES, ends_authority)?;
    // A stream cannot wait for the `@` any longer, so the host is masked with the rest.
    if rest.len() >= JUDGED_BYTES {
        require(password::is_secret_in_url(rest) && !password::starts_with_port(rest, b"#;"))?;
        return Ok(Tail::Until(ends_authority));
    }
    // The host follows the last `@`, as a password may hold one too.
    let length = memchr::memrchr(b'@', rest).ok_or(Stop::NoMatch)?;
    let (value, host) = rest.split_at(length);
    require(host.len() > 1 && password::is_secret_in_url(value))?;
    cursor.at = cursor.start + length;
    Ok(Tail::None)
}
