//! Finding the text in a tool's JSON arguments, and marking it without touching anything else.

use std::fmt;

use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Result, Value, json};

use super::marker::Marker;

const EMPTY_STRING: &str = r#""""#;

/// Where a tool has text: `body`, `comments[].text`, or `issue_json#/fields/description`.
#[derive(Debug, Deserialize)]
#[serde(from = "String")]
pub(super) struct Place {
    steps: Vec<Step>,
    /// A field of a document gets the marker even when it is empty or absent.
    is_in_document: bool,
}

#[derive(Debug)]
enum Step {
    Field(String),
    EachItem,
}

impl From<String> for Place {
    fn from(written: String) -> Self {
        let (parameter, pointer) = written.split_once('#').unwrap_or((&written, ""));
        let mut steps = Vec::new();
        for name in parameter.split("[].") {
            steps.extend((!steps.is_empty()).then_some(Step::EachItem));
            steps.push(Step::Field(name.to_owned()));
        }
        let unescape = |token: &str| token.replace("~1", "/").replace("~0", "~");
        steps.extend(pointer.split('/').skip(1).map(unescape).map(Step::Field));
        Self {
            steps,
            is_in_document: !pointer.is_empty(),
        }
    }
}

impl Place {
    /// `arguments`, a JSON object, with the marker at this place, or `None` if nothing changes.
    pub(super) fn mark(&self, arguments: &str, marker: &Marker) -> Result<Option<String>> {
        let members = serde_json::from_str(arguments)?;
        let walk = Walk {
            marker,
            is_in_document: self.is_in_document,
        };
        walk.object(arguments, members, &self.steps)
    }
}

/// Each method takes the text of one JSON value, and returns its new text if that differs.
struct Walk<'a> {
    marker: &'a Marker<'a>,
    is_in_document: bool,
}

impl Walk<'_> {
    fn value(&self, json: &str, steps: &[Step]) -> Result<Option<String>> {
        match (json.as_bytes().first(), steps) {
            (Some(b'"'), []) => self.text(json),
            (Some(b'n'), []) => self.text(EMPTY_STRING),
            (Some(b'{'), []) => self.atlassian_document(json),
            (Some(b'"'), _) => self.embedded(&serde_json::from_str::<String>(json)?, steps),
            (Some(b'{'), _) => self.object(json, serde_json::from_str(json)?, steps),
            (Some(b'['), [Step::EachItem, steps @ ..]) => {
                let items: Vec<&RawValue> = serde_json::from_str(json)?;
                rewrite(json, items, |item| self.value(item, steps))
            }
            _ => Ok(None),
        }
    }

    fn text(&self, json: &str) -> Result<Option<String>> {
        let text: String = serde_json::from_str(json)?;
        let (body, whitespace) = text.split_at(text.trim_end().len());
        let is_wanted = !body.is_empty() || self.is_in_document;
        let Some(ending) = is_wanted.then(|| self.marker.ending_for(body)).flatten() else {
            return Ok(None);
        };
        let unclosed = whitespace
            .chars()
            .rfold(&json[..json.len() - 1], without_last);
        Ok(Some(
            [unclosed, &serde_json::to_string(&ending)?[1..]].concat(),
        ))
    }

    /// A string that holds a JSON document. One that does not is left for the tool to refuse.
    fn embedded(&self, document: &str, steps: &[Step]) -> Result<Option<String>> {
        let root = serde_json::from_str::<&RawValue>(document).ok();
        let root = root.filter(|root| !root.get().starts_with('"'));
        let marked = rewrite(document, root, |root| self.value(root, steps))?;
        marked.as_ref().map(serde_json::to_string).transpose()
    }

    fn object(&self, json: &str, members: Members, steps: &[Step]) -> Result<Option<String>> {
        let [Step::Field(name), steps @ ..] = steps else {
            return Ok(None);
        };
        if self.is_in_document && steps.is_empty() && members.named(name).next().is_none() {
            let member = self
                .text(EMPTY_STRING)?
                .map(|text| format!("{}:{text}", json!(name)));
            return Ok(member.map(|member| append(json, &member)));
        }
        // Readers disagree on which of two equal keys counts, so each is marked.
        rewrite(json, members.named(name), |value| self.value(value, steps))
    }

    fn atlassian_document(&self, json: &str) -> Result<Option<String>> {
        let members: Members = serde_json::from_str(json)?;
        let is_doc = |kind: &RawValue| {
            serde_json::from_str::<Value>(kind.get()).is_ok_and(|kind| kind == "doc")
        };
        if !members.named("type").any(is_doc) {
            return Ok(None);
        }
        let lists = members
            .named("content")
            .filter(|content| content.get().starts_with('['));
        rewrite(json, lists, |content| {
            let nodes: Vec<&RawValue> = serde_json::from_str(content)?;
            if nodes
                .last()
                .and_then(|node| paragraph_text(node))
                .is_some_and(|text| text.trim() == self.marker.text)
            {
                return Ok(None);
            }
            let text = json!(self.marker.text);
            let paragraph =
                format!(r#"{{"type":"paragraph","content":[{{"type":"text","text":{text}}}]}}"#);
            Ok(Some(append(content, &paragraph)))
        })
    }
}

/// A JSON string up to its `last` character, which is whitespace and may be written as an escape.
fn without_last(unclosed: &str, last: char) -> &str {
    let before_escape = || Some(unclosed.rsplit_once('\\')?.0);
    unclosed
        .strip_suffix(last)
        .or_else(before_escape)
        .unwrap_or(unclosed)
}

/// The joined text of an Atlassian node, if it is a paragraph.
fn paragraph_text(node: &RawValue) -> Option<String> {
    let node: Value = serde_json::from_str(node.get()).ok()?;
    let parts = node.get("content")?.as_array()?.iter();
    let text = parts.filter_map(|part| part.get("text")?.as_str());
    (node.get("type")? == "paragraph").then(|| text.collect())
}

/// `json` with each of `values`, which are borrowed from it in order, replaced as `change` says.
fn rewrite<'a>(
    json: &'a str,
    values: impl IntoIterator<Item = &'a RawValue>,
    change: impl Fn(&str) -> Result<Option<String>>,
) -> Result<Option<String>> {
    let mut rewritten = String::new();
    let mut copied = 0;
    for value in values.into_iter().map(RawValue::get) {
        if let Some(changed) = change(value)? {
            let start = value.as_ptr().addr() - json.as_ptr().addr();
            rewritten.reserve(json.len() - copied - value.len() + changed.len());
            rewritten.extend([&json[copied..start], &changed]);
            copied = start + value.len();
        }
    }
    Ok((!rewritten.is_empty()).then(|| rewritten + &json[copied..]))
}

/// The JSON object or list `container` with `last` added at its end.
fn append(container: &str, last: &str) -> String {
    let inside = container[..container.len() - 1].trim_end();
    let comma = if inside.len() == 1 { "" } else { "," };
    [inside, comma, last, &container[inside.len()..]].concat()
}

/// The members of a JSON object in order, repeated keys included.
struct Members<'a>(Vec<(String, &'a RawValue)>);

impl<'a> Members<'a> {
    fn named(&self, name: &str) -> impl Iterator<Item = &'a RawValue> {
        let matching = self.0.iter().filter(move |(key, _)| key == name);
        matching.map(|&(_, value)| value)
    }
}

impl<'de> Deserialize<'de> for Members<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Members<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> std::result::Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}
