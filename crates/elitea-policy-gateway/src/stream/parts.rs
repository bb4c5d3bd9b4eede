//! The texts of one event, sorted into fragments of longer texts and texts that are whole.

use elitea_policy::splice::Value;

use super::place::{Place, Shape};
use super::{MAX_HELD_BYTES, MAX_OPEN_TEXTS};
use crate::Denial;
use crate::texts::{self, Found, Text, Texts};

#[derive(Default)]
pub(super) struct Parts<'a> {
    pub(super) fragments: Vec<(Text<'a>, Place)>,
    pub(super) wholes: Texts<'a>,
    /// The places whose text is among the wholes. A client would append a later delta to it.
    pub(super) ended: Vec<Place>,
}

impl<'a> Parts<'a> {
    pub(super) fn of(event: Value<'a>) -> Result<Self, Denial> {
        let kind = event.get_str("type").unwrap_or_default();
        let is_a_snapshot = kind == "response.created" || kind.ends_with(".done");
        let (mut parts, mut places, mut bytes) = (Self::default(), 0, 0);
        let fits = |places, bytes| places <= MAX_OPEN_TEXTS && bytes <= MAX_HELD_BYTES;
        texts::walk(event, |path, found| {
            if let Found::Text(text) = found
                && fits(places, bytes)
                && let Some(place) = Place::of(event, kind, path, &text)
            {
                (places, bytes) = (places + 1, bytes + place.bytes());
                if !is_a_snapshot || place.shape == Shape::Choice {
                    return parts.fragments.push((text, place));
                }
                parts.ended.push(place);
            }
            parts.wholes.add(found);
        });
        let cause = "one event adds to too many texts";
        fits(places, bytes)
            .then_some(parts)
            .ok_or_else(|| Denial::upstream_invalid(cause))
    }

    /// The choices, items or blocks that this event adds text to.
    pub(super) fn outputs(&self) -> Vec<u64> {
        self.fragments
            .iter()
            .map(|(_, place)| place.output)
            .collect()
    }

    pub(super) fn fragment_bytes(&self) -> usize {
        self.fragments
            .iter()
            .map(|(text, _)| text.as_str().len())
            .sum()
    }
}
