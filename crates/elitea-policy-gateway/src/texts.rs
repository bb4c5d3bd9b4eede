//! Finding the text in a request, an answer or a stream event of any format.
//!
//! Every string counts as text unless it is known to be structure or media, so a field or an item
//! kind that a provider adds tomorrow is inspected today.

use elitea_policy::guardrail::{Piece, PieceKind as Kind, find_secrets};
use elitea_policy::splice::{Edit, Edits, Value};

const MAX_IDENTIFIER_BYTES: usize = 256;
const SHORTEST_BARE_SECRET: usize = 15;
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
    /// The text again in a form that cannot be masked, such as logprobs.
    Copy(Value<'a>),
}

/// The object that holds a value, as far as it gives the value a meaning.
#[derive(Clone, Copy)]
struct Holder<'a> {
    object: Value<'a>,
    /// The key that the object itself stands under.
    key: &'a str,
    item_type: &'a str,
    role: Option<&'a str>,
    kind: Kind,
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
            Found::Copy(copy) => self.copies.push(copy),
        }
    }

    pub(crate) fn pieces(&self) -> Vec<Piece<'a>> {
        let piece = |text: &Text<'a>| Piece {
            text: text.as_str(),
            kind: text.kind,
        };
        self.list.iter().map(piece).collect()
    }

    pub(crate) fn bytes(&self) -> usize {
        self.list.iter().map(|text| text.as_str().len()).sum()
    }

    /// The edits for `masks`, which name their texts by position in the list.
    pub(crate) fn edits(&self, masks: &[(usize, String)], erase_copies: bool) -> Edits {
        let masked = masks
            .iter()
            .filter_map(|(at, mask)| Some(self.list.get(*at)?.replace(mask)));
        let copies = self.copies.iter().filter(|_| erase_copies);
        let erased = copies.map(|copy| copy.replace(if copy.is_array() { "[]" } else { "null" }));
        masked.chain(erased).collect()
    }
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
            if !(string.is_empty()
                || holder.is_structure(key, string)
                || holder.is_media(key, string))
            {
                self.text(value, holder.kind_of(key), false);
            }
        } else if !(value.is_array() || value.is_object()) {
        } else if holder.is_copy(key, value) && !self.is_in_a_schema() {
            (self.found)(&self.path, Found::Copy(value));
        } else if value.is_array() {
            for (item, position) in value.items().zip(0..) {
                self.path.push(Step::Item(item, position));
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
        let opens_one = |step: &Step<'_>| matches!(step, Step::Key(key) if schemas.contains(key));
        self.path.iter().any(opens_one)
    }

    fn object(&mut self, holder: &Holder<'a>) {
        for (name, value) in holder.object.members() {
            let key = name.as_str().unwrap_or_default();
            if !is_field_name(key) {
                self.text(name, holder.kind, true);
            }
            self.path.push(Step::Key(key));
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

impl<'a> Holder<'a> {
    fn of(object: Value<'a>, key: &'a str, outer: Kind) -> Self {
        let item_type = object.get_str("type").unwrap_or_default();
        let role = object.get_str("role");
        let is_result = matches!(role, Some("tool" | "function"))
            || item_type.ends_with("_output")
            || item_type.ends_with("_result")
            || matches!(
                item_type,
                "mcp_call"
                    | "mcp_list_tools"
                    | "file_search_call"
                    | "web_search_call"
                    | "code_interpreter_call"
            );
        let kind = if is_result { Kind::ToolResult } else { outer };
        Self {
            object,
            key,
            item_type,
            role,
            kind,
        }
    }

    fn kind_of(&self, key: &str) -> Kind {
        let is_arguments = match key {
            "arguments" | "partial_json" => true,
            "input" => self.key == "custom" || self.item_type == "custom_tool_call",
            "delta" => ["_arguments.delta", ".custom_tool_call_input.delta"]
                .iter()
                .any(|ending| self.item_type.ends_with(ending)),
            _ => false,
        };
        if is_arguments {
            Kind::Arguments
        } else {
            self.kind
        }
    }

    /// An object whose keys the model or the caller chose, so `id` or `type` mean nothing in it.
    fn is_free_form(&self, key: &str) -> bool {
        match key {
            "input" => self.item_type.ends_with("tool_use"),
            "arguments" | "metadata" | "env" | "headers" => true,
            _ => false,
        }
    }

    /// A name that the protocol needs unchanged. One that looks like a secret is not taken on trust.
    fn is_structure(&self, key: &str, string: &str) -> bool {
        let names_something = match key {
            "type"
            | "role"
            | "id"
            | "model"
            | "object"
            | "status"
            | "call_id"
            | "item_id"
            | "tool_call_id"
            | "tool_use_id"
            | "file_id"
            | "response_id"
            | "container_id"
            | "previous_response_id"
            | "approval_request_id"
            | "vector_store_ids"
            | "finish_reason"
            | "stop_reason"
            | "service_tier"
            | "system_fingerprint"
            | "obfuscation"
            | "tool_choice"
            | "reasoning_effort"
            | "effort"
            | "verbosity"
            | "truncation"
            | "encoding_format"
            | "format"
            | "detail"
            | "media_type"
            | "voice"
            | "modalities"
            | "include"
            | "required"
            | "ttl"
            | "phase"
            | "speed"
            | "inference_geo"
            | "prompt_cache_retention"
            | "native_finish_reason" => true,
            // A tool has a name; the name on a message is a person's.
            "name" => matches!(self.role, None | Some("tool" | "function")),
            _ => false,
        };
        let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.:/".contains(&byte);
        names_something
            && self.key != "variables"
            && string.len() <= MAX_IDENTIFIER_BYTES
            && string.bytes().all(allowed)
            && (string.len() < SHORTEST_BARE_SECRET || find_secrets(string).is_empty())
    }

    /// Base64 of pictures, sound, files, signatures and ciphertext.
    fn is_media(&self, key: &str, string: &str) -> bool {
        let encoded = match key {
            "url" | "image_url" | "file_url" | "file_data" if string.starts_with("data:") => string
                .split_once(";base64,")
                .filter(|(head, _)| head.len() < 100)
                .map(|(_, data)| data),
            "file_data" | "signature" | "thought_signature" | "partial_image_b64" => Some(string),
            "encrypted_content" | "encrypted_index" | "encrypted_stdout" => Some(string),
            "data" if matches!(self.key, "audio" | "input_audio") => Some(string),
            "data"
                if matches!(
                    self.item_type,
                    "base64" | "redacted_thinking" | "reasoning.encrypted"
                ) =>
            {
                Some(string)
            }
            "result" if self.item_type == "image_generation_call" => Some(string),
            "delta" if self.item_type == "response.audio.delta" => Some(string),
            _ => None,
        };
        let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"+/=-_\r\n".contains(&byte);
        encoded.is_some_and(|encoded| self.key != "variables" && encoded.bytes().all(allowed))
    }

    fn is_copy(&self, key: &str, value: Value<'_>) -> bool {
        let is_copy = match key {
            "logprobs" | "prompt_logprobs" | "token_ids" | "prompt_token_ids" => true,
            // Some servers repeat the whole answer so far beside each delta.
            "message" => self.key == "choices" && self.object.get("delta").is_some(),
            _ => false,
        };
        is_copy && (value.is_object() || value.items().next().is_some())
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
