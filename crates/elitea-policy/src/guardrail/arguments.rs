//! The strings and numbers of tool arguments, as the tool will read them.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::piece::Role;
use crate::splice::{Json, quoted};

/// Where each key, string and number is written in valid JSON, with its role.
pub(super) fn literals(json: &str) -> impl Iterator<Item = (Range<usize>, Role)> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let start = at + json[at..].find(|c| matches!(c, '"' | '-' | '0'..='9'))?;
        let mut reader = serde_json::Deserializer::from_str(&json[start..]);
        let written = <&RawValue>::deserialize(&mut reader).ok()?.get();
        let (before, end) = (&json[at..start], start + written.len());
        at = end;
        let role = if json[end..].trim_ascii_start().starts_with(':') {
            Role::Key
        } else {
            Role::Value {
                has_key: before.trim_ascii() == ":",
                is_number: !written.starts_with('"'),
            }
        };
        Some((start..end, role))
    })
}

/// The characters of a string, or the digits of a number.
pub(super) fn decoded(literal: &str) -> Cow<'_, str> {
    let inside = unquoted(literal);
    let unescape = || {
        let mut scratch = String::new();
        let json = Json::parse(literal, &mut scratch).ok()?;
        json.root().as_str().map(String::from)
    };
    let unescaped = inside.contains('\\').then(unescape).flatten();
    unescaped.map_or(Cow::Borrowed(inside), Cow::Owned)
}

/// Broken JSON without the `\u` escapes that it does not need. A tool that repairs its arguments
/// would decode them.
pub(super) fn without_needless_escapes(text: &str) -> Cow<'_, str> {
    #[expect(clippy::expect_used, reason = "a constant pattern")]
    static ESCAPES: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\\\\|(?:\\u[[:xdigit:]]{4})+").expect("it is valid"));
    if !text.contains(r"\u") {
        return text.into();
    }
    ESCAPES.replace_all(text, |escapes: &Captures<'_>| {
        let literal = format!("\"{}\"", escapes.get_match().as_str());
        unquoted(&quoted(&decoded(&literal))).to_owned()
    })
}

fn unquoted(literal: &str) -> &str {
    literal.strip_circumfix('"', '"').unwrap_or(literal)
}
