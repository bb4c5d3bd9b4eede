policy:
  rate_limits:
    - {name: projects, rate_limit: {requests_per_min: 3, tokens_per_min: 1000}}
    - {name: busy-agent, scope: {project_ids: [7], agent_ids: [31]}, rate_limit: {requests_per_min: 1}}
    - {name: no-limit, scope: {project_ids: [8]}, rate_limit: {}}
  egress_allowlist: [api.example.test, "*.models.example.test:443", 10.1.0.0/16]

cases:
  - name: the wait is rounded up to the end of the minute
    steps:
      - throttle: &agent {caller: {project_id: 7, agent_id: 31}}
        expect: {rules: [busy-agent, projects]}
      - at: 58.2
        throttle: *agent
        expect: {error: rate_limit_exceeded, rule: busy-agent, retry_after_seconds: 2}
      - at: 59.999
        throttle: *agent
        expect: {error: rate_limit_exceeded, retry_after_seconds: 1}
      - at: 60
        throttle: *agent
        expect: {admitted: true}

  - name: a refused agent uses none of its project's calls
    steps:
      - throttle: *agent
      - {throttle: *agent, times: 5, expect: {error: rate_limit_exceeded, class: agent}}
      - {throttle: {caller: {project_id: 7}}, times: 2, expect: {admitted: true}}
      - {throttle: {caller: {project_id: 7}}, expect: {error: rate_limit_exceeded, class: project}}

  - name: the call after the one that crosses the token ceiling is refused
    steps:
      - {throttle: {caller: {project_id: 9}, tokens: 5000}, expect: {admitted: true}}
      - {throttle: {caller: {project_id: 9}}, expect: {error: rate_limit_exceeded, unit: tokens}}

  - name: an entry with no limit lifts nothing
    throttle: {caller: {project_id: 8}}
    expect: {rules: [projects]}

  - name: only listed hosts and ports are admitted
    steps:
      - {egress: {host: API.example.test.}, expect: {admitted: true}}
      - {egress: {host: eu.models.example.test}, expect: {admitted: true}}
      - {egress: {host: eu.models.example.test, port: 80}, expect: {error: egress_denied, reason: not_listed}}
      - {egress: {host: models.example.test}, expect: {error: egress_denied, reason: not_listed}}

  - name: a wildcard does not admit a private address, unless a range does
    steps:
      - egress: {host: eu.models.example.test, address: 10.2.0.1}
        expect: {error: egress_denied, reason: private_address}
      - egress: {host: eu.models.example.test, address: 10.1.0.1}
        expect: {admitted: true}

  - name: no item admits a link-local address
    egress: {host: api.example.test, address: 169.254.10.10}
    expect: {error: egress_denied, reason: forbidden_address}
