//! An entry and its detectors, checked and ready to run.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use super::classifier::Classifier;
use super::field::{self, field};
use super::patterns::Patterns;
use super::secrets::Rules;
use super::spec::{
    Action, Content, DetectorSpec, DetectorType, EntrySpec, FailMode, SecretRule, Settings, Stage,
};
use crate::SettingError;
use crate::scope::Scope;
use crate::setting::{compile_each, in_range};

const MAX_DETECTORS: usize = 16;
const AGENT_SCOPE: &str = "agent_scope";

pub(super) type Label = Arc<str>;

#[derive(Debug)]
pub(super) struct Entry {
    pub(super) shared: Arc<Shared>,
    pub(super) scope: Scope,
    pub(super) apply_to_embeddings: bool,
    pub(super) detectors: Vec<Arc<Detector>>,
    /// Runs in place of the detectors when the scope cannot be decided.
    pub(super) unresolved: Arc<Detector>,
}

/// What all detectors of an entry have in common.
#[derive(Debug)]
pub(super) struct Shared {
    pub(super) name: String,
    pub(super) stage: Stage,
    pub(super) fail_mode: FailMode,
    pub(super) timeout: Duration,
    pub(super) window_bytes: usize,
}

#[derive(Debug)]
pub(super) struct Detector {
    pub(super) entry: Arc<Shared>,
    pub(super) name: String,
    pub(super) type_name: &'static str,
    pub(super) action: Action,
    pub(super) content: Content,
    pub(super) fills_slot: bool,
    pub(super) finder: Finder,
    /// The label of each rule of a built-in finder; for a slot, the one label of all findings.
    labels: Vec<Label>,
}

#[derive(Debug)]
pub(super) enum Finder {
    Secrets(Rules),
    Patterns(Arc<Patterns>),
    Remote(Arc<Classifier>),
    /// Always fails.
    UnresolvedAgent,
}

impl Entry {
    pub(super) fn compile(spec: &EntrySpec) -> Result<Self, SettingError> {
        let advice = "must be 1 to 128 bytes on one line, and not blank";
        let allowed = |c: char| !c.is_control() && !spec.name.trim().is_empty();
        let name = field::word(&spec.name, 128, allowed, advice).map_err(|e| e.under("name"))?;
        check_scope(&spec.scope).map_err(|error| error.under("scope"))?;
        Self::with_settings(name, spec.scope.clone(), &spec.guardrail)
            .map_err(|error| error.under("guardrail"))
    }

    fn with_settings(
        name: String,
        scope: Scope,
        settings: &Settings,
    ) -> Result<Self, SettingError> {
        if settings.apply_to_embeddings && settings.stage == Stage::Output {
            let problem = "needs `stage: input`, as an embedding has no text to read";
            return Err(SettingError::new(problem).under("apply_to_embeddings"));
        }
        let timeout_ms = in_range("timeout_ms", settings.timeout_ms, 50..=30_000)?;
        let window = in_range(
            "stream_window_bytes",
            settings.stream_window_bytes,
            64..=8192,
        )?;
        let shared = Arc::new(Shared {
            name,
            stage: settings.stage,
            fail_mode: settings.effective_fail_mode(),
            timeout: Duration::from_millis(timeout_ms.into()),
            window_bytes: window as usize,
        });
        let detectors = compile_detectors(&settings.detectors, &shared)
            .map_err(|error| error.under("detectors"))?;
        let strongest = detectors.iter().map(|detector| detector.action).max();
        let unresolved = Arc::new(Detector {
            entry: Arc::clone(&shared),
            name: AGENT_SCOPE.to_owned(),
            type_name: AGENT_SCOPE,
            action: strongest.unwrap_or(Action::Flag),
            content: Content::All,
            fills_slot: false,
            finder: Finder::UnresolvedAgent,
            labels: Vec::new(),
        });
        Ok(Self {
            shared,
            scope,
            apply_to_embeddings: settings.apply_to_embeddings,
            detectors,
            unresolved,
        })
    }
}

fn check_scope(scope: &Scope) -> Result<(), SettingError> {
    if !scope.user_ids.is_empty() {
        return Err(SettingError::of_key(
            "user_ids",
            "a guardrail cannot select users",
        ));
    }
    scope.validate()
}

fn compile_detectors(
    specs: &[DetectorSpec],
    entry: &Arc<Shared>,
) -> Result<Vec<Arc<Detector>>, SettingError> {
    if !(1..=MAX_DETECTORS).contains(&specs.len()) {
        let problem = format!(
            "must hold from 1 to {MAX_DETECTORS} detectors, not {}",
            specs.len()
        );
        return Err(SettingError::new(problem));
    }
    let mut names = HashSet::new();
    let mut detectors = compile_each(specs, |spec| {
        let detector = Detector::compile(spec, entry)?;
        if !names.insert(spec.effective_name()) {
            let name = detector.name;
            let problem = format!("another detector is named `{name}`; give each its own `name`");
            return Err(SettingError::new(problem));
        }
        Ok(Arc::new(detector))
    })?;
    // The detectors of tool results form a second pass.
    detectors.sort_by_key(|detector| detector.content);
    Ok(detectors)
}

impl Detector {
    fn compile(spec: &DetectorSpec, entry: &Arc<Shared>) -> Result<Self, SettingError> {
        if let Some(key) = spec.foreign_key() {
            let problem = format!("is not a setting of a `{}` detector", spec.kind);
            return Err(SettingError::of_key(key, problem));
        }
        field!(spec.name).optional(|name| field::label(name))?;
        check_role(spec, entry.stage)?;
        let label = field!(spec.label).optional(|label| field::label(label))?;
        let labels = match (spec.slot, spec.kind) {
            (Some(slot), _) => vec![slot.as_str().into()],
            (_, DetectorType::Secrets) => SecretRule::ALL
                .iter()
                .map(|rule| rule.as_str().into())
                .collect(),
            _ => vec![label.as_deref().unwrap_or("custom").into()],
        };
        let remote = |classifier| Finder::Remote(Arc::new(classifier));
        let finder = match spec.kind {
            DetectorType::Regex => Finder::Patterns(Arc::new(Patterns::compile(spec)?)),
            DetectorType::Secrets => {
                Finder::Secrets(Rules::of(spec.rules.as_deref().unwrap_or_default()))
            }
            DetectorType::Http => remote(Classifier::http(spec)?),
            DetectorType::AzureContentSafety => remote(Classifier::azure(spec)?),
            DetectorType::BedrockGuardrails => remote(Classifier::bedrock(spec)?),
            DetectorType::ModelArmor => remote(Classifier::model_armor(spec)?),
            DetectorType::LlamaGuard => remote(Classifier::llama_guard(spec)?),
            DetectorType::Presidio => remote(Classifier::presidio(spec)?),
        };
        Ok(Self {
            entry: Arc::clone(entry),
            name: spec.effective_name().to_owned(),
            type_name: spec.kind.as_str(),
            action: spec.action,
            content: spec.content,
            fills_slot: spec.slot.is_some(),
            finder,
            labels,
        })
    }

    pub(super) fn enforces(&self) -> bool {
        self.action != Action::Flag && !matches!(self.finder, Finder::UnresolvedAgent)
    }

    pub(super) fn label(&self, rule: usize) -> Label {
        self.labels.get(rule).cloned().unwrap_or_default()
    }

    /// Whether a refusal names only the labels of the first finding. That lets a stream of an
    /// answer stop there, and still give the error of the whole text.
    pub(super) fn blames_first_finding(&self) -> bool {
        self.entry.stage == Stage::Output && matches!(self.finder, Finder::Secrets(_))
    }
}

fn check_role(spec: &DetectorSpec, stage: Stage) -> Result<(), SettingError> {
    let (key, problem) = match (spec.content, spec.slot) {
        (Content::ToolResults, _) if stage == Stage::Output => (
            "content",
            "needs `stage: input`, as an answer has no tool results",
        ),
        (_, None) => return Ok(()),
        (Content::All, _) => ("slot", "needs `content: tool_results`"),
        _ if spec.action == Action::Mask => ("slot", "needs the action `block` or `flag`"),
        _ if matches!(spec.kind, DetectorType::Secrets | DetectorType::Presidio) => {
            ("slot", "needs a detector that can find a prompt injection")
        }
        _ => return Ok(()),
    };
    Err(SettingError::new(problem).under(key))
}
