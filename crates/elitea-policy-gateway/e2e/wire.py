"""Requests, answers and streams in the four formats, as the providers send them."""

import itertools
import json

KEY = "AKIA" + "FAKE" * 4
TOK = "ghp_" + "FAKE" * 9
AWS, GH = "[REDACTED:aws-access-key-id]", "[REDACTED:github-token]"
CHAT, COMPLETIONS, RESPONSES, MESSAGES = "chat/completions", "completions", "responses", "messages"
FORMATS = [CHAT, COMPLETIONS, RESPONSES, MESSAGES]
TOOL_FORMATS = [CHAT, RESPONSES, MESSAGES]
DONE = b"data: [DONE]\n\n"
SECRETS = {"type": "secrets", "action": "mask"}
FALCON = {"type": "regex", "action": "block", "label": "codename", "terms": ["project falcon"]}
CHAT_USAGE = {"prompt_tokens": 11, "completion_tokens": 7, "total_tokens": 18}


def entry(stage, *detectors, name=None, scope=None, **settings):
    guardrail = {"stage": stage, "detectors": list(detectors), **settings}
    return {"name": name or stage, "scope": scope or {}, "guardrail": guardrail}


GUARDED = {
    "guardrails": [
        entry("input", SECRETS, FALCON, apply_to_embeddings=True),
        entry("output", SECRETS, FALCON),
    ]
}


def request(route, text="hi", **extra):
    messages = [{"role": "user", "content": text}]
    fields = {
        CHAT: {"messages": messages},
        COMPLETIONS: {"prompt": text},
        MESSAGES: {"messages": messages, "max_tokens": 99},
    }
    return {"model": "m", **fields.get(route, {"input": text}), **extra}


def frame(data, named=False):
    name = f"event: {data['type']}\n" if named else ""
    return f"{name}data: {json.dumps(data, ensure_ascii=False)}\n\n".encode()


def chunk(*choices, kind="chat.completion.chunk", **extra):
    return {"id": "c1", "object": kind, "created": 1, "model": "m", "choices": choices, **extra}


def delta(index=0, finish=None, **fields):
    return frame(chunk({"index": index, "delta": fields, "finish_reason": finish}))


def output_text(text):
    return {"type": "output_text", "text": text, "annotations": [], "logprobs": []}


def output_message(*parts):
    item = {"id": "i0", "type": "message", "role": "assistant", "status": "completed"}
    return item | {"content": parts}


def function_call(index, arguments):
    item = {"id": f"i{index}", "type": "function_call", "call_id": f"call{index}"}
    return item | {"name": "f", "arguments": arguments}


def response(*output):
    usage = {"input_tokens": 11, "output_tokens": 7, "total_tokens": 18}
    head = {"id": "r1", "object": "response", "created_at": 1, "model": "m", "tools": []}
    return head | {"output": output, "usage": usage if output else None}


def message(*content):
    head = {"id": "m1", "type": "message", "role": "assistant", "model": "m"}
    return head | {"content": content, "usage": {"input_tokens": 11, "output_tokens": 7}}


def answer(route, text):
    choice = {"index": 0, "finish_reason": "stop"}
    said = {"message": {"role": "assistant", "content": text}}
    return {
        CHAT: chunk(choice | said, kind="chat.completion", usage=CHAT_USAGE),
        COMPLETIONS: chunk(choice | {"text": text}, kind="text_completion", usage=CHAT_USAGE),
        RESPONSES: response(output_message(output_text(text))),
        MESSAGES: message({"type": "text", "text": text}),
    }[route]


def responses_stream(events, output, last="completed"):
    events = [("created", {"response": response()}), *events, (last, {"response": output})]
    return [
        frame({"type": f"response.{kind}", "sequence_number": number, **fields}, named=True)
        for number, (kind, fields) in enumerate(events)
    ]


def messages_stream(*blocks):
    """Each block is its start and its deltas."""
    events = [{"type": "message_start", "message": message()}]
    for index, (start, deltas) in enumerate(blocks):
        events += [
            {"type": "content_block_start", "index": index, "content_block": start},
            *({"type": "content_block_delta", "index": index, "delta": d} for d in deltas),
            {"type": "content_block_stop", "index": index},
        ]
    stop = {"delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 7}}
    events += [{"type": "message_delta", **stop}, {"type": "message_stop"}]
    return [frame(event, named=True) for event in events]


def stream(route, pieces, last="completed"):
    text = "".join(pieces)
    usage = frame(chunk(usage=CHAT_USAGE))
    if route == CHAT:
        deltas = [delta(content=piece) for piece in pieces]
        return [delta(role="assistant", content=""), *deltas, delta(finish="stop"), usage, DONE]
    if route == COMPLETIONS:
        ends = [*((piece, None) for piece in pieces), ("", "stop")]
        choices = [{"index": 0, "text": piece, "finish_reason": end} for piece, end in ends]
        return [*(frame(chunk(c, kind="text_completion")) for c in choices), usage, DONE]
    if route == MESSAGES:
        deltas = [{"type": "text_delta", "text": piece} for piece in pieces]
        return messages_stream(({"type": "text", "text": ""}, deltas))
    at = {"item_id": "i0", "output_index": 0, "content_index": 0}
    item = output_message(output_text(text))
    events = [
        ("output_item.added", {"output_index": 0, "item": output_message()}),
        ("content_part.added", at | {"part": output_text("")}),
        *(("output_text.delta", at | {"delta": piece, "logprobs": []}) for piece in pieces),
        ("output_text.done", at | {"text": text, "logprobs": []}),
        ("content_part.done", at | {"part": output_text(text)}),
        ("output_item.done", {"output_index": 0, "item": item}),
    ]
    return responses_stream(events, response(item), last)


def cut(text, size):
    return [text[start : start + size] for start in range(0, len(text), size)]


def tool_stream(route, calls, interleaved=True):
    """Parallel calls whose arguments come in pieces of three characters."""
    pieces = [[(index, piece) for piece in cut(call, 3)] for index, call in enumerate(calls)]
    mixed = [piece for row in itertools.zip_longest(*pieces) for piece in row if piece]
    if route == MESSAGES:
        start = {"type": "tool_use", "name": "f", "input": {}}
        deltas = [[{"type": "input_json_delta", "partial_json": p} for _, p in r] for r in pieces]
        return messages_stream(*((start | {"id": f"t{i}"}, d) for i, d in enumerate(deltas)))
    if route == CHAT:
        frames, begun = [delta(role="assistant")], set()
        for index, piece in mixed if interleaved else itertools.chain(*pieces):
            if index not in begun:
                begun.add(index)
                head = {"index": index, "id": f"call{index}", "type": "function"}
                frames.append(
                    delta(tool_calls=[head | {"function": {"name": "f", "arguments": ""}}])
                )
            frames.append(delta(tool_calls=[{"index": index, "function": {"arguments": piece}}]))
        return [*frames, delta(finish="tool_calls"), DONE]
    at = [{"item_id": f"i{index}", "output_index": index} for index in range(len(calls))]
    items = [function_call(index, call) for index, call in enumerate(calls)]
    events = [
        ("output_item.added", a | {"item": i | {"arguments": ""}})
        for a, i in zip(at, items, strict=True)
    ]
    events += [("function_call_arguments.delta", at[index] | {"delta": p}) for index, p in mixed]
    for place, item in zip(at, items, strict=True):
        events.append(("function_call_arguments.done", place | {"arguments": item["arguments"]}))
        events.append(("output_item.done", place | {"item": item}))
    return responses_stream(events, response(*items))


def streamed_text(route, events, field="content", index=0):
    """What a client has after joining the deltas."""
    if route == RESPONSES:
        return "".join(e["delta"] for e in events if e["type"] == "response.output_text.delta")
    if route == MESSAGES:
        return "".join(e.get("delta", {}).get("text", "") for e in events)
    choices = [c for event in events for c in event.get("choices", []) if c["index"] == index]
    return "".join(c.get("text") or c.get("delta", {}).get(field) or "" for c in choices)
