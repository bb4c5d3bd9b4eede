//! A person's answer to a pause.

use serde::{Deserialize, Serialize};

use super::error::RunError;
use super::pause::{Gated, Pending, offered_actions};
use super::record::StepRecord;
use super::tool::Written;
use super::{Pause, Refused, Run, Step};
use crate::arguments::Arguments;
use crate::guardrail::MARKER_PREFIX;
use crate::ledger::Action;
use crate::tools::MatchKey;
use crate::{PolicyError, Timestamp};

/// What a person decided.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Resolution {
    /// One of the pause's `actions`.
    pub action: Action,
    /// For an edit of a tool call: a JSON merge patch to the original, unmasked arguments.
    pub patch: Option<String>,
    /// A comment for the model on a rejection, the answer to a question, or a review node's edit.
    pub text: Option<String>,
    /// The tool that the person believes they are deciding on. Any other is refused.
    pub tool: Option<String>,
    /// Who decided, for the step record.
    pub actor: Option<String>,
}

impl Resolution {
    /// An action with nothing more to it.
    pub fn new(action: Action) -> Self {
        Self {
            action,
            patch: None,
            text: None,
            tool: None,
            actor: None,
        }
    }

    /// Run the call as it is.
    pub fn approve() -> Self {
        Self::new(Action::Approve)
    }

    /// Do not run the call.
    pub fn reject() -> Self {
        Self::new(Action::Reject)
    }

    /// Run the call with a JSON merge patch applied to its arguments.
    pub fn edit(patch: impl Into<String>) -> Self {
        Self {
            patch: Some(patch.into()),
            ..Self::new(Action::Edit)
        }
    }
}

/// An approval that is about to be used.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Claim {
    /// The run.
    pub run_id: String,
    /// The pause.
    pub pause_id: String,
    /// The digest that the run paused on, if it holds a tool call.
    pub argument_digest: Option<String>,
    /// The digest after an edit.
    pub edited_digest: Option<String>,
}

impl Run {
    /// Applies a person's decision to a pause, once. `arguments` are the call's original ones, and
    /// are not read for a rejection or for a pause that holds no call.
    ///
    /// The call is decided again under the current policy, so the answer can still be a refusal,
    /// or a new pause if an edit brings a further rule into play.
    ///
    /// # Errors
    /// `PAUSE_ALREADY_DECIDED` or `PAUSE_UNKNOWN`; the error that ended the run; or, leaving the
    /// pause open, `ACTION_NOT_OFFERED`, `ARGUMENT_DIGEST_MISMATCH` or `EDIT_REFUSED`.
    pub fn resume(
        &mut self,
        pause_id: &str,
        resolution: &Resolution,
        arguments: &str,
        now: Timestamp,
    ) -> Result<Step, PolicyError> {
        self.resume_claiming(pause_id, resolution, arguments, now, |_| Ok(()))
    }

    /// [`resume`](Self::resume) for a run that may have several live copies. `claim` is called
    /// just before an approval is used, and must succeed once per pause id across all copies. Its
    /// error is returned, and leaves the pause open.
    pub fn resume_claiming(
        &mut self,
        pause_id: &str,
        resolution: &Resolution,
        arguments: &str,
        now: Timestamp,
        claim: impl FnOnce(&Claim) -> Result<(), PolicyError>,
    ) -> Result<Step, PolicyError> {
        self.ensure_running(now)?;
        let Pending { pause, gated } = self.state.pauses.find(pause_id)?.clone();
        check_fits(&pause, resolution)?;
        if !resolution.action.outcome().allows() {
            self.settle_pause(&pause, resolution, None, now);
            return Ok(Step::Refuse(rejection(resolution)));
        }
        let mut claimed = Claim {
            run_id: self.id().to_owned(),
            pause_id: pause_id.to_owned(),
            argument_digest: pause.argument_digest.clone(),
            edited_digest: None,
        };
        let Some(Gated {
            call,
            value_digest,
            rules,
        }) = gated
        else {
            self.ensure_within_caps(now)?;
            if pause.is_approval {
                claim(&claimed)?;
            }
            self.settle_pause(&pause, resolution, None, now);
            let (action, text) = (resolution.action, resolution.text.clone());
            return Ok(Step::Continue { action, text });
        };

        let original = Written::parse(arguments)?;
        if original.parsed.value_digest() != value_digest {
            return Err(RunError::DigestMismatch.into());
        }
        let patch = resolution.patch.as_deref();
        let edited = patch
            .map(|patch| edit(&original.parsed, patch))
            .transpose()?;
        let digest = |edited| self.bound_digest(&call, edited);
        claimed.edited_digest = edited.as_ref().map(digest).transpose()?;
        let approved = match &edited {
            Some(edited) => Written::parse(edited.canonical())?,
            None => original,
        };

        claim(&claimed)?;
        self.settle_pause(&pause, resolution, claimed.edited_digest, now);
        let mut cleared = match self.clear(&call, Some(approved.text), now) {
            Ok(cleared) => cleared,
            Err(refusal) => return self.refuse(&call, refusal, now),
        };
        let further = cleared.rules.iter().find(|rule| !rules.contains(rule));
        let Some(further) = further.filter(|_| edited.is_some()) else {
            return self.permit(call, &approved, cleared, now);
        };
        cleared.decision.approval_rule = Some(further.clone());
        let mut step = self.pause_call(call, &approved, cleared, now)?;
        if let Step::Pause(pause) = &mut step {
            pause.edited_arguments = Some(approved.text.to_owned());
        }
        Ok(step)
    }

    fn settle_pause(
        &mut self,
        pause: &Pause,
        resolution: &Resolution,
        edited_digest: Option<String>,
        now: Timestamp,
    ) {
        let annotate = |mut record: StepRecord| {
            record.output_digest = edited_digest;
            match &resolution.actor {
                Some(actor) => record.with("actor", actor.as_str()),
                None => record,
            }
        };
        self.close(pause, resolution.action.outcome(), annotate, now);
        // Anything may have been read while the run stood still.
        self.state.has_read = true;
    }
}

fn check_fits(pause: &Pause, resolution: &Resolution) -> Result<(), RunError> {
    let offered = offered_actions(pause);
    if !offered.contains(&resolution.action) {
        return Err(RunError::NotOffered(resolution.action, offered));
    }
    let key = |tool: &Option<String>| tool.as_deref().map(MatchKey::new);
    if resolution.tool.is_some() && key(&resolution.tool) != key(&pause.tool) {
        return Err(RunError::BadEdit(
            "a decision cannot name another tool than the paused one",
        ));
    }
    let edits_call = resolution.action == Action::Edit && pause.tool.is_some();
    match (edits_call, &resolution.patch) {
        (true, None) => Err(RunError::BadEdit(
            "an edit needs a `patch` to the arguments",
        )),
        (false, Some(_)) => Err(RunError::BadEdit(
            "a `patch` goes only with an edit of a tool call",
        )),
        _ => Ok(()),
    }
}

fn edit(original: &Arguments, patch: &str) -> Result<Arguments, PolicyError> {
    let patch = Arguments::parse(patch)?;
    if !patch.canonical().starts_with('{') {
        return Err(
            RunError::BadEdit("a `patch` is a JSON object of the changed arguments").into(),
        );
    }
    let edited = original.patched(&patch)?;
    let markers = |arguments: &Arguments| arguments.canonical().matches(MARKER_PREFIX).count();
    if markers(&edited) > markers(original) {
        let problem = "the `patch` holds a masked value from the display; leave that key out";
        return Err(RunError::BadEdit(problem).into());
    }
    Ok(edited)
}

fn rejection(resolution: &Resolution) -> Refused {
    let mut refused = Refused::new(RunError::Rejected);
    if let Some(comment) = resolution
        .text
        .as_deref()
        .filter(|text| !text.trim().is_empty())
    {
        refused.message += &format!(" Their comment: {comment}");
    }
    refused
}
