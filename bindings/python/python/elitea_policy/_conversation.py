"""Messages of any usual shape, taken apart for the engine and put together again.

Every string in a message is inspected, wherever it stands, but for ids and binary data.
"""

import dataclasses
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from . import _arguments
from ._steps import Reply

_ROLE_ALIASES = {"developer": "system", "function": "tool"}
_RESULT_TYPES = ("tool_result", "_call_output")
_ARGUMENT_KEYS = frozenset({"arguments", "args", "input"})
_OPAQUE_KEYS = frozenset({
    "role", "type", "name", "id", "tool_call_id", "tool_use_id", "call_id", "file_id",
    "cache_control", "signature", "encrypted_content", "base64", "file_data", "input_audio",
    "media_type", "mime_type",
})  # fmt: skip
_BINARY_TYPES = ("base64", "redacted_thinking", "image", "audio")


class Place(NamedTuple):
    """Whose text a value is. `call` is the id and the name, inside a tool call."""

    role: str
    call: tuple[str, str] = ("", "")
    is_arguments: bool = False


Visit = Callable[[Any, Place], Any]
Parts = tuple[str, str, list[tuple[str, str, str]], str | None]


def field(item: object, name: str) -> Any:
    """An item of a mapping, or an attribute of anything else."""
    return item.get(name) if isinstance(item, Mapping) else getattr(item, name, None)


class Conversation:
    """The engine's messages for a list of the caller's."""

    def __init__(self, messages: Iterable[object]) -> None:
        self._messages = [_readable(message) for message in messages]
        self.parts: list[Parts] = []
        for message in self._messages:
            match message:
                # A whole history comes with every call, and most of it needs no walk.
                case {"role": str(role), "content": str(content)} if len(message) == 2:
                    self.parts.append((_ROLE_ALIASES.get(role, role), content, [], None))
                case _:
                    self._add(message)

    def _add(self, message: object) -> None:
        _require_text_or_blocks(field(message, "content"), field(message, "output"))
        first, call_id = len(self.parts), field(message, "tool_call_id")

        def collect(value: Any, place: Place) -> Any:
            text = _arguments.to_text(value) if place.is_arguments else value
            if not place.is_arguments:
                self.parts.append((place.role, text, [], call_id))
                return value
            if len(self.parts) == first:
                self.parts.append((place.role, "", [], call_id))
            self.parts[-1][2].append((*place.call, text))
            return value

        role = _role(message)
        walk(message, Place(role), collect)
        if len(self.parts) == first:
            self.parts.append((role, "", [], call_id))

    def rebuilt(self, screened: list[dict[str, Any]]) -> list[Any]:
        """The caller's messages with the engine's texts. An unchanged one is the same object."""
        sent: list[str] = []
        back: list[str] = []
        for (_, content, calls, _), message in zip(self.parts, screened, strict=True):
            sent += [content, *(arguments for _, _, arguments in calls)]
            back += [message["content"], *(c["arguments"] for c in message.get("tool_calls", ()))]
        if sent == back:
            return self._messages
        changes = iter([(old, new) for old, new in zip(sent, back, strict=True) if old])

        def replace(value: Any, _: Place) -> Any:
            old, new = next(changes)
            return value if old == new else _arguments.like(value, new)

        return [walk(message, Place(""), replace) for message in self._messages]


def _readable(message: Any) -> Any:
    if isinstance(message, Reply):
        return message.to_message()
    if isinstance(message, dict | Mapping) or dataclasses.is_dataclass(message):
        return message
    if hasattr(message, "model_dump"):
        return message.model_dump(exclude_none=True)
    kind = type(message).__name__
    raise TypeError(f"a message is a `Message` or a dict with a `role`, not a `{kind}`")


def _require_text_or_blocks(content: object, output: object = None) -> None:
    """Data in place of text would be walked as if its keys were a protocol's, and not all read."""
    blocks = content if isinstance(content, list | tuple) else []
    untyped = (item for item in (*blocks, output) if isinstance(item, Mapping))
    if isinstance(content, Mapping | bytes | bytearray) or any(
        "type" not in item and item.keys() != {"text"} for item in untyped
    ):
        raise TypeError(
            "a message holds text or typed blocks; give a result as `after_tool` returns it"
        )
    for block in blocks:
        if field(block, "type") == "tool_result":
            _require_text_or_blocks(field(block, "content"))


def _role(message: object) -> str:
    role = field(message, "role")
    if role is not None:
        return _ROLE_ALIASES.get(role, role)
    if field(message, "type") is None:
        raise TypeError("a message needs a `role`")
    # Calls and reasoning stand by themselves in OpenAI's Responses format.
    return "assistant"


def walk(value: Any, place: Place, visit: Visit) -> Any:
    """Calls `visit` on each text and each call's arguments, and copies only what it changes."""
    if isinstance(value, str):
        return visit(value, place) if value else value
    if isinstance(value, list | tuple):
        items = [walk(item, place, visit) for item in value]
        return value if all(a is b for a, b in zip(items, value, strict=True)) else items
    if isinstance(value, Mapping):
        changed = _walk_members(value, place, visit)
        return {**value, **changed} if changed else value
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        members = {item.name: getattr(value, item.name) for item in dataclasses.fields(value)}
        changed = _walk_members(members, place, visit)
        return dataclasses.replace(value, **changed) if changed else value
    if hasattr(value, "model_dump"):
        members = value.model_dump(exclude_none=True)
        changed = _walk_members(members, place, visit)
        return {**members, **changed} if changed else value
    return value


def _walk_members(members: Mapping[str, Any], place: Place, visit: Visit) -> dict[str, Any]:
    kind = str(members.get("type"))
    role = "tool" if kind.endswith(_RESULT_TYPES) else place.role
    call_id = members.get("call_id") or members.get("id") or place.call[0]
    place = Place(role, (str(call_id), str(members.get("name") or "")))
    changed = {}
    # The content goes first, so that the order of the keys does not show in a step record.
    for key in sorted(members, key=lambda key: key != "content"):
        old = members[key]
        if key in _ARGUMENT_KEYS and old not in (None, ""):
            new = visit(old, place._replace(is_arguments=True))
        elif _is_opaque(kind, key, old):
            continue
        else:
            new = walk(old, place, visit)
        if new is not old:
            changed[key] = new
    return changed


def _is_opaque(kind: str, key: str, value: object) -> bool:
    if key in ("url", "image_url"):
        return isinstance(value, str) and value.startswith("data:")
    return key in _OPAQUE_KEYS or (key == "data" and kind in _BINARY_TYPES)
