//! The approval decision in Cedar.

use std::error::Error;

use cedar_policy::{Authorizer, Context, Decision, Entities, PolicySet, Request};
use harness::decisions::{ROW, Tool, Workload, measure};
use serde_json::json;

fn main() -> Result<(), Box<dyn Error>> {
    let workload = Workload::load()?;
    let id = |tool: &Tool| format!("{}/{}", tool.toolkit, tool.name);
    let entity =
        |kind, id, attrs| json!({"uid": {"type": kind, "id": id}, "attrs": attrs, "parents": []});
    let tools = workload.tools.iter().map(|tool| {
        entity(
            "Tool",
            id(tool),
            json!({"category": tool.category, "sensitive": tool.sensitive}),
        )
    });
    let tiers = workload.policy["tiers"]
        .as_object()
        .ok_or("no tiers")?
        .iter();
    let tiers = tiers.map(|(tier, settings)| entity("Tier", tier.clone(), settings.clone()));
    let entities = Entities::from_json_value(tools.chain(tiers).collect(), None)?;
    let policies: PolicySet = include_str!("../../../inputs/decisions.cedar").parse()?;

    let mut requests = Vec::new();
    for (tool, tier) in workload.requests() {
        requests.push(Request::new(
            format!(r#"Tier::"{tier}""#).parse()?,
            r#"Action::"call""#.parse()?,
            format!(r#"Tool::"{}""#, id(tool)).parse()?,
            Context::empty(),
            None,
        )?);
    }
    let authorizer = Authorizer::new();
    measure(
        harness::peer(ROW, "cedar-policy").target("25x"),
        &requests,
        |request| {
            authorizer
                .is_authorized(request, &policies, &entities)
                .decision()
                == Decision::Deny
        },
    );
    Ok(())
}
