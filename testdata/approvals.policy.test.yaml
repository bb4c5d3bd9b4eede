policy:
  tiers:
    medium: {read_then_act: true}
  sensitive_tools: {jira: [create_issue], "*": [delete_file]}
  toolkits:
    ops-chat: {type: slack}
    billing: {type: mcp, tools: {refund: payment, get_invoice: read}}
  rules:
    - name: large-refunds
      match: {toolkit: billing, tool: refund}
      effect: require_approval
      unless: {required: [amount], properties: {amount: {type: number, maximum: 500}}}
    - {name: no-code, match: {categories: [code_execution], tiers: [critical]}, effect: deny}
    - {name: watch-invoices, match: {tool: get_invoice}, effect: deny, mode: observe}

cases:
  - name: by default a send needs a person from the high tier up
    policy: {}
    steps:
      - decide: {toolkit: slack, tool: send_message, tier: medium}
        expect: {effect: allow, category: external_send, approval_rule: null}
      - decide: {toolkit: slack, tool: send_message, tier: high}
        expect:
          effect: require_approval
          approval_rule: {source: policy, risk_tier: high, category: external_send}

  - name: an undeclared tool is a write
    decide: {toolkit: crm, tool: sync, tier: critical}
    expect: {effect: allow, category: write}

  - name: a toolkit name stands for its type
    decide: {toolkit: ops-chat, tool: send_message, tier: high}
    expect: {effect: require_approval, category: external_send}

  - name: a toolkit name can come beside the type
    decide: {toolkit: mcp, toolkit_name: billing, tool: refund, tier: high}
    expect: {category: payment}

  - name: a sensitive tool matches at any tier, in any case, behind a prefix
    decide: {toolkit: Jira, tool: Team___Create-Issue, tier: low}
    expect: {effect: require_approval, approval_rule: {source: platform}}

  - name: the platform rule is named before the tier's
    decide: {toolkit: github, tool: delete_file, tier: high}
    expect: {approval_rule: {source: platform}}

  - name: a send after a read needs a person
    decide: {toolkit: slack, tool: send_message, tier: medium, after_read: true}
    expect: {approval_rule: {source: untrusted_read_then_act, category: external_send}}

  - name: a raw request is gated like a send, and stays a write
    decide: {toolkit: jira, tool: execute_generic_rq, tier: high}
    expect: {effect: require_approval, category: write}

  - name: a refund up to the limit is excused
    decide: {toolkit: billing, tool: refund, tier: low, arguments: {amount: 500}}
    expect: {effect: allow}

  - name: nothing else is excused
    steps:
      - decide: {toolkit: billing, tool: refund, tier: low, arguments: {amount: 500.01}}
        expect: &gated {effect: require_approval, approval_rule: {source: rule, name: large-refunds}}
      - decide: {toolkit: billing, tool: refund, tier: low}
        expect: *gated
      - decide: {toolkit: billing, tool: refund, tier: low, arguments: {amount: "5"}}
        expect: *gated
      - decide: {toolkit: billing, tool: refund, tier: low, arguments: '{"amount": 9000, "amount": 1}'}
        expect: *gated
      - decide: {toolkit: billing, tool: refund, tier: low, arguments: '{"amount": 500.00000000000000001}'}
        expect: *gated
      - decide: {toolkit: billing, tool: refund, tier: low, arguments: "[9000]"}
        expect: *gated

  - name: an excuse does not lift the tier's approval
    decide: {toolkit: billing, tool: refund, tier: high, arguments: {amount: 1}}
    expect: {effect: require_approval, approval_rule: {source: policy}}

  - name: a denial beats an approval
    decide: {toolkit: sql, tool: execute_sql, tier: critical, host_requires_approval: true}
    expect: {effect: deny, approval_rule: {source: rule, name: no-code}}

  - name: the host can ask for an approval
    decide: {toolkit: crm, tool: sync, tier: low, host_requires_approval: true}
    expect: {effect: require_approval, approval_rule: {source: builtin}}

  - name: an observed rule is reported and not applied
    decide: {toolkit: billing, tool: get_invoice, tier: low}
    expect: {effect: allow, observed: [{name: watch-invoices, effect: deny}]}

  - name: a call from outside a run may only read
    steps:
      - decide: {toolkit: github, tool: read_file, tier: low, direct: true}
        expect: {effect: allow}
      - decide: {toolkit: github, tool: create_file, tier: low, direct: true}
        expect: {effect: deny}

  - name: a pin names an undeclared tool and moves no declared one
    steps:
      - decide: {toolkit: mcp, tool: wire, tier: high, pinned: payment}
        expect: {effect: require_approval, category: payment}
      - decide: {toolkit: slack, tool: send_message, tier: high, pinned: read}
        expect: {category: external_send}
