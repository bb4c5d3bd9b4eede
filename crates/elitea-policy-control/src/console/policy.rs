//! A revision of the policy, and what it changed.

use askama::Template;
use axum::extract::Query;
use elitea_policy::Policy;
use elitea_policy::diff::{Change, Diff, Direction};
use elitea_policy_store::PolicyRevision;

use super::page::{Frame, People, Shown, Tab, render};
use super::session::Session;
use super::words;
use crate::{Error, Page, RevisionChoice};

#[derive(Template)]
#[template(path = "policy.html")]
struct PolicyPage {
    frame: Frame,
    shown: PolicyRevision,
    is_in_force: bool,
    /// `None` for the defaults, which follow nothing.
    diff: Option<Diff>,
    revisions: Vec<PolicyRevision>,
    people: People,
}

impl PolicyPage {
    fn author(&self, revision: &PolicyRevision) -> String {
        let name = |user_id| self.people.name(user_id);
        revision
            .author_id
            .map_or("the file given at start".into(), name)
    }
}

fn tone(change: &Change) -> &'static str {
    match change.direction {
        Direction::Looser => "bad",
        Direction::Tighter => "good",
        Direction::Neutral => "",
    }
}

pub(super) async fn show(session: Session, Query(choice): Query<RevisionChoice>) -> Shown {
    let Session { control, user, .. } = &session;
    let shown = control.policy_revision(user, None, choice).await?;
    let load = |revision: &PolicyRevision| Policy::from_yaml(&revision.text).map_err(Error::from);
    let diff = match shown.revision.checked_sub(1) {
        None => None,
        revision => {
            let before = control
                .policy_revision(user, None, RevisionChoice { revision })
                .await?;
            Some(load(&before)?.diff(&load(&shown)?))
        }
    };
    let revisions = control.policy_revisions(user, Page::default()).await?;
    render(&PolicyPage {
        frame: Frame::new(&session, Tab::POLICY),
        is_in_force: revisions
            .first()
            .is_none_or(|newest| newest.revision == shown.revision),
        shown,
        diff,
        revisions,
        people: People::known_to(&session).await?,
    })
}
