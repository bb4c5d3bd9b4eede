//! Front matter and body.

use elitea_policy::document::Span;

use crate::Draft;
use crate::rules::code;

/// The text up to the end of the front matter, so that its offsets are the file's, and the body.
/// `None` if there is no front matter.
pub(super) fn split(text: &str) -> Result<Option<(&str, Span)>, Box<Draft>> {
    let refuse = |start, message| Err(fault(start, message));
    let is_fence = |text: &str| {
        text.split(['\n', '\r'])
            .next()
            .is_some_and(|line| line.trim_end() == "---")
    };
    if !is_fence(text) {
        let trimmed = text.trim_start();
        if is_fence(trimmed) {
            return refuse(
                text.len() - trimmed.len(),
                "front matter must start on the first line",
            );
        }
        return Ok(None);
    }
    let Some(end) = end_of_front_matter(text.as_bytes()) else {
        return refuse(0, "this front matter has no closing `---` line");
    };
    let (front_matter, rest) = text.split_at(end);
    let start = end + rest.find(['\n', '\r']).unwrap_or(rest.len());
    Ok(Some((
        front_matter,
        Span {
            start,
            end: text.len(),
        },
    )))
}

/// The start of the first line after the first that begins with `---`.
pub(super) fn end_of_front_matter(bytes: &[u8]) -> Option<usize> {
    let starts = memchr::memchr2_iter(b'\n', b'\r', bytes).map(|at| at + 1);
    starts
        .into_iter()
        .find(|&start| bytes.get(start..start + 3) == Some(b"---"))
}

/// A fault in the fence that stands, or should stand, at `start`.
pub(super) fn fault(start: usize, message: &str) -> Box<Draft> {
    let span = Span {
        start,
        end: start + 3,
    };
    Box::new(Draft::error(code::AGENT_FILE_INVALID, span, message).because("front_matter"))
}
