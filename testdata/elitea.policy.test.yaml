# What Elitea specifies and the other files do not reach, above all its defaults.
policy: {}

cases:
  - name: a run has 200 tool calls and no other cap
    steps:
      - start_run: {tier: critical}
        expect:
          caps: {max_tool_calls: 200, max_wall_seconds: 0, max_model_turns: 0, max_spend: 0, max_records_read: 0}
      - {before_tool: &read {toolkit: github, tool: read_file}, times: 200, expect: {kind: proceed}}
      - {before_tool: *read, expect: {error: CAP_REACHED, cap: max_tool_calls, retryable: false}}
      - before_model: {model: m}
        expect: {error: CAP_REACHED, message: {$contains: reached the maximum number of tool calls an administrator set}}

  - name: a payment needs a person at the two high tiers, and code at none
    policy: {toolkits: {billing: {type: mcp, tools: {refund: payment}}}}
    steps:
      - {decide: {toolkit: billing, tool: refund, tier: medium, after_read: true}, expect: {effect: allow}}
      - {decide: {toolkit: billing, tool: refund, tier: high}, expect: {effect: require_approval}}
      - {decide: {toolkit: billing, tool: refund, tier: critical}, expect: {effect: require_approval}}
      - {decide: {toolkit: sql, tool: execute_sql, tier: critical, after_read: true}, expect: {effect: allow}}

  - name: read-then-act covers deletes, sends and payments, and nothing else
    policy:
      tiers: {critical: {approval: []}}
      toolkits: {billing: {type: mcp, tools: {refund: payment}}}
    steps:
      - {decide: {toolkit: billing, tool: refund, tier: critical}, expect: {effect: allow}}
      - decide: {toolkit: billing, tool: refund, tier: critical, after_read: true}
        expect: {approval_rule: {source: untrusted_read_then_act, category: payment}}
      - decide: {toolkit: github, tool: delete_file, tier: critical, after_read: true}
        expect: {approval_rule: {source: untrusted_read_then_act, category: delete}}
      - {decide: {toolkit: github, tool: create_file, tier: critical, after_read: true}, expect: {effect: allow}}

  - name: a tier that gates writes gates every undeclared tool
    policy: {tiers: {low: {approval: [write]}}}
    decide: {toolkit: mcp, tool: anything, tier: low}
    expect: {effect: require_approval, approval_rule: {source: policy, category: write}}

  - name: an unattended wait lasts a day
    steps:
      - start_run: {tier: high, origin: schedule, on_approval_required: notify_and_wait}
      - before_tool: {toolkit: slack, tool: send_message}
        expect: {kind: pause, expires_at: "2030-01-02T00:00:00Z"}

  - name: a static pause has no digest
    steps:
      - start_run: {tier: low}
      - {wait: {id: review, kind: static_pause}, expect: {kind: pause, argument_digest: null, actions: [continue]}}

  - name: calling an agent is free, and its own calls count against the root
    steps:
      - start_run: {tier: low, run_caps: {max_tool_calls: 1}}
      - {before_tool: {toolkit: agents, tool: researcher, kind: agent}, expect: {kind: proceed}}
      - delegate: {name: researcher}
      - {before_tool: {agent: researcher, <<: *read}, expect: {kind: proceed}}
      - {before_tool: *read, expect: {error: CAP_REACHED}}

  - name: a tool call during the retry of a contract gives no third attempt
    steps:
      - start_run: {tier: low, output_contract: &json {type: format, format: json}}
      - {finish: {answer: Sure!}, expect: {kind: retry}}
      - before_model: {model: m}
      - after_model: {text: Let me look.}
      - before_tool: *read
      - after_tool: {content: text}
      - {finish: {answer: Here it is.}, expect: {error: OUTPUT_CONTRACT_VIOLATION}}

  - name: a node that breaks its contract stops the pipeline
    steps:
      - start_run: {tier: low, kind: pipeline}
      - delegate: {name: draft, kind: llm_node, output_contract: *json}
      - {finish: {agent: draft, answer: Sure!}, expect: {kind: retry}}
      - {finish: {agent: draft, answer: Sure!}, expect: {error: OUTPUT_CONTRACT_VIOLATION}}
      - {before_tool: *read, expect: {error: OUTPUT_CONTRACT_VIOLATION}}

  - name: a pipeline has no contract of its own
    start_run: {tier: low, kind: pipeline, output_contract: *json}
    expect: {error: RUN_INVALID}

  - name: the grounding record has the counts
    steps:
      - start_run: {tier: low, citations: required}
      - before_tool: *read
      - after_tool: {content: text}
      - finish: {answer: "It is there [1]. It is old."}
      - status: {}
        expect:
          records:
            $contains: {kind: output, name: grounding_check, summary: {sources_cited: 1, uncited_spans: 1}}

  - name: neither a pipeline nor a nested agent cites
    steps:
      - start_run: {tier: low, citations: required, kind: pipeline}
      - before_tool: *read
      - {after_tool: {content: text}, expect: &unnumbered {text: {$contains: 'source="read_file"'}}}
      - {finish: {answer: "It is there [1]."}, expect: {grounding: null}}
      - start_run: {tier: low, citations: required}
      - delegate: {name: researcher}
      - before_tool: {agent: researcher, <<: *read}
      - {after_tool: {content: text}, expect: *unnumbered}
      - {finish: {agent: researcher, answer: "It is there [1]."}, expect: {grounding: null}}

  - name: an update through a JSON document gets no marker
    disclose: {toolkit: jira, tool: update_issue, arguments: &update {issue_json: {fields: {description: New}}}}
    expect: {arguments: *update}

  - name: a nested agent and an LLM node get the preamble, and pause after a read
    policy: {preamble: Answer in English., tiers: {low: {read_then_act: true}}}
    steps:
      - start_run: {tier: low, kind: pipeline}
      - delegate: {name: draft, kind: llm_node}
      - delegate: {name: notifier, agent: draft}
      - before_model: {model: m, agent: draft, instructions: Be brief.}
        expect: {system: {$contains: "Answer in English.\n\nBe brief."}}
      - before_tool: {agent: draft, <<: *read}
      - after_tool: {content: text}
      - before_tool: {agent: draft, toolkit: slack, tool: send_message}
        expect: &after_read {kind: pause, approval_rule: {source: untrusted_read_then_act}}
      - {before_tool: {agent: notifier, toolkit: slack, tool: send_message}, expect: *after_read}

  - name: a run marks its calls with its project's text
    steps:
      - start_run: {tier: low, disclosure: {marker_text: Written by a bot}}
      - before_tool: {toolkit: slack, tool: send_message, arguments: {message: Hi}}
        expect: {arguments: {message: "Hi\n\nWritten by a bot"}}

  - name: Anthropic is not sent a schema that cannot be strict
    steps:
      - start_run: {tier: low, output_contract: {type: json_schema, schema: {type: object}}}
      - {before_model: {model: m, provider: openai}, expect: {response_format: {json_schema: {strict: false}}}}
      - {before_model: {model: m, provider: anthropic}, expect: {response_format: null}}
