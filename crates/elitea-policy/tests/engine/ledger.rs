use elitea_policy::ledger::{
    Approval, Circumstances, Handling, OnApprovalRequired, Origin, Outcome, PauseKind, handle_pause,
};
use elitea_policy::{Timestamp, sha256_digest};
use serde_json::{from_str, from_value, json};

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

fn call(outcome: Option<Outcome>) -> Approval {
    Approval {
        tool: Some("send_message".into()),
        argument_digest: Some(sha256_digest("a")),
        outcome,
        ..Approval::default()
    }
}

#[test]
fn a_decision_must_be_offered_and_usable() {
    let decide = |mut pause: Approval, fields: &str| {
        let verdict = pause.decide(from_str(&format!("{{{fields}}}")).unwrap(), "ada");
        verdict.map_or_else(
            |error| error.code().to_owned(),
            |outcome| outcome.to_string(),
        )
    };
    let edit = r#""action": "edit", "patch": {"to": null}"#;
    assert_eq!(decide(call(None), edit), "edited");
    assert_eq!(
        decide(call(None), r#""action": "block_with_comment""#),
        "rejected"
    );
    for fields in [
        r#""action": "edit""#,
        r#""action": "edit", "patch": []"#,
        r#""action": "edit", "patch": {"a": 1, "a": 2}"#,
        r#""action": "edit", "patch": {"key": "[REDACTED:jwt]"}"#,
        r#""action": "approve", "patch": {}"#,
    ] {
        assert_eq!(
            decide(call(None), fields),
            "approval_edit_invalid",
            "{fields}"
        );
    }
    let node = Approval {
        kind: PauseKind::PipelineTool,
        ..call(None)
    };
    assert_eq!(decide(node, edit), "approval_action_not_offered");
    let timed_out = call(Some(Outcome::TimedOut));
    assert_eq!(decide(timed_out, edit), "approval_already_decided");
}

#[test]
fn only_an_unused_approval_of_the_same_arguments_can_be_claimed() {
    let refusal = |pause: &mut Approval, paused: Option<&str>, edited: Option<&str>| {
        let [paused, edited] = [paused, edited].map(|arguments| arguments.map(sha256_digest));
        let claim = from_value(json!({"argument_digest": paused, "edited_digest": edited}));
        let error = pause.claim(claim.unwrap(), Timestamp::UNIX_EPOCH).err();
        error
            .map(|error| error.code().to_owned())
            .unwrap_or_default()
    };
    let (a, b) = (Some("a"), Some("b"));
    let refusing = Outcome::ALL.iter().filter(|outcome| !outcome.allows());
    for outcome in refusing.copied().map(Some).chain([None]) {
        assert_eq!(refusal(&mut call(outcome), a, None), "approval_not_granted");
    }
    let [mut approved, mut edited] = [Outcome::Approved, Outcome::Edited].map(Some).map(call);
    for mismatch in [
        refusal(&mut approved, b, None),
        refusal(&mut approved, None, None),
        refusal(&mut approved, a, b),
        refusal(&mut edited, a, None),
    ] {
        assert_eq!(mismatch, "approval_digest_mismatch");
    }
    for expected in ["", "approval_already_claimed"] {
        assert_eq!(refusal(&mut approved, a, None), expected);
        assert_eq!(refusal(&mut edited, a, b), expected);
    }
    assert_eq!(edited.claimed_digest, b.map(sha256_digest));
}
