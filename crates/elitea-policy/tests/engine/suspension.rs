use elitea_policy::access::{Principal, Role};
use elitea_policy::suspension::{self, Request, ResumeError, ResumeStep, Suspension, Work};
use elitea_policy::{PolicyError, Timestamp};
use serde_json::{Value, from_value, json};

use crate::access::user;

fn platform_admin(id: u32) -> Principal {
    user(id, Role::Admin, None)
}

fn create(request: Value, within: Option<u32>) -> Result<Suspension, PolicyError> {
    let request: Request = from_value(request).unwrap();
    Ok(request.authorize(&platform_admin(1), within, Timestamp::UNIX_EPOCH)?)
}

fn refusal(suspension: Value, work: Value) -> Option<Value> {
    let work: Work = from_value(work).unwrap();
    let refused = suspension::admit(&[from_value(suspension).unwrap()], &work).err();
    refused.map(|refused| json!(PolicyError::from(refused)))
}

#[test]
fn each_scope_stops_its_own_work_only() {
    let agent = json!({"id": 12, "scope": "agent", "project_id": 7, "application_id": 31});
    let project = json!({"id": 12, "scope": "project", "project_id": 7});
    let toolkit = json!({"id": 12, "scope": "toolkit_type", "toolkit_type": "Git-Hub"});
    let platform = json!({"id": 12, "scope": "platform"});
    let resumed = json!({"id": 12, "scope": "platform", "active": false});
    for (work, stopped) in [
        (
            json!({"project_id": 7, "agent_id": 31}),
            [true, true, false, true, false],
        ),
        (
            json!({"project_id": 7, "agent_id": 32}),
            [false, true, false, true, false],
        ),
        (
            json!({"project_id": 8, "agent_id": 31}),
            [false, false, false, true, false],
        ),
        (
            json!({"project_id": 8, "toolkit_type": "github"}),
            [false, false, true, true, false],
        ),
        (
            json!({"project_id": 8, "toolkit_type": "gitlab"}),
            [false, false, false, true, false],
        ),
        (json!({}), [false, false, false, true, false]),
    ] {
        let all = [&agent, &project, &toolkit, &platform, &resumed];
        assert_eq!(
            all.map(|one| refusal(one.clone(), work.clone()).is_some()),
            stopped,
            "{work}"
        );
    }
}

#[test]
fn a_refusal_names_the_scope_and_never_the_reason() {
    let work = json!({"project_id": 7, "agent_id": 31});
    let agent = json!({"id": 12, "scope": "agent", "project_id": 7, "application_id": 31, "reason": "a leak"});
    let expected = json!({
        "code": "execution_suspended",
        "message": "An administrator stopped this agent.",
        "scope": "agent",
        "scope_key": "31",
        "suspension_id": 12,
    });
    assert_eq!(refusal(agent, work.clone()), Some(expected));
    let platform = refusal(json!({"id": 1, "scope": "platform"}), work).unwrap();
    assert_eq!(
        platform["message"],
        "An administrator stopped all agent execution on this platform."
    );
    assert_eq!(platform.get("scope_key"), None);
}

#[test]
fn a_request_takes_exactly_the_keys_of_its_scope() {
    let invalid = Err("invalid_request");
    for (request, within, expected) in [
        (
            json!({"scope": "agent", "application_id": 31}),
            Some(7),
            Ok(()),
        ),
        (
            json!({"scope": "agent", "application_id": 31}),
            None,
            invalid,
        ),
        (
            json!({"scope": "agent", "project_id": 7, "application_id": 2147483647}),
            None,
            Ok(()),
        ),
        (
            json!({"scope": "agent", "project_id": 7, "application_id": 2147483648u32}),
            None,
            invalid,
        ),
        (json!({"scope": "project", "project_id": 0}), None, invalid),
        (
            json!({"scope": "project", "project_id": 7, "application_id": 31}),
            None,
            invalid,
        ),
        (
            json!({"scope": "project", "project_id": 8}),
            Some(7),
            Err("forbidden"),
        ),
        (
            json!({"scope": "toolkit_type", "toolkit_type": "github"}),
            Some(7),
            Err("forbidden"),
        ),
        (
            json!({"scope": "toolkit_type", "toolkit_type": " - "}),
            None,
            invalid,
        ),
        (
            json!({"scope": "toolkit_type", "toolkit_type": "a".repeat(129)}),
            None,
            invalid,
        ),
        (
            json!({"scope": "platform"}),
            None,
            Err("confirmation_required"),
        ),
        (
            json!({"scope": "platform", "confirm": "stop"}),
            None,
            Err("confirmation_required"),
        ),
        (
            json!({"scope": "platform", "confirm": "STOP"}),
            None,
            Ok(()),
        ),
        (
            json!({"scope": "project", "reason": " \n"}),
            Some(7),
            invalid,
        ),
        (
            json!({"scope": "project", "reason": format!(" {} ", "x".repeat(1024))}),
            Some(7),
            Ok(()),
        ),
        (
            json!({"scope": "project", "reason": "x".repeat(1025)}),
            Some(7),
            invalid,
        ),
    ] {
        let mut request = request;
        request
            .as_object_mut()
            .unwrap()
            .entry("reason")
            .or_insert("why".into());
        let result = create(request.clone(), within);
        assert_eq!(
            result.as_ref().map(drop).map_err(PolicyError::code),
            expected,
            "{request}"
        );
    }
}

#[test]
fn the_resume_rules() {
    use ResumeError::*;
    let project_admin = user(5, Role::Admin, Some(7));
    let step = |rule: &str, creator: u32, approver: Option<u32>, caller: &Principal| {
        let suspension = json!({
            "id": 1, "scope": "project", "project_id": 7,
            "resume_requires": rule, "actor_id": creator, "resume_approved_by": approver,
        });
        from_value::<Suspension>(suspension)
            .unwrap()
            .resume_step(caller)
    };
    assert_eq!(
        step("any_admin", 1, None, &project_admin),
        Ok(ResumeStep::Resume)
    );
    assert!(matches!(
        step("any_admin", 1, None, &user(5, Role::Admin, Some(8))),
        Err(Forbidden(_))
    ));
    assert_eq!(
        step("governance_role", 5, None, &project_admin),
        Err(PlatformAdminRequired)
    );
    assert_eq!(
        step("governance_role", 1, None, &platform_admin(1)),
        Ok(ResumeStep::Resume)
    );
    assert_eq!(
        step("two_person", 1, None, &project_admin),
        Err(PlatformAdminRequired)
    );
    assert_eq!(
        step("two_person", 1, None, &platform_admin(1)),
        Err(SecondPersonRequired)
    );
    assert_eq!(
        step("two_person", 1, None, &platform_admin(2)),
        Ok(ResumeStep::Resume)
    );
    assert_eq!(
        step("two_person", 0, None, &platform_admin(1)),
        Ok(ResumeStep::Approve)
    );
    assert_eq!(
        step("two_person", 0, Some(1), &platform_admin(1)),
        Err(SecondPersonRequired)
    );
    assert_eq!(
        step("two_person", 0, Some(1), &platform_admin(2)),
        Ok(ResumeStep::Resume)
    );
}
