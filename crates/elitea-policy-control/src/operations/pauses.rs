//! A worker reports that a step waits for a person.

use elitea_policy::access::{Permission, Principal};
use elitea_policy::approval::ApprovalRule;
use elitea_policy::audit::Actor;
use elitea_policy::ledger::{self, Circumstances, Handling, Outcome, PauseKind, PausePath};
use elitea_policy_store::{Approval, Run, Writer};
use schemars::JsonSchema;
use serde::Deserialize;

use super::approvals::close_unanswered;
use super::runs::require_running;
use super::{LONGEST_ID, lock_run};
use crate::control::{authorize, check_length};
use crate::routines::notify_waiting;
use crate::{Control, Error, Result};

const LONGEST_NAME: usize = 4096;
const MOST_CALLERS: usize = 32;
const LONGEST_ARGUMENTS: usize = 1 << 20;

/// A paused step. Reporting it again returns what has become of it.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PauseReport {
    /// The worker's name for the pause, unique in the run.
    pub pause_id: String,
    /// Why the run paused.
    #[serde(default)]
    pub kind: PauseKind,
    /// Where in the run it paused.
    #[serde(default)]
    pub path: PausePath,
    /// The model's id for the call.
    pub call_id: Option<String>,
    /// The call's toolkit.
    pub toolkit: Option<String>,
    /// The call's tool.
    pub tool: Option<String>,
    /// The digest of the unmasked arguments. A tool call must have one.
    pub argument_digest: Option<String>,
    /// The rule that asks for the approval.
    pub approval_rule: Option<ApprovalRule>,
    /// The agents that led here, root first.
    #[serde(default)]
    pub callers: Vec<String>,
    /// The arguments to show to the person, as JSON text with secrets masked.
    pub masked_arguments: Option<String>,
    /// Whether the step also waits for someone to sign in to a toolkit.
    #[serde(default)]
    pub awaits_credential: bool,
}

impl Control {
    /// Records a pause. In an unattended run, the answer may already hold its decision.
    pub async fn pause(
        &self,
        caller: &Principal,
        project_id: u32,
        run_id: &str,
        report: PauseReport,
    ) -> Result<Approval> {
        authorize(caller, Permission::ExecuteRuns, project_id)?;
        report.validate()?;
        let mut writer = self.write().await?;
        let mut run = lock_run(&mut writer, project_id, run_id).await?;
        let handling = ledger::handle_pause(Circumstances {
            origin: run.origin,
            on_approval_required: run.on_approval_required,
            kind: report.kind,
            has_owner: run.owner_user_id.is_some(),
            awaits_credential: report.awaits_credential,
        });
        let mut pause = Approval {
            paused_at: writer.now(),
            ..report.into_approval(&run)
        };
        if let Some(known) = writer.approval(run_id, &pause.pause_id).await? {
            return same_step(known, &pause);
        }
        require_running(&run)?;
        open_pause(&mut writer, &mut run, &mut pause, handling).await?;
        writer.commit().await?;
        Ok(pause)
    }
}

async fn open_pause(
    writer: &mut Writer,
    run: &mut Run,
    pause: &mut Approval,
    handling: Handling,
) -> Result<()> {
    let frozen = ledger::Settings {
        unattended_default: run.on_approval_required,
        unattended_wait_hours: run.unattended_wait_hours,
    };
    let times_out = handling == Handling::NotifyAndWait;
    pause.expires_at = times_out.then(|| frozen.wait_deadline(writer.now()));
    pause.id = writer.add_approval(pause).await?;
    let evidence = pause.evidence(run);
    writer
        .add_to_ledger(evidence, Outcome::Paused, Actor::Platform, None, None)
        .await?;
    match handling.outcome() {
        None => {}
        Some(notice @ Outcome::UnattendedWaiting) => {
            writer
                .add_to_ledger(evidence, notice, Actor::Platform, None, None)
                .await?;
            notify_waiting(writer, run, pause).await?;
        }
        Some(outcome) => return close_unanswered(writer, run, pause, outcome).await,
    }
    // The worker may save the run and go away for as long as the person takes.
    run.lease_expires_at = None;
    Ok(writer.update_run(run).await?)
}

/// An approval must never pass to another call that reuses its pause id.
fn same_step(known: Approval, reported: &Approval) -> Result<Approval> {
    let step = |pause: &Approval| {
        let texts = [
            &pause.call_id,
            &pause.toolkit,
            &pause.tool,
            &pause.argument_digest,
        ];
        (pause.kind, texts.map(Option::clone))
    };
    if step(&known) == step(reported) {
        return Ok(known);
    }
    Err(Error::new(
        "pause_id_reused",
        "this run has another step with this `pause_id`",
    ))
}

impl PauseReport {
    fn validate(&self) -> Result<()> {
        check_length("pause_id", Some(&self.pause_id), LONGEST_ID)?;
        check_length(
            "masked_arguments",
            self.masked_arguments.as_deref(),
            LONGEST_ARGUMENTS,
        )?;
        check_digest("argument_digest", self.argument_digest.as_deref())?;
        let is_call = matches!(
            self.kind,
            PauseKind::SensitiveTool | PauseKind::PipelineTool
        );
        if (is_call || self.tool.is_some())
            && (self.tool.is_none() || self.argument_digest.is_none())
        {
            return Err(Error::invalid(
                "a paused tool call needs `tool` and `argument_digest`",
            ));
        }
        let mut names = [&self.call_id, &self.toolkit, &self.tool]
            .into_iter()
            .flatten()
            .chain(&self.callers);
        if self.callers.len() > MOST_CALLERS || names.any(|name| name.len() > LONGEST_NAME) {
            let problem = format!(
                "a pause has at most {MOST_CALLERS} callers, and names of at most {LONGEST_NAME} bytes"
            );
            return Err(Error::invalid(problem));
        }
        Ok(())
    }

    fn into_approval(self, run: &Run) -> Approval {
        // A model chooses these names, and no name may keep a step from its approver.
        let storable = |name: Option<String>| name.map(|name| name.replace('\0', "\u{fffd}"));
        Approval {
            project_id: run.project_id,
            run_id: run.run_id.clone(),
            agent_id: run.agent_id,
            conversation_id: run.conversation_id.clone(),
            pause_id: self.pause_id,
            kind: self.kind,
            path: self.path,
            call_id: storable(self.call_id),
            toolkit: storable(self.toolkit),
            tool: storable(self.tool),
            argument_digest: self.argument_digest,
            approval_rule: self.approval_rule,
            callers: self.callers,
            masked_arguments: self.masked_arguments,
            ..Approval::default()
        }
    }
}

pub(super) fn check_digest(name: &str, digest: Option<&str>) -> Result<()> {
    let is_hash =
        |hex: &str| hex.len() == 64 && hex.bytes().all(|b| matches!(b, b'0'..=b'9' | b'a'..=b'f'));
    if digest.is_none_or(|digest| digest.strip_prefix("sha256:").is_some_and(is_hash)) {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "`{name}` must be `sha256:` and 64 lower-case hex digits"
    )))
}
