//! One run: its caps, steps and evidence.

use askama::Template;
use axum::extract::{Path, Query};
use elitea_policy::access::Permission;
use elitea_policy::caps::Cap;
use elitea_policy::run::{RecordStatus, StepRecord};
use elitea_policy::supervision::{CapOverride, RunRecord, RunState};
use elitea_policy_store::LedgerRow;
use serde_json::Value;

use super::page::{Frame, People, Shown, Tab, go_to, last_of_full, render};
use super::session::{NoFields, Session, Submitted};
use super::words;
use crate::{OverrideRequest, StepCursor, StepPage};

#[derive(Template)]
#[template(path = "run.html")]
struct RunPage {
    frame: Frame,
    run: RunRecord,
    gauges: [Gauge; 5],
    page: StepPage,
    later: Option<u64>,
    ledger: Vec<LedgerRow>,
    people: People,
    granted: Option<CapOverride>,
    may_override: bool,
    may_cancel: bool,
}

/// One cap, in the units of `RunCaps::limit`.
struct Gauge {
    cap: Cap,
    used: u64,
    limit: Option<u64>,
}

impl Gauge {
    fn title(&self) -> &'static str {
        match self.cap {
            Cap::MaxWallSeconds => "Seconds",
            Cap::MaxToolCalls => "Tool calls",
            Cap::MaxModelTurns => "Model turns",
            Cap::MaxSpend => "Spend (USD)",
            Cap::MaxRecordsRead => "Records read",
        }
    }

    fn amount(&self, units: &u64) -> String {
        match self.cap {
            Cap::MaxSpend => elitea_policy::Money::from_nanos(*units).to_string(),
            _ => units.to_string(),
        }
    }
}

impl RunPage {
    /// The counts of the latest grounding check.
    fn grounding(&self) -> Option<String> {
        let check = self
            .page
            .steps
            .iter()
            .rfind(|step| step.name == "grounding_check")?;
        let count = |key| check.summary.get(key).and_then(Value::as_u64);
        Some(format!(
            "{} of {} sources cited; {} of {} statements without a citation",
            count("sources_cited")?,
            count("sources_available")?,
            count("uncited_spans")?,
            count("claim_spans")?,
        ))
    }
}

fn step_tone(step: &StepRecord) -> &'static str {
    match step.status {
        RecordStatus::Ok => "good",
        RecordStatus::Failed => "bad",
        RecordStatus::Refused => "warn",
        RecordStatus::Paused => "busy",
    }
}

fn summary(step: &StepRecord) -> String {
    let fact = |(key, value): (&String, &Value)| {
        let text = value.as_str().or_else(|| value.get("source")?.as_str());
        let value = text.map_or_else(|| value.to_string(), str::to_owned);
        format!("{}: {value}", words::spaced(key))
    };
    let telling = |(key, _): &(&String, &Value)| !matches!(key.as_str(), "pause_id" | "call_kind");
    let facts: Vec<_> = step.summary.iter().filter(telling).map(fact).collect();
    words::visible(&facts.join(" · "))
}

pub(super) async fn show(
    session: Session,
    Path((project, run_id)): Path<(u32, String)>,
    Query(cursor): Query<StepCursor>,
) -> Shown {
    let Session { control, user, .. } = &session;
    let run = control.run(user, project, &run_id).await?;
    let page = control.steps(user, project, &run_id, cursor).await?;
    let used = elitea_policy::caps::Used {
        spend: run.spend.total(),
        ..run.used
    };
    let elapsed = run
        .ended_at
        .unwrap_or(control.now())
        .duration_since(run.admitted_at);
    render(&RunPage {
        frame: Frame::new(&session, Tab::RUNS),
        gauges: Cap::ALL.map(|cap| Gauge {
            cap,
            used: used.toward(cap, elapsed),
            limit: run.run_caps.limit(cap),
        }),
        later: last_of_full(&page.steps).map(|last| last.seq),
        page,
        ledger: control.ledger(user, project, &run_id).await?,
        people: People::known_to(&session).await?,
        granted: control.cap_override(user, project, &run.message_id).await?,
        may_override: session.may(Permission::OverrideCap),
        may_cancel: session.may(Permission::CancelRuns) && run.state == RunState::Running,
        run,
    })
}

pub(super) async fn cancel(
    Path((project, run_id)): Path<(u32, String)>,
    Submitted(session, _): Submitted<NoFields>,
) -> Shown {
    let run = session
        .control
        .cancel_run(&session.user, project, &run_id)
        .await?;
    back_to(&run)
}

pub(super) async fn override_cap(
    Path((project, run_id)): Path<(u32, String)>,
    Submitted(session, _): Submitted<NoFields>,
) -> Shown {
    let Session { control, user, .. } = &session;
    let run = control.run(user, project, &run_id).await?;
    let message_id = run.message_id.clone();
    control
        .override_cap(user, project, OverrideRequest { message_id })
        .await?;
    back_to(&run)
}

fn back_to(run: &RunRecord) -> Shown {
    go_to(&format!("/console/runs/{}/{}", run.project_id, run.run_id))
}
