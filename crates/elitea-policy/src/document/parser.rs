//! Parser events to a tree, within budgets.

use std::borrow::Cow;

use foldhash::{HashMap, HashSet};
use granit_parser::{ErrorKind, Event, Parser, ScalarStyle, StrInput};

use super::DocumentError;
use super::node::{Entry, Kind, Node, Span};

/// The longest text that [`parse`] reads.
pub const MAX_BYTES: usize = 32 << 20;
/// The most keys and values in one text.
pub const MAX_NODES: usize = 1 << 21;
/// The most levels of lists and mappings.
pub const MAX_DEPTH: usize = 128;
/// The most keys and values that anchors and aliases may copy.
const MAX_ALIAS_NODES: usize = 1 << 18;
/// The most text that anchors and aliases may copy.
const MAX_ALIAS_BYTES: usize = 8 << 20;

const SYNTAX: &str = "SYNTAX_INVALID";
const TOO_LARGE: &str = "FILE_TOO_LARGE";

/// Reads every document in a YAML or JSON text.
///
/// # Errors
/// `SYNTAX_INVALID`, or `FILE_TOO_LARGE` past one of this module's limits.
pub fn parse(text: &str) -> Result<Vec<Node<'_>>, DocumentError> {
    parse_with(text, Tags::Ignored)
}

/// What becomes of a tag, such as `!include`, that only another program gives a meaning.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Tags {
    Ignored,
    Refused,
}

pub(super) fn parse_with(text: &str, tags: Tags) -> Result<Vec<Node<'_>>, DocumentError> {
    let mut builder = Builder {
        text,
        tags,
        events: Parser::new_from_str(text),
        anchors: HashMap::default(),
        nodes: 0,
        copied_nodes: 0,
        copied_bytes: 0,
    };
    if text.len() > MAX_BYTES {
        let problem = format!("the file is larger than {} MiB", MAX_BYTES >> 20);
        return Err(builder.error(TOO_LARGE, problem, Span::default()));
    }
    let mut documents = Vec::new();
    while let Some(root) = builder.node(0)? {
        documents.push(root);
    }
    Ok(documents)
}

struct Builder<'a> {
    text: &'a str,
    tags: Tags,
    events: Parser<'a, StrInput<'a>>,
    anchors: HashMap<usize, Node<'a>>,
    nodes: usize,
    copied_nodes: usize,
    copied_bytes: usize,
}

impl<'a> Builder<'a> {
    /// The next value, or `None` at the end of the collection or text that holds it.
    fn node(&mut self, depth: usize) -> Result<Option<Node<'a>>, DocumentError> {
        let (mut span, kind, anchor_id) = loop {
            let Some((event, span)) = self.event()? else {
                return Ok(None);
            };
            if self.tags == Tags::Refused
                && event.tag().is_some_and(|tag| !tag.is_yaml_core_schema())
            {
                let problem =
                    "a tag such as `!include` has no meaning here; write the value itself";
                return Err(self.error(SYNTAX, problem, span));
            }
            break match event {
                Event::Scalar {
                    value,
                    style,
                    anchor_id,
                    tag,
                    ..
                } => {
                    let is_string = tag.is_some_and(|tag| tag.is_yaml_core_schema_tag("str"));
                    if matches!(style, ScalarStyle::Plain { .. }) && !is_string {
                        (span, Kind::Plain(value), anchor_id)
                    } else {
                        (span, Kind::Quoted(value), anchor_id)
                    }
                }
                Event::SequenceStart { anchor_id, .. } => {
                    (span, Kind::List(self.items(depth + 1, span)?), anchor_id)
                }
                Event::MappingStart { anchor_id, .. } => {
                    (span, self.mapping(depth + 1, span)?, anchor_id)
                }
                Event::Alias { anchor_id, .. } => {
                    return self.alias(anchor_id, depth, span).map(Some);
                }
                Event::SequenceEnd { .. } | Event::MappingEnd { .. } => return Ok(None),
                _ => continue,
            };
        };
        self.nodes += 1;
        if self.nodes > MAX_NODES {
            let problem = format!("the file holds more than {MAX_NODES} values");
            return Err(self.error(TOO_LARGE, problem, span));
        }
        let last = match &kind {
            Kind::List(items) => items.last(),
            Kind::Mapping(entries) => entries.last().map(|entry| &entry.value),
            Kind::Plain(_) | Kind::Quoted(_) => None,
        };
        span.end = last.map_or(span.end, |last| last.span.end.max(span.end));
        let node = Node { span, kind };
        if anchor_id != 0 {
            self.charge_copy(&node, depth, span)?;
            self.anchors.insert(anchor_id, node.clone());
        }
        Ok(Some(node))
    }

    fn event(&mut self) -> Result<Option<(Event<'a>, Span)>, DocumentError> {
        match self.events.next_event() {
            None => Ok(None),
            Some(Ok((event, span))) => {
                let std::ops::Range { start, end } = span.byte_range().unwrap_or_default();
                Ok(Some((event, Span { start, end })))
            }
            Some(Err(error)) => {
                let start = error.marker().byte_offset().unwrap_or_default();
                let span = Span { start, end: start };
                Err(match error.kind() {
                    ErrorKind::RecursionLimitExceeded => self.too_deep(span),
                    _ => self.error(SYNTAX, error.info(), span),
                })
            }
        }
    }

    fn items(&mut self, depth: usize, span: Span) -> Result<Vec<Node<'a>>, DocumentError> {
        self.check_depth(depth, span)?;
        std::iter::from_fn(|| self.node(depth).transpose()).collect()
    }

    fn mapping(&mut self, depth: usize, span: Span) -> Result<Kind<'a>, DocumentError> {
        self.check_depth(depth, span)?;
        let (mut entries, mut merges) = (Vec::new(), Vec::new());
        while let Some(key) = self.node(depth)? {
            let Some(value) = self.node(depth)? else {
                break;
            };
            let key_span = key.span;
            let key = match key.kind {
                Kind::Plain(key) if key == "<<" => {
                    merges.push((key_span, self.merge_sources(value)?));
                    continue;
                }
                Kind::Plain(key) | Kind::Quoted(key) => key,
                Kind::List(_) | Kind::Mapping(_) => Cow::default(),
            };
            entries.push(Entry {
                key,
                key_span,
                value,
            });
        }
        if !merges.is_empty() {
            merge(&mut entries, merges);
        }
        Ok(Kind::Mapping(entries))
    }

    fn merge_sources(&self, value: Node<'a>) -> Result<Sources<'a>, DocumentError> {
        let sources = match value.kind {
            Kind::List(sources) => sources,
            _ => vec![value],
        };
        let mut merged = Vec::new();
        for source in sources {
            let Kind::Mapping(entries) = source.kind else {
                let problem = "`<<` takes a mapping or a list of mappings";
                return Err(self.error(SYNTAX, problem, source.span));
            };
            merged.push(entries);
        }
        Ok(merged)
    }

    fn alias(&mut self, id: usize, depth: usize, span: Span) -> Result<Node<'a>, DocumentError> {
        let mut node = self.anchors.get(&id).cloned().ok_or_else(|| {
            self.error(SYNTAX, "an alias cannot stand inside its own anchor", span)
        })?;
        self.charge_copy(&node, depth, span)?;
        place(&mut node, span);
        Ok(node)
    }

    fn charge_copy(&mut self, node: &Node, depth: usize, span: Span) -> Result<(), DocumentError> {
        let extent = node.extent();
        self.check_depth(depth + extent.depth, span)?;
        self.copied_nodes += extent.nodes;
        self.copied_bytes += extent.scalar_bytes;
        if self.copied_nodes > MAX_ALIAS_NODES || self.copied_bytes > MAX_ALIAS_BYTES {
            let mib = MAX_ALIAS_BYTES >> 20;
            let problem =
                format!("aliases expand to more than {MAX_ALIAS_NODES} values or {mib} MiB");
            return Err(self.error(TOO_LARGE, problem, span));
        }
        Ok(())
    }

    fn check_depth(&self, depth: usize, span: Span) -> Result<(), DocumentError> {
        if depth > MAX_DEPTH {
            return Err(self.too_deep(span));
        }
        Ok(())
    }

    fn too_deep(&self, span: Span) -> DocumentError {
        let problem = format!("the file nests deeper than {MAX_DEPTH} levels");
        self.error(TOO_LARGE, problem, span)
    }

    fn error(&self, code: &'static str, problem: impl Into<String>, span: Span) -> DocumentError {
        DocumentError::new(code, problem, self.text, span)
    }
}

/// The entries of each mapping that one `<<` names.
type Sources<'a> = Vec<Vec<Entry<'a>>>;

/// A mapping's own keys win, then those of the last `<<`, then of the earliest mapping in its list.
fn merge<'a>(entries: &mut Vec<Entry<'a>>, merges: Vec<(Span, Sources<'a>)>) {
    let mut merged = Vec::new();
    // Readers disagree on which of two `<<` wins, so they stay to be listed as duplicate keys.
    if merges.len() > 1 {
        merged.extend(merges.iter().map(|&(span, _)| Entry {
            key: "<<".into(),
            key_span: span,
            value: Node {
                span,
                kind: Kind::Plain("".into()),
            },
        }));
    }
    let mut taken: HashSet<_> = entries.iter().map(|entry| entry.key.clone()).collect();
    for mut source in merges.into_iter().rev().flat_map(|(_, sources)| sources) {
        source.retain(|entry| !taken.contains(&entry.key));
        taken.extend(source.iter().map(|entry| entry.key.clone()));
        merged.append(&mut source);
    }
    entries.splice(..0, merged);
}

/// Moves a copied tree to the alias that uses it.
fn place(node: &mut Node<'_>, span: Span) {
    node.span = span;
    match &mut node.kind {
        Kind::List(items) => items.iter_mut().for_each(|item| place(item, span)),
        Kind::Mapping(entries) => {
            for entry in entries {
                entry.key_span = span;
                place(&mut entry.value, span);
            }
        }
        Kind::Plain(_) | Kind::Quoted(_) => {}
    }
}
