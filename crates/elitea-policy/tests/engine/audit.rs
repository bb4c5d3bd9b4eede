use elitea_policy::audit::{self, Actor, ApprovalEvidence, Draft, Fault, Head, Kind, Row};
use elitea_policy::ledger::{Action, Origin, Outcome, PauseKind, PausePath};
use elitea_policy::{Refusal, Timestamp, sha256_digest};
use proptest::prelude::*;
use serde_json::json;

const ID: &str = "0190f2a6-7d1c-7cc1-9a35-3f4b4d2a1b11";

const PAUSE: ApprovalEvidence = ApprovalEvidence {
    project_id: 7,
    run_id: "r1",
    message_id: "m<1>&\u{2028}é",
    origin: Origin::Manual,
    pause_id: "p1",
    kind: PauseKind::SensitiveTool,
    path: PausePath::Root,
    toolkit: Some("jira"),
    tool: Some("create_issue"),
    argument_digest: Some("sha256:00"),
};

fn now() -> Timestamp {
    "2027-01-02T03:04:05.600Z".parse().unwrap()
}

fn approved(pause: ApprovalEvidence) -> Draft {
    pause.ledger_event(
        9,
        Outcome::Approved,
        Actor::User(4),
        Some(Action::Approve),
        None,
    )
}

fn chain(length: usize) -> (Vec<Row>, Head) {
    let mut head = Head::genesis(7);
    let rows = (0..length).map(|_| head.append(approved(PAUSE), ID, now()).unwrap());
    (rows.collect(), head)
}

#[test]
fn the_canonical_event_and_its_hash_never_change() {
    let (rows, head) = chain(1);
    let message = r"m\u003c1\u003e\u0026\u2028é";
    let canonical = [
        &format!(r#"{{"specversion":"1.0","id":"{ID}","source":"elitea-main","#),
        &format!(r#""type":"ai.elitea.security.v1.agent.approval","subject":"chat_message/{message}","#),
        r#""time":"2027-01-02T03:04:05.6Z","datacontenttype":"application/json","#,
        r#""dataschema":"urn:elitea:security-audit:v1","partitionkey":"7","#,
        r#""sequence":"00000000000000000001","ocsfclassuid":6003,"ocsfcategoryuid":6,"#,
        r#""data":{"tenant_project_id":7,"action":"agent.approval.approved","effect":"allow","#,
        r#""reasons":["path:root","origin:manual","guardrail:sensitive_tool","action:approve"],"#,
        r#""principal_ref":"user:4","actor_chain":[],"actor_fidelity":"attributed","#,
        r#""execution_id":"r1","invocation_id":"p1","decision_id":"9","resource_type":"chat_message","#,
        &format!(r#""resource_id":"{message}","authorization_epoch":0,"revocation_epoch":0,"#),
        r#""tool_name":"create_issue","toolkit_name":"jira","arguments_digest":"sha256:00"}}"#,
    ]
    .concat();
    assert_eq!(rows[0].event, canonical);
    let hash = sha256_digest([&[0; 32], canonical.as_bytes()].concat());
    assert_eq!(format!("sha256:{}", head.last_hash), hash);
}

#[test]
fn only_decisions_have_an_effect() {
    for outcome in Outcome::ALL {
        let effect = PAUSE
            .ledger_event(1, outcome, Actor::Platform, None, None)
            .data
            .effect;
        let expected = match outcome.as_str() {
            "approved" | "edited" | "answered" => json!("allow"),
            "paused" | "unattended_waiting" | "other" => json!(null),
            _ => json!("deny"),
        };
        assert_eq!(json!(effect), expected, "{outcome}");
    }
}

#[test]
fn a_name_that_holds_a_secret_becomes_its_digest() {
    let name = ["use AKIA", &"FAKE".repeat(4)].concat();
    let draft = approved(ApprovalEvidence {
        tool: Some(&name),
        ..PAUSE
    });
    assert_eq!(draft.data.tool_name, sha256_digest(&name));
}

#[test]
fn a_name_that_the_validator_would_refuse_becomes_its_digest() {
    let jwt = ["x eyJ", "abcd.efgh", ".rest"].concat();
    for name in [&jwt, "BEARER abc", "line\nbreak", &"n".repeat(257)] {
        let draft = approved(ApprovalEvidence {
            tool: Some(name),
            ..PAUSE
        });
        assert_eq!(draft.data.tool_name, sha256_digest(name));
        let mut raw = draft.clone();
        raw.data.tool_name = name.to_owned();
        assert!(Head::genesis(7).append(draft, ID, now()).is_ok());
        assert_eq!(
            Head::genesis(7)
                .append(raw, ID, now())
                .unwrap_err()
                .reason(),
            Some("tool_name")
        );
    }
    let longest = "n".repeat(256);
    assert_eq!(
        approved(ApprovalEvidence {
            tool: Some(&longest),
            ..PAUSE
        })
        .data
        .tool_name,
        longest
    );
}

#[test]
fn an_invalid_event_does_not_move_the_head() {
    let with_reasons = |reasons: Vec<String>| {
        let mut draft = Draft::new(Kind::Lifecycle, "act", 7, Actor::Platform);
        draft.data.reasons = reasons;
        draft
    };
    let mut head = Head::genesis(7);
    for (draft, id, field) in [
        (approved(PAUSE), &*ID.to_uppercase(), "id"),
        (
            Draft::new(Kind::Lifecycle, "", 7, Actor::Platform),
            ID,
            "action",
        ),
        (with_reasons(vec!["a".into(); 33]), ID, "reasons"),
        (with_reasons(vec!["Upper".into()]), ID, "reasons"),
        (with_reasons(vec!["_first".into()]), ID, "reasons"),
        (with_reasons(vec!["a".repeat(129)]), ID, "reasons"),
    ] {
        assert_eq!(
            head.append(draft, id, now()).unwrap_err().reason(),
            Some(field)
        );
    }
    assert_eq!(head, Head::genesis(7));
    assert!(
        head.append(with_reasons(vec!["a".repeat(128); 32]), ID, now())
            .is_ok()
    );
}

#[test]
fn the_first_break_is_named() {
    let fault = |damage: fn(&mut Vec<Row>)| {
        let (mut rows, head) = chain(3);
        damage(&mut rows);
        audit::verify(7, &rows, Some(head))
            .err()
            .map(|found| (found.sequence, found.fault))
    };
    assert_eq!(fault(|_| {}), None);
    assert_eq!(
        fault(|rows| rows[1].project_id = 8),
        Some((2, Fault::Partition))
    );
    assert_eq!(
        fault(|rows| drop(rows.remove(1))),
        Some((2, Fault::Sequence))
    );
    assert_eq!(
        fault(|rows| rows[1].hash.truncate(62)),
        Some((2, Fault::HashLength))
    );
    assert_eq!(
        fault(|rows| rows[1].prev_hash = "0".repeat(64)),
        Some((2, Fault::Link))
    );
    assert_eq!(
        fault(|rows| rows[1].event.insert_str(1, r#""x":1,"#)),
        Some((2, Fault::Undecodable))
    );
    assert_eq!(
        fault(|rows| rows[1].event = rows[0].event.clone()),
        Some((2, Fault::RowMismatch))
    );
    assert_eq!(
        fault(|rows| rows[1].event = rows[1].event.replace("user:4", "user:5")),
        Some((2, Fault::Hash))
    );
    assert_eq!(fault(|rows| rows.truncate(2)), Some((3, Fault::Truncated)));
    let rewrite = |rows: &mut Vec<Row>| {
        rows[2] = rows[1]
            .head()
            .append(approved(PAUSE), ID, Timestamp::UNIX_EPOCH)
            .unwrap();
    };
    assert_eq!(fault(rewrite), Some((3, Fault::HeadMismatch)));
}

proptest! {
    #![proptest_config(crate::support::seeded(256))]

    #[test]
    fn any_names_give_an_event_that_verifies_after_an_export(name in any::<String>()) {
        let pause = ApprovalEvidence { message_id: &name, pause_id: &name, toolkit: Some(&name), ..PAUSE };
        let mut head = Head::genesis(7);
        let row = head.append(approved(pause).reason("note", &name), ID, now()).unwrap();
        let exported = serde_json::to_string(&row.decode().unwrap()).unwrap();
        let imported = serde_json::from_str::<audit::Entry>(&exported).unwrap().into();
        prop_assert_eq!(audit::verify(7, &[imported], None), Ok(head));
    }

    #[test]
    fn a_changed_character_is_detected(at in any::<prop::sample::Index>(), new in "[ -~]") {
        let (mut rows, head) = chain(2);
        let mut characters: Vec<String> = rows[0].event.chars().map(String::from).collect();
        let at = at.index(characters.len());
        characters[at] = new;
        let before = rows[0].decode();
        rows[0].event = characters.concat();
        prop_assume!(rows[0].decode() != before);
        prop_assert_eq!(audit::verify(7, &rows, Some(head)).map_err(|found| found.sequence), Err(1));
    }
}
