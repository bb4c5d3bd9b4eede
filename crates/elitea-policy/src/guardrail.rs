//! Checks on the text that goes to a model and comes back.
//!
//! A [`Guardrail`] masks, blocks or flags what its detectors find. A [`Stream`] gives exactly what
//! the whole text gives, however it is cut, and holds back only what could still become a match.
//!
//! ```
//! use elitea_policy::{Policy, guardrail::Stage, scope::Caller};
//!
//! let policy = Policy::from_yaml(
//!     "version: 1
//! guardrails:
//!   - name: no-secrets
//!     guardrail: {stage: output, detectors: [{type: secrets, action: mask}]}",
//! )?;
//! let guardrail = policy.guardrail(Stage::Output, &Caller::default());
//! let masked = "use pwd=[REDACTED:password-assignment] now";
//! assert_eq!(guardrail.check("use pwd=FAKE-0000 now").text, masked);
//!
//! let mut stream = guardrail.stream();
//! let parts = [stream.push("use pwd=FAK")?, stream.push("E-0000 now")?, stream.finish()?];
//! assert_eq!(parts.concat(), masked);
//! # Ok::<(), elitea_policy::PolicyError>(())
//! ```

mod arguments;
mod built_in;
mod check;
pub mod classifier;
mod entry;
mod field;
mod mask;
mod packing;
mod patterns;
mod piece;
mod remote;
mod report;
mod search;
mod secrets;
mod spec;
mod stream;
mod verdict;
mod window;

use std::collections::HashSet;
use std::sync::Arc;

pub use built_in::MAX_UNDECIDED_BYTES;
pub use check::{Check, Checked, CheckedPieces, Located};
pub use classifier::Classifier;
pub use mask::{MARKER_PREFIX, Replacement, replaced_parts};
pub use piece::{Piece, PieceKind};
pub use remote::{Answer, Batch, Call, Finding, Span};
pub use report::Report;
pub use secrets::{find_secrets, mask_secrets, mask_secrets_in_arguments, secrets_masker};
pub use spec::{
    Action, Categories, Content, DetectorSpec, DetectorType, EntrySpec, FailMode, SecretRule,
    Settings, Slot, Stage,
};
pub use stream::Stream;
pub use verdict::{Cause, Outcome, Refused, Verdict};

use self::entry::{Detector, Entry, Finder};
use self::mask::replaced;
use crate::scope::{Caller, Selection};
use crate::setting::compile_each;
use crate::{Policy, SettingError};

/// The detectors that read one side of a model call, in the order that they run.
///
/// It is cheap to clone and safe to share between threads. The default one has no detectors.
#[derive(Debug, Clone, Default)]
pub struct Guardrail(Arc<[Arc<Detector>]>);

impl Guardrail {
    /// A guardrail of this one entry, which reads every text that it is given, whatever its scope.
    ///
    /// # Errors
    /// A setting that is missing, out of range or not one of its detector's.
    pub fn new(mut spec: EntrySpec) -> Result<Self, SettingError> {
        if spec.name.is_empty() {
            spec.name = "guardrail".to_owned();
        }
        Ok(Self(Entry::compile(&spec)?.detectors.into()))
    }

    /// Whether no entry applies, so that every text passes.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether a detector masks or blocks.
    pub fn enforces(&self) -> bool {
        self.0.iter().any(|detector| detector.enforces())
    }

    /// Whether an entry refuses text that it could not read.
    pub fn fails_closed(&self) -> bool {
        let is_closed = |detector: &Arc<Detector>| detector.entry.fail_mode == FailMode::Closed;
        self.0.iter().any(is_closed)
    }

    /// The detectors that are services, each with its name.
    pub fn classifiers(&self) -> impl Iterator<Item = (&str, &Classifier)> {
        self.0.iter().filter_map(|detector| match &detector.finder {
            Finder::Remote(classifier) => Some((detector.name.as_str(), &**classifier)),
            _ => None,
        })
    }

    /// Checks one message. No classifier is called, so each follows its fail mode.
    pub fn check<'t>(&self, text: &'t str) -> Checked<'t> {
        self.check_as(PieceKind::Message, text)
    }

    /// As [`check`](Self::check), for a text of any kind.
    pub fn check_as<'t>(&self, kind: PieceKind, text: &'t str) -> Checked<'t> {
        let located = self.locate(kind, text);
        Checked {
            text: replaced(text, &located.replacements),
            blocked: located.report.refusal().is_some(),
            report: located.report,
        }
    }

    /// As [`check_as`](Self::check_as), but gives the places to change and copies no text.
    pub fn locate(&self, kind: PieceKind, text: &str) -> Located {
        self.begin(&[Piece { text, kind }]).locate(text)
    }

    /// Checks the texts of one request or answer. Each classifier follows its fail mode.
    pub fn check_pieces(&self, pieces: &[Piece<'_>]) -> CheckedPieces {
        self.begin(pieces).finish()
    }

    /// Starts a check whose classifier calls the host makes.
    pub fn begin<'t>(&self, pieces: &[Piece<'t>]) -> Check<'t> {
        Check::new(self, pieces)
    }

    /// Starts a check of one message that arrives in chunks.
    pub fn stream(&self) -> Stream {
        Stream::new(self)
    }
}

/// The entries of a policy, from the widest scope to the narrowest and then by name.
#[derive(Debug)]
pub(crate) struct Guardrails {
    input: StageEntries,
    output: StageEntries,
}

#[derive(Debug)]
struct StageEntries {
    entries: Vec<Entry>,
    /// Most calls select every entry, and then allocate nothing.
    all: Guardrail,
}

impl Guardrails {
    pub(crate) fn compile(specs: &[EntrySpec]) -> Result<Self, SettingError> {
        let mut names = HashSet::new();
        let mut entries = compile_each(specs, |spec| match spec.name.as_str() {
            "" => Err(serde::de::Error::missing_field("name")),
            name if names.insert(name) => Entry::compile(spec),
            _ => Err(SettingError::new("another guardrail has this name").under("name")),
        })?;
        entries.sort_by_cached_key(|entry| (entry.scope.narrowness(), entry.shared.name.clone()));
        let (input, output) =
            (entries.into_iter()).partition(|entry| entry.shared.stage == Stage::Input);
        Ok(Self {
            input: StageEntries::new(input),
            output: StageEntries::new(output),
        })
    }
}

impl StageEntries {
    fn new(entries: Vec<Entry>) -> Self {
        let detectors = entries.iter().flat_map(|entry| &entry.detectors);
        let all = Guardrail(detectors.cloned().collect());
        Self { entries, all }
    }

    fn select(&self, selection: impl Fn(&Entry) -> Selection) -> Guardrail {
        let is_selected = |entry| selection(entry) == Selection::Selected;
        if self.entries.iter().all(is_selected) {
            return self.all.clone();
        }
        let detectors = (self.entries.iter()).flat_map(|entry| match selection(entry) {
            Selection::Selected => entry.detectors.as_slice(),
            Selection::AgentUnresolved => std::slice::from_ref(&entry.unresolved),
            Selection::NotSelected => &[],
        });
        Guardrail(detectors.cloned().collect())
    }
}

impl Policy {
    /// Every entry of this stage that selects the call. One that depends on an agent that could
    /// not be read follows its fail mode.
    pub fn guardrail(&self, stage: Stage, caller: &Caller<'_>) -> Guardrail {
        let entries = match stage {
            Stage::Input => &self.guardrails().input,
            Stage::Output => &self.guardrails().output,
        };
        entries.select(|entry| entry.scope.select(caller))
    }

    /// The input entries that select the call and set `apply_to_embeddings`.
    pub fn embeddings_guardrail(&self, caller: &Caller<'_>) -> Guardrail {
        self.guardrails().input.select(|entry| {
            if entry.apply_to_embeddings {
                entry.scope.select(caller)
            } else {
                Selection::NotSelected
            }
        })
    }
}
