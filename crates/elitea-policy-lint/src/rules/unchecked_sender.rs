//! `UNCHECKED_SENDER`, for the tools that an agent gives its model. The engine finds a pipeline's.

use elitea_policy::Policy;
use elitea_policy::approval::{Call, Effect};
use elitea_policy::pipeline::{code, shown, suggested_category};
use elitea_policy::tools::{CategorySource, builtin_categories};

use crate::Draft;
use crate::file::Definition;

/// Tools that pass as `write` at a tier that would pause them if they were what they sound like.
pub(crate) fn check(policy: &Policy, definition: &Definition) -> Vec<Draft> {
    let agent = &definition.agent;
    let mut drafts = Vec::new();
    if agent.pipeline().is_some() {
        return drafts;
    }
    let gated = policy.file().tiers.approval(agent.tier);
    for (toolkit, selected) in agent.toolkits.iter().zip(&definition.selected) {
        for (name, span) in selected {
            let Some(category) = suggested_category(name).filter(|&it| gated.contains(it)) else {
                continue;
            };
            let tool = toolkit.tool(name);
            let may_be_builtin =
                toolkit.toolkit_type.is_none() && !builtin_categories(name).is_empty();
            if policy.tool(tool).category_source() != CategorySource::Default
                || policy.decide(&Call::of(tool, agent.tier)).effect != Effect::Allow
                || may_be_builtin
            {
                continue;
            }
            let name = shown(name);
            let message = format!(
                "`{name}` sounds like `{category}` but is not declared, so the model can call it with no approval"
            );
            let help = format!(
                "give it a category under the policy's `toolkits`: `tools: {{{name}: {category}}}`"
            );
            let draft =
                Draft::warning(code::UNCHECKED_SENDER, *span, message).because("undeclared_tool");
            drafts.push(Draft {
                tier: Some(agent.tier),
                ..draft.helped(help)
            });
        }
    }
    drafts
}
