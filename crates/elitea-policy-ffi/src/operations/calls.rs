//! What a policy says about tool calls, model calls and connections.

use std::net::IpAddr;

use elitea_policy::approval::Call;
use elitea_policy::caps::AuthorCaps;
use elitea_policy::egress::{self, Destination};
use elitea_policy::prices::Usage;
use elitea_policy::tools::{self, Category, ToolRef};
use elitea_policy::{Policy, Tier, disclosure, throttle};
use serde_json::{Value, json};

use crate::caller::CallerFields;
use crate::invalid_argument;
use crate::wire::{Answer, operations, options};

const HTTPS_PORT: u16 = 443;

pub(super) fn answer(policy: &Policy, operation: &str, request: &str) -> Answer<Option<String>> {
    operations! { operation, request;
        "settings" {} => policy.file(),
        "digest" {} => policy.digest(),
        "source" {} => policy.source(),
        "explain" {
            toolkit: String,
            tool: String,
            tier: Tier,
            toolkit_name: Option<String>,
            pinned: Option<Category>,
            arguments: Option<String>,
            after_read: Option<bool>,
            host_requires_approval: Option<bool>,
            direct: Option<bool>,
        } => {
            let tool = tool_ref(&toolkit, toolkit_name.as_deref(), &tool, pinned);
            let explanation = policy.explain(&Call {
                arguments: arguments.as_deref(),
                after_read: after_read.unwrap_or_default(),
                host_requires_approval: host_requires_approval.unwrap_or_default(),
                direct: direct.unwrap_or_default(),
                ..Call::of(tool, tier)
            });
            super::Described { text: explanation.to_string(), value: explanation }
        },
        "tool" {
            toolkit: String,
            tool: String,
            toolkit_name: Option<String>,
            pinned: Option<Category>,
        } => {
            let tool = policy.tool(tool_ref(&toolkit, toolkit_name.as_deref(), &tool, pinned));
            json!({
                "category": tool.category(),
                "category_source": tool.category_source(),
                "toolkit_type": tool.toolkit_type(),
                "raw_request": tool.is_raw_request(),
                "price": policy.tool_price(&tool),
            })
        },
        "builtin_tools" {} => tools::builtin_tools()
            .map(|tool| json!({
                "toolkit_type": tool.toolkit_type,
                "name": tool.name,
                "category": tool.category,
                "raw_request": tool.raw_request,
            }))
            .collect::<Vec<_>>(),
        "requires_hitl" { tier: Tier } => policy.requires_hitl(tier),
        "run_caps" { tier: Tier, run_caps: Option<Value> } => {
            let author = run_caps.as_ref().map(AuthorCaps::from_json).transpose()?;
            policy.run_caps(tier, &author.unwrap_or_default())?
        },
        "model_cost" { model: String, usage: Usage } =>
            policy.model_price(&model).map(|price| price.cost(&usage)),
        "ceilings" { caller: CallerFields } =>
            throttle::ceilings(&policy.file().rate_limits, &caller.caller()),
        "admit_egress" {
            host: String,
            port: Option<u16>,
            address: Option<String>,
            named: Option<bool>,
        } => {
            let to = Destination {
                host: &host,
                port: port.unwrap_or(HTTPS_PORT),
                named: named.unwrap_or_default(),
            };
            let allowlist = &policy.file().egress_allowlist;
            allowlist.admit_host(to)?;
            if let Some(address) = address {
                allowlist.admit_address(to, ip_address(&address)?)?;
            }
        },
        "classify_address" { address: String } => egress::classify(ip_address(&address)?),
    }
}

/// The arguments with their disclosure marker. `more` may hold `toolkit_name` and `project`.
pub fn disclose(
    policy: &Policy,
    [toolkit, tool, arguments, run_id]: [&str; 4],
    more: Option<&str>,
) -> Answer {
    #[derive(Default, serde::Deserialize)]
    #[serde(deny_unknown_fields)]
    struct More {
        toolkit_name: Option<String>,
        project: Option<disclosure::Settings>,
    }

    let more: More = options(more)?;
    let tool = tool_ref(toolkit, more.toolkit_name.as_deref(), tool, None);
    Ok(policy
        .disclose(tool, arguments, run_id, more.project.as_ref())?
        .into())
}

fn tool_ref<'a>(
    toolkit: &'a str,
    toolkit_name: Option<&'a str>,
    name: &'a str,
    pinned: Option<Category>,
) -> ToolRef<'a> {
    ToolRef {
        toolkit,
        toolkit_name,
        name,
        pinned,
    }
}

fn ip_address(text: &str) -> Answer<IpAddr> {
    text.parse()
        .map_err(|_| invalid_argument("`address` must be an IPv4 or IPv6 address"))
}
