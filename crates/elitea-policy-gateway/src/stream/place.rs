//! Where in an answer a streamed fragment belongs, and which events complete a place.
//!
//! Choices, items and blocks interleave, so a place is named by the indexes in the events and never
//! by the order in which they come.

use elitea_policy::guardrail::PieceKind as Kind;
use elitea_policy::splice::{Json, Value, quoted};

use crate::texts::Step::{self, Item, Key};
use crate::texts::Text;

const PART_INDEXES: [&str; 3] = ["content_index", "summary_index", "command_index"];
const DELTA: &[Step<'static>] = &[Key("delta")];

/// One text that grows over several events.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct Place {
    pub(super) shape: Shape,
    /// The index of the choice, output item or content block.
    pub(super) output: u64,
    part: Option<u64>,
    /// The JSON members of a delta for this place, before and after its text.
    opening: String,
    closing: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) enum Shape {
    /// Chat and completions.
    Choice,
    /// Responses, with the `X` of `response.X.delta`.
    Item(String),
    /// Messages.
    Block,
}

impl Place {
    /// The place of a text in an event of the type `kind`, if deltas could continue it.
    pub(super) fn of(
        event: Value<'_>,
        kind: &str,
        path: &[Step<'_>],
        text: &Text<'_>,
    ) -> Option<Self> {
        text.value.as_str().filter(|_| !text.is_key)?;
        let start = |index, key| Some(Self::of_block(index, &format!("{key}_delta"), key));
        match (kind, path) {
            (_, [Key("choices"), Item(choice, _), inner @ ..]) => {
                Self::of_choice(*choice, inner, text)
            }
            ("content_block_delta", [Key("delta"), Key(key)]) => {
                let delta_type = event.get("delta")?.get_str("type")?;
                Some(Self::of_block(event.get_u64("index"), delta_type, key))
            }
            ("content_block_start", [Key("content_block"), Key(key @ ("text" | "thinking"))]) => {
                start(event.get_u64("index"), key)
            }
            ("message_start", [Key("message"), Key("content"), Item(_, index), Key(key)])
                if matches!(*key, "text" | "thinking") =>
            {
                start(Some(*index), key)
            }
            (
                "response.created",
                [
                    Key("response"),
                    Key("output"),
                    Item(item, index),
                    inner @ ..,
                ],
            ) => Self::in_item(*item, Some(*index), inner),
            _ => Self::of_item(event, kind.strip_prefix("response.")?, path),
        }
    }

    fn of_choice(choice: Value<'_>, path: &[Step<'_>], text: &Text<'_>) -> Option<Self> {
        let is_whole = |step: &Step<'_>| match step {
            Key(key) => matches!(*key, "annotations" | "citations" | "images"),
            // Some servers send each tool call in one piece, with no index.
            Item(item, _) if text.kind == Kind::Arguments && item.get("index").is_none() => {
                Json::parse(text.as_str(), &mut String::new())
                    .is_ok_and(|json| json.root().is_object())
            }
            Item(..) => false,
        };
        let grows =
            matches!(path, [Key("text")] | [Key("delta"), ..]) && !path.iter().any(is_whole);
        grows.then(|| Self::new(Shape::Choice, choice.get_u64("index"), None, path))
    }

    fn of_block(index: Option<u64>, delta_type: &str, key: &str) -> Self {
        Self {
            opening: format!(
                r#""delta":{{"type":{},{}:"#,
                quoted(delta_type),
                quoted(key)
            ),
            closing: "}".to_owned(),
            ..Self::new(Shape::Block, index, None, &[])
        }
    }

    /// An `added` event can hold the beginning of the text that later deltas continue.
    fn of_item(event: Value<'_>, kind: &str, path: &[Step<'_>]) -> Option<Self> {
        let output = || event.get_u64("output_index");
        let (subject, phase) = kind.rsplit_once('.')?;
        let (stem, path) = match (subject, phase, path) {
            (_, "delta", [Key("delta"), ..]) => (subject, path),
            ("output_item", "added" | "done", [Key("item"), inner @ ..]) => {
                return Self::in_item(event.get("item")?, output(), inner);
            }
            (_, "added" | "done", [Key("part"), Key("text" | "refusal")]) => {
                (stem_of_part(event.get("part")?)?, DELTA)
            }
            (_, "added" | "done", [Key("command")])
            | (_, "done", [Key("text" | "refusal" | "arguments" | "input" | "code")]) => {
                (subject, DELTA)
            }
            _ => return None,
        };
        Some(Self::new(
            Shape::Item(stem.to_owned()),
            output(),
            part_of(event),
            path,
        ))
    }

    fn in_item(item: Value<'_>, output: Option<u64>, path: &[Step<'_>]) -> Option<Self> {
        let (stem, part) = match path {
            [Key(key @ ("arguments" | "input" | "code"))] => match item.get_str("type")? {
                kind @ ("function_call"
                | "mcp_call"
                | "custom_tool_call"
                | "code_interpreter_call") => (format!("{kind}_{key}"), None),
                _ => return None,
            },
            [Key(list), Item(part, position), Key("text" | "refusal")] => {
                let is_its_index = |key: &&str| key.strip_suffix("_index") == Some(list);
                let index_key = PART_INDEXES.into_iter().find(is_its_index)?;
                (
                    stem_of_part(*part)?.to_owned(),
                    Some((index_key, *position)),
                )
            }
            _ => return None,
        };
        Some(Self::new(Shape::Item(stem), output, part, DELTA))
    }

    fn new(
        shape: Shape,
        output: Option<u64>,
        part: Option<(&str, u64)>,
        path: &[Step<'_>],
    ) -> Self {
        let mut opening =
            part.map_or_else(String::new, |(key, index)| format!(r#""{key}":{index},"#));
        let mut closing = String::new();
        let mut in_object = true;
        for step in path {
            match step {
                Key(key) => {
                    if !std::mem::take(&mut in_object) {
                        opening.push('{');
                        closing.insert(0, '}');
                    }
                    opening.extend([&quoted(key), ":"]);
                }
                Item(item, _) if item.is_object() => {
                    let index = item
                        .get_u64("index")
                        .map(|index| format!(r#""index":{index},"#));
                    let kind = || item.get_str("type").filter(|kind| *kind != "function");
                    let name =
                        index.or_else(|| kind().map(|kind| format!(r#""type":{},"#, quoted(kind))));
                    opening.extend(["[{", &name.unwrap_or_default()]);
                    closing.insert_str(0, "}]");
                    in_object = true;
                }
                Item(..) => {
                    opening.push('[');
                    closing.insert(0, ']');
                }
            }
        }
        let (output, part) = (output.unwrap_or(0), part.map(|(_, index)| index));
        Self {
            shape,
            output,
            part,
            opening,
            closing,
        }
    }

    /// A client takes a compaction delta as the whole summary, so it cannot be sent in pieces.
    pub(super) fn takes_one_delta(&self) -> bool {
        self.shape == Shape::Block && self.opening.contains("compaction_delta")
    }

    /// Whether no fragment for this place follows `event`.
    pub(super) fn is_completed_by(&self, event: Value<'_>) -> bool {
        let kind = event.get_str("type").unwrap_or_default();
        let is_own = |holder: Value<'_>, key| holder.get_u64(key).unwrap_or(0) == self.output;
        match &self.shape {
            Shape::Choice => self.finishing_choice(event).is_some(),
            Shape::Block => {
                let signs = event
                    .get("delta")
                    .is_some_and(|delta| delta.get_str("type") == Some("signature_delta"));
                kind == "message_delta"
                    || (kind == "content_block_stop" || signs) && is_own(event, "index")
            }
            Shape::Item(stem) => {
                let done = kind
                    .strip_prefix("response.")
                    .and_then(|kind| kind.strip_suffix(".done"));
                let is_own_part = || part_of(event).map(|(_, index)| index) == self.part;
                let is_summary = stem == "reasoning_summary_text";
                is_own(event, "output_index")
                    && match done {
                        Some("output_item") => true,
                        Some("content_part") => !is_summary && is_own_part(),
                        Some("reasoning_summary_part") => is_summary && is_own_part(),
                        other => other == Some(stem) && is_own_part(),
                    }
            }
        }
    }

    /// This place's choice in `chunk`, if it has a finish reason there.
    pub(super) fn finishing_choice<'a>(&self, chunk: Value<'a>) -> Option<Value<'a>> {
        finishing_choices(chunk).find(|choice| choice.get_u64("index").unwrap_or(0) == self.output)
    }

    /// The members that a made-up delta repeats from the first real one, each with its comma.
    pub(super) fn envelope(&self, event: Value<'_>) -> String {
        let member = |key: &str, value: Value<'_>| format!(r#""{key}":{},"#, value.raw());
        match &self.shape {
            Shape::Choice => {
                let keys = ["id", "object", "created", "model"].into_iter();
                keys.filter_map(|key| Some(member(key, event.get(key)?)))
                    .collect()
            }
            Shape::Item(stem) => {
                let id = event
                    .get("item_id")
                    .or_else(|| event.get("item")?.get("id"));
                let logprobs = if stem == "output_text" {
                    r#""logprobs":[],"#
                } else {
                    ""
                };
                id.map_or_default(|id| member("item_id", id)) + logprobs
            }
            Shape::Block => String::new(),
        }
    }

    /// The members that carry `text` in a delta.
    pub(super) fn members(&self, text: &str) -> String {
        [&*self.opening, &quoted(text), &self.closing].concat()
    }

    /// The name and the data of an event that carries `text`. `envelope` ends with a comma.
    pub(super) fn delta_event(&self, envelope: &str, text: &str) -> (Option<String>, String) {
        let (output, members) = (self.output, self.members(text));
        let (name, index_key) = match &self.shape {
            Shape::Choice => {
                let choice = format!(r#"{{"index":{output},{members},"finish_reason":null}}"#);
                return (None, format!(r#"{{{envelope}"choices":[{choice}]}}"#));
            }
            Shape::Item(stem) => (format!("response.{stem}.delta"), "output_index"),
            Shape::Block => ("content_block_delta".to_owned(), "index"),
        };
        let data = format!(
            r#"{{"type":{},{envelope}"{index_key}":{output},{members}}}"#,
            quoted(&name)
        );
        (Some(name.replace(['\r', '\n'], "")), data)
    }

    pub(super) fn bytes(&self) -> usize {
        let stem = match &self.shape {
            Shape::Item(stem) => stem.len(),
            Shape::Choice | Shape::Block => 0,
        };
        stem + self.opening.len() + self.closing.len()
    }
}

fn stem_of_part(part: Value<'_>) -> Option<&str> {
    match part.get_str("type")? {
        "summary_text" => Some("reasoning_summary_text"),
        other => Some(other),
    }
}

fn part_of(event: Value<'_>) -> Option<(&'static str, u64)> {
    PART_INDEXES
        .into_iter()
        .find_map(|key| Some((key, event.get_u64(key)?)))
}

/// The choices of a chunk that have a finish reason.
pub(super) fn finishing_choices(chunk: Value<'_>) -> impl Iterator<Item = Value<'_>> {
    let choices = chunk.get("choices").into_iter().flat_map(Value::items);
    choices.filter(|choice| {
        let reason = choice.get_str("finish_reason");
        reason.is_some_and(|reason| !reason.is_empty())
    })
}

/// Whether a Responses or Messages event is the last of its answer.
pub(super) fn is_last(event: Value<'_>) -> bool {
    let last = [
        "response.completed",
        "response.incomplete",
        "response.failed",
        "message_stop",
    ];
    event
        .get_str("type")
        .is_some_and(|kind| last.contains(&kind))
}

/// Whether the provider reports that it broke off.
pub(super) fn is_error(event: Value<'_>) -> bool {
    let says_why = |error: Value<'_>| {
        error.is_object() || error.is_array() || error.as_str().is_some_and(|it| !it.is_empty())
    };
    event.get_str("type") == Some("error") || event.get("error").is_some_and(says_why)
}

/// Whether a chat chunk has the first piece of a tool call.
pub(super) fn begins_a_tool_call(chunk: Value<'_>) -> bool {
    let choices = chunk.get("choices").into_iter().flat_map(Value::items);
    let calls = choices.filter_map(|choice| choice.get("delta")?.get("tool_calls"));
    calls
        .flat_map(Value::items)
        .any(|call| call.get_str("id").is_some())
}
