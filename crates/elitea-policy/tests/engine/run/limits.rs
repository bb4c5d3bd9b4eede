use std::sync::Mutex;

use elitea_policy::prices::Usage;
use elitea_policy::run::{AgentId, AgentOptions, FailureStreak, Purpose, Resolution, Wait};
use elitea_policy::{Money, SignedDuration};

use super::*;

const PRICES: &str = "prices:
  models: {m: {input_per_million: 1, output_per_million: 2}}
  tools: {search: {web_search: 0.10}}";

fn capped(run_caps: Value) -> Run {
    start(PRICES, Tier::Low, json!({"run_caps": run_caps}))
}

fn cap_of(run: &mut Run) -> Value {
    let error = run.before_model(ask(&[]), NOW).unwrap_err();
    assert_eq!(error.code(), "CAP_REACHED");
    error.details()["cap"].clone()
}

#[test]
fn a_batch_stops_at_the_cap() {
    let mut run = capped(json!({"max_tool_calls": 3}));
    let outcomes = ["a", "b", "c", "d", "e"].map(|id| outcome(run.before_tool(&read(id), NOW)));
    assert_eq!(
        outcomes,
        [
            "proceed",
            "proceed",
            "proceed",
            "refuse CAP_REACHED",
            "refuse CAP_REACHED"
        ]
    );
    assert_eq!(run.used().tool_calls, 3);
    assert_eq!(cap_of(&mut run), "max_tool_calls");
    assert_eq!(run.finish("done", NOW).unwrap_err().code(), "CAP_REACHED");
}

#[test]
fn an_override_doubles_the_cap() {
    let run = start(
        "",
        Tier::Low,
        json!({"run_caps": {"max_tool_calls": 150}, "doubled_cap": "max_tool_calls"}),
    );
    assert_eq!(run.caps().max_tool_calls, 300);
}

#[test]
fn reservations_of_parallel_calls_add_up() {
    let run = Mutex::new(capped(json!({"max_spend": 1})));
    let call = ToolCall {
        estimate: "0.30".parse().unwrap(),
        ..read("c")
    };
    let reserve = || outcome(run.lock().unwrap().before_tool(&call, NOW));
    let outcomes = std::thread::scope(|scope| {
        [(); 20]
            .map(|()| scope.spawn(reserve))
            .map(|t| t.join().unwrap())
    });
    assert_eq!(
        outcomes
            .iter()
            .filter(|outcome| *outcome == "proceed")
            .count(),
        3
    );
}

#[test]
fn ten_dimes_spend_a_dollar_exactly() {
    let mut run = capped(json!({"max_spend": 1}));
    let search = ToolCall::new("c", "search", "web_search", "{}");
    for _ in 0..10 {
        call_tool(&mut run, &search, ToolResult::ok(""));
    }
    assert_eq!(run.used().spend, Money::from_dollars(1));
    assert_eq!(
        outcome(run.clone().before_tool(&read("free"), NOW)),
        "proceed"
    );
    assert_eq!(
        outcome(run.clone().before_tool(&search, NOW)),
        "refuse CAP_REACHED"
    );
    assert_eq!(cap_of(&mut run), "max_spend");
}

#[test]
fn an_overshoot_is_recorded_and_stops_the_next_call() {
    let mut run = capped(json!({"max_spend": 1}));
    let usage = Some(Usage {
        input_tokens: 1_000_000,
        output_tokens: 1,
        ..Usage::default()
    });
    call_model(
        &mut run,
        ask(&[]),
        Reply {
            usage,
            ..says("hi")
        },
    )
    .unwrap();
    assert_eq!(run.used().spend.to_string(), "1.000002");
    assert!(run.clone().finish("hi", NOW).is_ok());
    assert_eq!(
        outcome(run.before_tool(&read("c"), NOW)),
        "refuse CAP_REACHED"
    );
}

#[test]
fn an_answer_is_not_delivered_after_too_many_records() {
    let refusals = [10, 11].map(|records| {
        let mut run = capped(json!({"max_records_read": 10}));
        let result = ToolResult {
            records: Some(records),
            ..ToolResult::ok("rows")
        };
        call_tool(&mut run, &read("c"), result);
        let refusal = run.finish("rows", NOW).err();
        assert_eq!(run.stopped(), refusal.as_ref());
        refusal.map(|error| error.details()["cap"].clone())
    });
    assert_eq!(refusals, [None, Some(json!("max_records_read"))]);
}

#[test]
fn under_a_spend_cap_no_model_call_is_free() {
    let mut run = capped(json!({"max_spend": 1}));
    let unpriced = ModelCall {
        model: "other",
        ..ask(&[])
    };
    assert_eq!(
        run.before_model(unpriced.clone(), NOW).unwrap_err().code(),
        "MODEL_NOT_PRICED"
    );
    assert!(capped(json!({})).before_model(unpriced, NOW).is_ok());
    call_model(
        &mut run,
        ask(&[user(&"x".repeat(4000))]),
        says("no usage given"),
    )
    .unwrap();
    assert!(run.used().spend > "0.001".parse().unwrap());
}

#[test]
fn a_failed_model_call_frees_its_estimate() {
    let mut run = capped(json!({"max_spend": 1}));
    for _ in 0..2 {
        let turn = run
            .before_model(
                ModelCall {
                    estimate: Money::from_dollars(1),
                    ..ask(&[])
                },
                NOW,
            )
            .unwrap();
        run.model_failed(turn.ticket, NOW).unwrap();
        assert_eq!(
            run.after_model(turn.ticket, says(""), NOW)
                .unwrap_err()
                .code(),
            "RUN_INVALID"
        );
    }
    assert_eq!(run.used().spend, Money::ZERO);
}

#[test]
fn summaries_are_not_turns_and_nested_turns_are() {
    let mut run = capped(json!({"max_model_turns": 2}));
    let agent = run
        .delegate(AgentId::ROOT, AgentOptions::new("child"))
        .unwrap();
    for purpose in [
        Purpose::Summary,
        Purpose::Turn,
        Purpose::Turn,
        Purpose::Compaction,
    ] {
        call_model(
            &mut run,
            ModelCall {
                purpose,
                agent,
                ..ask(&[])
            },
            says(""),
        )
        .unwrap();
    }
    assert_eq!(cap_of(&mut run), "max_model_turns");
}

#[test]
fn a_step_limit_ends_its_own_loop() {
    let mut run = start("", Tier::Low, json!({"step_limit": 1}));
    let child = AgentOptions {
        step_limit: Some(1),
        ..AgentOptions::new("child")
    };
    for agent in [run.delegate(AgentId::ROOT, child).unwrap(), AgentId::ROOT] {
        let mut step = || call_model(&mut run, ModelCall { agent, ..ask(&[]) }, says(""));
        step().unwrap();
        assert_eq!(step().unwrap_err().code(), "STEP_LIMIT_REACHED");
        assert_eq!(run.stopped().is_some(), agent == AgentId::ROOT);
    }
}

#[test]
fn counters_and_the_clock_run_through_a_pause() {
    let mut run = start("max_wall_seconds: 60", Tier::High, json!({}));
    call_tool(&mut run, &read("c1"), ToolResult::ok(""));
    let id = paused(run.before_tool(&send("c2", MAIL), NOW)).pause_id;
    for (seconds, expected, calls) in [(60, "proceed", 2), (61, "refuse CAP_REACHED", 1)] {
        let mut run = run.policy().restore_run(&run.to_json()).unwrap();
        let later = NOW + SignedDuration::from_secs(seconds);
        assert_eq!(
            outcome(run.resume(&id, &Resolution::approve(), MAIL, later)),
            expected
        );
        assert_eq!(run.used().tool_calls, calls);
    }
}

#[test]
fn a_pipeline_does_not_go_on_from_a_review_after_its_time_is_up() {
    let mut run = start("max_wall_seconds: 60", Tier::Low, json!({}));
    let id = paused(run.wait(AgentId::ROOT, "a", Wait::HitlNode, NOW)).pause_id;
    let [in_time, late] = [60, 61].map(|seconds| NOW + SignedDuration::from_secs(seconds));
    let resumed = |now| outcome(run.clone().resume(&id, &APPROVE(), "", now));
    assert_eq!(resumed(in_time), "continue");
    assert_eq!(resumed(late), "error CAP_REACHED");
    assert_eq!(
        outcome(run.wait(AgentId::ROOT, "b", Wait::HitlNode, late)),
        "error CAP_REACHED"
    );
}

#[test]
fn token_counts_of_zero_are_estimated_like_missing_ones() {
    let [missing, zero] = [None, Some(Usage::default())].map(|usage| {
        let prices = "prices: {models: {m: {input_per_million: 1, output_per_million: 1}}}";
        let mut run = start(prices, Tier::Low, json!({}));
        call_model(
            &mut run,
            ask(&[]),
            Reply {
                usage,
                ..says("Hello.")
            },
        )
        .unwrap();
        run.used().spend
    });
    assert!(missing > Money::ZERO);
    assert_eq!(zero, missing);
}

#[test]
fn only_the_counting_tools_read_records() {
    for (toolkit, tool, content, records) in [
        (
            "sql",
            "execute_sql",
            r#"{"columns": ["a", "b", "c"], "rows": [[1, 2, 3]]}"#,
            1,
        ),
        ("sql", "execute_sql", r#"{"items": [], "rows": [1, 2]}"#, 2),
        (
            "jira",
            "search_using_jql",
            r#"{"data": {"issues": [1, 2]}, "errors": []}"#,
            2,
        ),
        ("github", "search_issues", "[{}, {}]", 2),
        (
            "jira",
            "search_using_jql",
            "Found 12 Jira issues:\n[...]",
            12,
        ),
        ("artifact", "search_index", "one\n\ntwo\nthree", 3),
        ("confluence", "search_pages", "[]", 0),
        ("github", "get_issues", "[{}, {}]", 0),
    ] {
        let mut run = capped(json!({}));
        call_tool(
            &mut run,
            &ToolCall::new("c", toolkit, tool, ""),
            ToolResult::ok(content),
        );
        assert_eq!(run.used().records_read, records, "{tool}");
    }
    let mut run = capped(json!({"max_records_read": 5}));
    for records in [5, 1] {
        call_tool(
            &mut run,
            &read("c"),
            ToolResult {
                records: Some(records),
                ..ToolResult::ok("")
            },
        );
    }
    assert_eq!(cap_of(&mut run), "max_records_read");
}

#[test]
fn only_a_success_of_the_same_tool_ends_a_streak() {
    let mut run = capped(json!({}));
    let other = ToolCall::new("c", "jira", "list_projects", "");
    for (call, failed) in [
        (read("c"), true),
        (other, false),
        (read("c"), true),
        (read("c"), false),
        (read("c"), true),
    ] {
        call_tool(
            &mut run,
            &call,
            ToolResult {
                failed,
                ..ToolResult::default()
            },
        );
    }
    let streak = FailureStreak {
        toolkit: "github".into(),
        tool: "get_issue".into(),
        failures: 2,
    };
    assert_eq!(run.failure_streak(), Some(&streak));
}

#[test]
fn agents_nest_at_most_32_deep() {
    let mut run = capped(json!({}));
    let deepest = (1..32).fold(AgentId::ROOT, |caller, _| {
        run.delegate(caller, AgentOptions::new("a")).unwrap()
    });
    assert_eq!(
        run.delegate(deepest, AgentOptions::new("a"))
            .unwrap_err()
            .code(),
        "RUN_INVALID"
    );
}
