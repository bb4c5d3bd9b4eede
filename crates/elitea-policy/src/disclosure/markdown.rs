//! Keeping a marker visible at the end of a Markdown text.

use std::borrow::Cow;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

use super::html;
use super::settings::is_visible;

/// The HTML blocks that a blank line does not end: how each starts, and what does end it.
const LONG_HTML_BLOCKS: [(&str, &str); 8] = [
    ("<!--", "-->"),
    ("<?", "?>"),
    ("<![CDATA[", "]]>"),
    ("<!", ">"),
    ("<pre", "</pre>"),
    ("<script", "</script>"),
    ("<style", "</style>"),
    ("<textarea", "</textarea>"),
];

/// What to append to `body` so that a paragraph after it is shown as a paragraph.
pub(super) fn closers(body: &str) -> String {
    let mut signs = memchr::memchr3_iter(b'<', b'`', b'~', body.as_bytes());
    if !signs.any(|at| {
        ["<", "```", "~~~"]
            .iter()
            .any(|opener| body[at..].starts_with(opener))
    }) {
        return String::new();
    }
    // A block that takes in this last paragraph would take in the marker.
    let probe = with_plain_line_ends([body, "\n\nx"].concat());
    let mut closers = String::new();
    let mut raw_html = String::new();
    let mut events = Parser::new(&probe).into_offset_iter().peekable();
    while let Some((event, range)) = events.next() {
        let swallows = range.end == probe.len();
        let source = probe.get(range).unwrap_or_default().trim_start();
        match event {
            Event::Html(html) | Event::InlineHtml(html) => raw_html.push_str(&html),
            Event::End(TagEnd::HtmlBlock) if swallows => {
                let closer = html_block_closer(source);
                raw_html.extend(["\n", closer]);
                closers.extend(["\n", closer]);
            }
            Event::End(TagEnd::HtmlBlock) => match events.peek() {
                Some((Event::Start(Tag::HtmlBlock), _)) => {}
                // Anything else is rendered with a tag, which ends an unfinished one.
                _ => raw_html.push_str("\n<p>"),
            },
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) if swallows => {
                let fence = source.chars().next();
                closers.push('\n');
                closers.extend(source.chars().take_while(|&c| Some(c) == fence));
            }
            _ => {}
        }
    }
    close_html(&raw_html, &mut closers);
    // A quote in the prose ends an open attribute value in some renderers, and not in others.
    if raw_html.contains(['"', '\'']) || closers.contains('"') {
        let (closed, mut page) = (
            with_plain_line_ends([body, &closers].concat()),
            String::new(),
        );
        pulldown_cmark::html::push_html(&mut page, Parser::new(&closed));
        close_html(&page, &mut closers);
    }
    closers
}

/// The parser does not end a line at a lone CR in every kind of block; other renderers do.
fn with_plain_line_ends(text: String) -> String {
    match text.contains('\r') {
        true => text.replace("\r\n", "\n").replace('\r', "\n"),
        false => text,
    }
}

fn close_html(page: &str, closers: &mut String) {
    let html_closers = html::closers(page);
    if !html_closers.is_empty() {
        // The empty comment makes the line an HTML block, which is passed on as it is.
        closers.extend(["\n\n<!-- -->", &html_closers]);
    }
}

fn html_block_closer(block: &str) -> &'static str {
    let opens = |opener: &str| {
        let start = block.get(..opener.len());
        start.is_some_and(|start| start.eq_ignore_ascii_case(opener))
    };
    let kind = LONG_HTML_BLOCKS.iter().find(|(opener, _)| opens(opener));
    kind.map_or("", |(_, closer)| closer)
}

/// A marker text may use Markdown, such as a link. If that would hide it, it is escaped instead.
pub(super) fn literal(text: &str) -> Cow<'_, str> {
    if !text.contains(['<', '[', '`', '~', '&']) || shows_words(text) {
        return text.into();
    }
    let mut escaped = String::new();
    for c in text.chars() {
        escaped.extend(c.is_ascii_punctuation().then_some('\\'));
        escaped.push(c);
    }
    escaped.into()
}

fn shows_words(text: &str) -> bool {
    let mut shows_words = false;
    for event in Parser::new(text) {
        match event {
            Event::Text(words) | Event::Code(words) => shows_words |= is_visible(&words),
            Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Image { .. }) => {
                return false;
            }
            _ => {}
        }
    }
    shows_words
}
