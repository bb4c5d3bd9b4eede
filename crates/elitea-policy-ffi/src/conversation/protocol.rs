//! The keys and types of the providers' message formats.

pub(super) const ARGUMENT_KEYS: [&str; 3] = ["arguments", "args", "input"];
pub(super) const CALL_ID_KEYS: [&str; 2] = ["tool_call_id", "toolCallId"];
/// Where a call that the provider made itself keeps what it got.
pub(super) const OUTPUT_KEYS: [&str; 3] = ["output", "outputs", "results"];

/// The items of OpenAI's Responses format that have no role. Another could be a tool's result.
pub(super) fn stands_alone(kind: &str) -> bool {
    let starts = ["reasoning", "compaction", "mcp_"];
    matches!(
        kind,
        "item_reference" | "program" | "configuration_update" | "current_time_reminder"
    ) || starts.iter().any(|start| kind.starts_with(start))
        || kind.ends_with("_call")
        || kind.ends_with("_output")
}

pub(super) fn is_result(kind: &str) -> bool {
    let endings = ["tool_result", "tool-result", "_call_output"];
    endings.iter().any(|end| kind.ends_with(end))
}

/// The calls that a provider makes itself, and whose result may not be in the item.
pub(super) fn reads_by_itself(kind: &str) -> bool {
    matches!(kind, "web_search_call" | "file_search_call" | "mcp_call")
}

pub(super) fn holds_result(key: &str) -> bool {
    matches!(key, "content" | "output" | "result")
}

/// Whether a block of this type can be part of a tool's result.
pub(super) fn is_block(kind: &str) -> bool {
    let words = "text content image audio video file document resource screenshot browser \
        result reference approval denied";
    let is_ours = |part| words.split(' ').any(|word| word == part);
    kind.split(['_', '-']).any(is_ours)
}

pub(super) fn needs_no_type(key: &str) -> bool {
    matches!(key, "text" | "stdout" | "stderr" | "outcome")
}

/// A mask in one of these would break the conversation.
pub(super) fn is_label(key: &str) -> bool {
    CALL_ID_KEYS.contains(&key) || matches!(key, "role" | "name" | "id" | "tool_use_id" | "call_id")
}

/// Whether the string under `key`, in an object of the type `kind`, is not for reading.
pub(super) fn is_opaque(kind: &str, key: &str, text: &str, is_in_result: bool) -> bool {
    match key {
        "url" | "image_url" => text.starts_with("data:"),
        "data" => matches!(kind, "base64" | "redacted_thinking" | "image" | "audio"),
        "type" | "media_type" | "mime_type" => !kind.is_empty(),
        "signature" => !is_in_result,
        "encrypted_content" | "base64" | "file_id" | "file_data" => true,
        _ => false,
    }
}

pub(super) fn is_skipped_whole(key: &str) -> bool {
    matches!(key, "input_audio" | "cache_control")
}
