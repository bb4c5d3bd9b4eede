//! What the fields of the wire formats mean: which are structure, media, arguments or copies.

use elitea_policy::guardrail::{PieceKind as Kind, find_secrets};
use elitea_policy::splice::Value;

const MAX_IDENTIFIER_BYTES: usize = 256;
const SHORTEST_BARE_SECRET: usize = 15;
const SHORT_MEDIA_BYTES: usize = 256;

/// The object that holds a value, as far as it gives the value a meaning.
#[derive(Clone, Copy)]
pub(super) struct Holder<'a> {
    pub(super) object: Value<'a>,
    /// The key that the object itself stands under.
    key: &'a str,
    item_type: &'a str,
    role: Option<&'a str>,
    pub(super) kind: Kind,
}

impl<'a> Holder<'a> {
    pub(super) fn of(object: Value<'a>, key: &'a str, outer: Kind) -> Self {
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

    pub(super) fn kind_of(&self, key: &str) -> Kind {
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
    pub(super) fn is_free_form(&self, key: &str) -> bool {
        match key {
            "input" => self.item_type.ends_with("tool_use"),
            "arguments" | "metadata" | "env" | "headers" => true,
            _ => false,
        }
    }

    /// A name that the protocol needs unchanged. One that looks like a secret is not taken on trust.
    pub(super) fn is_structure(&self, key: &str, string: &str) -> bool {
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
    pub(super) fn is_media(&self, key: &str, string: &str) -> bool {
        let encoded = match key {
            "url" | "image_url" | "file_url" | "file_data" if string.starts_with("data:") => {
                let is_a_type = |head: &str| head.len() < 100 && find_secrets(head).is_empty();
                let parts = string.split_once(";base64,");
                parts
                    .filter(|(head, _)| is_a_type(head))
                    .map(|(_, data)| data)
            }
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
        self.key != "variables"
            && encoded.is_some_and(|data| is_base64(data) && !is_bare_secret(data))
    }

    pub(super) fn is_copy(&self, key: &str, value: Value<'_>) -> bool {
        let is_copy = match key {
            "logprobs" | "prompt_logprobs" | "token_ids" | "prompt_token_ids" => true,
            // Some servers repeat the whole answer so far beside each delta.
            "message" => self.key == "choices" && self.object.get("delta").is_some(),
            _ => false,
        };
        is_copy && (value.is_object() || value.items().next().is_some())
    }
}

fn is_base64(text: &str) -> bool {
    let allowed = |byte: u8| {
        let is_sign = matches!(byte, b'+' | b'/' | b'=' | b'-' | b'_' | b'\r' | b'\n');
        byte.is_ascii_alphanumeric() | is_sign
    };
    // With no early exit inside a block, the compiler tests many bytes at once.
    let mut blocks = text.as_bytes().chunks(256);
    blocks.all(|block| block.iter().fold(true, |all, &byte| all & allowed(byte)))
}

/// Most keys are written in the letters of base64. Long media spells one somewhere by chance, and a
/// mask would break it, so there only the start counts.
fn is_bare_secret(base64: &str) -> bool {
    let start = base64.get(..SHORT_MEDIA_BYTES).unwrap_or(base64);
    let first = find_secrets(start).into_iter().next();
    first.is_some_and(|(span, _)| span.start == 0 || start == base64)
}
