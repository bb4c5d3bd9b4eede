//! Actions that depend on no earlier step.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::world::{Action, Json, Outcome, World, parsed};
use crate::approval::Call;
use crate::arguments::Arguments;
use crate::contract::OutputContract;
use crate::tools::{Category, ToolRef};
use crate::{Tier, disclosure, grounding, re2, untrusted};

pub(super) const DEFAULT_RUN_ID: &str = "test-run";

/// Gives `effect`, `category`, `approval_rule` and `observed`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Decide {
    /// A name under the policy's `toolkits`, or a toolkit type.
    toolkit: String,
    /// The toolkit's own name, when `toolkit` is its type.
    toolkit_name: Option<String>,
    tool: String,
    tier: Tier,
    arguments: Option<Json>,
    /// Whether a tool has returned a result earlier in the turn.
    #[serde(default)]
    after_read: bool,
    /// Whether the host has its own reason to ask a person.
    #[serde(default)]
    host_requires_approval: bool,
    /// Whether the call comes from outside any run.
    #[serde(default)]
    direct: bool,
    /// The category that an MCP tool was pinned with.
    pinned: Option<Category>,
}

impl Action for Decide {
    fn take(&self, world: &mut World) -> Outcome {
        let arguments = self.arguments.as_ref().map(Json::text).transpose()?;
        let tool = ToolRef {
            toolkit_name: self.toolkit_name.as_deref(),
            pinned: self.pinned,
            ..ToolRef::new(&self.toolkit, &self.tool)
        };
        Ok(json!(world.policy.decide(&Call {
            arguments: arguments.as_deref(),
            after_read: self.after_read,
            host_requires_approval: self.host_requires_approval,
            direct: self.direct,
            ..Call::of(tool, self.tier)
        })))
    }
}

/// Gives the marked `arguments`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Disclose {
    toolkit: String,
    tool: String,
    arguments: Json,
    /// `test-run`, if not given.
    run_id: Option<String>,
    /// The project's own disclosure settings.
    project: Option<disclosure::Settings>,
}

impl Action for Disclose {
    fn take(&self, world: &mut World) -> Outcome {
        let (tool, arguments) = (
            ToolRef::new(&self.toolkit, &self.tool),
            self.arguments.text()?,
        );
        let run_id = self.run_id.as_deref().unwrap_or(DEFAULT_RUN_ID);
        let marked = world
            .policy
            .disclose(tool, &arguments, run_id, self.project.as_ref())?;
        Ok(json!({"arguments": parsed(&marked)}))
    }
}

/// Gives `valid`, `keyword`, `path` and `message`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Validate {
    /// An output contract, as an agent stores it.
    contract: Value,
    answer: String,
}

impl Action for Validate {
    fn take(&self, _: &mut World) -> Outcome {
        Ok(json!(
            OutputContract::new(&self.contract)?.validate(&self.answer)
        ))
    }
}

/// Gives the estimated `size`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct CheckPattern {
    pattern: String,
}

impl Action for CheckPattern {
    fn take(&self, _: &mut World) -> Outcome {
        Ok(json!({"size": re2::check(&self.pattern)?}))
    }
}

/// Gives the `digest`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Digest {
    arguments: Json,
}

impl Action for Digest {
    fn take(&self, _: &mut World) -> Outcome {
        Ok(json!({"digest": Arguments::parse(&self.arguments.text()?)?.digest()}))
    }
}

/// Gives `grounding`, which is null without sources.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "GroundingStep")]
pub(super) struct Grounding {
    answer: String,
    sources: u32,
}

impl Action for Grounding {
    fn take(&self, _: &mut World) -> Outcome {
        Ok(json!({"grounding": grounding::grounding(&self.answer, self.sources)}))
    }
}

/// Gives the enveloped `text`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Envelope {
    /// The tool's name.
    source: String,
    content: Json,
}

impl Action for Envelope {
    fn take(&self, _: &mut World) -> Outcome {
        Ok(json!({"text": untrusted::envelope(&self.source, &self.content.text()?)}))
    }
}
