//! `elitea-policy decide`.

use std::path::Path;

use elitea_policy::Tier;
use elitea_policy::approval::{Call, Decision, Ground};
use elitea_policy::tools::{CategorySource, ToolRef};
use serde::Serialize;

use crate::format::TextOrJson;
use crate::policy_file::{PolicyOption, slashed, tier_parser};
use crate::terminal::{self, escape};
use crate::{Failure, Outcome};

#[derive(Debug, clap::Args)]
pub(crate) struct Decide {
    /// A name under the policy's `toolkits`, or a toolkit type such as `slack`
    toolkit: String,
    /// The tool's name
    tool: String,
    /// The risk tier of the run's root agent
    #[arg(long, value_parser = tier_parser())]
    tier: Tier,
    #[command(flatten)]
    policy: PolicyOption,
    /// The toolkit's own name, when TOOLKIT is its type
    #[arg(long, value_name = "NAME")]
    toolkit_name: Option<String>,
    /// The call's arguments; without them, no rule's `unless` is satisfied
    #[arg(long, value_name = "JSON")]
    arguments: Option<String>,
    /// A tool has returned a result earlier in the turn
    #[arg(long)]
    after_read: bool,
    /// The call comes from outside any run, so it may only read
    #[arg(long)]
    direct: bool,
    /// How to print the decision
    #[arg(long, value_enum, default_value_t)]
    format: TextOrJson,
}

#[derive(Serialize)]
struct Answer<'a> {
    #[serde(flatten)]
    decision: &'a Decision,
    category_source: CategorySource,
    grounds: &'a [Ground],
    policy: Option<&'a str>,
}

impl Decide {
    pub(crate) fn run(self) -> Result<Outcome, Failure> {
        let (policy, file) = self.policy.load(Path::new("."))?;
        let file = file.as_deref().map(slashed);
        // A shell that ate the quotes would otherwise look like a rule that does not work.
        if let Some(Err(error)) = self
            .arguments
            .as_deref()
            .map(serde_json::from_str::<serde::de::IgnoredAny>)
        {
            return Err(Failure::new(
                "ARGUMENTS_INVALID",
                format!("`--arguments` is not JSON: {error}"),
            ));
        }
        let tool = ToolRef {
            toolkit_name: self.toolkit_name.as_deref(),
            ..ToolRef::new(&self.toolkit, &self.tool)
        };
        let explanation = policy.explain(&Call {
            arguments: self.arguments.as_deref(),
            after_read: self.after_read,
            direct: self.direct,
            ..Call::of(tool, self.tier)
        });
        match self.format {
            TextOrJson::Json => terminal::print_json(&Answer {
                decision: &explanation.decision,
                category_source: explanation.category_source,
                grounds: &explanation.grounds,
                policy: file.as_deref(),
            }),
            TextOrJson::Text => {
                let policy = escape(file.as_deref().unwrap_or("the built-in defaults"));
                terminal::print_lines(&format!("{explanation}\n  policy: {policy}"))
            }
        }?;
        Ok(Outcome::Passed)
    }
}
