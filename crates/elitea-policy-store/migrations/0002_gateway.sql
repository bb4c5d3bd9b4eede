-- The evidence of the gateway. Neither table holds inspected text.

CREATE TABLE gateway_requests (
    id BIGSERIAL PRIMARY KEY,
    request_id TEXT NOT NULL,
    occurred_at BIGINT NOT NULL,
    route TEXT NOT NULL,
    project_id BIGINT,
    user_id BIGINT,
    agent_id BIGINT,
    run_id TEXT,
    provider TEXT,
    model TEXT,
    status BIGINT NOT NULL,
    error_code TEXT,
    input_tokens BIGINT NOT NULL,
    output_tokens BIGINT NOT NULL,
    usage_estimated BIGINT NOT NULL,
    cost BIGINT,
    duration_ms BIGINT NOT NULL
);
CREATE INDEX gateway_requests_by_age ON gateway_requests (occurred_at);
CREATE INDEX gateway_requests_by_run ON gateway_requests (run_id, id) WHERE run_id IS NOT NULL;

CREATE TABLE guardrail_verdicts (
    id BIGSERIAL PRIMARY KEY,
    request_id TEXT NOT NULL,
    occurred_at BIGINT NOT NULL,
    route TEXT NOT NULL,
    project_id BIGINT,
    user_id BIGINT,
    run_id TEXT,
    verdict TEXT NOT NULL
);
CREATE INDEX guardrail_verdicts_by_age ON guardrail_verdicts (occurred_at);
CREATE INDEX guardrail_verdicts_by_run ON guardrail_verdicts (run_id, id) WHERE run_id IS NOT NULL;
