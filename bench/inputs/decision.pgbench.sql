-- The statements that the server sends for one approval decision, in its order.
\set n :n + 1
\set id :first + :client_id + :clients * :n
SELECT user_id, name, role, project_id FROM tokens JOIN users ON users.id = user_id
    WHERE digest = :token_digest AND revoked_at IS NULL;
BEGIN;
SELECT 1 FROM pg_advisory_xact_lock_shared(1701603700);
SELECT * FROM runs WHERE run_id = :id::text FOR UPDATE;
SELECT * FROM approvals WHERE run_id = :id::text AND pause_id = 'p' \gset pause_
UPDATE approvals SET expiry_failure = NULL, outcome = 'approved', action = 'approve', decided_by = 1,
    decided_by_name = 'ada', decided_at = 1, text = NULL, patch = NULL, claimed_at = NULL,
    claimed_digest = NULL WHERE id = :pause_id;
INSERT INTO approval_ledger (project_id, execution_id, interrupt_id, created_at, path, phase, outcome,
    action, actor_kind, actor_user_id, tool_name, toolkit_name, argument_digest, reason, audit_event_id)
    VALUES (8, :id::text, 'p', 1, 'root', 'decision', 'approved', 'approve', 'user', 1, :pause_tool,
    :pause_toolkit, :pause_argument_digest, NULL, :event_id) RETURNING id;
UPDATE runs SET lease_expires_at = 4000000000000000 WHERE run_id = :id::text
    AND NOT EXISTS (SELECT 1 FROM approvals WHERE run_id = :id::text AND outcome IS NULL);
SELECT project_id, last_seq, last_hash FROM audit_heads WHERE project_id = 8 FOR UPDATE \gset
\set sequence :last_seq + 1
WITH added AS (INSERT INTO audit_events VALUES (8, :sequence, :event_id, :event, :last_hash, :last_hash))
    UPDATE audit_heads SET last_seq = :sequence, last_hash = :last_hash WHERE project_id = 8;
COMMIT;
