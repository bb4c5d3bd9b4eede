CREATE TRIGGER approval_ledger_no_update BEFORE UPDATE ON approval_ledger
    BEGIN SELECT RAISE(ABORT, 'approval_ledger is append-only'); END;
CREATE TRIGGER approval_ledger_no_delete BEFORE DELETE ON approval_ledger
    BEGIN SELECT RAISE(ABORT, 'approval_ledger is append-only'); END;
CREATE TRIGGER audit_events_no_update BEFORE UPDATE ON audit_events
    BEGIN SELECT RAISE(ABORT, 'audit_events is append-only'); END;
CREATE TRIGGER audit_events_no_delete BEFORE DELETE ON audit_events
    BEGIN SELECT RAISE(ABORT, 'audit_events is append-only'); END;
CREATE TRIGGER policy_revisions_no_update BEFORE UPDATE ON policy_revisions
    BEGIN SELECT RAISE(ABORT, 'policy_revisions is append-only'); END;
CREATE TRIGGER policy_revisions_no_delete BEFORE DELETE ON policy_revisions
    BEGIN SELECT RAISE(ABORT, 'policy_revisions is append-only'); END;
CREATE TRIGGER platform_preamble_revisions_no_update BEFORE UPDATE ON platform_preamble_revisions
    BEGIN SELECT RAISE(ABORT, 'platform_preamble_revisions is append-only'); END;
CREATE TRIGGER platform_preamble_revisions_no_delete BEFORE DELETE ON platform_preamble_revisions
    BEGIN SELECT RAISE(ABORT, 'platform_preamble_revisions is append-only'); END;
CREATE TRIGGER execution_suspensions_no_update BEFORE UPDATE OF
    target, scope, project_id, application_id, toolkit_type, reason, actor_id, source, resume_requires
    ON execution_suspensions
    BEGIN SELECT RAISE(ABORT, 'execution_suspensions is append-only'); END;
CREATE TRIGGER execution_suspensions_no_delete BEFORE DELETE ON execution_suspensions
    BEGIN SELECT RAISE(ABORT, 'execution_suspensions is append-only'); END;
