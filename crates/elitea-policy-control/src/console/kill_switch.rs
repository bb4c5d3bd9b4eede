//! Suspensions: the active ones, a form for a new one, and the history.

use askama::Template;
use axum::extract::{Path, Query};
use axum::response::IntoResponse;
use elitea_policy::suspension::{Request, ResumeRule, ResumeStep, Scope, Source, Suspension};
use elitea_policy_store::SuspensionFilter;
use serde::Deserialize;

use super::page::{Frame, Listing, People, Shown, Tab, go_to, last_of_full, render};
use super::session::{Session, Submitted};
use super::words;
use crate::{Error, Result, ResumeRequest};

const PAGE: &str = "/console/kill-switch";

#[derive(Template)]
#[template(path = "kill_switch.html")]
struct KillSwitch {
    frame: Frame,
    active: Vec<SuspensionCard>,
    history: Vec<SuspensionCard>,
    older: Option<u32>,
    form: SuspendForm,
    scopes: &'static [Scope],
    own_project: Option<u32>,
    checked_at: String,
}

/// A suspension, with names for its ids.
pub(super) struct SuspensionCard {
    pub(super) it: Suspension,
    target: String,
    by: String,
    approved_by: Option<String>,
    resumed_by: Option<String>,
    /// The label of this person's resume button, or why they have none.
    pub(super) resume: std::result::Result<&'static str, String>,
}

impl SuspensionCard {
    fn new(it: Suspension, session: &Session, people: &People) -> Self {
        let target = &it.target;
        let project = target.project_id.unwrap_or_default();
        let key = target.scope_key().unwrap_or_default();
        Self {
            target: match target.scope {
                Scope::Agent => format!("Agent {key} of project {project}"),
                Scope::Project => format!("Project {project}"),
                Scope::ToolkitType => format!("Toolkit type {key}"),
                Scope::Platform => "The whole platform".into(),
            },
            by: match it.source {
                Source::Manual => people.name(it.actor_id),
                Source::Breaker => "the circuit breaker".into(),
                source => format!("the {}", words::spaced(source)),
            },
            approved_by: it.resume_approved_by.map(|id| people.name(id)),
            resumed_by: it.resumed_by.map(|id| people.name(id)),
            resume: match it.resume_step(&session.user) {
                Ok(ResumeStep::Resume) => Ok("Resume"),
                Ok(ResumeStep::Approve) => Ok("Approve resume (1 of 2)"),
                Err(refusal) => Err(words::sentence(refusal)),
            },
            it,
        }
    }
}

fn who_resumes(rule: &ResumeRule) -> &'static str {
    match rule {
        ResumeRule::AnyAdmin => "Any administrator",
        ResumeRule::GovernanceRole => "A platform administrator",
        ResumeRule::TwoPerson => "Two people",
    }
}

/// The form as it was typed, so that a refusal can show it again.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct SuspendForm {
    scope: Option<Scope>,
    project: String,
    agent: String,
    toolkit_type: String,
    reason: String,
    resume_requires: Option<ResumeRule>,
    confirm: String,
}

impl SuspendForm {
    /// Fields of other scopes are hidden, not emptied, so they are left out here.
    fn request(&self) -> Result<Request> {
        let scope = self
            .scope
            .ok_or_else(|| Error::invalid("choose what to stop"))?;
        let id = |name, typed: &str| {
            let wrong = |_| Error::invalid(format!("the {name} id must be a whole number"));
            typed.trim().parse().map_err(wrong)
        };
        let in_project = matches!(scope, Scope::Agent | Scope::Project);
        Ok(Request {
            scope,
            project_id: in_project
                .then(|| id("project", &self.project))
                .transpose()?,
            application_id: (scope == Scope::Agent)
                .then(|| id("agent", &self.agent))
                .transpose()?,
            toolkit_type: (scope == Scope::ToolkitType).then(|| self.toolkit_type.clone()),
            reason: self.reason.clone(),
            resume_requires: self.resume_requires,
            confirm: (scope == Scope::Platform).then(|| self.confirm.trim().to_owned()),
        })
    }
}

/// Every active suspension that the person can see, however many pages they fill.
pub(super) async fn active(
    session: &Session,
    people: &People,
    project_id: Option<u32>,
) -> Result<Vec<SuspensionCard>> {
    let mut filter = SuspensionFilter {
        active: Some(true),
        project_id,
        before: None,
    };
    let mut all = Vec::new();
    loop {
        let page = list(session, filter.clone()).await?;
        filter.before = last_of_full(&page).map(|last| last.id);
        all.extend(
            page.into_iter()
                .map(|one| SuspensionCard::new(one, session, people)),
        );
        if filter.before.is_none() {
            return Ok(all);
        }
    }
}

async fn list(session: &Session, filter: SuspensionFilter) -> Result<Vec<Suspension>> {
    let Session { control, user, .. } = session;
    control.suspensions(user, user.project_id, filter).await
}

async fn page(session: &Session, before: Option<u32>, form: SuspendForm) -> Result<KillSwitch> {
    let all = SuspensionFilter {
        before,
        ..SuspensionFilter::default()
    };
    let mut history = list(session, all).await?;
    let older = last_of_full(&history).map(|last| last.id);
    history.retain(|suspension| !suspension.active);
    let people = People::known_to(session).await?;
    let own_project = session.user.project_id;
    Ok(KillSwitch {
        frame: Frame::new(session, Tab::KILL_SWITCH),
        active: active(session, &people, None).await?,
        older,
        history: history
            .into_iter()
            .map(|one| SuspensionCard::new(one, session, &people))
            .collect(),
        form,
        scopes: match own_project {
            Some(_) => &[Scope::Agent, Scope::Project],
            None => &[
                Scope::Agent,
                Scope::Project,
                Scope::ToolkitType,
                Scope::Platform,
            ],
        },
        own_project,
        checked_at: words::time(&session.control.now()),
    })
}

pub(super) async fn show(session: Session, Query(listing): Query<Listing>) -> Shown {
    render(&page(&session, listing.before, SuspendForm::default()).await?)
}

pub(super) async fn suspend(Submitted(session, form): Submitted<SuspendForm>) -> Shown {
    let Session { control, user, .. } = &session;
    let suspended = async {
        control
            .suspend(user, user.project_id, form.request()?)
            .await
    };
    let Err(refusal) = suspended.await else {
        return go_to(PAGE);
    };
    let mut page = page(&session, None, form).await?;
    page.frame.refusal = Some(format!(
        "Nothing was stopped. {}",
        words::sentence(&refusal)
    ));
    Ok((refusal.status(), render(&page)?).into_response())
}

#[derive(Deserialize)]
pub(super) struct ResumeForm {
    reason: Option<String>,
    /// Set on the agents page, to return there.
    agents_of: Option<u32>,
}

pub(super) async fn resume(
    Path(id): Path<u32>,
    Submitted(session, form): Submitted<ResumeForm>,
) -> Shown {
    let Session { control, user, .. } = &session;
    let reason = form.reason;
    control
        .resume(user, user.project_id, id, ResumeRequest { reason })
        .await?;
    match form.agents_of {
        Some(project) => go_to(&format!("/console/agents?project={project}")),
        None => go_to(PAGE),
    }
}
