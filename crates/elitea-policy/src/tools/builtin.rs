//! The compiled-in contract of built-in toolkits.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use foldhash::HashMap;
use serde::Deserialize;

use super::{Categories, Category, MatchKey, name_forms};

/// A tool that the contract declares.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct BuiltinTool {
    /// The id of its toolkit type.
    pub toolkit_type: &'static str,
    /// Its name, as the contract spells it.
    pub name: &'static str,
    /// Its category.
    pub category: Category,
    /// Whether it sends any request that the model writes, and so can do all that its toolkit can.
    pub raw_request: bool,
}

#[derive(Debug)]
pub(super) struct BuiltinToolkit {
    pub(super) id: &'static str,
    pub(super) key: MatchKey,
    pub(super) tools: HashMap<MatchKey, BuiltinTool>,
}

#[derive(Deserialize)]
struct Contract<'a> {
    #[serde(borrow)]
    aliases: BTreeMap<&'a str, &'a str>,
    raw_request_tools: BTreeMap<&'a str, Vec<&'a str>>,
    toolkits: BTreeMap<&'a str, BTreeMap<&'a str, Category>>,
}

#[expect(clippy::expect_used, reason = "compiled in, and read by every test")]
static CONTRACT: LazyLock<Contract<'static>> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../../contracts/tool-categories-v1.json"))
        .expect("the category contract is valid")
});

static TOOLKITS: LazyLock<HashMap<MatchKey, BuiltinToolkit>> = LazyLock::new(|| {
    let ids = CONTRACT.toolkits.keys().map(|id| (id, id));
    let toolkit = |(spelling, id): (&&str, &&'static str)| {
        let tools = tools_of(id).map(|tool| (MatchKey::new(tool.name), tool));
        let toolkit = BuiltinToolkit {
            id,
            key: MatchKey::new(id),
            tools: tools.collect(),
        };
        (MatchKey::new(spelling), toolkit)
    };
    ids.chain(&CONTRACT.aliases).map(toolkit).collect()
});

fn tools_of(toolkit_type: &'static str) -> impl Iterator<Item = BuiltinTool> {
    let raw = CONTRACT.raw_request_tools.get(toolkit_type);
    let tools = CONTRACT.toolkits.get(toolkit_type).into_iter().flatten();
    tools.map(move |(&name, &category)| BuiltinTool {
        toolkit_type,
        name,
        category,
        raw_request: raw.is_some_and(|raw| raw.contains(&name)),
    })
}

#[inline]
pub(super) fn toolkit(key: &MatchKey) -> Option<&'static BuiltinToolkit> {
    TOOLKITS.get(key)
}

/// Every built-in tool, by toolkit type and name.
pub fn builtin_tools() -> impl Iterator<Item = BuiltinTool> {
    builtin_types().flat_map(tools_of)
}

/// The id of every built-in toolkit type.
pub fn builtin_types() -> impl Iterator<Item = &'static str> {
    CONTRACT.toolkits.keys().copied()
}

/// The id of the built-in toolkit type that `name` spells or is an alias of.
pub fn builtin_type(name: &str) -> Option<&'static str> {
    toolkit(&MatchKey::new(name)).map(|toolkit| toolkit.id)
}

/// Whether this is a type such as `mcp` or `openapi`, whose toolkits each bring their own tools.
pub fn has_no_fixed_tools(toolkit_type: &str) -> bool {
    let toolkit_type = toolkit_type.trim().to_ascii_lowercase();
    ["mcp", "openapi", "application"]
        .iter()
        .any(|open| toolkit_type.starts_with(open))
}

/// Every category that a tool of this name has in any built-in toolkit. For a tool whose toolkit
/// type is not known.
pub fn builtin_categories(tool: &str) -> Categories {
    let mut categories = Categories::default();
    for key in name_forms(tool).map(MatchKey::new) {
        for tool in TOOLKITS.values().filter_map(|kit| kit.tools.get(&key)) {
            categories = categories.with(tool.category);
        }
    }
    categories
}

impl MatchKey {
    /// The key of a toolkit name or type, with an alias such as `k8s` resolved.
    pub fn of_toolkit(name: &str) -> Self {
        let key = Self::new(name);
        toolkit(&key).map_or(key, |toolkit| toolkit.key.clone())
    }

    /// As [`of_toolkit`](Self::of_toolkit), in a setting where `*` is any toolkit and has no key.
    pub fn of_toolkit_or_any(name: &str) -> Option<Self> {
        (name != "*").then(|| Self::of_toolkit(name))
    }
}
