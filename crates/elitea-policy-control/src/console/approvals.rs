//! Steps that wait for a person, and the latest decisions.

use std::collections::BTreeMap;

use askama::Template;
use axum::extract::Query;
use axum::response::IntoResponse;
use elitea_policy::access::Permission;
use elitea_policy::arguments::Arguments;
use elitea_policy::ledger::{Action, Approval, Decision};
use elitea_policy_store::ApprovalFilter;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::page::{Frame, Listing, Shown, Tab, go_to, last_of_full, render};
use super::session::{Session, Submitted};
use super::words;
use crate::{Error, Result, Wait};

const DECISIONS_SHOWN: usize = 20;

#[derive(Template)]
#[template(path = "approvals.html")]
struct Approvals {
    frame: Frame,
    waiting: Vec<Approval>,
    older: Option<u64>,
    decided: Vec<Approval>,
    may_decide: bool,
    /// A form that was refused, to be shown again on its card.
    refused: Option<DecisionForm>,
}

impl Approvals {
    fn typed(&self, pause: &Approval) -> (&str, &str) {
        let same = |form: &&DecisionForm| form.run == pause.run_id && form.pause == pause.pause_id;
        let form = self.refused.as_ref().filter(same);
        form.map_or(("", ""), |form| (&form.text, &form.patch))
    }
}

/// The buttons of a pause. A rejection with a comment is the Reject button too.
fn buttons(pause: &Approval) -> impl Iterator<Item = Action> {
    let hidden = [Action::Edit, Action::BlockWithComment, Action::Other];
    let actions = pause.kind.actions().iter().copied();
    actions.filter(move |action| !hidden.contains(action))
}

fn is_editable(pause: &Approval) -> bool {
    pause.kind.actions().contains(&Action::Edit)
}

fn step_name(pause: &Approval) -> String {
    let node = || {
        format!(
            "{} {}",
            words::spaced(pause.kind),
            pause.call_id.as_deref().unwrap_or_default()
        )
    };
    words::visible(&pause.tool.clone().unwrap_or_else(node))
}

/// Each argument's name and value: text as it will be read, and anything else as JSON.
fn arguments(pause: &Approval) -> Vec<(String, String)> {
    let Some(json) = &pause.masked_arguments else {
        return Vec::new();
    };
    // A map would hide one of two values with the same key.
    let members = Arguments::parse(json)
        .ok()
        .and_then(|_| serde_json::from_str(json).ok());
    let Some::<BTreeMap<String, &RawValue>>(members) = members else {
        return vec![("(as sent)".into(), words::visible(json))];
    };
    let shown = |(name, value): (String, &RawValue)| {
        let text = serde_json::from_str(value.get()).unwrap_or_else(|_| value.get().to_owned());
        (words::visible(&name), words::visible(&text))
    };
    members.into_iter().map(shown).collect()
}

fn decider(pause: &Approval) -> &str {
    pause.decided_by_name.as_deref().unwrap_or("the platform")
}

async fn page(session: &Session, before: Option<u64>) -> Result<Approvals> {
    let Session { control, user, .. } = session;
    let list = |pending, before| {
        let filter = ApprovalFilter {
            pending: Some(pending),
            run_id: None,
            before,
        };
        control.approvals(user, user.project_id, filter)
    };
    let waiting = list(true, before).await?;
    let mut decided = list(false, None).await?;
    decided.sort_by_key(|pause| std::cmp::Reverse(pause.decided_at));
    decided.truncate(DECISIONS_SHOWN);
    Ok(Approvals {
        frame: Frame::new(session, Tab::APPROVALS),
        older: last_of_full(&waiting).map(|last| last.id),
        waiting,
        decided,
        may_decide: session.may(Permission::DecideApprovals),
        refused: None,
    })
}

pub(super) async fn show(session: Session, Query(listing): Query<Listing<u64>>) -> Shown {
    render(&page(&session, listing.before).await?)
}

#[derive(Deserialize)]
pub(super) struct DecisionForm {
    project: u32,
    run: String,
    pause: String,
    action: Action,
    #[serde(default)]
    text: String,
    #[serde(default)]
    patch: String,
}

impl DecisionForm {
    /// A typed change goes along with an approval too, which is then refused: the person must not
    /// believe that their change was applied.
    fn decision(&self) -> Result<Decision> {
        let patch = Some(self.patch.trim()).filter(|patch| !patch.is_empty());
        let patch = patch.filter(|_| self.action.outcome().allows());
        let not_json = |error| Error::invalid(format!("the changes are not JSON: {error}"));
        Ok(Decision {
            action: self.action,
            patch: patch
                .map(serde_json::from_str)
                .transpose()
                .map_err(not_json)?,
            text: Some(self.text.replace("\r\n", "\n")),
        })
    }
}

pub(super) async fn decide(Submitted(session, form): Submitted<DecisionForm>) -> Shown {
    let Session { control, user, .. } = &session;
    let decided = async {
        control
            .decide(user, form.project, &form.run, &form.pause, form.decision()?)
            .await
    };
    let Err(refusal) = decided.await else {
        return go_to("/console/approvals");
    };
    let pause = control
        .approval(user, form.project, &form.run, &form.pause, Wait::default())
        .await?;
    let mut page = page(&session, None).await?;
    let why = match pause.outcome.zip(pause.decided_at) {
        Some((outcome, at)) => {
            let (outcome, at) = (words::spaced(outcome), words::time(&at));
            format!(
                "This step was already {outcome} by {} at {at}.",
                decider(&pause)
            )
        }
        None => words::sentence(&refusal),
    };
    page.frame.refusal = Some(format!("Your decision was not applied. {why}"));
    page.refused = Some(form);
    Ok((refusal.status(), render(&page)?).into_response())
}
