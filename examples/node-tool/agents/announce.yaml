entry_point: draft
nodes:
  - {id: draft, type: llm, transition: review}
  - id: review
    type: hitl
    routes: {approve: post, reject: END}
  - {id: post, type: toolkit, toolkit_name: slack, tool: send_message, transition: END}
