//! The output guardrails over the events of one stream.

use std::collections::{HashMap, HashSet};
use std::hash::BuildHasher;

use elitea_policy::guardrail::{Piece, PieceKind as Kind};
use elitea_policy::splice::{Edit, Edits, Json, Value};
use serde_json::Value as Tree;

use super::channel::{Channel, Fingerprint, fingerprint};
use super::parts::Parts;
use super::place::{self, Place, Shape};
use super::sse::Event;
use super::{MAX_HELD_BYTES, MAX_OPEN_TEXTS};
use crate::Denial;
use crate::inspector::Inspector;
use crate::texts::Text;

const MAX_REMEMBERED_TEXTS: usize = 4096;

#[derive(Default)]
pub(super) struct Filter {
    channels: Vec<Channel>,
    /// The hashes of the places whose text has left, to its last byte.
    ended: HashSet<u64>,
    /// Whole texts that were checked, with their masks. A repeat is neither counted nor sent to a
    /// classifier again.
    remembered: HashMap<Fingerprint, Option<String>>,
    remembered_bytes: usize,
    /// The next `sequence_number`, once the provider has sent one.
    number: Option<u64>,
    /// The SDKs parse the arguments of a strict tool as soon as the next call begins.
    has_strict_tools: bool,
    /// The provider has sent an error, and the text that was held then is gone.
    has_failed: bool,
}

impl Filter {
    pub(super) fn new(has_strict_tools: bool) -> Self {
        Self {
            has_strict_tools,
            ..Self::default()
        }
    }

    /// The memory that it holds between events.
    pub(super) fn bytes(&self) -> usize {
        let open: usize = self.channels.iter().map(Channel::bytes).sum();
        open + self.remembered_bytes + self.ended.len() * 2 * size_of::<u64>()
    }

    pub(super) fn is_open(&self) -> bool {
        !self.channels.is_empty()
    }

    /// Gives the edits for `event`, or `None` if it is held. Text that must come before it goes to `out`.
    /// The choices in `going_on` get more text, whatever their finish reason says.
    pub(super) async fn event(
        &mut self,
        inspector: &mut Inspector,
        json: &Json<'_>,
        parts: Parts<'_>,
        going_on: &[u64],
        out: &mut String,
    ) -> Result<Option<Edits>, Denial> {
        let Parts {
            fragments,
            wholes,
            ended,
        } = parts;
        if self.has_failed && !fragments.is_empty() {
            return Ok(None);
        }
        let event = json.root();
        self.number = self.number.or(event.get_u64("sequence_number"));
        let mut released = Vec::with_capacity(fragments.len());
        let mut is_held = false;
        for (text, place) in &fragments {
            let channel = self.channel(inspector, event, place, text.kind)?;
            is_held |= channel.is_held() && event.get("delta").is_some();
            released.push(channel.push(inspector, text.as_str()).await?);
        }
        for place in &ended {
            self.ended.insert(self.hash(place));
        }
        if self.bytes() > MAX_HELD_BYTES {
            let mib = MAX_HELD_BYTES >> 20;
            let cause = format!("more than {mib} MiB of it would have to be held");
            return Err(Denial::upstream_invalid(cause));
        }
        if place::is_error(event) {
            self.channels.clear();
            self.has_failed = true;
        }
        let mut late_arguments = Vec::new();
        for mut channel in self.take_completed(event, &fragments, going_on) {
            let rest = self.end(inspector, &mut channel).await?;
            let own_fragment = fragments
                .iter()
                .rposition(|(_, place)| *place == channel.place);
            if let Some(released) = own_fragment.and_then(|position| released.get_mut(position)) {
                released.push_str(&rest);
            } else if channel.is_held() && channel.place.finishing_choice(event).is_some() {
                late_arguments.push((channel.place, rest));
            } else {
                self.write_delta(&channel, &rest, out);
            }
        }
        if is_held {
            return Ok(None);
        }
        let masks = self.check_wholes(inspector, &wholes.pieces()).await?;
        let mut edits = wholes.edits(&masks, inspector.enforces());
        let changed = fragments
            .iter()
            .zip(&released)
            .filter(|((text, _), new)| text.as_str() != *new);
        edits.extend(changed.map(|((text, _), new)| text.replace(new)));
        edits.extend(self.renumber(event));
        if !late_arguments.is_empty() {
            edits = vec![with_arguments(json, edits, &late_arguments)?];
        }
        Ok(Some(edits))
    }

    /// Releases whatever is still held, at the end of a complete answer.
    pub(super) async fn finish(
        &mut self,
        inspector: &mut Inspector,
        out: &mut String,
    ) -> Result<(), Denial> {
        let mut released = String::new();
        for mut channel in std::mem::take(&mut self.channels) {
            let rest = self.end(inspector, &mut channel).await?;
            self.write_delta(&channel, &rest, &mut released);
        }
        out.push_str(&released);
        Ok(())
    }

    /// Drops the comments and other lines of an event that need a mask, and says if there were any.
    pub(super) async fn clean_lines(
        &mut self,
        inspector: &mut Inspector,
        event: &mut Event<'_>,
    ) -> Result<bool, Denial> {
        if event
            .other_lines
            .iter()
            .any(|line| line.starts_with(['{', '[']))
        {
            // As lines of text, its escapes and the joins between its pieces would go unread.
            return Err(Denial::upstream_invalid(
                "it is bare JSON, not an event stream",
            ));
        }
        let odd_name = event.name.filter(|name| {
            !name
                .bytes()
                .all(|b| b.is_ascii_lowercase() || b"._".contains(&b))
        });
        let lines = event.other_lines.iter().copied().chain(odd_name);
        let lines: Vec<_> = lines
            .map(|text| Piece {
                text,
                kind: Kind::Message,
            })
            .collect();
        let needs_a_mask = !self.check_wholes(inspector, &lines).await?.is_empty();
        if needs_a_mask {
            event.other_lines = vec![":"];
            event.name = event.name.filter(|_| odd_name.is_none());
        }
        Ok(needs_a_mask)
    }

    pub(super) fn next_number(&mut self) -> Option<u64> {
        let number = self.number?;
        self.number.replace(number + 1)
    }

    fn channel(
        &mut self,
        inspector: &mut Inspector,
        event: Value<'_>,
        place: &Place,
        kind: Kind,
    ) -> Result<&mut Channel, Denial> {
        let position = self.channels.iter().position(|open| open.place == *place);
        let position = position.unwrap_or(self.channels.len());
        if position == self.channels.len() && position < MAX_OPEN_TEXTS {
            if inspector.enforces() && self.ended.contains(&self.hash(place)) {
                // The two halves of a secret would each pass, and the client would join them.
                return Err(Denial::upstream_invalid("a text goes on after its end"));
            }
            let channel = Channel::open(inspector, place.clone(), place.envelope(event), kind);
            self.channels.reserve_exact(1);
            self.channels.push(channel);
        }
        let too_many = || {
            Denial::upstream_invalid(format!("more than {MAX_OPEN_TEXTS} texts are open at once"))
        };
        self.channels.get_mut(position).ok_or_else(too_many)
    }

    fn hash(&self, place: &Place) -> u64 {
        self.ended.hasher().hash_one(place)
    }

    fn take_completed(
        &mut self,
        event: Value<'_>,
        fragments: &[(Text<'_>, Place)],
        going_on: &[u64],
    ) -> Vec<Channel> {
        let is_last = place::is_last(event);
        let begins_a_call = self.has_strict_tools && place::begins_a_tool_call(event);
        let is_overtaken = |channel: &Channel| {
            begins_a_call
                && channel.place.shape == Shape::Choice
                && fragments.iter().all(|(_, place)| *place != channel.place)
                && channel.holds_complete_arguments()
        };
        let is_complete = |channel: &mut Channel| {
            let place = &channel.place;
            let ends = place.is_completed_by(event) && !going_on.contains(&place.output);
            is_last || ends || is_overtaken(channel)
        };
        self.channels.extract_if(.., is_complete).collect()
    }

    async fn end(
        &mut self,
        inspector: &mut Inspector,
        channel: &mut Channel,
    ) -> Result<String, Denial> {
        self.ended.insert(self.hash(&channel.place));
        let ending = channel.finish(inspector).await?;
        if let Some((fingerprint, mask)) = ending.whole {
            self.remember(fingerprint, mask);
        }
        Ok(ending.rest)
    }

    fn write_delta(&mut self, channel: &Channel, text: &str, out: &mut String) {
        if !text.is_empty() {
            let number = self
                .next_number()
                .map(|number| format!(r#""sequence_number":{number},"#));
            let envelope = number.unwrap_or_default() + &channel.envelope;
            let (name, data) = channel.place.delta_event(&envelope, text);
            Event::new(name.as_deref(), data).write(out);
        }
    }

    fn renumber(&mut self, event: Value<'_>) -> Option<Edit> {
        let written = event.get("sequence_number")?;
        let number = self.next_number()?;
        (written.as_u64() != Some(number)).then(|| written.replace(number.to_string()))
    }

    async fn check_wholes(
        &mut self,
        inspector: &mut Inspector,
        pieces: &[Piece<'_>],
    ) -> Result<Vec<(usize, String)>, Denial> {
        let (mut masks, mut new_pieces, mut new) = (Vec::new(), Vec::new(), Vec::new());
        for (position, piece) in pieces.iter().enumerate() {
            let print = fingerprint(piece.kind, piece.text);
            if let Some(known) = self.remembered.get(&print) {
                masks.extend(known.clone().map(|mask| (position, mask)));
            } else {
                new_pieces.push(*piece);
                new.push((position, print));
            }
        }
        if new.is_empty() {
            return Ok(masks);
        }
        let mut found: HashMap<_, _> = inspector.check(&new_pieces).await?.into_iter().collect();
        for (checked, (position, print)) in new.into_iter().enumerate() {
            let mask = found.remove(&checked);
            self.remember(print, mask.clone());
            masks.extend(mask.map(|mask| (position, mask)));
        }
        Ok(masks)
    }

    fn remember(&mut self, fingerprint: Fingerprint, mask: Option<String>) {
        let bytes = self.remembered_bytes + mask.as_ref().map_or(0, String::len);
        if self.remembered.len() < MAX_REMEMBERED_TEXTS && bytes <= MAX_HELD_BYTES / 2 {
            self.remembered_bytes = bytes;
            self.remembered.insert(fingerprint, mask);
        }
    }
}

/// The edit that makes `edits`, and adds the arguments of tool calls to their choice's finish chunk.
fn with_arguments(
    chunk: &Json<'_>,
    edits: Edits,
    arguments: &[(Place, String)],
) -> Result<Edit, Denial> {
    let tree = |json: &str| {
        serde_json::from_str::<Tree>(json)
            .map_err(|_| Denial::upstream_invalid("a finish chunk cannot be read"))
    };
    let mut whole = tree(&chunk.apply(edits))?;
    for (place, text) in arguments {
        let addition = format!(
            r#"{{"choices":[{{"index":{},{}}}]}}"#,
            place.output,
            place.members(text)
        );
        merge(&mut whole, tree(&addition)?);
    }
    Ok(chunk.root().replace(whole.to_string()))
}

/// Joins objects by key and the items of arrays by `index`.
fn merge(into: &mut Tree, addition: Tree) {
    match (into, addition) {
        (Tree::Object(own), Tree::Object(members)) => {
            for (key, value) in members {
                merge(own.entry(key).or_insert(Tree::Null), value);
            }
        }
        (Tree::Array(own), Tree::Array(items)) => {
            let index = |item: &Tree| item.get("index").and_then(Tree::as_u64).unwrap_or(0);
            for item in items {
                match own.iter_mut().find(|own| index(own) == index(&item)) {
                    Some(own) => merge(own, item),
                    None => own.push(item),
                }
            }
        }
        (into, addition) => *into = addition,
    }
}
