//! The policy file, and the compiled policy that every decision starts from.

mod agents;
mod file;
pub(crate) mod folders;
mod tiers;

use std::fmt;
use std::sync::{Arc, LazyLock};

use serde_json::Value;

pub use agents::{AgentFiles, Ignore};
pub use file::PolicyFile;
pub use tiers::{TierSettings, Tiers};

use self::agents::FileRules;
use crate::approval::Approvals;
use crate::document::{self, DocumentError, Node};
use crate::guardrail::Guardrails;
use crate::prices::PriceList;
use crate::tools::{Catalog, Tool, ToolRef};
use crate::{SettingError, Tier, sha256_digest};

/// The longest policy file.
pub const MAX_BYTES: usize = 4 << 20;

const INVALID: &str = "POLICY_INVALID";

/// A loaded policy. It is immutable, cheap to clone, and safe to share between threads.
///
/// ```
/// use elitea_policy::{Policy, Tier};
///
/// let policy = Policy::from_yaml("version: 1\ntiers: {high: {require_hitl: true}}")?;
/// assert!(policy.requires_hitl(Tier::High));
///
/// let typo = Policy::from_yaml("version: 1\ntier: {}").unwrap_err();
/// assert_eq!(
///     typo.to_string(),
///     "line 2, column 1: `tier`: unknown key; did you mean `tiers`?"
/// );
/// # Ok::<(), elitea_policy::document::DocumentError>(())
/// ```
#[derive(Clone)]
pub struct Policy(Arc<Compiled>);

struct Compiled {
    source: String,
    digest: String,
    file: PolicyFile,
    catalog: Catalog,
    approvals: Approvals,
    guardrails: Guardrails,
    prices: PriceList,
    files: FileRules,
}

impl Policy {
    /// Loads a policy from YAML or JSON text, whole or not at all.
    ///
    /// # Errors
    /// `POLICY_INVALID`, with the line and column of the first fault.
    pub fn from_yaml(text: &str) -> Result<Self, DocumentError> {
        if text.len() > MAX_BYTES {
            let problem = format!("a policy is at most {} MiB", MAX_BYTES >> 20);
            return Err(DocumentError::new(INVALID, problem, "", Default::default()));
        }
        document::read_strict(text, INVALID, |root| Self::compile(text, root))
    }

    fn compile(source: &str, root: &Node<'_>) -> Result<Self, SettingError> {
        // A later version may have keys that this one does not know; say that first.
        file::check_version(root)?;
        let file: PolicyFile = root.deserialize()?;
        file.validate()?;
        let mut content = root.to_json();
        restore_text(&mut content, &serde_json::json!(file));
        content.sort_all_objects();
        Ok(Self(Arc::new(Compiled {
            source: source.to_owned(),
            digest: sha256_digest(content.to_string()),
            catalog: Catalog::compile(&file.toolkits).map_err(|e| e.under("toolkits"))?,
            approvals: Approvals::compile(&file)?,
            guardrails: Guardrails::compile(&file.guardrails).map_err(|e| e.under("guardrails"))?,
            prices: PriceList::compile(&file.prices).map_err(|e| e.under("prices"))?,
            files: FileRules::compile(&file)?,
            file,
        })))
    }

    /// The text that this policy was loaded from.
    pub fn source(&self) -> &str {
        &self.0.source
    }

    /// The digest of the policy's content. Comments, layout, key order and the choice of YAML or
    /// JSON do not change it.
    pub fn digest(&self) -> &str {
        &self.0.digest
    }

    /// Every section, with its defaults filled in.
    pub fn file(&self) -> &PolicyFile {
        &self.0.file
    }

    /// What this policy knows about a tool.
    #[inline]
    pub fn tool(&self, names: ToolRef<'_>) -> Tool<'_> {
        self.0.catalog.tool(names)
    }

    /// Whether a pipeline at this tier needs an approval on every path to a send or a payment.
    pub fn requires_hitl(&self, tier: Tier) -> bool {
        self.file().tiers.get(tier).require_hitl
    }

    pub(crate) fn approvals(&self) -> &Approvals {
        &self.0.approvals
    }

    pub(crate) fn guardrails(&self) -> &Guardrails {
        &self.0.guardrails
    }

    pub(crate) fn price_list(&self) -> &PriceList {
        &self.0.prices
    }
}

/// Where a setting is text, `007` is not `7`, so the two must not share a digest.
fn restore_text(written: &mut Value, read: &Value) {
    match (written, read) {
        (Value::Object(written), Value::Object(read)) => {
            for (key, value) in written {
                restore_text(value, read.get(key).unwrap_or(&Value::Null));
            }
        }
        (Value::Array(written), Value::Array(read)) => {
            for (value, read) in written.iter_mut().zip(read) {
                restore_text(value, read);
            }
        }
        (written @ (Value::Number(_) | Value::Bool(_)), Value::String(_)) => {
            written.clone_from(read);
        }
        _ => {}
    }
}

impl fmt::Debug for Policy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Policy").field(&self.digest()).finish()
    }
}

impl Default for Policy {
    /// The policy of a file that holds only `version: 1`.
    fn default() -> Self {
        #[expect(clippy::expect_used, reason = "a constant input, loaded by most tests")]
        static DEFAULT: LazyLock<Policy> =
            LazyLock::new(|| Policy::from_yaml("version: 1\n").expect("the defaults are valid"));
        DEFAULT.clone()
    }
}
