use elitea_policy::run::{AgentId, AgentKind, AgentOptions, End, RequestedCall};
use elitea_policy::{grounding, preamble};

use super::*;

const MASKS: &str = "guardrails:
  - {name: in, guardrail: {stage: input, detectors: [{type: secrets, action: mask}]}}
  - {name: out, guardrail: {stage: output, detectors: [{type: secrets, action: mask}]}}";

fn json_contract() -> Value {
    json!({"type": "json_schema", "schema": {
        "type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"], "additionalProperties": false,
    }})
}

/// The messages that a retry adds; none when the answer stands.
fn retry(end: Result<End, PolicyError>) -> Vec<Message> {
    match end.unwrap() {
        End::Retry { retry_messages } => retry_messages,
        End::Done { .. } => Vec::new(),
    }
}

#[test]
fn the_system_prompt_has_both_preambles_and_the_citation_rule() {
    let mut run = start(
        "preamble: Answer in English.",
        Tier::Low,
        json!({"citations": "required"}),
    );
    let nested = format!("{}\n\nAnswer in English.\n\nHelp.", preamble::BUILT_IN);
    let turn = run.before_model(ask(&[]), NOW).unwrap();
    assert_eq!(
        turn.system,
        format!("{nested}\n\n{}", grounding::CITATION_RULE)
    );
    assert!(turn.may_stream);
    let agent = run
        .delegate(AgentId::ROOT, AgentOptions::new("child"))
        .unwrap();
    assert_eq!(
        run.before_model(ModelCall { agent, ..ask(&[]) }, NOW)
            .unwrap()
            .system,
        nested
    );
}

#[test]
fn guardrails_cover_every_text_in_both_directions() {
    let mut run = start(MASKS, Tier::Low, json!({}));
    let key = fake_key();
    let reply = Reply {
        tool_calls: vec![RequestedCall {
            id: "c1".into(),
            name: "t".into(),
            arguments: json!({"env": [key], "n": 7}).to_string(),
        }],
        ..says(&key)
    };
    let history = [user(&key), reply.to_message(), Message::tool("c1", &key)];
    let (turn, reply) = call_model(
        &mut run,
        ModelCall {
            instructions: &key,
            ..ask(&history)
        },
        reply,
    )
    .unwrap();
    assert_eq!(
        json!([turn, reply])
            .to_string()
            .matches("[REDACTED:aws-access-key-id]")
            .count(),
        7
    );
    assert_eq!(
        reply.tool_calls[0].arguments,
        r#"{"env":["[REDACTED:aws-access-key-id]"],"n":7}"#
    );
    assert!(!run.to_json().contains("FAKE"));
    let joined = run.finish(&format!("joined {key}"), NOW).unwrap();
    assert_eq!(json!(joined)["text"], "joined [REDACTED:aws-access-key-id]");
}

#[test]
fn a_blocked_request_is_not_counted_and_a_blocked_reply_is_paid_for() {
    let sections = MASKS.replace("mask", "block")
        + "\nprices: {models: {m: {input_per_million: 1, output_per_million: 1}}}";
    let mut run = start(&sections, Tier::Low, json!({}));
    let blocked = run
        .before_model(ask(&[user(&fake_key())]), NOW)
        .unwrap_err();
    assert_eq!(
        (blocked.code(), run.used().model_turns),
        ("guardrail_blocked", 0)
    );
    assert_eq!(
        call_model(&mut run, ask(&[]), says(&fake_key()))
            .unwrap_err()
            .code(),
        "guardrail_blocked"
    );
    assert!(run.used().spend.nanos() > 0);
}

#[test]
fn a_classifier_that_nobody_calls_follows_its_fail_mode() {
    let entry = "guardrails: [{name: c, guardrail: {stage: input, detectors: [{type: http, action: ACTION, url: 'https://c.example.test'}]}}]";
    let called = |action| {
        start(&entry.replace("ACTION", action), Tier::Low, json!({}))
            .before_model(ask(&[user("hi")]), NOW)
    };
    assert_eq!(called("block").unwrap_err().code(), "guardrail_unavailable");
    assert_eq!(
        json!(called("flag").unwrap().verdicts)[0]["outcome"],
        "error_open"
    );
}

#[test]
fn each_answer_gets_one_retry() {
    let mut run = start("", Tier::Low, json!({"output_contract": json_contract()}));
    let turn = run.before_model(ask(&[]), NOW).unwrap();
    assert!(!turn.may_stream);
    assert_eq!(turn.response_format.unwrap()["json_schema"]["strict"], true);
    for _ in 0..2 {
        let messages = retry(run.finish(r#"{"n": "seven"}"#, NOW));
        assert_eq!(
            messages[0],
            Message::new(Role::Assistant, r#"{"n": "seven"}"#)
        );
        assert!(messages[1].content.contains("/n"));
        assert_eq!(retry(run.finish(r#"{"n": 7}"#, NOW)), []);
    }
    assert_eq!(retry(run.finish("seven", NOW)).len(), 2);
    let error = run.finish(r#"{"n": "seven"}"#, NOW).unwrap_err();
    assert_eq!(
        (error.code(), &error.details()["path"]),
        ("OUTPUT_CONTRACT_VIOLATION", &json!("/n"))
    );
    assert_eq!(run.before_model(ask(&[]), NOW).unwrap_err(), error);
    let [.., check, violation] = run.records() else {
        unreachable!()
    };
    assert_eq!(
        json!(check.summary),
        json!({"contract_type": "json_schema", "attempt": 2, "valid": false, "keyword": "type", "path": "/n", "final": true})
    );
    assert_eq!(violation.name, "output_contract_violation");
    assert!(!run.to_json().contains("seven"));
}

#[test]
fn a_cut_answer_is_retried_by_an_agent_and_joined_by_a_node() {
    let cut = |text| Reply {
        truncated: true,
        ..says(text)
    };
    let mut run = start("", Tier::Low, json!({"output_contract": json_contract()}));
    call_model(&mut run, ask(&[]), cut(r#"{"n": 1}"#)).unwrap();
    let messages = retry(run.finish(r#"{"n": 1}"#, NOW));
    assert_eq!((messages.len(), messages[0].role), (1, Role::User));
    assert_eq!(
        run.records().last().unwrap().summary["keyword"],
        "output_limit"
    );

    let mut run = start("", Tier::Low, json!({"kind": "pipeline"}));
    let node = AgentOptions {
        kind: Some(AgentKind::LlmNode),
        output_contract: Some(json_contract()),
        ..AgentOptions::new("node")
    };
    let agent = run.delegate(AgentId::ROOT, node).unwrap();
    for piece in [cut(r#"{"n":"#), says("1}")] {
        call_model(&mut run, ModelCall { agent, ..ask(&[]) }, piece).unwrap();
    }
    assert_eq!(
        retry(run.clone().finish_agent(agent, r#"{"n":1}"#, NOW)),
        []
    );
    assert_eq!(
        run.finish_agent(agent, "{}", NOW).unwrap_err().code(),
        "OUTPUT_CONTRACT_VIOLATION"
    );
}

#[test]
fn results_are_numbered_in_request_order_for_the_current_turn_only() {
    let contract = json!({"type": "format", "format": "markdown"});
    let mut run = start(
        "",
        Tier::Low,
        json!({"citations": "required", "output_contract": contract}),
    );
    let mut messages = vec![user("first")];
    let [first, second] = ["c1", "c2"].map(|id| permitted(run.before_tool(&read(id), NOW)));
    for permit in [second, first] {
        let result = run
            .after_tool(permit.ticket, &ToolResult::ok(""), NOW)
            .unwrap();
        messages.insert(1, Message::tool(permit.call_id, result));
    }
    messages.extend(retry(run.finish("```", NOW)));
    let sent = run.before_model(ask(&messages), NOW).unwrap().messages;
    assert!(
        sent[1].content.contains("\"1:get_issue\"") && sent[2].content.contains("\"2:get_issue\"")
    );
    let grounding =
        json!(run.finish("It is open [2]. It is old.", NOW).unwrap())["grounding"].take();
    assert_eq!(
        [
            &grounding["sources_available"],
            &grounding["sources_cited"],
            &grounding["uncited_spans"]
        ],
        [2, 1, 1]
    );

    messages.push(user("second"));
    let sent = run.before_model(ask(&messages), NOW).unwrap().messages;
    assert!(sent[1].content.contains("\"get_issue\""));
    assert_eq!(
        json!(run.finish("Yes.", NOW).unwrap())["grounding"],
        Value::Null
    );
    assert!(call_tool(&mut run, &read("c3"), ToolResult::ok("")).contains("\"1:get_issue\""));
}

#[test]
fn a_secret_in_a_key_of_the_answer_reaches_no_record_or_error() {
    let schema = json!({"additionalProperties": {"type": "string"}});
    let options = json!({"output_contract": {"type": "json_schema", "schema": schema}});
    let mut run = start("", Tier::Low, options);
    let answer = json!({fake_key(): 1}).to_string();
    retry(run.finish(&answer, NOW));
    let error = run.finish(&answer, NOW).unwrap_err();
    assert_eq!(error.details()["path"], "/[REDACTED:aws-access-key-id]");
    assert!(!run.to_json().contains("FAKE"));
}
