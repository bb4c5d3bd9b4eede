//! A project's agents, with Stop and Resume.

use askama::Template;
use axum::extract::Query;
use elitea_policy::access::Permission;
use elitea_policy::suspension::{Request, Scope, Source};
use serde::Deserialize;

use super::kill_switch::{self, SuspensionCard};
use super::page::{Frame, Listing, People, Projects, Shown, Tab, go_to, last_of_full, render};
use super::session::{Session, Submitted};
use crate::{AgentStatus, Page, Stop};

#[derive(Template)]
#[template(path = "agents.html")]
struct Agents {
    frame: Frame,
    projects: Projects,
    agents: Vec<AgentStatus>,
    older: Option<u32>,
    may_suspend: bool,
    suspensions: Vec<SuspensionCard>,
}

impl Agents {
    /// The suspension of this one agent. A wider one is resumed on the kill switch page.
    fn own_suspension(&self, stop: &Stop) -> Option<&SuspensionCard> {
        let found = self
            .suspensions
            .iter()
            .find(|card| card.it.id == stop.suspension_id);
        found.filter(|_| stop.scope == Scope::Agent)
    }
}

fn stopped(stop: &Stop) -> &'static str {
    match (stop.scope, stop.source) {
        (_, Source::Breaker) => "Stopped by circuit breaker",
        (Scope::Platform, _) => "Platform stopped",
        (Scope::Project, _) => "Project stopped",
        (Scope::Agent | Scope::ToolkitType, _) => "Agent stopped",
    }
}

pub(super) async fn show(session: Session, Query(listing): Query<Listing>) -> Shown {
    let projects = Projects::choose(&session, listing.project).await?;
    let may_suspend = session.may(Permission::Suspend);
    let (mut agents, mut suspensions) = (Vec::new(), Vec::new());
    if let Some(project) = projects.chosen {
        let page = Page {
            before: listing.before,
        };
        agents = session.control.agents(&session.user, project, page).await?;
        if may_suspend {
            let people = People::known_to(&session).await?;
            suspensions = kill_switch::active(&session, &people, Some(project)).await?;
        }
    }
    render(&Agents {
        frame: Frame::new(&session, Tab::AGENTS),
        older: last_of_full(&agents).map(|last| last.agent.agent_id),
        projects,
        agents,
        may_suspend,
        suspensions,
    })
}

#[derive(Deserialize)]
pub(super) struct StopForm {
    project: u32,
    agent: u32,
    reason: String,
}

pub(super) async fn stop(Submitted(session, form): Submitted<StopForm>) -> Shown {
    let request = Request {
        scope: Scope::Agent,
        project_id: Some(form.project),
        application_id: Some(form.agent),
        toolkit_type: None,
        reason: form.reason,
        resume_requires: None,
        confirm: None,
    };
    session
        .control
        .suspend(&session.user, Some(form.project), request)
        .await?;
    go_to(&format!("/console/agents?project={}", form.project))
}
