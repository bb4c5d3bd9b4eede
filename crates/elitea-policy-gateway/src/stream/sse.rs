//! Server-sent events, cut from a byte stream in bounded memory.

use std::borrow::Cow;

const BOM: &[u8] = b"\xef\xbb\xbf";
/// A buffer that grew beyond this for one event is given back afterwards.
const KEPT_CAPACITY: usize = 4096;

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("an event is larger than {} MiB", .0 >> 20)]
pub(crate) struct EventTooLarge(usize);

/// Cuts frames, each with the blank line that ends it. Every byte is scanned once.
#[derive(Debug)]
pub(crate) struct Decoder {
    limit: usize,
    buffer: Vec<u8>,
    frame_start: usize,
    line_start: usize,
    scanned: usize,
    /// The last line ended in a CR alone, so the next one will not end in CRLF.
    bare_cr: bool,
    started: bool,
}

/// The fields of one frame.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Event<'a> {
    pub(crate) name: Option<&'a str>,
    pub(crate) data: Option<Cow<'a, str>>,
    /// Comments and other fields, as whole lines.
    pub(crate) other_lines: Vec<&'a str>,
}

impl Decoder {
    pub(crate) fn new(limit: usize) -> Self {
        Self {
            limit,
            buffer: Vec::new(),
            frame_start: 0,
            line_start: 0,
            scanned: 0,
            bare_cr: false,
            started: false,
        }
    }

    pub(crate) fn push(&mut self, bytes: &[u8]) {
        self.buffer.extend_from_slice(bytes);
        if !self.started && (self.buffer.len() >= BOM.len() || !BOM.starts_with(&self.buffer)) {
            self.started = true;
            if self.buffer.starts_with(BOM) {
                self.buffer.drain(..BOM.len());
                self.scanned = 0;
            }
        }
    }

    pub(crate) fn bytes(&self) -> usize {
        self.buffer.len()
    }

    /// Ends the input. A last event that lacks its blank line still becomes a frame.
    pub(crate) fn close(&mut self) {
        if self.frame_start < self.buffer.len() {
            let ends_a_line = self.buffer.ends_with(b"\n");
            self.buffer
                .extend_from_slice(if ends_a_line { b"\n" } else { b"\n\n" });
        }
    }

    pub(crate) fn next_frame(&mut self) -> Result<Option<&[u8]>, EventTooLarge> {
        let end = self.find_blank_line();
        if end.unwrap_or(self.buffer.len()) - self.frame_start > self.limit {
            return Err(EventTooLarge(self.limit));
        }
        let Some(end) = end else {
            self.discard_read_frames();
            return Ok(None);
        };
        let start = std::mem::replace(&mut self.frame_start, end);
        Ok(self.buffer.get(start..end))
    }

    fn find_blank_line(&mut self) -> Option<usize> {
        loop {
            let rest = self.buffer.get(self.scanned..)?;
            let Some(found) = memchr::memchr2(b'\n', b'\r', rest) else {
                self.scanned = self.buffer.len();
                return None;
            };
            self.scanned += found;
            let is_blank = self.scanned == self.line_start;
            let ending = rest.get(found..)?;
            let length = match ending {
                [b'\r', b'\n', ..] => 2,
                // The LF of a CRLF may still be on its way.
                [b'\r'] if !(is_blank && self.bare_cr) => return None,
                _ => 1,
            };
            self.bare_cr = length == 1 && ending.starts_with(b"\r");
            self.scanned += length;
            self.line_start = self.scanned;
            if is_blank {
                return Some(self.scanned);
            }
        }
    }

    fn discard_read_frames(&mut self) {
        let read = std::mem::take(&mut self.frame_start);
        if read > 0 {
            self.buffer.drain(..read);
            self.buffer.shrink_to(KEPT_CAPACITY);
            self.line_start -= read;
            self.scanned -= read;
        }
    }
}

impl<'a> Event<'a> {
    pub(crate) fn parse(frame: &'a str) -> Self {
        let mut event = Self::default();
        for line in frame.split(['\r', '\n']).filter(|line| !line.is_empty()) {
            let (field, value) = line.split_once(':').unwrap_or((line, ""));
            let value = value.trim_prefix(' ');
            match (field, &mut event.data) {
                ("data", None) => event.data = Some(value.into()),
                ("data", Some(data)) => data.to_mut().extend(["\n", value]),
                ("event", _) if event.name.is_none() => event.name = Some(value),
                _ => event.other_lines.push(line),
            }
        }
        event
    }

    pub(crate) fn new(name: Option<&'a str>, data: String) -> Self {
        Self {
            name,
            data: Some(data.into()),
            other_lines: Vec::new(),
        }
    }

    pub(crate) fn write(&self, out: &mut String) {
        out.extend(self.other_lines.iter().flat_map(|line| [line, "\n"]));
        out.extend(self.name.iter().flat_map(|name| ["event: ", name, "\n"]));
        let data_lines = self.data.iter().flat_map(|data| data.split('\n'));
        out.extend(data_lines.flat_map(|line| ["data: ", line, "\n"]));
        out.push('\n');
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn frames(bytes: &[u8], chunk: usize) -> Vec<String> {
        let mut decoder = Decoder::new(1024);
        let mut frames = Vec::new();
        for piece in bytes.chunks(chunk).map(Some).chain([None]) {
            match piece {
                Some(piece) => decoder.push(piece),
                None => decoder.close(),
            }
            while let Some(frame) = decoder.next_frame().unwrap() {
                frames.push(String::from_utf8(frame.to_vec()).unwrap());
            }
        }
        frames
    }

    #[test]
    fn fields_are_read_as_the_standard_says() {
        let found = frames(
            "\u{feff}: hi\revent:x\r\ndata:  a\ndata\n\ndata: end".as_bytes(),
            1,
        );
        let event = Event::parse(&found[0]);
        assert_eq!(
            (event.name, event.data.as_deref()),
            (Some("x"), Some(" a\n"))
        );
        assert_eq!(event.other_lines, [": hi"]);
        assert_eq!(found[1], "data: end\n\n");
    }

    #[test]
    fn an_event_is_refused_one_byte_past_the_limit() {
        for (bytes, fits) in [
            (&b"data:abc\n\n"[..], true),
            (b"data:abcd\n\n", false),
            (b"data:abcdef", false),
        ] {
            let mut decoder = Decoder::new(10);
            decoder.push(bytes);
            assert_eq!(decoder.next_frame().is_ok(), fits);
        }
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

        #[test]
        fn any_chunking_gives_the_same_frames(
            lines in prop::collection::vec("[añ雪🦊: ]{0,5}", 1..6),
            ending in "\n|\r\n|\r",
            chunk in 1..9usize,
        ) {
            let sent: Vec<_> = lines.iter().map(|line| format!("data: {line}{ending}{ending}")).collect();
            prop_assert_eq!(frames(sent.concat().as_bytes(), chunk), sent);
        }
    }
}
