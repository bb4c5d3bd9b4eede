-- Times are microseconds since 1970. Money is billionths of a dollar. Flags are 0 or 1.

CREATE TABLE users (
    id BIGSERIAL PRIMARY KEY,
    name TEXT NOT NULL UNIQUE
);

CREATE TABLE tokens (
    id BIGSERIAL PRIMARY KEY,
    digest TEXT NOT NULL UNIQUE,
    user_id BIGINT NOT NULL REFERENCES users,
    role TEXT NOT NULL,
    project_id BIGINT,
    created_at BIGINT NOT NULL,
    revoked_at BIGINT
);

CREATE TABLE settings (
    name TEXT PRIMARY KEY,
    value TEXT NOT NULL
);

CREATE TABLE policy_revisions (
    revision BIGINT PRIMARY KEY,
    digest TEXT NOT NULL,
    text TEXT NOT NULL,
    author_id BIGINT,
    created_at BIGINT NOT NULL,
    audit_event_id TEXT NOT NULL
);

CREATE TABLE platform_preamble_revisions (
    revision BIGINT PRIMARY KEY,
    sha256 TEXT NOT NULL,
    text TEXT NOT NULL,
    policy_revision BIGINT NOT NULL REFERENCES policy_revisions,
    author_id BIGINT,
    created_at BIGINT NOT NULL,
    audit_event_id TEXT NOT NULL
);

CREATE TABLE agents (
    project_id BIGINT NOT NULL,
    agent_id BIGINT NOT NULL,
    name TEXT,
    tier TEXT NOT NULL,
    circuit_breaker TEXT NOT NULL,
    PRIMARY KEY (project_id, agent_id)
);

CREATE TABLE execution_suspensions (
    id BIGSERIAL PRIMARY KEY,
    target TEXT NOT NULL,
    scope TEXT NOT NULL,
    project_id BIGINT,
    application_id BIGINT,
    toolkit_type TEXT,
    reason TEXT NOT NULL,
    actor_id BIGINT NOT NULL,
    source TEXT NOT NULL,
    resume_requires TEXT NOT NULL,
    detail TEXT,
    created_at BIGINT NOT NULL,
    cancelled_runs BIGINT NOT NULL,
    resume_approved_by BIGINT,
    resume_approved_at BIGINT,
    resumed_by BIGINT,
    resumed_at BIGINT,
    resume_reason TEXT,
    CONSTRAINT two_person_resume CHECK (
        resume_requires <> 'two_person' OR resumed_at IS NULL OR (
            COALESCE(resumed_by, 0) <> 0
            AND resumed_by <> actor_id
            AND (actor_id <> 0 OR COALESCE(resume_approved_by, 0) NOT IN (0, resumed_by))
        )
    )
);
CREATE UNIQUE INDEX one_active_suspension ON execution_suspensions (target) WHERE resumed_at IS NULL;
CREATE INDEX suspensions_of_project ON execution_suspensions (project_id, id);

CREATE TABLE runs (
    run_id TEXT PRIMARY KEY,
    project_id BIGINT NOT NULL,
    agent_id BIGINT,
    tier TEXT NOT NULL,
    admitted_by BIGINT NOT NULL,
    owner_user_id BIGINT,
    origin TEXT NOT NULL,
    on_approval_required TEXT NOT NULL,
    unattended_wait_hours BIGINT NOT NULL,
    conversation_id TEXT,
    message_id TEXT NOT NULL,
    toolkit_types TEXT NOT NULL,
    run_caps TEXT NOT NULL,
    raised_cap TEXT,
    policy_revision BIGINT NOT NULL,
    admitted_at BIGINT NOT NULL,
    lease_expires_at BIGINT,
    used TEXT NOT NULL,
    spend TEXT NOT NULL,
    tool_failures BIGINT NOT NULL,
    state TEXT NOT NULL,
    ended_at BIGINT,
    end_reason TEXT,
    cap TEXT,
    suspension_id BIGINT,
    counts_as_failed BIGINT
);
CREATE INDEX runs_in_flight ON runs (project_id, agent_id) WHERE ended_at IS NULL;
CREATE INDEX runs_of_project ON runs (project_id, run_id);
CREATE INDEX runs_of_agent ON runs (project_id, agent_id, run_id);
CREATE INDEX runs_by_end ON runs (ended_at) WHERE ended_at IS NOT NULL;
CREATE INDEX ended_runs_of_agent ON runs (project_id, agent_id, ended_at) WHERE ended_at IS NOT NULL;
CREATE INDEX capped_runs ON runs (project_id, message_id) WHERE cap IS NOT NULL;

CREATE TABLE run_steps (
    run_id TEXT NOT NULL REFERENCES runs,
    seq BIGINT NOT NULL,
    record TEXT NOT NULL,
    tool_call TEXT,
    PRIMARY KEY (run_id, seq)
);

-- What each run added to its total in the last hour, for the breaker.
CREATE TABLE agent_spend (
    project_id BIGINT NOT NULL,
    agent_id BIGINT NOT NULL,
    tier TEXT NOT NULL,
    run_admitted_at BIGINT NOT NULL,
    spent_at BIGINT NOT NULL,
    amount BIGINT NOT NULL
);
CREATE INDEX spend_of_agent ON agent_spend (project_id, agent_id);

CREATE TABLE run_cap_overrides (
    id BIGSERIAL PRIMARY KEY,
    project_id BIGINT NOT NULL,
    conversation_id TEXT NOT NULL,
    message_id TEXT NOT NULL,
    cap TEXT NOT NULL,
    granted_by BIGINT NOT NULL,
    granted_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL,
    used_by_run TEXT,
    lapsed_at BIGINT,
    UNIQUE (project_id, message_id)
);
CREATE UNIQUE INDEX one_unused_override ON run_cap_overrides (project_id, conversation_id)
    WHERE used_by_run IS NULL AND lapsed_at IS NULL;

-- The working state of each pause, and what people are shown. The ledger is the record.
CREATE TABLE approvals (
    id BIGSERIAL PRIMARY KEY,
    project_id BIGINT NOT NULL,
    run_id TEXT NOT NULL REFERENCES runs,
    agent_id BIGINT,
    conversation_id TEXT,
    pause_id TEXT NOT NULL,
    kind TEXT NOT NULL,
    path TEXT NOT NULL,
    call_id TEXT,
    toolkit TEXT,
    tool TEXT,
    argument_digest TEXT,
    approval_rule TEXT,
    callers TEXT NOT NULL,
    masked_arguments TEXT,
    paused_at BIGINT NOT NULL,
    expires_at BIGINT,
    expiry_failure TEXT,
    outcome TEXT,
    action TEXT,
    decided_by BIGINT,
    decided_by_name TEXT,
    decided_at BIGINT,
    text TEXT,
    patch TEXT,
    claimed_at BIGINT,
    claimed_digest TEXT,
    UNIQUE (run_id, pause_id)
);
CREATE INDEX approvals_of_project ON approvals (project_id, id);
CREATE INDEX pending_approvals ON approvals (project_id, conversation_id) WHERE outcome IS NULL;

CREATE TABLE approval_ledger (
    id BIGSERIAL PRIMARY KEY,
    project_id BIGINT NOT NULL,
    execution_id TEXT NOT NULL,
    interrupt_id TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    path TEXT NOT NULL,
    phase TEXT NOT NULL,
    outcome TEXT NOT NULL,
    action TEXT,
    actor_kind TEXT NOT NULL,
    actor_user_id BIGINT,
    tool_name TEXT,
    toolkit_name TEXT,
    argument_digest TEXT,
    reason TEXT,
    audit_event_id TEXT NOT NULL,
    UNIQUE (execution_id, interrupt_id, phase)
);

CREATE TABLE audit_events (
    project_id BIGINT NOT NULL,
    sequence BIGINT NOT NULL,
    event_id TEXT NOT NULL,
    event TEXT NOT NULL,
    prev_hash TEXT NOT NULL,
    hash TEXT NOT NULL,
    PRIMARY KEY (project_id, sequence)
);

CREATE TABLE audit_heads (
    project_id BIGINT PRIMARY KEY,
    last_seq BIGINT NOT NULL,
    last_hash TEXT NOT NULL
);

CREATE TABLE notifications (
    id TEXT PRIMARY KEY,
    body TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    attempts BIGINT NOT NULL,
    due_at BIGINT NOT NULL
);
CREATE INDEX due_notifications ON notifications (due_at);

CREATE TABLE routines (
    name TEXT PRIMARY KEY,
    enabled BIGINT NOT NULL,
    every_seconds BIGINT NOT NULL,
    last_started_at BIGINT,
    last_success_at BIGINT
);
INSERT INTO routines (name, enabled, every_seconds) VALUES
    ('main.agent_breaker', 1, 60),
    ('main.kill_switch_selftest', 1, 86400);
