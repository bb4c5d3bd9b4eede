//! The named formats `markdown` and `csv`. Each check gives the failure, if there is one.

use super::Validation;

/// A run of three or more backticks or tildes at the start of `text`, and what follows it.
fn fence(text: &str) -> Option<(&str, &str)> {
    let mark = text
        .chars()
        .next()
        .filter(|mark| matches!(mark, '`' | '~'))?;
    let rest = text.trim_start_matches(mark);
    let run = &text[..text.len() - rest.len()];
    // With a further backtick on the line, it is inline code.
    (run.len() >= 3 && !(mark == '`' && rest.contains('`'))).then_some((run, rest))
}

fn without_list_marker(line: &str) -> &str {
    let after_digits = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let numbered = after_digits.len() < line.len();
    let markers: &[char] = if numbered {
        &['.', ')']
    } else {
        &['-', '*', '+']
    };
    let item = after_digits
        .strip_prefix(markers)
        .filter(|item| item.starts_with(' '));
    item.map_or(line, str::trim_start)
}

pub(super) fn has_fence(answer: &str) -> bool {
    answer
        .lines()
        .any(|line| line.trim_start().starts_with("```") || fence(line.trim()).is_some())
}

pub(super) fn markdown(answer: &str) -> Option<Validation> {
    let mut open: Option<(&str, usize)> = None;
    for (line, number) in answer.lines().map(str::trim).zip(1..) {
        open = match open {
            None => fence(without_list_marker(line)).map(|(run, _)| (run, number)),
            Some((opener, _)) => {
                let closes = |(run, rest): (&str, &str)| rest.is_empty() && run.starts_with(opener);
                open.filter(|_| !fence(line).is_some_and(closes))
            }
        };
    }
    let (_, line) = open?;
    let problem = format!("the code fence that opens on line {line} is never closed");
    Some(Validation::failed("markdown", problem))
}

/// The `csv` crate repairs bad quoting and skips blank lines, which are the faults to find here.
pub(super) fn csv(answer: &str) -> Option<Validation> {
    let text = answer.trim_end_matches(['\r', '\n']);
    let (at, problem) = csv_rows(text.as_bytes()).err()?;
    let before = &text[..at];
    let line = 1 + before.matches(['\r', '\n']).count() - before.matches("\r\n").count();
    Some(Validation::failed(
        "csv",
        format!("line {line} is not valid CSV: {problem}"),
    ))
}

fn csv_rows(bytes: &[u8]) -> Result<(), (usize, String)> {
    let (mut at, mut row_start, mut fields) = (0, 0, 0);
    let mut first_row = None;
    loop {
        at = csv_field_end(bytes, at).map_err(|(at, problem)| (at, problem.to_owned()))?;
        fields += 1;
        let separator = match bytes.get(at..).unwrap_or_default() {
            [b',', ..] => {
                at += 1;
                continue;
            }
            [b'\r', b'\n', ..] => 2,
            [b'\r' | b'\n', ..] => 1,
            [] => 0,
            _ => return Err((at, "text follows a closing quote".to_owned())),
        };
        let expected = *first_row.get_or_insert(fields);
        if fields != expected {
            let problem = format!("the first row has {expected} fields and this one has {fields}");
            return Err((row_start, problem));
        }
        if separator == 0 {
            return Ok(());
        }
        at += separator;
        (row_start, fields) = (at, 0);
    }
}

fn csv_field_end(bytes: &[u8], start: usize) -> Result<usize, (usize, &'static str)> {
    let from = |at: usize| bytes.get(at..).unwrap_or_default();
    let mut at = start;
    // A doubled quote reads as one quoted part ending and the next beginning.
    while bytes.get(at) == Some(&b'"') {
        let length = memchr::memchr(b'"', from(at + 1));
        at += length.ok_or((start, "a quoted field is never closed"))? + 2;
    }
    if at > start {
        return Ok(at);
    }
    let plain = from(at)
        .iter()
        .take_while(|byte| !matches!(byte, b',' | b'"' | b'\r' | b'\n'));
    at += plain.count();
    match bytes.get(at) {
        Some(b'"') => Err((at, "a quote stands inside a field that is not quoted")),
        _ => Ok(at),
    }
}
