//! Finding the text in a tool's JSON arguments, and marking it without touching anything else.

use serde::Deserialize;

use super::marker::Marker;
use crate::json::{JsonError, JsonFault};
use crate::splice::{Edit, Edits, Json, Value, quoted};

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
    /// The changes that put the marker at this place in `arguments`.
    pub(super) fn edits(&self, arguments: Value, marker: &Marker) -> Result<Edits, JsonError> {
        self.walk(arguments, &self.steps, marker)
    }

    fn walk(&self, value: Value, steps: &[Step], marker: &Marker) -> Result<Edits, JsonError> {
        let edit = match (steps, value.as_str()) {
            ([], Some(text)) if self.is_in_document || !text.trim_end().is_empty() => {
                mark_text(value, text, marker)
            }
            ([], None) => mark_atlassian_document(value, marker),
            ([_, ..], Some(document)) => self
                .mark_embedded(document, steps, marker)?
                .map(|marked| value.replace_text(&marked)),
            ([Step::Field(name), rest @ ..], None) => {
                match value.get(name).filter(|field| !field.is_null()) {
                    Some(field) => return self.walk(field, rest, marker),
                    None if self.is_in_document && rest.is_empty() && value.is_object() => marker
                        .ending_for("")
                        .map(|alone| value.set(name, &quoted(&alone))),
                    None => None,
                }
            }
            ([Step::EachItem, rest @ ..], None) => {
                let mut edits = Edits::new();
                for item in value.items() {
                    edits.extend(self.walk(item, rest, marker)?);
                }
                return Ok(edits);
            }
            ([], Some(_)) => None,
        };
        Ok(Edits::from_iter(edit))
    }

    /// Marks a JSON document that was given as a string. The tool will refuse one that is not JSON.
    /// One that it might read differently from us, such as with a repeated key, is an error.
    fn mark_embedded(
        &self,
        document: &str,
        steps: &[Step],
        marker: &Marker,
    ) -> Result<Option<String>, JsonError> {
        // These are not JSON, but Python reads them, and the text would go out unmarked.
        let may_be_read = || document.contains("NaN") || document.contains("Infinity");
        let mut scratch = String::new();
        let json = match Json::parse(document, &mut scratch) {
            Err(error) if matches!(error.fault(), JsonFault::Syntax(_)) && !may_be_read() => {
                return Ok(None);
            }
            parsed => parsed?,
        };
        let edits = self.walk(json.root(), steps, marker)?;
        Ok((!edits.is_empty()).then(|| json.apply(edits)))
    }
}

fn mark_text(string: Value, text: &str, marker: &Marker) -> Option<Edit> {
    let (body, whitespace) = text.split_at(text.trim_end().len());
    let ending = quoted(&marker.ending_for(body)?);
    let unclosed = whitespace
        .chars()
        .rfold(string.raw().strip_suffix('"')?, without_last);
    Some(string.replace_after(unclosed.len(), ending.strip_prefix('"')?))
}

/// A JSON string up to its `last` character, which is whitespace and may be written as an escape.
fn without_last(unclosed: &str, last: char) -> &str {
    let before_escape = || Some(unclosed.rsplit_once('\\')?.0);
    unclosed
        .strip_suffix(last)
        .or_else(before_escape)
        .unwrap_or(unclosed)
}

fn mark_atlassian_document(document: Value, marker: &Marker) -> Option<Edit> {
    let nodes = document.get("content").filter(|nodes| nodes.is_array())?;
    let last = nodes.items().last();
    let is_marked = last
        .and_then(paragraph_text)
        .is_some_and(|text| text.trim() == marker.text);
    if is_marked || document.get_str("type") != Some("doc") {
        return None;
    }
    let earlier = nodes.raw().strip_suffix(']')?;
    let comma = if last.is_some() { "," } else { "" };
    let text = format!(r#"{{"type":"text","text":{}}}"#, quoted(marker.text));
    let paragraph = format!(r#"{comma}{{"type":"paragraph","content":[{text}]}}]"#);
    Some(nodes.replace_after(earlier.len(), paragraph))
}

fn paragraph_text(node: Value) -> Option<String> {
    let parts = node
        .get("content")?
        .items()
        .filter_map(|part| part.get_str("text"));
    (node.get_str("type")? == "paragraph").then(|| parts.collect())
}
