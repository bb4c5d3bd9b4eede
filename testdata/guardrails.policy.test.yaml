policy:
  guardrails:
    - name: no-secrets
      guardrail: {stage: output, detectors: [{type: secrets, action: mask}]}
    - name: codenames
      scope: {project_ids: [7]}
      guardrail: {stage: output, detectors: [{type: regex, action: block, label: codename, terms: [falcon]}]}
    - name: tickets
      guardrail: {stage: input, detectors: [{type: regex, action: flag, patterns: ['SUP-\d+']}]}

cases:
  - name: a key is masked, and the verdict names its rule
    guardrail: {stage: output, text: "id \x41KIAFAKEFAKEFAKEFAKE ok"}
    expect:
      text: id [REDACTED:aws-access-key-id] ok
      blocked: false
      verdicts: [{row: no-secrets, outcome: masked, labels: [aws-access-key-id], findings: 1}]

  - name: two rules on one span give one marker
    guardrail: {stage: output, text: "a \x70assword=\x67hp_FAKEFAKEFAKEFAKEFAKEFAKEFAKEFAKEFAKE b"}
    expect: {text: "a \x70assword=[REDACTED:github-token] b"}

  - name: only the value of a password is masked
    steps:
      - guardrail: {stage: output, text: "\x70assword = \"FAKE-pw-0000\""}
        expect: {text: "\x70assword = \"[REDACTED:password-assignment]\""}
      - guardrail: {stage: output, text: "DB_\x50ASSWORD=FAKE-pw-0000"}
        expect: {text: "DB_\x50ASSWORD=[REDACTED:password-assignment]"}

  - name: code and placeholders are left alone
    guardrail:
      stage: output
      text: &clean "password = read_password()\npassword: ${DB_PASS}\ndisk-encryption-rollout-schedule"
    expect: {text: *clean, verdicts: [{outcome: pass}]}

  - name: a term matches between letters of another script, and not inside a word
    steps:
      - guardrail: {stage: output, text: これはfalconです, caller: {project_id: 7}}
        expect: {blocked: true, verdicts: {$contains: {outcome: blocked, labels: [codename]}}}
      - guardrail: {stage: output, text: falconry, caller: {project_id: 7}}
        expect: {blocked: false}

  - name: an entry applies only in its scope
    guardrail: {stage: output, text: falcon, caller: {project_id: 8}}
    expect: {blocked: false, text: falcon}

  - name: a flag changes nothing
    guardrail: {stage: input, text: see SUP-12}
    expect: {text: see SUP-12, verdicts: [{outcome: flagged, labels: [custom]}]}

  - name: a classifier that is not called follows its fail mode
    policy:
      guardrails:
        - name: pii
          guardrail: {stage: input, detectors: [{type: http, action: block, url: "https://pii.example.test"}]}
    guardrail: {stage: input, text: hello}
    expect: {blocked: true, verdicts: [{outcome: error_closed}]}

  - name: a stream masks a key that is cut in pieces
    stream: {chunks: ["id \x41K", IAFAKEFA, KEFAKEFAKE, " ok"]}
    expect: {text: "id [REDACTED:aws-access-key-id] ok", pieces: {$lacks: IAFAKEFA}}

  - name: a stream releases clean text at once
    stream: {chunks: ["Hello, ", "ñ雪🦊! "]}
    expect: {pieces: ["Hello, ", "ñ雪🦊! ", ""]}

  - name: a block ends a stream
    stream: {chunks: [the Fal, con flies], caller: {project_id: 7}}
    expect: {error: guardrail_blocked, message: {$lacks: Falcon}}
