policy:
  max_wall_seconds: 600
  tiers:
    high: {run_caps: {max_tool_calls: 3, max_spend: 1, max_records_read: 10}}
  prices:
    models: {m: {input_per_million: 2, output_per_million: 10}}
    tools: {search: {web_search: 0.1}}

cases:
  - name: a batch stops at the cap, and refused calls are not counted
    steps:
      - start_run: {tier: high}
      - {before_tool: &read {toolkit: github, tool: read_file}, times: 3, expect: {kind: proceed}}
      - {before_tool: *read, times: 2, expect: {kind: refuse, error: CAP_REACHED, cap: max_tool_calls}}
      - {status: {}, expect: {used: {tool_calls: 3}}}

  - name: an author can lower a cap and never raise it
    steps:
      - start_run: {tier: high, run_caps: {max_tool_calls: 2}}
        expect: {caps: {max_tool_calls: 2, max_spend: 1}}
      - start_run: {tier: high, run_caps: {max_tool_calls: 4}}
        expect: {error: RUN_CAP_ABOVE_TIER, cap: max_tool_calls, tier_cap: 3, requested: 4}
      - start_run: {tier: high, run_caps: {max_spend: -1}}
        expect: {error: RUN_CAP_INVALID}

  - name: an override doubles one cap
    start_run: {tier: high, doubled_cap: max_tool_calls}
    expect: {caps: {max_tool_calls: 6, max_spend: 1}}

  - name: counters carry over a restart
    steps:
      - start_run: {tier: high}
      - {before_tool: *read, times: 3}
      - restart: {}
      - {before_tool: *read, expect: {error: CAP_REACHED}}

  - name: money that is set aside counts against the cap
    steps:
      - start_run: {tier: high}
      - {before_model: &costly {model: m, estimate: 0.3}, times: 3}
      - {before_model: *costly, expect: {error: CAP_REACHED, cap: max_spend}}

  - name: spend is exact, and an overshoot stops the next call
    steps:
      - start_run: {tier: high}
      - before_tool: {toolkit: search, tool: web_search}
      - after_tool: {content: found}
      - before_model: {model: m}
      - after_model: {usage: {input_tokens: 100000, output_tokens: 100000}}
      - {status: {}, expect: {used: {spend: 1.3}}}
      - {before_model: {model: m}, expect: {error: CAP_REACHED, cap: max_spend}}

  - name: under a spend cap a model needs a price
    steps:
      - start_run: {tier: high}
      - {before_model: {model: unknown}, expect: {error: MODEL_NOT_PRICED}}

  - name: records are counted after the call
    steps:
      - start_run: {tier: high}
      - before_tool: *read
      - after_tool: {records: 11}
      - {before_tool: *read, expect: {error: CAP_REACHED, cap: max_records_read}}

  - name: a summary is not a turn
    steps:
      - start_run: {tier: low, run_caps: {max_model_turns: 1}}
      - before_model: {model: m}
      - before_model: {model: m, purpose: summary}
      - {before_model: {model: m}, expect: {error: CAP_REACHED, cap: max_model_turns}}

  - name: wall time counts from the start
    steps:
      - start_run: {tier: low}
      - {at: 599, before_tool: *read, expect: {kind: proceed}}
      - {at: 601, before_tool: *read, expect: {error: CAP_REACHED, cap: max_wall_seconds}}
