use elitea_policy::ledger::{
    Action, Circumstances, Handling, LedgerError, OnApprovalRequired, Origin, Outcome, PauseKind,
    Standing, handle_pause,
};

#[test]
fn an_unattended_run_never_approves() {
    use OnApprovalRequired::*;
    let pause = |on_approval_required| Circumstances {
        origin: Origin::Schedule,
        on_approval_required,
        kind: PauseKind::SensitiveTool,
        has_owner: true,
        awaits_credential: false,
    };
    let settings = [Fail, Skip, NotifyAndWait];
    let handled = |change: fn(Circumstances) -> Circumstances| {
        settings.map(|one| handle_pause(change(pause(one))))
    };
    assert_eq!(
        handled(|p| p),
        [Handling::Fail, Handling::Skip, Handling::NotifyAndWait]
    );
    assert_eq!(
        handled(|p| Circumstances {
            origin: Origin::Manual,
            ..p
        }),
        [Handling::Wait; 3]
    );
    assert_eq!(
        handled(|p| Circumstances {
            has_owner: false,
            ..p
        }),
        [Handling::Fail; 3]
    );
    assert_eq!(
        handled(|p| Circumstances {
            awaits_credential: true,
            ..p
        }),
        [Handling::Fail; 3]
    );
    let at_a_static_pause = handled(|p| Circumstances {
        kind: PauseKind::StaticPause,
        ..p
    });
    assert_eq!(
        at_a_static_pause,
        [Handling::Fail, Handling::Fail, Handling::NotifyAndWait]
    );
    assert!(
        Handling::ALL
            .iter()
            .filter_map(|one| one.outcome())
            .all(|outcome| !outcome.allows())
    );
}

fn call(outcome: Option<Outcome>) -> Standing {
    Standing {
        is_tool_call: true,
        argument_digest: Some("a".into()),
        outcome,
        ..Standing::default()
    }
}

#[test]
fn a_decision_must_be_offered_and_usable() {
    let open = call(None);
    assert_eq!(
        open.decide(Action::BlockWithComment, None),
        Ok(Outcome::Rejected)
    );
    assert_eq!(
        open.decide(Action::Edit, Some(r#"{"to": null}"#)),
        Ok(Outcome::Edited)
    );
    for patch in [
        None,
        Some("[]"),
        Some(r#"{"a":1,"a":2}"#),
        Some(r#"{"key":"[REDACTED:jwt]"}"#),
    ] {
        assert!(
            matches!(
                open.decide(Action::Edit, patch),
                Err(LedgerError::BadEdit(_))
            ),
            "{patch:?}"
        );
    }
    assert!(matches!(
        open.decide(Action::Approve, Some("{}")),
        Err(LedgerError::BadEdit(_))
    ));
    let node = Standing {
        kind: PauseKind::PipelineTool,
        ..open
    };
    assert!(matches!(
        node.decide(Action::Edit, Some("{}")),
        Err(LedgerError::NotOffered(..))
    ));
    let late = call(Some(Outcome::TimedOut)).decide(Action::Approve, None);
    assert_eq!(late, Err(LedgerError::AlreadyDecided(Outcome::TimedOut)));
}

#[test]
fn only_an_unused_approval_of_the_same_arguments_can_be_claimed() {
    for &outcome in Outcome::ALL.iter().filter(|outcome| !outcome.allows()) {
        assert_eq!(
            call(Some(outcome)).claim(Some("a"), None),
            Err(LedgerError::NotApproved)
        );
    }
    assert_eq!(
        call(None).claim(Some("a"), None),
        Err(LedgerError::NotApproved)
    );
    let (approved, edited) = (call(Some(Outcome::Approved)), call(Some(Outcome::Edited)));
    assert_eq!(approved.claim(Some("a"), None), Ok(()));
    assert_eq!(edited.claim(Some("a"), Some("b")), Ok(()));
    for mismatch in [
        approved.claim(Some("b"), None),
        approved.claim(None, None),
        approved.claim(Some("a"), Some("b")),
        edited.claim(Some("a"), None),
    ] {
        assert_eq!(mismatch, Err(LedgerError::DigestMismatch));
    }
    let used = Standing {
        claimed: true,
        ..approved
    };
    assert_eq!(
        used.claim(Some("a"), None),
        Err(LedgerError::AlreadyClaimed)
    );
}
