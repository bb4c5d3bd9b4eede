use elitea_policy::{Money, Timestamp};
use elitea_policy_store::{GatewayRequest, GatewayTable, GuardrailVerdict, Store};
use elitea_policy_testkit::{Database, on_both_databases};
use serde_json::json;

on_both_databases!(a_batch_reads_back_by_run_and_is_pruned_by_age);

fn request(second: u32) -> GatewayRequest {
    let is_even = second.is_multiple_of(2);
    GatewayRequest {
        request_id: second.to_string(),
        occurred_at: Timestamp::from_second(second.into()).unwrap(),
        route: "/llm/v1/messages".into(),
        project_id: Some(7),
        user_id: None,
        agent_id: Some(31),
        run_id: is_even.then(|| "r1".into()),
        provider: None,
        model: Some("it's $1".into()),
        status: 200,
        error_code: None,
        input_tokens: 11,
        output_tokens: 7,
        usage_estimated: is_even,
        cost: is_even.then_some(Money::from_nanos(5)),
        duration_ms: 3,
    }
}

fn verdict(request: &GatewayRequest) -> GuardrailVerdict {
    // The stored form of version 1, which every later release must read.
    let stored = json!({
        "stage": "output", "row": "no-secrets", "detector": "secrets", "detector_type": "secrets",
        "action": "mask", "outcome": "masked", "fail_mode": "closed", "labels": ["jwt"],
        "findings": 1, "max_score": 1.0, "latency_ms": 0, "runs": 14,
    });
    GuardrailVerdict {
        request_id: request.request_id.clone(),
        occurred_at: request.occurred_at,
        route: request.route.clone(),
        project_id: request.project_id,
        user_id: request.user_id,
        run_id: request.run_id.clone(),
        verdict: serde_json::from_value(stored).unwrap(),
    }
}

async fn a_batch_reads_back_by_run_and_is_pruned_by_age(database: &Database) {
    let store = Store::open(&database.url).await.unwrap();
    let requests: Vec<_> = (0..20_002).map(request).collect();
    let verdicts: Vec<_> = requests.iter().map(verdict).collect();
    let mut writer = store.write(Timestamp::now()).await.unwrap();
    writer.add_gateway_requests(&requests).await.unwrap();
    writer.add_guardrail_verdicts(&verdicts).await.unwrap();
    let first_of_run: Vec<_> = requests.into_iter().step_by(2).take(10_000).collect();
    assert!(writer.gateway_requests("r1").await.unwrap() == first_of_run);
    assert_eq!(writer.guardrail_verdicts("r1").await.unwrap().len(), 10_000);

    let cutoff = Timestamp::from_second(250).unwrap();
    for table in [GatewayTable::Requests, GatewayTable::Verdicts] {
        for deleted in [200, 50, 0] {
            assert_eq!(writer.prune(table, cutoff, 200).await.unwrap(), deleted);
        }
    }
    let left: Vec<_> = verdicts.into_iter().skip(250).step_by(2).collect();
    assert!(writer.guardrail_verdicts("r1").await.unwrap() == left);
}
