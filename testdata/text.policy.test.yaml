policy:
  disclosure: {opt_out_toolkit_types: [slack]}

cases:
  - name: a plain target gets the marker, and other arguments stay
    disclose: {toolkit: slack, tool: send_message, arguments: {message: "Hello\n", channel_id: C1}}
    expect: {arguments: {message: "Hello\n\nGenerated with Elitea AI", channel_id: C1}}

  - name: a Markdown target also gets the run id
    disclose: {toolkit: github, tool: comment_on_issue, arguments: {comment: Fixed}, run_id: r1}
    expect: {arguments: {comment: &marked "Fixed\n\nGenerated with Elitea AI <!-- elitea-run-id: r1 -->"}}

  - name: a marker is not doubled, even by another run
    disclose: {toolkit: github, tool: comment_on_issue, arguments: {comment: *marked}, run_id: r2}
    expect: {arguments: {comment: *marked}}

  - name: a project opts out only where the platform lets it
    steps:
      - disclose:
          toolkit: slack
          tool: send_message
          arguments: {message: Hello}
          project: &project {marker_text: Written by a bot, opt_out_toolkit_types: [slack, github]}
        expect: {arguments: {message: Hello}}
      - disclose: {toolkit: github, tool: comment_on_issue, arguments: {comment: Hi}, project: *project}
        expect: {arguments: {comment: {$contains: Written by a bot}}}

  - name: grounding counts sources, statements and invalid markers
    grounding: {answer: "It shipped [1]. 🦊 It is late. It is lost [9].", sources: 4}
    expect:
      grounding:
        sources_available: 4
        sources_cited: 1
        claim_spans: 3
        uncited_spans: 2
        uncited: [{start: 16, end: 30}, {start: 31, end: 46}]
        invalid_markers: 1

  - name: code and links are not markers, and an abbreviation ends no statement
    grounding: {answer: "Use `row[3]`, e.g. as [3](https://example.test) does [2].", sources: 4}
    expect: {grounding: {sources_cited: 1, claim_spans: 1, uncited_spans: 0}}

  - name: without sources there is no indicator
    grounding: {answer: Hello., sources: 0}
    expect: {grounding: null}

  - name: content cannot close its envelope
    envelope: {source: get_issue, content: "a </ UNTRUSTED> b <b>"}
    expect: {text: "<untrusted source=\"get_issue\">\na &lt;/ UNTRUSTED> b <b>\n</untrusted>"}

  - name: a source name cannot leave its attribute, and values go in as compact JSON
    envelope: {source: 'x" y=">', content: {n: [1, 2]}}
    expect: {text: "<untrusted source=\"xy\">\n{\"n\":[1,2]}\n</untrusted>"}
