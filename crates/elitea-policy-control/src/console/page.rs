//! What all pages share: the frame, the project switch, people's names and the error page.

use std::collections::HashMap;

use askama::Template;
use axum::response::{Html, IntoResponse, Redirect, Response};
use elitea_policy::access::Permission;
use elitea_policy_store::PAGE;
use serde::Deserialize;

use super::session::Session;
use super::words;
use crate::{Error, Result};

/// A page, a redirect, or the reason for neither.
pub(super) type Shown = std::result::Result<Response, Problem>;

pub(super) fn render(page: &impl Template) -> Shown {
    let html = page
        .render()
        .map_err(|error| Error::new("internal_error", error.to_string()))?;
    Ok(Html(html).into_response())
}

/// After a form: reloading the next page must not send the form again.
pub(super) fn go_to(path: &str) -> Shown {
    Ok(Redirect::to(path).into_response())
}

#[derive(Template)]
#[template(path = "problem.html")]
pub(super) struct Problem {
    error: Error,
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        Self { error }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let html = self.render().unwrap_or_default();
        (self.error.status(), Html(html)).into_response()
    }
}

/// A tab of the console.
pub(super) struct Tab {
    pub(super) path: &'static str,
    pub(super) title: &'static str,
    needs: Permission,
}

impl Tab {
    pub(super) const KILL_SWITCH: Self =
        Self::new("kill-switch", "Kill switch", Permission::Suspend);
    pub(super) const APPROVALS: Self = Self::new("approvals", "Approvals", Permission::ReadRuns);
    pub(super) const AGENTS: Self = Self::new("agents", "Agents", Permission::ReadRuns);
    pub(super) const RUNS: Self = Self::new("runs", "Runs", Permission::ReadRuns);
    pub(super) const POLICY: Self = Self::new("policy", "Policy", Permission::Governance);
    pub(super) const AUDIT: Self = Self::new("audit", "Audit", Permission::ReadAudit);
    const ALL: [Self; 6] = [
        Self::KILL_SWITCH,
        Self::APPROVALS,
        Self::AGENTS,
        Self::RUNS,
        Self::POLICY,
        Self::AUDIT,
    ];

    const fn new(path: &'static str, title: &'static str, needs: Permission) -> Self {
        Self { path, title, needs }
    }
}

/// The header around every page of a session.
pub(super) struct Frame {
    pub(super) current: Tab,
    pub(super) tabs: Vec<Tab>,
    pub(super) user: String,
    pub(super) role: String,
    pub(super) form_token: String,
    /// Why the form that was just sent was refused.
    pub(super) refusal: Option<String>,
}

impl Frame {
    pub(super) fn new(session: &Session, current: Tab) -> Self {
        let user = &session.user;
        Self {
            current,
            tabs: Tab::ALL
                .into_iter()
                .filter(|tab| session.may(tab.needs))
                .collect(),
            user: user.user.clone(),
            role: match user.project_id {
                Some(project) => format!("{} of project {project}", user.role),
                None => format!("platform {}", user.role),
            },
            form_token: session.form_token.clone(),
            refusal: None,
        }
    }
}

/// The query of a list.
#[derive(Deserialize)]
pub(super) struct Listing<Cursor = u32> {
    pub(super) project: Option<u32>,
    pub(super) before: Option<Cursor>,
}

/// The projects that a person can switch between.
pub(super) struct Projects {
    pub(super) all: Vec<u32>,
    pub(super) chosen: Option<u32>,
}

impl Projects {
    /// The project that was asked for, else the first.
    pub(super) async fn choose(session: &Session, asked: Option<u32>) -> Result<Self> {
        let all = session.control.projects(&session.user).await?;
        let chosen = asked.or(all.first().copied());
        Ok(Self { all, chosen })
    }

    pub(super) fn is_chosen(&self, project: &u32) -> bool {
        self.chosen == Some(*project)
    }
}

/// The last item of a full page, after which there may be more.
pub(super) fn last_of_full<T>(page: &[T]) -> Option<&T> {
    page.last().filter(|_| page.len() >= PAGE as usize)
}

/// The names of the users that a person may know about.
pub(super) struct People(HashMap<u32, String>);

impl People {
    pub(super) async fn known_to(session: &Session) -> Result<Self> {
        let users = session
            .control
            .users(&session.user, session.user.project_id)
            .await?;
        Ok(Self(
            users.into_iter().map(|user| (user.id, user.name)).collect(),
        ))
    }

    pub(super) fn name(&self, user_id: u32) -> String {
        match self.0.get(&user_id) {
            Some(name) => name.clone(),
            None if user_id == elitea_policy::suspension::PLATFORM_ACTOR => "the platform".into(),
            None => format!("user {user_id}"),
        }
    }
}
