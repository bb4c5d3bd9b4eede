"""LangChain's messages to and from the engine's."""

from collections.abc import Sequence
from typing import Any, TypeVar

from langchain_core.messages import (
    AIMessage,
    AnyMessage,
    BaseMessage,
    HumanMessage,
    SystemMessage,
    ToolMessage,
)
from pydantic import TypeAdapter

from .. import Guardrail, Reply, ToolCall, Usage, _arguments, _native, envelope
from .._conversation import edited

M = TypeVar("M", bound=BaseMessage)

#: In `response_metadata`: the tool message is enveloped already, or is our own refusal.
_READY = "elitea_policy_ready"
_TEXT_FIELDS = ("content", "tool_calls", "invalid_tool_calls", "additional_kwargs")
_ROLES = {SystemMessage: "system", AIMessage: "assistant", ToolMessage: "tool"}
_MEDIA = ("image", "image_url", "audio", "video", "file", "document")
_STOP_REASON_KEYS = ("finish_reason", "stop_reason", "stopReason", "done_reason")


def to_dict(message: BaseMessage) -> dict[str, Any]:
    role = next((role for kind, role in _ROLES.items() if isinstance(message, kind)), "user")
    fields = {key: getattr(message, key) for key in _TEXT_FIELDS if hasattr(message, key)}
    return {"role": role, "tool_call_id": getattr(message, "tool_call_id", None), **fields}


def updated(message: M, fields: dict[str, Any]) -> M:
    """The message with the fields of a `to_dict` that a guardrail may have changed."""
    return message.model_copy(update={key: fields[key] for key in _TEXT_FIELDS if key in fields})


def from_dicts(messages: list[dict[str, str]]) -> list[AnyMessage]:
    return [(HumanMessage if m["role"] == "user" else AIMessage)(m["content"]) for m in messages]


def _is_text(block: str | dict[str, Any]) -> bool:
    return isinstance(block, str) or block.get("type") == "text"


def with_text(message: M, text: str) -> M:
    """The message with all its text replaced. Other blocks, such as images, stay in place."""
    if text == message.text:
        return message
    if isinstance(message.content, str):
        return message.model_copy(update={"content": text})
    texts = [index for index, block in enumerate(message.content) if _is_text(block)]
    blocks = [block for block in message.content if not _is_text(block)]
    # The last block carries any `cache_control` that covers the whole text.
    last = message.content[texts[-1]] if texts else {}
    merged = {**(last if isinstance(last, dict) else {}), "type": "text", "text": text}
    blocks.insert(texts[0] if texts else 0, merged)
    return message.model_copy(update={"content": blocks})


def result_of(message: ToolMessage) -> ToolMessage:
    """A tool's message with its structured blocks as text, so that the envelope holds them."""
    if isinstance(message.content, str):
        return message
    blocks = [
        block
        if _is_text(block) or (isinstance(block, dict) and block.get("type") in _MEDIA)
        else _arguments.result_text(block)
        for block in message.content
    ]
    return message.model_copy(update={"content": blocks})


def ready(message: ToolMessage, text: str) -> ToolMessage:
    metadata = {**message.response_metadata, _READY: True}
    return with_text(message, text).model_copy(update={"response_metadata": metadata})


def refusal(call_id: str, name: str, text: str) -> ToolMessage:
    return ready(ToolMessage(text, tool_call_id=call_id, name=name, status="error"), text)


def enveloped(message: AnyMessage) -> AnyMessage:
    """Results that did not pass through this run, such as those of a stored history."""
    if not isinstance(message, ToolMessage) or message.response_metadata.get(_READY):
        return message
    result = result_of(message)
    return ready(result, envelope(result.name or "tool", str(result.text)))


def to_reply(message: AIMessage) -> Reply:
    calls = [ToolCall(call["id"] or "", call["name"], call["args"]) for call in message.tool_calls]
    usage = None
    if counts := message.usage_metadata:
        details = counts.get("input_token_details", {})
        cached, written = details.get("cache_read") or 0, details.get("cache_creation") or 0
        usage = Usage(counts["input_tokens"], counts["output_tokens"], cached, written)
    metadata = message.response_metadata
    reasons = [str(metadata.get(key)).lower() for key in _STOP_REASON_KEYS]
    is_cut = bool({"length", "max_tokens"} & set(reasons)) or metadata.get("status") == "incomplete"
    return Reply(str(message.text), calls, usage, truncated=is_cut)


def with_reply(message: AIMessage, reply: Reply) -> AIMessage:
    calls = zip(message.tool_calls, reply.tool_calls, strict=True)
    masked = [{**call, "args": screened.arguments} for call, screened in calls]
    return with_text(message, reply.text).model_copy(update={"tool_calls": masked})


def screened(guardrail: Guardrail, messages: Sequence[BaseMessage]) -> list[BaseMessage]:
    """Applies a guardrail to what a `Reply` has no place for, such as reasoning and raw calls."""
    fields = [to_dict(message) for message in messages]
    copies = list(map(updated, messages, edited(fields, _native.screen(guardrail, fields))))
    for copy in copies:
        copy.response_metadata = {
            k: v for k, v in copy.response_metadata.items() if k != "logprobs"
        }
    return copies


def screened_value(guardrail: Guardrail, value: Any) -> Any:
    """A structured response is parsed before the guardrail has seen the reply."""
    adapter: TypeAdapter[Any] = TypeAdapter(type(value))
    text = adapter.dump_json(value, by_alias=True).decode()
    checked = guardrail.check(text, kind="arguments")
    if checked.error:
        raise checked.error
    return value if checked.text == text else adapter.validate_json(checked.text)
