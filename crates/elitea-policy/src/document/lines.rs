//! From a byte offset to a line and a column.

/// Characters are counted ahead of time at each multiple of this many bytes.
const BLOCK: usize = 1024;

/// A line and a column, both from 1. Columns count characters, and a byte-order mark is none.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    /// The line.
    pub line: usize,
    /// The column.
    pub column: usize,
}

impl Position {
    /// Where the byte at `offset` of `text` stands. For many offsets, use [`Lines`].
    pub fn of(text: &str, offset: usize) -> Self {
        let (head, _) = text.split_at(text.ceil_char_boundary(offset.saturating_add(1)));
        Lines::new(head).position(head, offset)
    }
}

/// An index of one text, with which a position costs the same in a file or a line of any length.
#[derive(Debug)]
pub struct Lines {
    /// Of every line but the first.
    starts: Vec<usize>,
    first_start: usize,
    chars_before_block: Vec<usize>,
}

impl Lines {
    /// Indexes `text`, whose lines may end in LF, CRLF or CR.
    pub fn new(text: &str) -> Self {
        let bytes = text.as_bytes();
        let ends_line = |&at: &usize| bytes.get(at..at + 2) != Some(b"\r\n");
        let breaks = memchr::memchr2_iter(b'\n', b'\r', bytes).filter(ends_line);
        let totals = bytes.chunks(BLOCK).scan(0, |total, block| {
            *total += count_chars(block);
            Some(*total)
        });
        Self {
            starts: breaks.map(|at| at + 1).collect(),
            first_start: text.len() - text.trim_start_matches('\u{feff}').len(),
            chars_before_block: [0].into_iter().chain(totals).collect(),
        }
    }

    /// Where the byte at `offset` stands in `text`, the text that was indexed.
    pub fn position(&self, text: &str, offset: usize) -> Position {
        let chars_before = |offset: usize| {
            let block = offset / BLOCK;
            let rest = text.as_bytes().get(block * BLOCK..offset);
            let before = self.chars_before_block.get(block);
            before.copied().unwrap_or_default() + count_chars(rest.unwrap_or_default())
        };
        let offset = text.floor_char_boundary(offset);
        let (line, start) = self.line_of(offset);
        let column = chars_before(offset).saturating_sub(chars_before(start)) + 1;
        Position { line, column }
    }

    /// The number and the start of the line that holds `offset`.
    pub fn line_of(&self, offset: usize) -> (usize, usize) {
        let breaks = self.starts.partition_point(|&start| start <= offset);
        let start = breaks.checked_sub(1).and_then(|last| self.starts.get(last));
        (breaks + 1, start.copied().unwrap_or(self.first_start))
    }
}

fn count_chars(bytes: &[u8]) -> usize {
    bytes.iter().filter(|&&byte| byte & 0xC0 != 0x80).count()
}
