//! Finding the text in a request, an answer or a stream event of any format.
//!
//! Every string counts as text unless it is known to be structure or media, so a field or an item
//! kind that a provider adds tomorrow is inspected today.

mod holder;

use elitea_policy::guardrail::{Piece, PieceKind as Kind};
use elitea_policy::splice::{Edit, Edits, Json, Value, quoted};

use self::Step::{Item, Key};
use self::holder::Holder;

const MAX_FIELD_NAME_BYTES: usize = 48;

/// A string or a key, or an object of free-form data that is read as its JSON text.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Text<'a> {
    pub(crate) value: Value<'a>,
    pub(crate) kind: Kind,
    pub(crate) is_key: bool,
}

/// One step from the root toward a text.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Step<'a> {
    Key(&'a str),
    /// An item of an array, and its position.
    Item(Value<'a>, u64),
}

/// Something that [`walk`] found.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Found<'a> {
    Text(Text<'a>),
    /// A string of `prompt.variables` and its name, which can be what makes it a secret.
    Variable(&'a str, Value<'a>),
    /// The text again in a form that cannot be masked, such as logprobs.
    Copy(Value<'a>),
}

struct Walker<'a, F> {
    path: Vec<Step<'a>>,
    found: F,
}

/// Calls `found` with each text and copy and the way to it, in the order of the document.
pub(crate) fn walk<'a>(root: Value<'a>, found: impl FnMut(&[Step<'a>], Found<'a>)) {
    let path = Vec::with_capacity(8);
    let holder = Holder::of(root, "", Kind::Message);
    Walker { path, found }.value(root, "", &holder);
}

/// Everything that [`walk`] finds in one document.
#[derive(Debug, Default)]
pub(crate) struct Texts<'a> {
    pub(crate) list: Vec<Text<'a>>,
    /// Each with `{name: string}`, which is checked as tool arguments are.
    variables: Vec<(Value<'a>, String)>,
    copies: Vec<Value<'a>>,
}

impl<'a> Texts<'a> {
    pub(crate) fn of(root: Value<'a>) -> Self {
        let mut texts = Self::default();
        walk(root, |_, found| texts.add(found));
        texts
    }

    pub(crate) fn add(&mut self, found: Found<'a>) {
        match found {
            Found::Text(text) => self.list.push(text),
            Found::Variable(name, value) => {
                let member = format!("{{{}:{}}}", quoted(name), value.raw());
                self.variables.push((value, member));
            }
            Found::Copy(copy) => self.copies.push(copy),
        }
    }

    pub(crate) fn pieces(&self) -> Vec<Piece<'_>> {
        self.iter().collect()
    }

    /// How many pieces of a request stand before the end of the model's last turn.
    pub(crate) fn history(&self, request: Value<'_>) -> usize {
        let turns = request.get("messages").or_else(|| request.get("input"));
        let turns = || turns.into_iter().flat_map(Value::items);
        let is_the_models = |turn: Value<'_>| {
            turn.get_str("role") == Some("assistant")
                || turn.get_str("type").is_some_and(|it| it.ends_with("_call"))
        };
        // An assistant message at the very end is the caller's, for the model to go on from.
        let pairs = turns().zip(turns().skip(1));
        let first_new = pairs.filter(|&(turn, _)| is_the_models(turn)).last();
        first_new.map_or(0, |(_, next)| {
            let is_before = |text: &Text<'_>| text.value.raw().as_ptr() < next.raw().as_ptr();
            self.list.partition_point(is_before)
        })
    }

    pub(crate) fn bytes(&self) -> usize {
        self.iter().map(|piece| piece.text.len()).sum()
    }

    fn iter(&self) -> impl Iterator<Item = Piece<'_>> {
        let texts = self.list.iter().map(|text| (text.as_str(), text.kind));
        let variables = self.variables.iter();
        let variables = variables.map(|(_, member)| (member.as_str(), Kind::Arguments));
        texts
            .chain(variables)
            .map(|(text, kind)| Piece { text, kind })
    }

    /// The edits for `masks`, which name their pieces by position.
    pub(crate) fn edits(&self, masks: &[(usize, String)], erase_copies: bool) -> Edits {
        let masked = masks
            .iter()
            .filter_map(|(at, mask)| match self.list.get(*at) {
                Some(text) => Some(text.replace(mask)),
                None => {
                    let (variable, _) = self.variables.get(at - self.list.len())?;
                    Some(variable.replace_text(&only_string(mask).unwrap_or_default()))
                }
            });
        let copies = self.copies.iter().filter(|_| erase_copies);
        let erased = copies.map(|copy| copy.replace(if copy.is_array() { "[]" } else { "null" }));
        masked.chain(erased).collect()
    }
}

fn only_string(object: &str) -> Option<String> {
    let mut scratch = String::new();
    let json = Json::parse(object, &mut scratch).ok()?;
    let (_, value) = json.root().members().next()?;
    value.as_str().map(str::to_owned)
}

impl<'a> Text<'a> {
    pub(crate) fn as_str(&self) -> &'a str {
        self.value.as_str().unwrap_or_else(|| self.value.raw())
    }

    /// The edit that puts `masked` in the place of this text.
    pub(crate) fn replace(&self, masked: &str) -> Edit {
        match self.value.as_str() {
            Some(_) => self.value.replace_text(masked),
            None => self.value.replace(masked),
        }
    }
}

impl<'a, F: FnMut(&[Step<'a>], Found<'a>)> Walker<'a, F> {
    /// The items of an array have the key and the holder of the array.
    fn value(&mut self, value: Value<'a>, key: &'a str, holder: &Holder<'a>) {
        if let Some(string) = value.as_str() {
            if string.is_empty() || holder.is_structure(key, string) || holder.is_media(key, string)
            {
                return;
            }
            match self.path.as_slice() {
                [.., Key("prompt"), Key("variables"), Key(name)]
                | [.., Key("prompt"), Key("variables"), Key(name), Key("text")] => {
                    (self.found)(&self.path, Found::Variable(name, value));
                }
                _ => self.text(value, holder.kind_of(key), false),
            }
        } else if !(value.is_array() || value.is_object()) {
        } else if holder.is_copy(key, value) && !self.is_in_a_schema() {
            (self.found)(&self.path, Found::Copy(value));
        } else if value.is_array() {
            for (item, position) in value.items().zip(0..) {
                self.path.push(Item(item, position));
                self.value(item, key, holder);
                self.path.pop();
            }
        } else if holder.is_free_form(key) {
            if value.members().next().is_some() {
                self.text(value, Kind::Arguments, false);
            }
        } else {
            self.object(&Holder::of(value, key, holder.kind));
        }
    }

    /// The caller chose the names in there.
    fn is_in_a_schema(&self) -> bool {
        let schemas = ["parameters", "input_schema", "schema", "properties"];
        let opens_one = |step: &Step<'_>| matches!(step, Key(key) if schemas.contains(key));
        self.path.iter().any(opens_one)
    }

    fn object(&mut self, holder: &Holder<'a>) {
        for (name, value) in holder.object.members() {
            let key = name.as_str().unwrap_or_default();
            if !is_field_name(key) {
                self.text(name, holder.kind, true);
            }
            self.path.push(Key(key));
            self.value(value, key, holder);
            self.path.pop();
        }
    }

    fn text(&mut self, value: Value<'a>, kind: Kind, is_key: bool) {
        let text = Text {
            value,
            kind,
            is_key,
        };
        (self.found)(&self.path, Found::Text(text));
    }
}

/// Whether a key looks like one that a programmer chose. Any other key is inspected as text.
fn is_field_name(key: &str) -> bool {
    let allowed = |byte: u8| byte.is_ascii_alphabetic() || b"_$".contains(&byte);
    let words = key.trim_end_matches(|c: char| c.is_ascii_digit());
    let shouts = || {
        words
            .as_bytes()
            .array_windows()
            .any(|[a, b]| a.is_ascii_uppercase() && b.is_ascii_uppercase())
    };
    key.len() <= MAX_FIELD_NAME_BYTES
        && key.len() - words.len() <= 3
        && words.bytes().all(allowed)
        && !shouts()
}
