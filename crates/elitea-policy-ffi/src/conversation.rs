//! Messages in the engine's shape or a provider's, taken apart for the engine.
//!
//! Every string is inspected, wherever it stands, but for a protocol's ids and binary data.

mod protocol;

use elitea_policy::PolicyError;
use elitea_policy::guardrail::{Guardrail, Piece, PieceKind};
use elitea_policy::run::{Message, RequestedCall, Role};

use self::protocol::{ARGUMENT_KEYS, CALL_ID_KEYS, OUTPUT_KEYS};
use crate::data::{Data, Edits, PathId, Paths, Shape};
use crate::invalid_argument;

const MAX_DEPTH: usize = 128;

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
        let kind = message.role.into();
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
            None => (members
                .label(&["type"])?
                .filter(|kind| protocol::stands_alone(kind)))
            .map(|_| Role::Assistant),
        };
        let no_role = || self.fault("`role` must be system, developer, user, assistant or tool");
        let role = role.ok_or_else(no_role)?;
        if let Some(content) = members.get("content") {
            self.require_text_or_blocks(content)?;
        }
        (self.first_part, self.call_id) = (self.messages.len(), members.label(&CALL_ID_KEYS)?);
        let place = Place {
            path: self.origins.paths.add(None, self.index.to_string()),
            depth: 1,
            role,
            call_id: "",
        };
        self.object(members, place)?;
        if !self.has_part(self.first_part, |part| part == role || part == Role::Tool) {
            self.push(role, String::new());
        }
        Ok(())
    }

    fn has_part(&self, from: usize, is_wanted: impl Fn(Role) -> bool) -> bool {
        let parts = self.messages.get(from..).unwrap_or_default();
        parts.iter().any(|part| is_wanted(part.role))
    }

    /// Data in place of text would be read as if its keys were a protocol's, and so not all of it.
    fn require_text_or_blocks<D: Data>(&self, content: &D) -> Result<(), D::Error> {
        let blocks = match content.shape()? {
            Shape::Text(_) | Shape::Nothing => return Ok(()),
            Shape::List(blocks) => blocks,
            Shape::Object(_) | Shape::Other => return Err(self.not_text().into()),
        };
        blocks.iter().try_for_each(|block| match block.shape()? {
            Shape::Text(_) => Ok(()),
            Shape::Object(members) => self.require_block(&Members(members), |_| true),
            _ => Err(self.not_text().into()),
        })
    }

    /// A tool's own data often has a `type` too, so here the type must be one of a protocol.
    fn require_no_data<D: Data>(&self, result: &D) -> Result<(), D::Error> {
        let require = |shape| match shape {
            Shape::Object(members) => self.require_block(&Members(members), protocol::is_block),
            Shape::List(_) => Err(self.not_text().into()),
            Shape::Text(_) | Shape::Nothing | Shape::Other => Ok(()),
        };
        match result.shape()? {
            Shape::List(blocks) => blocks.iter().try_for_each(|block| require(block.shape()?)),
            shape => require(shape),
        }
    }

    fn require_block<D: Data>(
        &self,
        block: &Members<D>,
        is_known: fn(&str) -> bool,
    ) -> Result<(), D::Error> {
        let is_block = match block.label(&["type"])? {
            Some(kind) => is_known(&kind),
            None => block.0.iter().all(|(key, _)| protocol::needs_no_type(key)),
        };
        is_block.ok_or_else(|| self.not_text().into())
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
        let role = match outer.role {
            _ if OUTPUT_KEYS.contains(&key.as_str()) => Role::Tool,
            // Only a person's own words start a turn, not the fields beside them.
            Role::User if outer.depth == 1 && key != "content" => Role::System,
            role => role,
        };
        Ok(Place {
            role,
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
        let is_message = place.depth == 1;
        let is_result = protocol::is_result(&kind) || is_message && place.role == Role::Tool;
        let is_in_result = place.role == Role::Tool && !is_result;
        // What a provider's own tool found comes in shapes that no list could keep up with.
        let is_providers = place.role == Role::Assistant && !is_message;
        if is_result {
            place.role = Role::Tool;
        }
        let first_part = self.messages.len();
        let id = members.label(&["call_id", "id"])?;
        let id = id.as_deref().unwrap_or(place.call_id);
        let name = members.label(&["name"])?.unwrap_or_default();
        let is_call = ARGUMENT_KEYS.iter().any(|key| members.get(key).is_some());
        let has_labels = !is_in_result && (is_message || is_call || !kind.is_empty());
        let Members(mut members) = members;
        // The content goes first, so that the order of the keys does not show in a step record.
        members.sort_by_key(|(key, _)| key != "content");
        for (key, value) in members {
            if let Some(text) = value.text()?
                && (has_labels && protocol::is_label(&key)
                    || protocol::is_opaque(&kind, &key, &text, is_in_result))
            {
                continue;
            }
            if is_message && key == "output"
                || is_result && !is_providers && protocol::holds_result(&key)
            {
                self.require_no_data(&value)?;
            }
            if !is_in_result && protocol::is_skipped_whole(&key) {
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
        // A result with no text has been read all the same.
        let has_read = is_result || protocol::reads_by_itself(&kind);
        if has_read && !self.has_part(first_part, |part| part == Role::Tool) {
            self.push(Role::Tool, String::new());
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
