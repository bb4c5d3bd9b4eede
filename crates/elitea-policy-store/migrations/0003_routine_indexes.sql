-- The error rate leaves out cancelled and capped runs, and must not have to read past them.
CREATE INDEX counted_runs_of_agent ON runs (project_id, agent_id, ended_at)
    WHERE counts_as_failed IS NOT NULL;

-- A run can wait for a person for ever, and the expiry must not read all such runs each second.
CREATE INDEX runs_by_lease ON runs (lease_expires_at) WHERE lease_expires_at IS NOT NULL;
CREATE INDEX timed_approvals ON approvals (expires_at, id)
    WHERE outcome IS NULL AND expires_at IS NOT NULL;
