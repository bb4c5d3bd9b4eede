//! Printing. Text from files stays text, in a terminal and in a CI log.

use std::borrow::Cow;
use std::io::{self, BufWriter, ErrorKind, Write};

use crate::Failure;

/// `text` on one line, with nothing in it that a terminal or a CI runner would act on.
pub(crate) fn escape(text: &str) -> Cow<'_, str> {
    let is_active = |c: char| {
        let reorders = matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        c.is_control() || reorders
    };
    if !text.contains(is_active) && !text.contains("##") {
        return text.into();
    }
    let mut safe = String::new();
    for c in text.chars() {
        if is_active(c) {
            safe.extend(c.escape_default());
            continue;
        }
        // GitHub and Azure runners take these for a command anywhere in a line.
        if c == '[' && (safe.ends_with("##") || safe.ends_with("##vso")) {
            safe.push('\\');
        }
        safe.push(c);
    }
    safe.into()
}

/// Lets `write` print to standard output.
///
/// A reader that has gone away, as `head` does, is no failure: the exit status still tells.
pub(crate) fn print_with(
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), Failure> {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(Failure::new(
            "OUTPUT_FAILED",
            format!("cannot write to standard output: {error}"),
        )),
        _ => Ok(()),
    }
}

/// Prints `text` as it is; the caller escapes what came from a file.
pub(crate) fn print(text: &str) -> Result<(), Failure> {
    print_with(|out| out.write_all(text.as_bytes()))
}

/// Prints each line of `text`, escaped.
pub(crate) fn print_lines(text: &str) -> Result<(), Failure> {
    print_with(|out| {
        text.lines()
            .try_for_each(|line| writeln!(out, "{}", escape(line)))
    })
}

/// Prints `value` as JSON and a line break.
pub(crate) fn print_json(value: &impl serde::Serialize) -> Result<(), Failure> {
    print_with(|out| {
        serde_json::to_writer_pretty(&mut *out, value)?;
        writeln!(out)
    })
}

/// Whether standard output shows colours. `NO_COLOR` and `CLICOLOR_FORCE` are honoured.
pub(crate) fn has_colours() -> bool {
    anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never
}

/// Prints one line on standard error.
pub(crate) fn complain(message: &str) {
    // With that stream closed, there is nowhere left to say so.
    let _ = writeln!(
        io::stderr(),
        "error: {}",
        escape(&elitea_policy::guardrail::mask_secrets(message))
    );
}
