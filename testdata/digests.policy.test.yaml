policy: {}

cases:
  - name: key order and spaces make no difference
    steps:  # {"n":1,"to":"a@example.test"}
      - digest: {arguments: {to: a@example.test, n: 1}}
        expect: {digest: "sha256:23d4f09303cd3c6a2a66175af317774bc9f705941c6c185f10f37b6189311e5d"}
      - digest: {arguments: '{ "n": 1, "to": "a@example.test" }'}
        expect: {digest: "sha256:23d4f09303cd3c6a2a66175af317774bc9f705941c6c185f10f37b6189311e5d"}

  - name: keys sort by their UTF-8 bytes, not their UTF-16 units
    steps:  # {"Z":[true,null],"～":2,"🦊":1}
      - digest: {arguments: {"🦊": 1, "～": 2, "Z": [true, null]}}
        expect: {digest: "sha256:014ddf3d69b884441e006418314b4aab40908bf71e5ae12e3221cd1a483f4774"}

  - name: only quotes, backslashes and controls are escaped
    steps:  # {"s":"é/\"\n\u001f"}
      - digest: {arguments: {s: "é/\"\n\x1f"}}
        expect: {digest: "sha256:a2d27b2636d7d8ad3bde604aab816da5b49e493c0af3489bc24c967e29da51b2"}
      - digest: {arguments: '{"s": "\u00e9\/\"\u000a\u001F"}'}
        expect: {digest: "sha256:a2d27b2636d7d8ad3bde604aab816da5b49e493c0af3489bc24c967e29da51b2"}

  - name: text keeps its numbers as written
    steps:  # [1.50,1.0,-0,1E2,123456789012345678901234567890]
      - digest: {arguments: '[1.50, 1.0, -0, 1E2, 123456789012345678901234567890]'}
        expect: {digest: "sha256:97b8f6cc8e000e8e604c70f170bc83ff88fccf35d799333716fe62dfbc4dc01f"}

  - name: native floats have one spelling
    steps:  # [1.5,1,0,1e-7,1.5e+300]
      - digest: {arguments: [1.50, 1.0, -0.0, 1.0e-7, 1.5e+300]}
        expect: {digest: "sha256:b21125544eb5169d71cc27b2fb80d15529cc9c610a94f4c57a72275b5debfe1d"}

  - name: what two readers could read differently is an error
    steps:
      - digest: {arguments: '{"a": 1, "\u0061": 2}'}
        expect: {error: ARGUMENTS_INVALID, reason: duplicate_key}
      - digest: {arguments: '{"a": "\ud83e"}'}
        expect: {error: ARGUMENTS_INVALID, reason: lone_surrogate}
      - digest: {arguments: '{"a": NaN}'}
        expect: {error: ARGUMENTS_INVALID, reason: syntax}
