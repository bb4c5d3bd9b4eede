"""Makes calls with the official Python SDKs. `sdk_client.mjs` does the same with the Node ones."""

import json

import anthropic
import openai


def run(base, calls):
    with (
        openai.OpenAI(base_url=f"{base}/llm/v1", api_key="key") as gpt,
        anthropic.Anthropic(base_url=f"{base}/llm", api_key="key") as claude,
    ):
        return [attempt(gpt, claude, **call) for call in calls]


def attempt(gpt, claude, route, body):
    try:
        return call(gpt, claude, route, dict(body))
    except (openai.APIError, anthropic.APIError) as error:
        fields = error.body.get("error", error.body)
        return {"error": fields["code"], "type": fields["type"], "class": type(error).__name__}


def call(gpt, claude, route, body):
    """The texts and the tool arguments of the final answer, as each SDK's own helper joins them."""
    streams = body.pop("stream", False)

    def final(resource, getter):
        if not streams:
            return resource.create(**body)
        with resource.stream(**body) as stream:
            return getattr(stream, getter)()

    if route == "completions":
        result = gpt.completions.create(**body, stream=streams)
        chunks = result if streams else [result]
        return {"texts": ["".join(chunk.choices[0].text for chunk in chunks)], "tools": []}
    if route == "chat/completions":
        said = [c.message for c in final(gpt.chat.completions, "get_final_completion").choices]
        texts = [message.content for message in said if message.content]
        tools = [json.loads(call.function.arguments) for call in said[0].tool_calls or []]
    elif route == "responses":
        result = final(gpt.responses, "get_final_response")
        texts = [result.output_text] if result.output_text else []
        tools = [json.loads(i.arguments) for i in result.output if i.type == "function_call"]
    else:
        blocks = final(claude.messages, "get_final_message").content
        texts = [block.text for block in blocks if block.type == "text"]
        tools = [block.input for block in blocks if block.type == "tool_use"]
    return {"texts": texts, "tools": tools}
