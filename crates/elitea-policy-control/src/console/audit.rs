//! An audit chain's events, and whether it verifies.

use askama::Template;
use axum::extract::Query;
use elitea_policy::audit::{Effect, Entry};
use elitea_policy_store::ChainReport;
use serde::Deserialize;

use super::page::{Frame, People, Projects, Shown, Tab, last_of_full, render};
use super::session::Session;
use super::words;
use crate::Page;

/// A longer chain is verified only on request, since that reads all of it.
const VERIFIED_UNASKED: u32 = 10_000;

#[derive(Template)]
#[template(path = "audit.html")]
struct Audit {
    frame: Frame,
    projects: Projects,
    has_platform: bool,
    report: Option<ChainReport>,
    entries: Vec<Entry>,
    older: Option<u32>,
    people: People,
}

impl Audit {
    fn actor(&self, entry: &Entry) -> String {
        let principal = &entry.event.data.principal_ref;
        let user_id = principal
            .strip_prefix("user:")
            .and_then(|id| id.parse().ok());
        user_id.map_or_else(|| principal.clone(), |id| self.people.name(id))
    }

    /// This chain's address, ready for one more parameter.
    fn address(&self) -> String {
        match self.projects.chosen {
            Some(project) => format!("/console/audit?project={project}&"),
            None => "/console/audit?".into(),
        }
    }
}

fn sequence(entry: &Entry) -> u32 {
    entry.event.sequence.parse().unwrap_or(u32::MAX)
}

#[derive(Deserialize)]
pub(super) struct Choice {
    project: Option<u32>,
    before: Option<u32>,
    #[serde(default)]
    verify: bool,
}

pub(super) async fn show(session: Session, Query(choice): Query<Choice>) -> Shown {
    let Session { control, user, .. } = &session;
    let chain = choice.project.or(user.project_id);
    let mut frame = Frame::new(&session, Tab::AUDIT);
    let page = Page {
        before: choice.before,
    };
    let entries = match control.audit_events(user, chain, page).await {
        // A damaged event must not hide the report that says where the chain breaks.
        Err(error) if error.refusal().code() == "audit_chain_broken" => {
            frame.refusal = Some("These events cannot be listed, because one is damaged.".into());
            Vec::new()
        }
        entries => entries?,
    };
    let is_short = entries
        .first()
        .is_none_or(|newest| sequence(newest) <= VERIFIED_UNASKED);
    let report = if choice.verify || (is_short && choice.before.is_none()) {
        Some(control.verify_audit(user, chain).await?)
    } else {
        None
    };
    render(&Audit {
        frame,
        projects: Projects {
            all: control.projects(user).await?,
            chosen: chain,
        },
        has_platform: user.project_id.is_none(),
        report,
        older: last_of_full(&entries).map(sequence),
        entries,
        people: People::known_to(&session).await?,
    })
}
