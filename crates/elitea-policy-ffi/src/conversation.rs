//! Messages in the engine's shape or a provider's, taken apart for the engine.
//!
//! Every string is inspected, wherever it stands, but for a protocol's ids and binary data.

use elitea_policy::PolicyError;
use elitea_policy::guardrail::{Guardrail, Piece, PieceKind};
use elitea_policy::run::{Message, RequestedCall, Role};

use crate::data::{Data, Edits, PathId, Paths, Shape};
use crate::invalid_argument;

const MAX_DEPTH: usize = 128;
const ARGUMENT_KEYS: [&str; 3] = ["arguments", "args", "input"];
const CALL_ID_KEYS: [&str; 2] = ["tool_call_id", "toolCallId"];
const RESULT_TYPE_ENDINGS: [&str; 3] = ["tool_result", "tool-result", "_call_output"];

/// The engine's messages for a host's. Each text becomes a message of its own.
#[derive(Debug)]
pub struct Conversation {
    pub(crate) messages: Vec<Message>,
    pub(crate) origins: Origins,
}

/// Where the texts of a [`Conversation`] stand in the host's messages.
#[derive(Debug, Default)]
pub(crate) struct Origins {
    paths: Paths,
    /// Each text that is not empty, in order.
    texts: Vec<(PathId, String)>,
}

impl Conversation {
    /// Reads a list of messages.
    ///
    /// # Errors
    /// `INPUT_INVALID` for anything that could carry text past the guardrails.
    pub fn read<D: Data>(messages: &D) -> Result<Self, D::Error> {
        let Shape::List(messages) = messages.shape()? else {
            return Err(invalid_argument("`messages` must be a list").into());
        };
        let mut reader = Reader::default();
        for (index, message) in messages.iter().enumerate() {
            reader.index = index;
            reader.message(message)?;
        }
        Ok(Self {
            messages: reader.messages,
            origins: reader.origins,
        })
    }

    /// The size of its texts.
    pub fn bytes(&self) -> usize {
        self.origins.texts.iter().map(|(_, text)| text.len()).sum()
    }

    /// Applies a guardrail outside any run.
    ///
    /// # Errors
    /// The guardrail's refusal.
    pub fn screen(self, guardrail: &Guardrail) -> Result<Edits, PolicyError> {
        let pieces: Vec<_> = pieces(&self.messages).collect();
        let checked = guardrail.check_pieces(&pieces);
        if let Some(refusal) = checked.report.refusal() {
            return Err(refusal.clone().into());
        }
        let Origins { paths, texts } = self.origins;
        let placed = |(index, masked)| Some((texts.get::<usize>(index)?.0, masked));
        let masked: Option<_> = checked.masked.into_iter().map(placed).collect();
        Ok(paths.edits(masked.ok_or_else(crate::panicked)?))
    }
}

impl Origins {
    /// How the host's messages must change to say what `screened` says.
    pub(crate) fn edits(self, screened: &[Message]) -> Result<Edits, PolicyError> {
        let (mut changed, mut screened) = (Vec::new(), pieces(screened));
        for (path, sent) in self.texts {
            let Piece { text, .. } = screened.next().ok_or_else(crate::panicked)?;
            if text != sent {
                changed.push((path, text.to_owned()));
            }
        }
        Ok(self.paths.edits(changed))
    }
}

fn pieces(messages: &[Message]) -> impl Iterator<Item = Piece<'_>> {
    let all = messages.iter().flat_map(|message| {
        let kind = match message.role {
            Role::Tool => PieceKind::ToolResult,
            _ => PieceKind::Message,
        };
        let calls = message.tool_calls.iter().map(|call| Piece {
            text: &call.arguments,
            kind: PieceKind::Arguments,
        });
        let text = &message.content;
        std::iter::once(Piece { text, kind }).chain(calls)
    });
    all.filter(|piece| !piece.text.is_empty())
}

/// Where a value stands, and whose text it is.
#[derive(Clone, Copy)]
struct Place<'a> {
    path: PathId,
    depth: usize,
    role: Role,
    /// The id of the call whose `function` this is.
    call_id: &'a str,
}

struct Members<D>(Vec<(String, D)>);

impl<D: Data> Members<D> {
    fn get(&self, key: &str) -> Option<&D> {
        let member = self.0.iter().find(|(name, _)| name == key);
        member.map(|(_, value)| value)
    }

    /// The first of these members that is a string.
    fn label(&self, keys: &[&str]) -> Result<Option<String>, D::Error> {
        for value in keys.iter().filter_map(|key| self.get(key)) {
            if let Some(text) = value.text()? {
                return Ok(Some(text.into_owned()));
            }
        }
        Ok(None)
    }
}

#[derive(Default)]
struct Reader {
    messages: Vec<Message>,
    origins: Origins,
    /// The index of the current message.
    index: usize,
    /// Where the parts of the current message start in `messages`.
    first_part: usize,
    /// The call that the current message answers.
    call_id: Option<String>,
}

impl Reader {
    fn message<D: Data>(&mut self, message: &D) -> Result<(), D::Error> {
        let Shape::Object(members) = message.shape()? else {
            return Err(self.fault("a message is an object with a `role`").into());
        };
        let members = Members(members);
        let role = match members.label(&["role"])?.as_deref() {
            Some("developer") => Some(Role::System),
            Some("function") => Some(Role::Tool),
            Some(name) => Role::from_name(name),
            None => (members.label(&["type"])?.filter(|kind| stands_alone(kind)))
                .map(|_| Role::Assistant),
        };
        let no_role = || self.fault("`role` must be system, developer, user, assistant or tool");
        let role = role.ok_or_else(no_role)?;
        if let Some(content) = members.get("content") {
            self.require_text_or_blocks(content, true)?;
        }
        if let Some(Shape::Object(output)) = members.get("output").map(D::shape).transpose()? {
            self.require_block(&Members(output), false)?;
        }

        (self.first_part, self.call_id) = (self.messages.len(), members.label(&CALL_ID_KEYS)?);
        let place = Place {
            path: self.origins.paths.add(None, self.index.to_string()),
            depth: 1,
            role,
            call_id: "",
        };
        self.object(members, place)?;
        if self.messages.len() == self.first_part {
            self.push(role, String::new());
        }
        Ok(())
    }

    /// Data in place of text would be read as if its keys were a protocol's, and so not all of it.
    fn require_text_or_blocks<D: Data>(&self, content: &D, nests: bool) -> Result<(), D::Error> {
        let blocks = match content.shape()? {
            Shape::Text(_) | Shape::Nothing => return Ok(()),
            Shape::List(blocks) => blocks,
            Shape::Object(_) | Shape::Other => return Err(self.not_text().into()),
        };
        blocks.iter().try_for_each(|block| match block.shape()? {
            Shape::Text(_) => Ok(()),
            Shape::Object(members) => self.require_block(&Members(members), nests),
            _ => Err(self.not_text().into()),
        })
    }

    fn require_block<D: Data>(&self, block: &Members<D>, nests: bool) -> Result<(), D::Error> {
        match (block.label(&["type"])?.as_deref(), block.get("content")) {
            (Some("tool_result"), Some(content)) if nests => {
                self.require_text_or_blocks(content, false)
            }
            (None, _) if block.0.iter().any(|(key, _)| key != "text") => {
                Err(self.not_text().into())
            }
            _ => Ok(()),
        }
    }

    fn value<D: Data>(&mut self, value: &D, place: Place<'_>) -> Result<(), D::Error> {
        match value.shape()? {
            Shape::Text(text) if !text.is_empty() => {
                self.origins.texts.push((place.path, text.to_string()));
                self.push(place.role, text.into_owned());
            }
            Shape::List(items) => {
                for (index, item) in items.iter().enumerate() {
                    let inner = self.enter(place, index.to_string())?;
                    self.value(item, inner)?;
                }
            }
            Shape::Object(members) => self.object(Members(members), place)?,
            Shape::Text(_) | Shape::Nothing | Shape::Other => {}
        }
        Ok(())
    }

    fn enter(&mut self, outer: Place<'_>, key: String) -> Result<Place<'static>, PolicyError> {
        if outer.depth == MAX_DEPTH {
            return Err(self.fault("the message is nested too deep"));
        }
        Ok(Place {
            role: if key == "output" {
                Role::Tool
            } else {
                outer.role
            },
            path: self.origins.paths.add(Some(outer.path), key),
            depth: outer.depth + 1,
            call_id: "",
        })
    }

    fn object<D: Data>(
        &mut self,
        members: Members<D>,
        mut place: Place<'_>,
    ) -> Result<(), D::Error> {
        let kind = members.label(&["type"])?.unwrap_or_default();
        if kind == "json" {
            return Err(self.not_text().into());
        }
        if RESULT_TYPE_ENDINGS.iter().any(|end| kind.ends_with(end)) {
            place.role = Role::Tool;
        }
        let id = members.label(&["call_id", "id"])?;
        let id = id.as_deref().unwrap_or(place.call_id);
        let name = members.label(&["name"])?.unwrap_or_default();
        let is_call = ARGUMENT_KEYS.iter().any(|key| members.get(key).is_some());
        let is_protocol = place.depth == 1 || is_call || !kind.is_empty();
        let Members(mut members) = members;
        // The content goes first, so that the order of the keys does not show in a step record.
        members.sort_by_key(|(key, _)| key != "content");
        for (key, value) in members {
            let is_label = is_protocol && is_label(&key) && value.text()?.is_some();
            if is_label || is_binary(&kind, &key, &value)? {
                continue;
            }
            if ARGUMENT_KEYS.contains(&key.as_str()) {
                let inner = self.enter(place, key)?;
                self.call([id, &name], &value, inner)?;
            } else {
                let call_id = if key == "function" { id } else { "" };
                let inner = self.enter(place, key)?;
                self.value(&value, Place { call_id, ..inner })?;
            }
        }
        Ok(())
    }

    fn call<D: Data>(
        &mut self,
        [id, name]: [&str; 2],
        given: &D,
        place: Place<'_>,
    ) -> Result<(), D::Error> {
        let arguments = match given.shape()? {
            Shape::Nothing => return Ok(()),
            _ => given.arguments()?,
        };
        if !arguments.is_empty() {
            self.origins.texts.push((place.path, arguments.clone()));
        }
        if self.messages.len() == self.first_part {
            self.push(place.role, String::new());
        }
        if let Some(part) = self.messages.last_mut() {
            part.tool_calls.push(RequestedCall {
                id: id.into(),
                name: name.into(),
                arguments,
            });
        }
        Ok(())
    }

    fn push(&mut self, role: Role, content: String) {
        self.messages.push(Message {
            tool_call_id: self.call_id.take(),
            ..Message::new(role, content)
        });
    }

    fn not_text(&self) -> PolicyError {
        self.fault("a message holds text or typed blocks; give a tool's result as the run wraps it")
    }

    fn fault(&self, problem: &str) -> PolicyError {
        invalid_argument(format!("messages[{}]: {problem}", self.index))
    }
}

/// The items of OpenAI's Responses format that have no role. Another could be a tool's result.
fn stands_alone(kind: &str) -> bool {
    matches!(kind, "reasoning" | "compaction" | "item_reference")
        || kind.starts_with("mcp_")
        || kind.ends_with("_call")
        || kind.ends_with("_output")
}

/// A mask in one of these would break the conversation.
fn is_label(key: &str) -> bool {
    CALL_ID_KEYS.contains(&key)
        || matches!(
            key,
            "role"
                | "type"
                | "name"
                | "id"
                | "tool_use_id"
                | "call_id"
                | "media_type"
                | "mime_type"
        )
}

fn is_binary<D: Data>(kind: &str, key: &str, value: &D) -> Result<bool, D::Error> {
    Ok(match key {
        "url" | "image_url" => value.text()?.is_some_and(|url| url.starts_with("data:")),
        "data" => matches!(kind, "base64" | "redacted_thinking" | "image" | "audio"),
        "signature" | "encrypted_content" | "base64" | "file_id" | "file_data" => true,
        "input_audio" | "cache_control" => true,
        _ => false,
    })
}
