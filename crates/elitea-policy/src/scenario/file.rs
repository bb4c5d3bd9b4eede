//! The shape of a test file.

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::world::{Action, Outcome, World};
use super::{MAX_STEPS, calls, control, gateway, guardrails, run};
use crate::SettingError;

pub(super) type Fields = Map<String, Value>;

/// Tests of an elitea-policy file.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "elitea-policy tests")]
pub(super) struct ScenarioFile {
    /// The version of this format.
    #[schemars(extend("const" = 1))]
    version: Option<u32>,
    /// A policy to use in place of the one under test.
    pub(super) policy: Option<Fields>,
    /// The cases. They share no state.
    pub(super) cases: Vec<Case>,
}

/// One table of actions gives the fields of a step, their names and their dispatch. An enum would
/// need `flatten`, which loses the name of a mistyped key.
macro_rules! case_with_actions {
    ($($(#[$doc:meta])* $action:ident: $type:ty,)+) => {
        /// A case, or one of its steps. A step has exactly one action.
        #[derive(Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        pub(super) struct Case {
            /// What this shows. Every case needs a name of its own.
            pub(super) name: Option<String>,
            /// A policy for this case alone.
            pub(super) policy: Option<Fields>,
            /// The steps of a case that has several.
            pub(super) steps: Option<Vec<Case>>,
            /// Sets the clock, in seconds since the case began.
            pub(super) at: Option<f64>,
            /// Takes the step this many times, with the same expectation.
            pub(super) times: Option<u32>,
            /// Fields that the result must have. Fields that are not named are not compared.
            pub(super) expect: Option<Fields>,
            $($(#[$doc])* $action: Option<$type>,)+
        }

        const ACTIONS: &[&str] = &[$(stringify!($action)),+];

        impl Case {
            fn actions(&self) -> impl Iterator<Item = (&'static str, &dyn Action)> {
                let given = [$(self.$action.as_ref().map(|action| action as &dyn Action)),+];
                ACTIONS.iter().zip(given).filter_map(|(name, action)| Some((*name, action?)))
            }
        }
    };
}

case_with_actions! {
    /// Decides one tool call.
    decide: calls::Decide,
    /// Checks a text with the policy's guardrails.
    guardrail: guardrails::CheckText,
    /// Streams an answer through the policy's output guardrails.
    stream: guardrails::StreamText,
    /// Adds the disclosure marker to a call's arguments.
    disclose: calls::Disclose,
    /// Checks an answer against an output contract.
    validate: calls::Validate,
    /// Checks a pattern for RE2 compatibility.
    check_pattern: calls::CheckPattern,
    /// Digests a call's arguments.
    digest: calls::Digest,
    /// Counts the citations of an answer.
    grounding: calls::Grounding,
    /// Wraps a tool result for the model.
    envelope: calls::Envelope,
    /// Starts the run that later steps belong to.
    start_run: run::StartRun,
    /// Adds an agent, pipeline or LLM node to the run.
    delegate: run::Delegate,
    /// The run is about to call a model.
    before_model: run::BeforeModel,
    /// The model has replied.
    after_model: run::AfterModel,
    /// The run is about to call a tool.
    before_tool: run::BeforeTool,
    /// The run reaches a pause that is no tool call.
    wait: run::WaitFor,
    /// A person decides a pause.
    resume: run::Resume,
    /// The tool has returned.
    after_tool: run::AfterTool,
    /// An agent gives its final answer.
    finish: run::Finish,
    /// Saves the run and restores it, as another process would.
    restart: run::Restart,
    /// Looks at the run.
    status: run::Status,
    /// Counts a model call under the rate limits.
    throttle: gateway::Throttle,
    /// Asks whether a host may be called.
    egress: gateway::Egress,
    /// Creates a suspension.
    suspend: control::Suspend,
    /// Asks whether the suspensions so far let some work start.
    admit: control::Admit,
    /// Asks to resume a suspension.
    lift: control::Lift,
    /// Judges one agent's recent activity.
    breaker: control::JudgeAgent,
    /// Chains audit events, tampers with them if asked, and verifies the chain.
    audit: control::AuditChain,
}

impl ScenarioFile {
    pub(super) fn validate(&self) -> Result<(), SettingError> {
        if self.version.is_some_and(|version| version != 1) {
            return Err(
                SettingError::new("must be 1, the one version that this release reads")
                    .under("version"),
            );
        }
        let refuse = |problem: String| Err(SettingError::new(problem).under("cases"));
        if self.cases.is_empty() {
            return refuse("write at least one case".to_owned());
        }
        let steps = self.cases.iter().flat_map(Case::steps);
        if steps
            .map(|step| u64::from(step.times.unwrap_or(1)))
            .sum::<u64>()
            > MAX_STEPS
        {
            return refuse(format!(
                "a file takes at most {MAX_STEPS} steps, repetitions included"
            ));
        }
        let mut names = HashSet::new();
        self.cases.iter().enumerate().try_for_each(|(index, case)| {
            let checked = match &case.name {
                Some(name) if names.insert(name) => case.validate(),
                _ => Err(SettingError::new("each case needs a `name` of its own").under("name")),
            };
            checked.map_err(|error| error.under(index).under("cases"))
        })
    }
}

impl Case {
    pub(super) fn steps(&self) -> &[Self] {
        self.steps.as_deref().unwrap_or(std::slice::from_ref(self))
    }

    pub(super) fn act(&self, world: &mut World) -> Outcome {
        let taken = self
            .actions()
            .next()
            .map(|(name, action)| action.take(world).map_err(|halt| halt.under(name)));
        taken.unwrap_or(Ok(Value::Null))
    }

    fn validate(&self) -> Result<(), SettingError> {
        match &self.steps {
            None => self.validate_step()?,
            Some(_)
                if self.actions().next().is_some()
                    || self.expect.is_some()
                    || self.at.is_some()
                    || self.times.is_some() =>
            {
                return Err(SettingError::new(
                    "with `steps`, actions, `at`, `times` and `expect` go inside them",
                ));
            }
            Some(steps) => steps.iter().enumerate().try_for_each(|(index, step)| {
                let checked = match (&step.steps, &step.policy) {
                    (None, None) => step.validate_step(),
                    _ => Err(SettingError::new(
                        "`steps` and `policy` belong to a case, not to a step",
                    )),
                };
                checked.map_err(|error| error.under(index).under("steps"))
            })?,
        }
        if self.steps().iter().all(|step| step.expect.is_none()) {
            return Err(SettingError::new(
                "this case expects nothing, so it tests nothing; add `expect`",
            ));
        }
        Ok(())
    }

    fn validate_step(&self) -> Result<(), SettingError> {
        if self.actions().count() != 1 {
            let problem = format!(
                "a step has exactly one action, from: {}",
                ACTIONS.join(", ")
            );
            return Err(SettingError::new(problem));
        }
        if self.times == Some(0) {
            return Err(SettingError::new("must be at least 1").under("times"));
        }
        let expected = self.expect.as_ref().map_or(Ok(()), super::expect::validate);
        expected.map_err(|error| error.under("expect"))
    }
}
