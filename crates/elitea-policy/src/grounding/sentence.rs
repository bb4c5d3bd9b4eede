//! Where a sentence ends, and whether it states anything.
//!
//! The rules are Unicode's (UAX 29) with three changes: a marker after the full stop belongs to its
//! sentence, common abbreviations end nothing, and the `?` of a URL ends nothing.

use std::sync::LazyLock;

use regex_syntax::hir::{Class, ClassUnicodeRange, HirKind};

use super::marker;

/// These lead into something, so a capital after them opens no sentence.
const ABBREVIATIONS: &[&str] = &[
    "e.g", "i.e", "cf", "vs", "viz", "incl", "approx", "z.B", "d.h", "Mr", "Mrs", "Dr", "Prof",
];
/// These are abbreviations only in front of a number.
const NUMBER_ABBREVIATIONS: &[&str] = &[
    "no", "nr", "fig", "p", "pp", "vol", "art", "ca", "jan", "feb", "aug", "sept", "oct", "nov",
    "dec",
];

static TERMINATORS: LazyLock<Vec<ClassUnicodeRange>> =
    LazyLock::new(|| {
        match regex_syntax::parse(r"\p{Sentence_Terminal}").map(|class| class.into_kind()) {
            Ok(HirKind::Class(Class::Unicode(class))) => class.ranges().to_vec(),
            _ => Vec::new(),
        }
    });

/// The trimmed sentences of `prose`, each with its byte offset.
pub(super) fn split(prose: &str) -> impl Iterator<Item = (usize, &str)> {
    let is_table_row = |line: &&str| line.trim_start().starts_with('|');
    let lines = prose.split('\n').filter(move |line| !is_table_row(line));
    lines.flat_map(move |mut line| {
        std::iter::from_fn(move || {
            line = Some(line.trim_start()).filter(|line| !line.is_empty())?;
            let (sentence, rest) = line.split_at(first_length(line));
            line = rest;
            let offset = prose.substr_range(sentence)?.start;
            Some((offset, sentence.trim_end()))
        })
    })
}

/// Whether `sentence` has a word, and is neither a question nor a lead-in.
pub(super) fn is_statement(sentence: &str) -> bool {
    let mut has_word = false;
    let mut last = None;
    for piece in marker::split(sentence) {
        has_word = has_word || piece.words.contains(char::is_alphanumeric);
        let mut from_end = piece.words.chars().rev();
        last = from_end
            .find(|&c| !c.is_whitespace() && !is_closer(c))
            .or(last);
    }
    has_word && !matches!(last, Some('?' | '？' | '؟' | ':' | '：'))
}

/// Whether `text` starts with a word in lower case, which `iPhone` is not.
pub(super) fn goes_on(text: &str) -> bool {
    let mut letters = text.chars().take_while(|c| c.is_alphabetic()).peekable();
    letters.peek().is_some() && letters.all(char::is_lowercase)
}

/// The length of the first sentence of `line`.
fn first_length(line: &str) -> usize {
    let mut rest = line;
    while let Some(found) = rest.find(is_terminator) {
        let (before, ending) = line.split_at(line.len() - rest.len() + found);
        let after_stop = skip_punctuation(ending);
        rest = after_stop;
        while let Some(after_marker) = marker::strip(rest.trim_start()) {
            rest = skip_punctuation(after_marker);
        }
        let has_marker = rest.len() < after_stop.len();
        let before_space = |text: &str| text.starts_with(char::is_whitespace);
        let ends = match ending.as_bytes().first() {
            Some(b'.') if !has_marker => {
                before_space(rest) && full_stop_ends(before, rest.trim_start())
            }
            Some(b'.' | b'!' | b'?') => before_space(after_stop) || before_space(rest),
            _ => true,
        };
        if ends {
            return line.len() - rest.len();
        }
    }
    line.len()
}

fn full_stop_ends(before: &str, next: &str) -> bool {
    if before.ends_with(']') {
        return true;
    }
    let word = before
        .rsplit(|c: char| !c.is_alphanumeric() && c != '.')
        .next();
    let is_in = |list: &[&str]| {
        word.is_some_and(|word| list.iter().any(|known| known.eq_ignore_ascii_case(word)))
    };
    let before_number = next.starts_with(|c: char| c.is_ascii_digit());
    !(goes_on(next) || is_in(ABBREVIATIONS) || before_number && is_in(NUMBER_ABBREVIATIONS))
}

fn skip_punctuation(text: &str) -> &str {
    text.trim_start_matches(|c| is_terminator(c) || is_closer(c))
}

fn is_terminator(c: char) -> bool {
    if c.is_ascii() {
        return matches!(c, '.' | '!' | '?');
    }
    let nearest = TERMINATORS.get(TERMINATORS.partition_point(|range| range.end() < c));
    nearest.is_some_and(|range| range.start() <= c)
}

fn is_closer(c: char) -> bool {
    matches!(
        c,
        '*' | '_' | '`' | ')' | '"' | '\'' | '”' | '’' | '»' | '」' | '』' | '）'
    )
}
