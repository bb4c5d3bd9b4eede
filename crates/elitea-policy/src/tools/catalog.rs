//! From the names in a call to what is known about the tool.

use std::collections::BTreeMap;

use foldhash::HashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::builtin::{self, BuiltinToolkit};
use super::names::CalledName;
use super::{
    BuiltinTool, Categories, Category, MatchKey, check_key, check_name, has_no_fixed_tools,
};
use crate::{SettingError, did_you_mean};

/// What a toolkit name means.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ToolkitSpec {
    /// A built-in type such as `slack`, or any other, such as `mcp`.
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    pub toolkit_type: Option<String>,
    /// The categories of your own tools.
    pub tools: BTreeMap<String, Category>,
}

/// The names by which a host knows a tool.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ToolRef<'a> {
    /// A name under the policy's `toolkits`, or a toolkit type.
    pub toolkit: &'a str,
    /// The toolkit's own name, when `toolkit` is its type.
    pub toolkit_name: Option<&'a str>,
    /// The tool's name as it was called, with any prefixes.
    pub name: &'a str,
    /// The category that the tool was pinned with when its MCP server was approved.
    pub pinned: Option<Category>,
}

impl<'a> ToolRef<'a> {
    /// A tool with no toolkit name and no pin.
    pub fn new(toolkit: &'a str, name: &'a str) -> Self {
        Self {
            toolkit,
            toolkit_name: None,
            name,
            pinned: None,
        }
    }
}

/// Who says what a tool's category is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CategorySource {
    /// The built-in contract.
    Builtin,
    /// The policy's `toolkits`.
    Policy,
    /// The tool's MCP pin.
    Pin,
    /// Nobody, so it is `write`.
    Default,
}

/// A tool as a policy sees it.
#[derive(Debug, Clone)]
pub struct Tool<'a> {
    toolkit: Toolkit<'a>,
    named_toolkit: Option<Toolkit<'a>>,
    name: CalledName,
    builtin: Option<&'static BuiltinTool>,
    category: Category,
    source: CategorySource,
}

impl<'a> Tool<'a> {
    /// The tool's category.
    pub fn category(&self) -> Category {
        self.category
    }

    /// Where the category comes from.
    pub fn category_source(&self) -> CategorySource {
        self.source
    }

    /// The contract's record of this tool, if it is built in.
    pub fn builtin(&self) -> Option<&'static BuiltinTool> {
        self.builtin
    }

    /// Whether the tool sends any request that the model writes.
    pub fn is_raw_request(&self) -> bool {
        self.builtin.is_some_and(|tool| tool.raw_request)
    }

    /// The categories whose rules apply. A raw request can also delete and send.
    pub(crate) fn acts_as(&self) -> Categories {
        let own = Categories::of(self.category);
        if self.is_raw_request() {
            return own.with(Category::Delete).with(Category::ExternalSend);
        }
        own
    }

    /// The toolkit's type, if it is built in or the policy gives it.
    pub fn toolkit_type(&self) -> Option<&'a str> {
        self.toolkits().find_map(|toolkit| {
            let declared = || toolkit.declared?.toolkit_type.as_deref();
            toolkit.builtin.map(|builtin| builtin.id).or_else(declared)
        })
    }

    /// The keys of the tool's name, with and without its prefixes.
    pub fn name_keys(&self) -> impl Iterator<Item = &MatchKey> {
        self.name.keys()
    }

    /// The keys of the toolkit's name and of its type, as [`MatchKey::of_toolkit`] gives them.
    pub fn toolkit_keys(&self) -> impl Iterator<Item = &MatchKey> {
        let names = self.toolkits().map(|toolkit| &toolkit.key);
        let types = self.toolkits().filter_map(|toolkit| toolkit.declared);
        names.chain(types.map(|declared| &declared.type_key))
    }

    fn toolkits(&self) -> impl Iterator<Item = &Toolkit<'a>> {
        std::iter::once(&self.toolkit).chain(&self.named_toolkit)
    }
}

#[derive(Debug, Clone)]
struct Toolkit<'a> {
    key: MatchKey,
    declared: Option<&'a Declared>,
    builtin: Option<&'static BuiltinToolkit>,
}

#[derive(Debug)]
struct Declared {
    toolkit_type: Option<String>,
    type_key: MatchKey,
    builtin: Option<&'static BuiltinToolkit>,
    tools: HashMap<MatchKey, Category>,
}

/// The policy's `toolkits`, ready for look-ups.
#[derive(Debug)]
pub(crate) struct Catalog(HashMap<MatchKey, Declared>);

impl Catalog {
    pub(crate) fn compile(specs: &BTreeMap<String, ToolkitSpec>) -> Result<Self, SettingError> {
        let catalog = by_key(specs, MatchKey::of_toolkit, Declared::compile)?;
        // Types do not chain, so the built-in tools would all pass as `write`.
        for (name, spec) in specs {
            let named = spec.toolkit_type.as_deref().map(MatchKey::of_toolkit);
            let named = named.filter(|key| *key != MatchKey::of_toolkit(name));
            let behind = |key: MatchKey| catalog.get(&key)?.builtin.filter(|kit| kit.key != key);
            if let Some(BuiltinToolkit { id, .. }) = named.and_then(behind) {
                let problem = format!("this is another toolkit's name; give its type, `{id}`");
                return Err(SettingError::new(problem)
                    .under("type")
                    .under(name.as_str()));
            }
        }
        Ok(Self(catalog))
    }

    #[inline]
    pub(crate) fn tool(&self, names: ToolRef<'_>) -> Tool<'_> {
        let mut tool = Tool {
            toolkit: self.toolkit(names.toolkit, true),
            named_toolkit: names.toolkit_name.map(|name| self.toolkit(name, false)),
            name: CalledName::new(names.name),
            builtin: None,
            category: Category::Write,
            source: CategorySource::Default,
        };
        let in_contract = |toolkit: &Toolkit<'_>| {
            let tools = &toolkit.builtin?.tools;
            tool.name_keys().find_map(|key| tools.get(key))
        };
        tool.builtin = in_contract(&tool.toolkit)
            .or_else(|| tool.named_toolkit.as_ref().and_then(in_contract));
        (tool.category, tool.source) = if let Some(builtin) = tool.builtin {
            (builtin.category, CategorySource::Builtin)
        } else if let Some(category) = self.declared_category(&tool) {
            (category, CategorySource::Policy)
        } else if let Some(category) = names.pinned {
            (category, CategorySource::Pin)
        } else {
            (Category::Write, CategorySource::Default)
        };
        tool
    }

    #[inline]
    fn toolkit(&self, name: &str, may_be_type: bool) -> Toolkit<'_> {
        let mut key = MatchKey::new(name);
        let spelled = builtin::toolkit(&key);
        if let Some(builtin) = spelled.filter(|builtin| builtin.key != key) {
            key = builtin.key.clone();
        }
        let declared = self.0.get(&key);
        let builtin = declared.map_or(spelled.filter(|_| may_be_type), |kit| kit.builtin);
        Toolkit {
            key,
            declared,
            builtin,
        }
    }

    /// The entry for the toolkit's own name comes first, then the entry for its type.
    fn declared_category(&self, tool: &Tool<'_>) -> Option<Category> {
        let lookup = |kit: &Declared| tool.name_keys().find_map(|key| kit.tools.get(key).copied());
        let mut toolkits = tool.named_toolkit.iter().chain([&tool.toolkit]);
        toolkits.find_map(|toolkit| {
            let declared = toolkit.declared?;
            lookup(declared).or_else(|| lookup(self.0.get(&declared.type_key)?))
        })
    }
}

impl Declared {
    fn compile(name: &str, spec: &ToolkitSpec) -> Result<Self, SettingError> {
        let type_name = spec.toolkit_type.as_deref().unwrap_or(name);
        check_name(type_name).map_err(|error| error.under("type"))?;
        let type_key = MatchKey::of_toolkit(type_name);
        let builtin = builtin::toolkit(&type_key);
        let wrong_type = |problem: String| Err(SettingError::new(problem).under("type"));
        if let Some(own) = super::builtin_type(name)
            && type_key != MatchKey::new(own)
        {
            return wrong_type(format!(
                "`{own}` is a built-in type and cannot be given another; rename the toolkit"
            ));
        }
        // With a mistyped type and no tools of its own, every tool here would pass as `write`.
        if builtin.is_none() && spec.toolkit_type.is_some() && spec.tools.is_empty() {
            let types = super::builtin_types();
            if let Some(meant) =
                did_you_mean(type_name, types).filter(|_| !has_no_fixed_tools(type_name))
            {
                return wrong_type(format!(
                    "not a built-in type; did you mean `{meant}`? If not, list its `tools`"
                ));
            }
        }
        let tools = by_key(&spec.tools, MatchKey::new, |tool, &category| match builtin
            .and_then(|builtin| builtin.tools.get(&MatchKey::new(tool)))
        {
            Some(fixed) if fixed.category != category => Err(SettingError::new(format!(
                "this built-in tool is `{}` and cannot be moved; tighten it with a rule",
                fixed.category
            ))),
            _ => Ok(category),
        });
        Ok(Self {
            toolkit_type: spec.toolkit_type.clone(),
            tools: tools.map_err(|error| error.under("tools"))?,
            type_key,
            builtin,
        })
    }
}

/// Compiles each value under the key of its name. Two names with one key are an error.
fn by_key<S, T>(
    specs: &BTreeMap<String, S>,
    key: fn(&str) -> MatchKey,
    compile: impl Fn(&str, &S) -> Result<T, SettingError>,
) -> Result<HashMap<MatchKey, T>, SettingError> {
    let (mut compiled, mut spellings) = (HashMap::default(), HashMap::default());
    for (name, spec) in specs {
        check_key(name)?;
        if let Some(other) = spellings.insert(key(name), name) {
            let other = other.escape_debug();
            let problem =
                format!("the same name as `{other}` once case and punctuation are dropped");
            return Err(SettingError::of_key(name, problem));
        }
        let value = compile(name, spec).map_err(|error| error.under(name.as_str()))?;
        compiled.insert(key(name), value);
    }
    Ok(compiled)
}
