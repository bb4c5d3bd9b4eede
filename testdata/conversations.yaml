# Messages and replies as hosts give them to a run. The Python and Node suites both take each one
# through a policy that masks secrets. SECRET stands for a secret that must come back masked, and
# KEPT for one in a place that must stay as it is.

messages:
  the engine's own:
    - {role: user, content: a SECRET}
    - {role: assistant, tool_calls: [{id: KEPT, name: f, arguments: '{"n": 1.50, "env": "SECRET"}'}]}
    - {role: assistant, content: null, toolCalls: [{id: KEPT, name: f, arguments: {name: [SECRET]}}]}
    - {role: tool, tool_call_id: KEPT, content: SECRET}
    - {role: tool, toolCallId: KEPT, content: SECRET}
  OpenAI's chat:
    - {role: developer, content: clean, extra: 1}
    - role: user
      content:
        - {type: image_url, image_url: {url: "data:image/png;base64,KEPT"}}
        - {type: image_url, image_url: {url: "https://example.test/?key=SECRET"}}
        - {type: file, file: {file_data: KEPT, filename: SECRET}}
        - {type: text, text: a SECRET}
    - role: assistant
      refusal: SECRET
      reasoning: SECRET
      tool_calls: [{id: KEPT, type: function, function: {name: f, arguments: '["SECRET"]'}}]
  OpenAI's responses:
    - {type: reasoning, encrypted_content: KEPT, summary: [{type: summary_text, text: SECRET}]}
    - {type: function_call, call_id: KEPT, name: f, arguments: '{"id": "SECRET"}'}
    - {type: function_call_output, call_id: KEPT, output: SECRET}
  Anthropic's:
    - role: assistant
      content:
        - {type: thinking, thinking: SECRET, signature: KEPT}
        - {type: tool_use, id: KEPT, name: f, input: {n: 7, name: [SECRET]}}
    - role: user
      content:
        - {type: tool_result, tool_use_id: KEPT, content: [{text: SECRET}]}
        - {type: image, source: {type: base64, media_type: image/png, data: KEPT}}
  the results of a provider's own tools:
    - role: assistant
      content:
        - {type: server_tool_result, output: [{type: logs, logs: SECRET}, {name: SECRET}]}
    - {role: user, content: [{type: tool_result, content: [{type: browser_state, title: SECRET}]}]}
    - {type: program, id: KEPT, code: SECRET}
  data under keys that a protocol also has:
    - {role: user, content: clean, metadata: {id: SECRET, owner: {name: SECRET}}}
    - {role: user, content: clean, name: {first: SECRET}, meta: {signature: {of: SECRET}}}
    - {role: tool, content: [{type: file, id: SECRET, name: SECRET, signature: SECRET}]}

# A detector that reads only tool results masks these, and leaves KEPT.
tool results:
  the engine's own: [{role: user, content: KEPT}, {role: tool, content: SECRET}]
  OpenAI's:
    - {role: function, name: f, content: SECRET}
    - {type: function_call_output, call_id: c, output: SECRET}
    - {type: mcp_call, id: c, name: f, arguments: '["KEPT"]', output: SECRET}
    - {type: file_search_call, id: c, queries: [KEPT], results: [{text: SECRET}]}
    - {type: shell_call_output, call_id: c, output: [{stdout: SECRET, outcome: {type: exit}}]}
  Anthropic's:
    - role: user
      content: [{type: tool_result, tool_use_id: c, content: SECRET}, {type: text, text: KEPT}]

# A run that starts after a question and one of these knows that a tool has been read.
turns with a result:
  an empty result:
    - {role: user, content: [{type: tool_result, tool_use_id: a, content: text}]}
    - {role: user, content: [{type: tool_result, tool_use_id: b, content: ""}]}
  only an image:
    - {role: user, content: [{type: tool_result, content: [{type: image, source: {type: base64, data: AAAA}}]}]}
  a field beside it: [{role: user, timestamp: noon, content: [{type: tool_result, content: text}]}]
  the provider's own search: [{type: file_search_call, id: a, results: [{text: found}]}]
  a search that shows no result: [{type: web_search_call, id: a, status: completed}]

unreadable messages:
  bare text: SECRET
  nothing: null
  no role: {content: SECRET}
  a type in place of a role: {type: tool, content: SECRET}
  an unknown role: {role: SECRET, content: a}
  data as content: {role: tool, content: {name: SECRET}}
  a number as content: {role: tool, content: 7}
  data as blocks: {role: tool, content: [{id: SECRET}]}
  data in a result block: {role: user, content: [{type: tool_result, content: {name: SECRET}}]}
  blocks without a type: {role: user, content: [{toolResult: {content: [{json: {id: SECRET}}]}}]}
  a block of data: {role: tool, content: [{type: tool-result, output: {type: json, value: {id: SECRET}}}]}
  data as output: {type: function_call_output, output: {name: SECRET}}
  a list of data as output: {type: function_call_output, output: [{password: SECRET}]}
  data as a block's result: {role: tool, content: [{type: tool-result, result: {type: user, name: SECRET}}]}
  data with a type of its own: {role: tool, content: [{type: iam_key, password: SECRET}]}

# Each has what the host gives, then the text and the arguments of each call that come back.
replies:
  bare text: [a SECRET, a SECRET, []]
  the engine's own: [{text: SECRET, tool_calls: [{id: c, name: f, arguments: {key: SECRET}}]}, SECRET, [{key: SECRET}]]
  calls in camelCase: [{toolCalls: [{id: c, name: f, arguments: '["SECRET"]'}]}, "", ['["SECRET"]']]
  a refusal: [{content: null, refusal: SECRET}, SECRET, []]
  a message: [{role: assistant, content: SECRET, reasoning: KEPT}, SECRET, []]
  OpenAI's:
    - {content: null, function_call: null, tool_calls: [{id: c, type: function, function: {name: f, arguments: '["SECRET"]'}}]}
    - ""
    - ['["SECRET"]']

unreadable replies:
  nothing: null
  no text and no calls: {answer: SECRET}
  blocks that could hold calls: {content: [{type: text, text: SECRET}]}
  a legacy call: {content: a, function_call: {name: f, arguments: SECRET}}
  calls that are no list: {tool_calls: SECRET}
  a call without arguments: {tool_calls: [{id: c, name: SECRET}]}
  a negative cost: {text: a, cost: -1}
  unknown counts: {text: a, usage: {prompt_tokens: 1}}
