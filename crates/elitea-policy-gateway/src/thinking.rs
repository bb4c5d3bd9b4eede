//! Anthropic signs thinking blocks, and refuses a request with one that was changed. So a block
//! that was masked on the way out, or that needs a mask now, is left out of the request.

use std::collections::HashSet;

use elitea_policy::guardrail::MARKER_PREFIX;
use elitea_policy::splice::{Edits, Value};

use crate::texts::Texts;

/// Removes the thinking blocks that hold a marker, or whose text has one of the `masks`.
pub(crate) fn leave_out<'a>(
    request: Value<'a>,
    texts: &Texts<'a>,
    masks: &[(usize, String)],
) -> Edits {
    let masked = masks.iter().filter_map(|(at, _)| texts.list.get(*at));
    let masked: HashSet<_> = masked.map(|text| text.as_str()).collect();
    let is_changed = |text: &str| text.contains(MARKER_PREFIX) || masked.contains(text);
    let must_go = |block: &Value<'a>| {
        block.get_str("type") == Some("thinking")
            && block.get_str("thinking").is_some_and(is_changed)
    };
    let messages = || list(request, "messages");
    let mut edits = Edits::new();
    for message in messages() {
        let only_such_blocks = list(message, "content").all(|block| must_go(&block));
        if only_such_blocks && list(message, "content").next().is_some() {
            edits.push(message.remove());
        }
        // Servers that put Claude behind the chat API carry the blocks in `thinking_blocks`.
        let all_blocks = list(message, "content").chain(list(message, "thinking_blocks"));
        edits.extend(all_blocks.filter(must_go).map(Value::remove));
    }
    if !edits.is_empty() && messages().last().is_some_and(answers_a_tool) {
        // With thinking on, an open tool turn must begin with its thinking block.
        let thinking = request.get("thinking");
        edits.extend(thinking.map(|thinking| thinking.replace(r#"{"type":"disabled"}"#)));
    }
    edits
}

fn answers_a_tool(message: Value<'_>) -> bool {
    message.get_str("role") == Some("tool")
        || list(message, "content").any(|block| block.get_str("type") == Some("tool_result"))
}

fn list<'a>(holder: Value<'a>, key: &str) -> impl Iterator<Item = Value<'a>> + use<'a> {
    holder.get(key).into_iter().flat_map(Value::items)
}
