//! A project's runs.

use askama::Template;
use axum::extract::Query;
use elitea_policy::supervision::RunRecord;
use elitea_policy_store::RunFilter;
use serde::Deserialize;

use super::page::{Frame, Projects, Shown, Tab, last_of_full, render};
use super::session::Session;
use super::words;

#[derive(Template)]
#[template(path = "runs.html")]
struct Runs {
    frame: Frame,
    projects: Projects,
    agent: Option<u32>,
    runs: Vec<RunRecord>,
    older: Option<RunRecord>,
}

#[derive(Deserialize)]
pub(super) struct Choice {
    project: Option<u32>,
    agent: Option<u32>,
    before: Option<String>,
}

pub(super) async fn show(session: Session, Query(choice): Query<Choice>) -> Shown {
    let projects = Projects::choose(&session, choice.project).await?;
    let filter = RunFilter {
        agent_id: choice.agent,
        running: None,
        before: choice.before,
    };
    let runs = match projects.chosen {
        Some(project) => session.control.runs(&session.user, project, filter).await?,
        None => Vec::new(),
    };
    render(&Runs {
        frame: Frame::new(&session, Tab::RUNS),
        older: last_of_full(&runs).cloned(),
        agent: choice.agent,
        projects,
        runs,
    })
}
