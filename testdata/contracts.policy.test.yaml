policy: {}

cases:
  - name: a schema answer names the keyword and the path
    steps:
      - validate:
          contract: &ticket
            type: json_schema
            schema:
              type: object
              properties:
                confidence: {enum: [high, low]}
                sources: {type: array, items: {type: string, maxLength: 5}}
                code: {type: string}
              required: [confidence]
              additionalProperties: false
          answer: ' {"confidence": "high", "sources": ["雪雪雪雪雪"]} '
        expect: {valid: true, keyword: null, path: null}
      - validate: {contract: *ticket, answer: '{"confidence": "high", "sources": ["a", "too long"]}'}
        expect: {valid: false, keyword: maxLength, path: /sources/1, message: {$lacks: too long}}
      - validate: {contract: *ticket, answer: "{}"}
        expect: {valid: false, keyword: required, path: ""}

  - name: a repeated key is not JSON
    validate: {contract: *ticket, answer: '{"confidence": "no", "confidence": "low"}'}
    expect: {valid: false, keyword: json}

  - name: backticks in a string are fine, and a fence around the document is not
    steps:
      - validate: {contract: *ticket, answer: '{"confidence": "low", "code": "```"}'}
        expect: {valid: true}
      - validate: {contract: *ticket, answer: "```json\n{\"confidence\": \"low\"}\n```"}
        expect: {valid: false, keyword: json, message: {$contains: code fence}}

  - name: a blank answer is empty
    validate: {contract: {type: regex, pattern: '\s*'}, answer: " \n"}
    expect: {valid: false, keyword: empty}

  - name: a pattern covers the whole answer, line break included
    steps:
      - validate: {contract: &code {type: regex, pattern: '[A-Z]{3}-\d+'}, answer: SUP-12}
        expect: {valid: true}
      - validate: {contract: *code, answer: "SUP-12\n"}
        expect: {valid: false, keyword: regex}

  - name: a Markdown fence closes only with one as long
    steps:
      - validate: {contract: &markdown {type: format, format: markdown}, answer: "````\n```\n````"}
        expect: {valid: true}
      - validate: {contract: *markdown, answer: "````\ncode\n```"}
        expect: {valid: false, keyword: markdown}

  - name: CSV rows have one length
    steps:
      - validate: {contract: &csv {type: format, format: csv}, answer: "a,b\r\n\"1,5\",2\r\n"}
        expect: {valid: true}
      - validate: {contract: *csv, answer: "a,b\n1"}
        expect: {valid: false, keyword: csv, message: {$contains: line 2}}

  - name: a schema may recur through its items, but not in place
    steps:
      - validate: {contract: {type: json_schema, schema: {type: array, items: {$ref: "#"}}}, answer: "[[]]"}
        expect: {valid: true}
      - validate: {contract: {type: json_schema, schema: {$ref: "#"}}, answer: "[]"}
        expect: {error: OUTPUT_CONTRACT_INVALID, reason: schema_invalid}

  - name: a contract that cannot be saved gives its reason
    steps:
      - validate: {contract: {type: regex}, answer: a}
        expect: {error: OUTPUT_CONTRACT_INVALID, reason: shape}
      - validate: {contract: {type: format, format: xml}, answer: a}
        expect: {error: OUTPUT_CONTRACT_INVALID, reason: format_unknown}
      - validate: {contract: {type: regex, pattern: '\w{10}'}, answer: a}
        expect: {error: OUTPUT_CONTRACT_INVALID, reason: pattern_invalid}
      - validate: {contract: {type: json_schema, schema: {$ref: other.json}}, answer: a}
        expect: {error: OUTPUT_CONTRACT_INVALID, reason: schema_invalid}

  - name: the pattern checker gives a size, or a place and a fix
    steps:
      - check_pattern: {pattern: "[a-z]"}
        expect: {size: 754}
      - check_pattern: {pattern: 'id\012'}
        expect: {error: PATTERN_INVALID, start: 2, end: 6, fix: {$contains: '\x0A'}}
