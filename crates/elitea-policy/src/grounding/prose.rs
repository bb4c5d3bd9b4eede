//! The running text of a Markdown answer.

use std::ops::Range;
use std::sync::LazyLock;

use pulldown_cmark::{Event, LinkType, Options, Parser, Tag, TagEnd};
use regex::Regex;

/// Stands in for inline markup: part of its sentence, but no word.
const MARKUP: u8 = b'*';
/// Stands in for inline code: a word that can open a sentence and holds no marker or full stop.
const CODE: u8 = b'X';

#[expect(clippy::unwrap_used, reason = "the pattern is a constant")]
static HTML_MARKUP: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?s)<!--.*?(?:-->|$)|</?[A-Za-z][^<>]*>").unwrap());

/// `answer` with everything but its running text blanked, so that each byte keeps its offset. No
/// sentence crosses a line break of the result.
pub(super) fn of(answer: &str) -> String {
    let blank = |byte| {
        if matches!(byte, b'\n' | b'\r') {
            b'\n'
        } else {
            b' '
        }
    };
    let mut prose = Prose {
        answer,
        bytes: answer.bytes().map(blank).collect(),
        filled_to: 0,
    };
    let body = answer.trim_start_matches('\u{FEFF}');
    let skipped = answer.len() - body.len();
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_TASKLISTS | Options::ENABLE_STRIKETHROUGH;
    let mut ignored_to = 0;
    for (event, range) in Parser::new_ext(body, options).into_offset_iter() {
        let range = range.start + skipped..range.end + skipped;
        if range.start < ignored_to {
            continue;
        }
        match event {
            Event::Start(
                Tag::Heading { .. } | Tag::CodeBlock(_) | Tag::Table(_) | Tag::Image { .. },
            ) => {
                ignored_to = range.end;
            }
            // A list of definitions such as `[1]: https://…` turns `[1]` into a link, but it still cites.
            Event::Start(Tag::Link {
                link_type: LinkType::Shortcut | LinkType::Reference,
                ..
            })
            | Event::Text(_) => prose.copy(range),
            Event::Start(Tag::Link { .. } | Tag::Emphasis | Tag::Strong | Tag::Strikethrough)
            | Event::InlineHtml(_) => prose.markup(range),
            Event::Code(_) => prose.fill(range, CODE),
            Event::SoftBreak | Event::HardBreak => prose.line_break(range),
            Event::End(TagEnd::HtmlBlock) => prose.html(range),
            _ => {}
        }
    }
    // Every range starts and ends at a character boundary.
    String::from_utf8(prose.bytes).unwrap_or_default()
}

struct Prose<'a> {
    answer: &'a str,
    bytes: Vec<u8>,
    filled_to: usize,
}

impl Prose<'_> {
    fn copy(&mut self, range: Range<usize>) {
        let source = self.answer.as_bytes().get(range.clone());
        if let Some((target, source)) = self.bytes.get_mut(range).zip(source) {
            target.copy_from_slice(source);
        }
    }

    fn fill(&mut self, range: Range<usize>, byte: u8) {
        self.bytes.get_mut(range).unwrap_or_default().fill(byte);
    }

    /// The text inside is copied over it later. Filling only the outermost keeps nesting linear.
    fn markup(&mut self, range: Range<usize>) {
        if range.start >= self.filled_to {
            self.filled_to = range.end;
            self.fill(range, MARKUP);
        }
    }

    /// A line that goes on in lower case was only wrapped.
    fn line_break(&mut self, range: Range<usize>) {
        let next_line = self.answer.get(range.end..).unwrap_or_default();
        let wrapped = super::sentence::goes_on(next_line.trim_start_matches([' ', '\t', '>']));
        self.fill(range, if wrapped { b' ' } else { b'\n' });
    }

    /// Models put whole answers inside tags such as `<answer>`, so the text between tags counts.
    fn html(&mut self, block: Range<usize>) {
        self.copy(block.clone());
        let html = self.answer.get(block.clone()).unwrap_or_default();
        for tag in HTML_MARKUP.find_iter(html) {
            self.fill(block.start + tag.start()..block.start + tag.end(), b' ');
        }
    }
}
