//! What a host tells the gateway, and what it is told.

use elitea_policy::prices::Usage;
use elitea_policy::scope::CallingAgent;
use elitea_policy_gateway::Identity;
use serde_json::{Value, json};

use crate::support::{Scene, text_of};

#[tokio::test]
async fn an_agent_that_the_host_cannot_read_follows_the_fail_mode() {
    for (mode, status) in [("closed", 503), ("open", 200)] {
        let policy = format!(
            "version: 1
guardrails:
  - name: g
    scope: &agent {{project_ids: [7], agent_ids: [31]}}
    guardrail: {{stage: input, fail_mode: {mode}, detectors: [{{type: secrets, action: mask}}]}}
rate_limits: [{{name: r, scope: *agent, rate_limit: {{requests_per_min: 1}}}}]"
        );
        let agent = CallingAgent::Unresolved;
        let scene = Scene::new(
            &policy,
            Identity {
                agent,
                ..Identity::default()
            },
        )
        .await;
        assert_eq!(
            scene.stream("chat/completions", String::new()).await.0,
            status
        );
        let report: Value = serde_json::from_str(&text_of(scene.gateway.status()).await).unwrap();
        assert_eq!(report["guardrail_agent_scope"]["unresolved"], 1);
        assert_eq!(report["rate_limiter"]["degraded"], 1);
        let verdict = json!(scene.host.records.lock().unwrap()[0].verdicts[0]);
        assert_eq!(verdict["labels"], json!(["agent_unresolved"]));
        assert_eq!(verdict["outcome"], format!("error_{mode}"));
    }
}

#[tokio::test]
async fn cached_tokens_are_part_of_the_input_in_every_format() {
    let scene = Scene::new("version: 1", Identity::default()).await;
    let cached = json!({"cached_tokens": 60});
    let chat =
        json!({"prompt_tokens": 100, "completion_tokens": 9, "prompt_tokens_details": cached});
    let responses =
        json!({"input_tokens": 100, "output_tokens": 9, "input_tokens_details": cached});
    let start = json!({
        "input_tokens": 10,
        "cache_read_input_tokens": 60,
        "cache_creation_input_tokens": 30,
        "output_tokens": 1,
    });
    let message = vec![
        json!({"type": "message_start", "message": {"usage": start}}),
        json!({"type": "message_delta", "usage": {"input_tokens": 10, "output_tokens": 9}}),
        json!({"type": "message_stop"}),
    ];
    for (route, events, cache_write_tokens) in [
        (
            "chat/completions",
            vec![json!({"usage": null}), json!({"usage": chat})],
            0,
        ),
        (
            "responses",
            vec![json!({"type": "response.completed", "response": {"usage": responses}})],
            0,
        ),
        ("messages", message, 30),
    ] {
        scene
            .stream(
                route,
                events
                    .iter()
                    .map(|event| format!("data: {event}\n\n"))
                    .collect(),
            )
            .await;
        let records = std::mem::take(&mut *scene.host.records.lock().unwrap());
        let usage = Usage {
            input_tokens: 100,
            cached_input_tokens: 60,
            cache_write_tokens,
            output_tokens: 9,
        };
        let counted: Vec<_> = records
            .iter()
            .map(|record| (record.usage, record.usage_estimated))
            .collect();
        assert_eq!(counted, [(usage, false)], "{route}");
    }
}
