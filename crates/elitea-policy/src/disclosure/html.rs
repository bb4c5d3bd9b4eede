//! Keeping a marker visible at the end of an HTML text.

/// Ends a comment, a tag, or an attribute value in either kind of quotes; elsewhere it is a comment.
const ANY_TOKEN_CLOSER: &str = " <!-- ' \" -->";

/// Elements whose content is text up to their own end tag, whatever it looks like.
const RAW_TEXT: &[&str] = &[
    "iframe", "noembed", "noframes", "noscript", "script", "style", "textarea", "title", "xmp",
];
/// Elements whose content is not shown, or not at first.
const HIDING: &[&str] = &[
    "audio", "canvas", "datalist", "details", "dialog", "math", "meter", "object", "progress",
    "select", "svg", "template", "video",
];
/// Elements without content, which no attribute can make hide anything.
const VOID: &[&str] = &[
    "br", "col", "hr", "img", "input", "link", "meta", "source", "wbr",
];
/// Elements that end with their parent.
const OPTIONAL_END: &[&str] = &[
    "dd", "dt", "li", "option", "p", "tbody", "td", "th", "thead", "tr",
];

pub(super) fn paragraph(text: &str) -> String {
    let mut paragraph = String::from("<p>");
    for c in text.chars() {
        match c {
            '&' => paragraph.push_str("&amp;"),
            '<' => paragraph.push_str("&lt;"),
            '>' => paragraph.push_str("&gt;"),
            '"' => paragraph.push_str("&quot;"),
            '\'' => paragraph.push_str("&#39;"),
            _ => paragraph.push(c),
        }
    }
    paragraph + "</p>"
}

/// What to append to `html` so that a paragraph after it is shown.
pub(super) fn closers(html: &str) -> String {
    let mut open = OpenElements::default();
    let mut rest = Some(html);
    while let Some((_, markup)) = rest.and_then(|text| text.split_once('<')) {
        rest = open.read(markup);
    }
    let mut closers = String::from(if rest.is_none() { ANY_TOKEN_CLOSER } else { "" });
    for name in open.0.iter().rev() {
        closers.extend(["</", name, ">"]);
    }
    closers.make_ascii_lowercase();
    closers
}

/// The outermost open element that can hide text, then those open inside it, which can keep its
/// end tag from taking effect. An end tag out of order is ignored: a spare closer does no harm.
#[derive(Default)]
struct OpenElements<'a>(Vec<&'a str>);

impl<'a> OpenElements<'a> {
    /// Reads what follows a `<`. Returns the text after it, or `None` if it never ends.
    fn read(&mut self, markup: &'a str) -> Option<&'a str> {
        if let Some(comment) = markup.strip_prefix("!--") {
            return after_comment(comment);
        }
        let end_tag = markup.strip_prefix('/');
        let tag = end_tag.unwrap_or(markup);
        if !tag.starts_with(|c: char| c.is_ascii_alphabetic()) {
            return match markup.starts_with(['!', '?', '/']) {
                true => markup.split_once('>').map(|(_, rest)| rest),
                false => Some(markup),
            };
        }
        let (name, from_attributes) = tag.split_at(tag.find(ends_name).unwrap_or(tag.len()));
        let rest = after_tag(from_attributes);
        if end_tag.is_some() {
            self.0
                .pop_if(|innermost| innermost.eq_ignore_ascii_case(name));
            return rest;
        }
        let attributes = &from_attributes[..from_attributes.len() - rest.map_or(0, str::len)];
        let rest = match is_among(name, RAW_TEXT) {
            true => rest.map(|text| from_end_tag(text, name)),
            false => rest,
        };
        let is_inside = !self.0.is_empty() && !is_among(name, OPTIONAL_END);
        if !is_among(name, VOID) && (is_inside || can_hide(name, attributes)) {
            self.0.push(name);
        }
        rest
    }
}

fn is_among(name: &str, elements: &[&str]) -> bool {
    elements.iter().any(|it| it.eq_ignore_ascii_case(name))
}

fn can_hide(name: &str, attributes: &str) -> bool {
    let is_styled = || {
        let attributes = attributes.to_ascii_lowercase();
        ["hidden", "style", "popover"]
            .iter()
            .any(|word| attributes.contains(word))
    };
    is_among(name, RAW_TEXT) || is_among(name, HIDING) || is_styled()
}

fn ends_name(c: char) -> bool {
    c.is_ascii_whitespace() || matches!(c, '/' | '>')
}

fn after_comment(comment: &str) -> Option<&str> {
    let empty = comment.strip_prefix('>').or(comment.strip_prefix("->"));
    empty.or_else(|| {
        let mut ends = comment
            .match_indices('>')
            .map(|(at, _)| comment.split_at(at + 1));
        let end = ends.find(|(inside, _)| inside.ends_with("-->") || inside.ends_with("--!>"));
        end.map(|(_, rest)| rest)
    })
}

fn after_tag(mut rest: &str) -> Option<&str> {
    loop {
        let mut name = rest
            .trim_start_matches(|c| c != '>' && ends_name(c))
            .chars();
        // Any other character starts an attribute's name, even `=`.
        if name.next()? == '>' {
            return Some(name.as_str());
        }
        rest = name
            .as_str()
            .trim_start_matches(|c| c != '=' && !ends_name(c))
            .trim_ascii_start();
        let Some(value) = rest.strip_prefix('=').map(str::trim_ascii_start) else {
            continue;
        };
        rest = match value.chars().next()? {
            quote @ ('"' | '\'') => value[1..].split_once(quote)?.1,
            _ => &value[value.find(|c: char| c.is_ascii_whitespace() || c == '>')?..],
        };
    }
}

/// Skips the content of a raw text element.
fn from_end_tag<'a>(text: &'a str, name: &str) -> &'a str {
    let is_end_tag = |tag: &&str| {
        let named = tag[2..].split_at_checked(name.len());
        named.is_some_and(|(found, rest)| {
            found.eq_ignore_ascii_case(name) && rest.starts_with(ends_name)
        })
    };
    let mut tags = text.match_indices("</").map(|(at, _)| &text[at..]);
    tags.find(is_end_tag).unwrap_or_default()
}
