//! The events that the safety controls write.

use super::validate::name_or_digest;
use super::{Actor, Draft, Effect, Kind, PLATFORM_CHAIN};
use crate::ledger::{Action, Origin, Outcome, PauseKind, PausePath, Phase};
use crate::suspension::{PLATFORM_ACTOR, ResumeStep, Source, Suspension};

/// A paused step as the chain knows it. Its arguments appear only as a digest.
#[derive(Debug, Clone, Copy)]
pub struct ApprovalEvidence<'a> {
    /// The run's project.
    pub project_id: u32,
    /// The run.
    pub run_id: &'a str,
    /// The answer that the run writes.
    pub message_id: &'a str,
    /// What started the run.
    pub origin: Origin,
    /// The pause.
    pub pause_id: &'a str,
    /// Why the run paused.
    pub kind: PauseKind,
    /// Where in the run it paused.
    pub path: PausePath,
    /// The call's toolkit.
    pub toolkit: Option<&'a str>,
    /// The call's tool.
    pub tool: Option<&'a str>,
    /// The digest of the call's arguments.
    pub argument_digest: Option<&'a str>,
}

impl ApprovalEvidence<'_> {
    /// The event of the ledger row numbered `row`. `reason` is a code, such as `run_ended`.
    pub fn ledger_event(
        &self,
        row: u64,
        outcome: Outcome,
        actor: Actor,
        action: Option<Action>,
        reason: Option<&str>,
    ) -> Draft {
        let mut draft = self
            .draft(outcome.as_str(), actor)
            .reason_if("action", action);
        draft.data.reasons.extend(reason.map(str::to_owned));
        draft.data.decision_id = row.to_string();
        match outcome {
            _ if outcome.allows() => draft.effect(Effect::Allow),
            _ if outcome == Outcome::Other || outcome.phase() != Phase::Decision => draft,
            _ => draft.effect(Effect::Deny),
        }
    }

    /// The event of the one use of an approval. After an edit it holds both digests: that of
    /// the arguments that run, and as a reason that of the arguments that paused.
    pub fn claim_event(&self, worker: Actor, digest_that_runs: Option<&str>) -> Draft {
        let edited_from = self
            .argument_digest
            .filter(|&paused| Some(paused) != digest_that_runs);
        let claimed = ApprovalEvidence {
            argument_digest: digest_that_runs,
            ..*self
        };
        let draft = claimed.draft("claimed", worker).effect(Effect::Allow);
        draft.reason_if("edited_from", edited_from)
    }

    fn draft(&self, what: &str, actor: Actor) -> Draft {
        let action = format!("agent.approval.{what}");
        let mut draft = Draft::new(Kind::Approval, action, self.project_id, actor)
            .about("chat_message", self.message_id)
            .reason("path", self.path)
            .reason("origin", self.origin)
            .reason("guardrail", self.kind);
        let name = |name: Option<&str>| name.map_or_default(name_or_digest);
        draft.data.execution_id = name_or_digest(self.run_id);
        draft.data.invocation_id = name_or_digest(self.pause_id);
        draft.data.tool_name = name(self.tool);
        draft.data.toolkit_name = name(self.toolkit);
        draft.data.arguments_digest = name(self.argument_digest);
        draft
    }
}

impl Suspension {
    /// The event of this suspension's creation.
    pub fn created_event(&self) -> Draft {
        let Some(trip) = &self.breaker else {
            let draft = self.draft("safety.suspension.created", self.actor_id);
            return draft.reason("cancelled_runs", self.cancelled_runs);
        };
        let action = "agent.breaker.tripped";
        let mut draft = Draft::new(Kind::Breaker, action, self.chain(), Actor::Breaker)
            .about("agent", self.target.application_id.unwrap_or(0))
            .reason("rule", trip.rule)
            .reason("observed", &trip.observed)
            .reason("threshold", &trip.threshold)
            .reason("unit", trip.unit)
            .reason("tier", trip.tier)
            .reason("resume_requires", self.resume_requires)
            .reason("suspension", self.id)
            .reason_if("window_runs", trip.window_runs)
            .reason_if("failed_runs", trip.failed_runs)
            .reason_if("window_seconds", trip.window_seconds);
        let name = |name: &Option<String>| name.as_deref().map_or_default(name_or_digest);
        draft.data.tool_name = name(&trip.tool_name);
        draft.data.execution_id = name(&trip.execution_id);
        draft
    }

    /// The event of a step toward this suspension's end.
    pub fn resume_event(&self, step: ResumeStep, actor_id: u32) -> Draft {
        let action = match step {
            ResumeStep::Approve => "safety.suspension.resume_approved",
            ResumeStep::Resume => "safety.suspension.resumed",
        };
        self.draft(action, actor_id)
    }

    fn draft(&self, action: &str, actor_id: u32) -> Draft {
        let actor = match actor_id {
            PLATFORM_ACTOR => Actor::Platform,
            user => Actor::User(user),
        };
        Draft::new(Kind::Lifecycle, action, self.chain(), actor)
            .about("execution_suspension", self.id)
            .reason("scope", self.target.scope)
            .reason_if(
                "scope_key",
                self.target.scope_key().map(|key| key.to_lowercase()),
            )
            .reason("source", self.source)
            .reason("resume_requires", self.resume_requires)
    }

    fn chain(&self) -> u32 {
        let project_id = self
            .target
            .project_id
            .filter(|_| self.source != Source::SelfTest);
        project_id.unwrap_or(PLATFORM_CHAIN)
    }
}
