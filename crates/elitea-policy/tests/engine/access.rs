use elitea_policy::access::{Permission, Principal, Role, RunClaims, RunTokenError, RunTokenKey};
use elitea_policy::{SignedDuration, Timestamp};
use proptest::prelude::*;

pub(crate) fn user(user_id: u32, role: Role, project_id: Option<u32>) -> Principal {
    let user = format!("user {user_id}");
    Principal {
        user_id,
        user,
        role,
        project_id,
    }
}

#[test]
fn a_project_role_reaches_neither_other_projects_nor_the_platform() {
    for role in Role::ALL {
        let member = user(1, role, Some(7));
        for permission in Permission::ALL {
            assert!(!member.may(permission, Some(8)), "{role} {permission}");
            assert!(!member.may(permission, None), "{role} {permission}");
        }
        assert!(!member.may(Permission::Governance, Some(7)));
    }
}

#[test]
fn a_worker_never_approves_suspends_or_overrides() {
    for project_id in [None, Some(7)] {
        let worker = user(1, Role::Worker, project_id);
        let granted = Permission::ALL
            .iter()
            .filter(|&&one| worker.may(one, Some(7)));
        let granted: Vec<_> = granted.map(|one| one.as_str()).collect();
        assert_eq!(granted, ["runs.read", "runs.execute", "models.call"]);
    }
}

fn signed() -> (RunTokenKey, RunClaims, String) {
    let key = RunTokenKey::new(&[1; 32]).unwrap();
    let claims = RunClaims {
        run_id: "run.with.dots".into(),
        project_id: 7,
        agent_id: Some(31),
        user_id: 4,
        expires_at: Timestamp::from_second(1000).unwrap(),
    };
    let token = key.sign(&claims);
    (key, claims, token)
}

#[test]
fn a_run_token_holds_until_it_expires_and_only_under_its_key() {
    let (key, claims, token) = signed();
    let just_before = claims.expires_at - SignedDuration::from_millis(1);
    assert_eq!(key.verify(&token, just_before), Ok(claims.clone()));
    assert_eq!(
        key.verify(&token, claims.expires_at),
        Err(RunTokenError::Expired)
    );
    let other = RunTokenKey::new(&[2; 32]).unwrap();
    assert_eq!(
        other.verify(&token, just_before),
        Err(RunTokenError::Invalid)
    );
    assert_eq!(
        RunTokenKey::new(&[1; 31]).unwrap_err(),
        RunTokenError::ShortSecret
    );
    let no_agent = RunClaims {
        agent_id: None,
        ..claims
    };
    assert_eq!(key.verify(&key.sign(&no_agent), just_before), Ok(no_agent));
}

proptest! {
    #![proptest_config(crate::support::seeded(256))]

    #[test]
    fn a_changed_run_token_is_refused(at in any::<prop::sample::Index>(), new in "[0-9a-z.é]{0,2}") {
        let (key, _, token) = signed();
        let at = at.index(token.len());
        let changed = format!("{}{new}{}", &token[..at], &token[at + 1..]);
        prop_assume!(changed != token);
        prop_assert_eq!(key.verify(&changed, Timestamp::UNIX_EPOCH), Err(RunTokenError::Invalid));
    }
}
