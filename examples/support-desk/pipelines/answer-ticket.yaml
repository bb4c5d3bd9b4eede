name: Answer ticket
state:
  ticket_key: str
  thread: str
  reply: str
entry_point: read_thread
nodes:
  - id: read_thread
    type: toolkit
    toolkit_name: tickets
    tool: list_comments
    input_mapping:
      issue_key: {type: variable, value: ticket_key}
    output: [thread]
    transition: draft

  - id: draft
    type: llm
    tool_names:
      handbook: [search_pages]
    input_mapping:
      system: {type: fixed, value: Write a short and friendly reply. Promise only what the handbook allows.}
      task: {type: fstring, value: "Reply to this ticket:\n{thread}"}
    output: [reply]
    output_contract: {type: format, format: markdown}
    transition: review

  - id: review
    type: hitl
    user_message: {type: fstring, value: "Post this on {ticket_key}?\n\n{reply}"}
    edit_state_key: reply
    routes: {approve: post, edit: post, reject: draft}

  - id: post
    type: toolkit
    toolkit_name: tickets
    tool: add_comments
    input_mapping:
      issue_key: {type: variable, value: ticket_key}
      comment: {type: variable, value: reply}
    transition: END
