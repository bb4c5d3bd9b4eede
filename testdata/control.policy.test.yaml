policy:
  circuit_breaker: {error_rate_window_runs: 5}
  tiers:
    critical: {circuit_breaker: {spend_per_hour_usd: 10}}

cases:
  - name: a suspension refuses its own agent until it is lifted
    steps:
      - suspend:
          by: &owner {user_id: 4, role: admin, project_id: 7}
          request: {scope: agent, project_id: 7, application_id: 31, reason: looping}
        expect: {id: 1, active: true, resume_requires: any_admin}
      - admit: &agent {project_id: 7, agent_id: 31}
        expect: {error: execution_suspended, scope: agent, scope_key: "31", suspension_id: 1}
      - {admit: {project_id: 8, agent_id: 31}, expect: {admitted: true}}
      - {lift: {id: 1, by: *owner}, expect: {step: resume}}
      - {admit: *agent, expect: {admitted: true}}

  - name: only a platform administrator who confirms can stop the platform
    steps:
      - suspend: {by: *owner, request: &stop {scope: platform, reason: leak, confirm: STOP}}
        expect: {error: forbidden}
      - suspend: {by: &first {user_id: 1, role: admin}, request: {scope: platform, reason: leak}}
        expect: {error: confirmation_required}
      - suspend: {by: *first, request: *stop}
      - {admit: *agent, expect: {error: execution_suspended, scope: platform}}

  - name: the creator of a two-person suspension cannot lift it
    steps:
      - suspend:
          by: *first
          request: {scope: toolkit_type, toolkit_type: github, reason: leak, resume_requires: two_person}
      - {admit: {toolkit_type: GitHub}, expect: {error: execution_suspended}}
      - {lift: {id: 1, by: *first}, expect: {error: second_person_required}}
      - {lift: {id: 1, by: &second {user_id: 2, role: admin}}, expect: {active: false}}

  - name: a toolkit's own name does not get past a suspension of its type
    policy: {toolkits: {ops-chat: {type: slack}}}
    steps:
      - suspend: {by: *first, request: {scope: toolkit_type, toolkit_type: slack, reason: leak}}
      - {admit: {toolkit_type: ops-chat}, expect: {error: execution_suspended}}

  - name: the error rate needs a full window, and more than the limit
    steps:
      - breaker: {<<: *agent, tier: low, activity: {latest_runs_failed: [true, true, true, true]}}
        expect: {trip: null}
      - breaker: {<<: *agent, tier: low, activity: {latest_runs_failed: [true, true, false, false, false]}}
        expect: {trip: null}
      - breaker: {<<: *agent, tier: low, activity: {latest_runs_failed: [true, true, true, false, false]}}
        expect: {trip: {rule: error_rate, observed: 60, threshold: 50}}

  - name: two administrators lift the breaker of a critical agent
    steps:
      - breaker: {<<: *agent, tier: critical, activity: {spend_last_hour: 10.01}}
        expect: {trip: {rule: spend_per_hour}, resume_requires: two_person}
      - {lift: {id: 1, by: *owner}, expect: {error: resume_forbidden}}
      - {lift: {id: 1, by: *first}, expect: {step: approve, active: true}}
      - {lift: {id: 1, by: *first}, expect: {error: second_person_required}}
      - {lift: {id: 1, by: *second}, expect: {step: resume, active: false}}

  - name: an agent cannot loosen its breaker
    breaker: {<<: *agent, tier: low, activity: {}, override: {error_rate_percent: 70}}
    expect: {error: circuit_breaker_override_loosens, fields: [error_rate_percent]}

  - name: the audit chain shows an edit, a gap and a cut end
    steps:
      - audit:
          events: &events
            - &event
              type: ai.elitea.security.v1.config.changed
              data: {tenant_project_id: 7, action: config.policy.revised}
            - *event
            - *event
        expect: {intact: true}
      - {audit: {events: *events, alter: 2}, expect: {intact: false, sequence: 2, fault: hash}}
      - {audit: {events: *events, remove: 2}, expect: {intact: false, fault: sequence}}
      - {audit: {events: *events, remove: 3}, expect: {intact: false, fault: truncated}}
