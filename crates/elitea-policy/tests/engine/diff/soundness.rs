//! `diff` against what the engine really does, on generated pairs of policies.

use elitea_policy::approval::Call;
use elitea_policy::breaker::Limits;
use elitea_policy::caps::Cap;
use elitea_policy::egress::Destination;
use elitea_policy::guardrail::{PieceKind, Stage};
use elitea_policy::prices::Usage;
use elitea_policy::scope::{Caller, CallingAgent};
use elitea_policy::throttle::{Counters, ceilings};
use elitea_policy::tools::ToolRef;
use elitea_policy::{Policy, Tier, Timestamp};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::TestRunner;

use crate::support::seeded;

const TOOLKITS: [&str; 4] = ["billing", "chat", "mcp", "slack"];
const TOOLS: [&str; 4] = ["refund", "send_message", "x___refund", "other"];

/// Each `<a|b>` is one choice. A pair of policies differs in one or two of them.
const GATES: &str = "
tiers:
  low: {approval: [<|write|payment|read, delete>], read_then_act: <true|false>}
  high: {approval: [<|write|payment|external_send, payment>], read_then_act: <true|false>}
sensitive_tools: {<billing|mcp|slack|'*'>: [<|refund|Send-Message>]}
toolkits:
  billing: {<|type: mcp,|type: openapi,> tools: {<refund|other>: <read|write|payment|delete>}}
  <chat|crm>: {<|type: slack|type: mcp>}
  <mcp|erp>: {tools: {refund: <read|write|payment>}}
rules:
- name: a
  match: {<|toolkit: billing,|toolkit: mcp,|toolkit: chat,> <|tool: refund,> <|categories: [write],|categories: [payment, write],> <|tiers: [low]>}
  effect: <deny|require_approval>
  mode: <enforce|enforce|observe>
  unless: <null|null|{properties: {n: {maximum: 5}}}|{properties: {n: {maximum: 50}}}>
- {name: <b|c>, match: {<|toolkit: slack,> categories: [<payment|external_send|write>]}, effect: <deny|require_approval>}
";

const THROTTLES: &str = "
rate_limits:
- {name: <a|z>, scope: {<|project_ids: [1],|project_ids: [1, 2],> <|models: [m],|models: [M, n],> <||user_ids: [1]>}, rate_limit: {requests_per_min: <0|2|3|5>}}
- {name: b, scope: {<|project_ids: [1],|project_ids: [1], agent_ids: [1],> <|models: [m],> <||user_ids: [1, 2]>}, rate_limit: {requests_per_min: <0|2|3|5>}}
- {name: c, scope: {<|project_ids: [2],|project_ids: [1], agent_ids: [1, 2],> <|models: [n],> <||user_ids: [2]>}, rate_limit: {requests_per_min: <0|2|3|5>}}
";

const GUARDRAILS: &str = "
guardrails:
- name: <a|b>
  scope: {<|project_ids: [1],|project_ids: [1, 2],|project_ids: [1], agent_ids: [1],> <||models: [m]>}
  guardrail:
    stage: input
    detectors:
    - {type: secrets, action: <flag|mask|block>, content: <all|all|tool_results>, rules: [<|jwt|password-assignment, jwt>]}
    - {type: regex, action: <flag|mask|block>, terms: [<falcon|heron|falcon, heron>]}
- name: c
  scope: {<|project_ids: [2]>}
  guardrail:
    stage: <input|output>
    fail_mode: <open|closed>
    detectors: [{action: <flag|mask|block>, <type: secrets|type: regex, patterns: [falcon]|type: http, url: 'https://a.test'>}]
";

const THE_REST: &str = "
tiers:
  high:
    require_hitl: <true|false>
    run_caps: {max_tool_calls: <0|5|9>, max_spend: <0|1|2>, max_model_turns: <0|3>, max_records_read: <0|4|7>}
    circuit_breaker: {error_rate_percent: <0|20|60>, tool_failure_streak: <0|3>, runs_per_hour: <0|9>, spend_per_hour_usd: <0|1>, resume_requires: <null|any_admin|two_person>}
max_wall_seconds: <0|60|90>
circuit_breaker: {error_rate_window_runs: <5|20>}
agents: [{files: '<a|a/**|a/b/|a/*.yaml|**|ab>', tier: <low|high>}, {files: '<a/b/**|a/x.yaml|a*>', tier: <medium|critical>}]
ignore: [{files: '<a|a/**|a/b/**|./a/x.yaml|*>', code: <X|Y>, reason: r}]
egress_allowlist: [<|a.test,|'a.test:443',|'*.a.test',|'x.a.test',> <|localhost,|'localhost:80',> <|10.0.0.0/8|10.1.0.0/16|10.1.0.1>]
prices:
  models: {<m|M|n>: {input_per_million: <1|2>, cached_input_per_million: <null|0.5|1.5>, output_per_million: <3|4>}}
  tools: {<billing|slack>: {<refund|other>: <0|1|2>}}
";

fn fill(template: &str, choices: &[Index]) -> Policy {
    let mut choices = choices.iter();
    let parts = template
        .split(['<', '>'])
        .enumerate()
        .map(|(position, part)| {
            if position % 2 == 0 {
                return part;
            }
            *choices
                .next()
                .unwrap()
                .get(&Vec::from_iter(part.split('|')))
        });
    Policy::from_yaml(&format!("version: 1{}", String::from_iter(parts))).unwrap()
}

/// Checks that whenever `is_looser` sees a loosening, so does the diff; and that it is not timid.
fn check(template: &str, cases: u32, is_looser: impl Fn(&Policy, &Policy) -> bool) {
    let choices = prop::collection::vec(any::<Index>(), template.matches('<').count());
    let edits = prop::collection::vec(any::<(Index, Index)>(), 1..=3);
    let (safe, looser) = (std::cell::Cell::new(0), std::cell::Cell::new(0));
    let outcome = TestRunner::new(seeded(cases)).run(&(choices, edits), |(mut choices, edits)| {
        let old = fill(template, &choices);
        for (place, choice) in edits {
            *place.get_mut(&mut choices) = choice;
        }
        let new = fill(template, &choices);
        let diff = old.diff(&new);
        if is_looser(&old, &new) {
            looser.update(|count| count + 1);
            prop_assert!(diff.loosens(), "{}\n{}\n{diff}", old.source(), new.source());
        } else if !diff.loosens() && !diff.changes().is_empty() {
            safe.update(|count| count + 1);
        }
        Ok(())
    });
    outcome.unwrap();
    assert!(
        safe.get().min(looser.get()) > cases / 10,
        "{safe:?} safe, {looser:?} looser"
    );
}

#[test]
fn a_looser_decision_is_never_called_safe() {
    let mut calls = Vec::new();
    for tool in TOOLS {
        let named = [("mcp", Some("billing")), ("mcp", Some("unlisted"))];
        for (toolkit, toolkit_name) in TOOLKITS
            .map(|toolkit| (toolkit, None))
            .into_iter()
            .chain(named)
        {
            let tool = ToolRef {
                toolkit_name,
                ..ToolRef::new(toolkit, tool)
            };
            for call in [Tier::Low, Tier::High].map(|tier| Call::of(tool, tier)) {
                calls.extend([
                    call,
                    Call {
                        after_read: true,
                        ..call
                    },
                    Call {
                        direct: true,
                        ..call
                    },
                ]);
                calls.extend([r#"{"n":1}"#, r#"{"n":9}"#].map(|json| Call {
                    arguments: Some(json),
                    ..call
                }));
            }
        }
    }
    check(GATES, 300, |old, new| {
        let typed_otherwise = |call: &Call| {
            call.tool.toolkit_name == Some("billing")
                && (old.source().contains("openapi") || new.source().contains("openapi"))
        };
        let mut possible = calls.iter().filter(|call| !typed_otherwise(call));
        possible.any(|call| new.decide(call).effect < old.decide(call).effect)
    });
}

#[test]
fn more_throughput_is_never_called_safe() {
    let mut callers = Vec::new();
    for (project, model, user) in
        (0..12).map(|n| (1 + n % 2, ["m", "n", "o"][n as usize % 3], 1 + n / 6))
    {
        let agents = [
            CallingAgent::None,
            CallingAgent::Known {
                project_id: 1,
                agent_id: 1,
            },
        ];
        callers.extend(agents.map(|agent| Caller {
            project_id: Some(project),
            provider: None,
            model: Some(model),
            agent,
            user_id: Some(user),
        }));
    }
    let admitted = |policy: &Policy, senders: &[&Caller]| {
        let mut counters = Counters::default();
        let each = senders
            .iter()
            .map(|caller| ceilings(&policy.file().rate_limits, caller).ordered);
        let attempts = each.flat_map(|ceilings| std::iter::repeat_n(ceilings, 6));
        attempts
            .filter(|ceilings| {
                counters
                    .admit(ceilings.clone(), Timestamp::UNIX_EPOCH)
                    .is_ok()
            })
            .count()
    };
    check(THROTTLES, 200, |old, new| {
        let pairs = callers.iter().zip(callers.iter().cycle().skip(4));
        pairs
            .flat_map(|(a, b)| [vec![a], vec![a, b]])
            .any(|senders| admitted(new, &senders) > admitted(old, &senders))
    });
}

#[test]
fn a_text_that_newly_passes_is_never_called_safe() {
    let agent = CallingAgent::Known {
        project_id: 1,
        agent_id: 1,
    };
    let callers = [
        (1, "m", CallingAgent::None),
        (1, "n", CallingAgent::None),
        (2, "m", agent),
        (3, "m", CallingAgent::None),
    ]
    .map(|(project, model, agent)| Caller {
        project_id: Some(project),
        model: Some(model),
        agent,
        ..Caller::default()
    });
    let severity = |policy: &Policy, caller, (stage, kind), text| {
        let checked = policy.guardrail(stage, caller).check_as(kind, text);
        (checked.blocked, checked.text != text)
    };
    let places = [
        (Stage::Input, PieceKind::Message),
        (Stage::Input, PieceKind::ToolResult),
        (Stage::Output, PieceKind::Message),
    ];
    check(GUARDRAILS, 120, |old, new| {
        let mut probes = callers
            .iter()
            .flat_map(|caller| places.map(|place| (caller, place)));
        probes.any(|(caller, place)| {
            let texts = ["falcon", "heron", "pwd=FAKE-0000"];
            texts
                .into_iter()
                .any(|text| severity(new, caller, place, text) < severity(old, caller, place, text))
        })
    });
}

#[test]
fn looser_limits_files_hosts_and_prices_are_never_called_safe() {
    let breaker = |policy: &Policy| {
        Limits::new(
            &policy.file().circuit_breaker,
            Tier::High,
            &policy.file().tiers.high.circuit_breaker,
        )
    };
    let cap = |policy: &Policy, cap| policy.tier_caps(Tier::High).limit(cap).unwrap_or(u64::MAX);
    let tier = |policy: &Policy, path| policy.tier_of_file(path).unwrap_or(Tier::Low);
    let reaches = |policy: &Policy, (host, port, address): (&str, u16, &str)| {
        let to = Destination {
            host,
            port,
            named: false,
        };
        policy
            .file()
            .egress_allowlist
            .admit_address(to, address.parse().unwrap())
            .is_ok()
    };
    let public = "93.184.215.14";
    let hosts = [
        ("a.test", 443, public),
        ("a.test", 80, public),
        ("x.a.test", 80, public),
        ("y.a.test", 80, public),
        ("b.test", 80, public),
        ("localhost", 80, "127.0.0.1"),
        ("localhost", 81, "127.0.0.1"),
        ("10.1.0.1", 80, "10.1.0.1"),
        ("10.1.0.2", 80, "10.1.0.2"),
        ("10.2.0.1", 80, "10.2.0.1"),
    ];
    let usages = [(1000, 0, 0), (1000, 1000, 0), (0, 0, 1000)].map(
        |(input_tokens, cached_input_tokens, output_tokens)| Usage {
            input_tokens,
            cached_input_tokens,
            output_tokens,
            ..Usage::default()
        },
    );
    let tool_price = |policy: &Policy, toolkit, tool| {
        policy.tool_price(&policy.tool(ToolRef::new(toolkit, tool)))
    };
    check(THE_REST, 500, |old, new| {
        let model_prices = old.model_price("m").zip(new.model_price("m"));
        old.requires_hitl(Tier::High) && !new.requires_hitl(Tier::High)
            || Cap::ALL
                .into_iter()
                .any(|which| cap(new, which) > cap(old, which))
            || !breaker(old).loosened_by(&breaker(new)).is_empty()
            || ["a", "ab", "a/x.yaml", "a/y.md", "a/b/x.yaml", "c/x"]
                .into_iter()
                .any(|path| {
                    let (before, after) = (tier(old, path), tier(new, path));
                    after < before
                        || old.requires_hitl(before) && !new.requires_hitl(after)
                        || old.tier_caps(before).tightened(&new.tier_caps(after))
                            != new.tier_caps(after)
                        || new.ignore_entry(path, "X").is_some()
                            && old.ignore_entry(path, "X").is_none()
                })
            || hosts
                .into_iter()
                .any(|host| reaches(new, host) && !reaches(old, host))
            || model_prices.is_some_and(|(old, new)| {
                usages.iter().any(|usage| new.cost(usage) < old.cost(usage))
            })
            || TOOLKITS.into_iter().any(|kit| {
                TOOLS
                    .into_iter()
                    .any(|tool| tool_price(new, kit, tool) < tool_price(old, kit, tool))
            })
    });
}
