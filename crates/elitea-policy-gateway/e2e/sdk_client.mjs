// Makes the calls on standard input with the official Node SDKs, as `sdk_client.py` does.
import { json } from "node:stream/consumers";
import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";

const base = process.argv[2];
const gpt = new OpenAI({ baseURL: `${base}/llm/v1`, apiKey: "key" });
const claude = new Anthropic({ baseURL: `${base}/llm`, apiKey: "key" });

async function call(route, { stream, ...body }) {
  const final = (resource, getter) =>
    stream ? resource.stream(body)[getter]() : resource.create(body);
  const ofType = (type, items) => items.filter((item) => item.type === type);
  if (route === "completions") {
    const result = await gpt.completions.create({ ...body, stream });
    let text = "";
    for await (const chunk of stream ? result : [result]) text += chunk.choices[0].text;
    return { texts: [text], tools: [] };
  }
  if (route === "chat/completions") {
    const { choices } = await final(gpt.chat.completions, "finalChatCompletion");
    const calls = choices[0].message.tool_calls ?? [];
    return {
      texts: choices.map((choice) => choice.message.content).filter(Boolean),
      tools: calls.map((call) => JSON.parse(call.function.arguments)),
    };
  }
  if (route === "responses") {
    const { output } = await final(gpt.responses, "finalResponse");
    return {
      texts: ofType("message", output).map((item) => item.content[0].text),
      tools: ofType("function_call", output).map((item) => JSON.parse(item.arguments)),
    };
  }
  const { content } = await final(claude.messages, "finalMessage");
  return {
    texts: ofType("text", content).map((block) => block.text),
    tools: ofType("tool_use", content).map((block) => block.input),
  };
}

const results = [];
for (const { route, body } of await json(process.stdin)) {
  try {
    results.push(await call(route, body));
  } catch (error) {
    if (!(error instanceof OpenAI.APIError || error instanceof Anthropic.APIError)) throw error;
    const fields = error.error.error ?? error.error;
    results.push({ error: fields.code, type: fields.type, class: error.constructor.name });
  }
}
console.log(JSON.stringify(results));
