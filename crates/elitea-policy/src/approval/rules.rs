//! The approval rules of a policy: as written, and compiled.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use smallvec::SmallVec;

use super::memo::Memo;
use super::{ApprovalRule, Call, Effect, Ground, Standing};
use crate::policy::PolicyFile;
use crate::schema::Schema;
use crate::setting::compile_each;
use crate::tools::{Categories, Category, MatchKey, Tool, ToolIndex, check_key, check_name};
use crate::{SettingError, Tier};

/// A rule of your own. Rules only ever tighten.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RuleSpec {
    /// A unique name, shown on decisions.
    pub name: String,
    /// The calls that the rule is about.
    #[serde(rename = "match")]
    pub matches: RuleMatch,
    /// What happens to them.
    pub effect: RuleEffect,
    /// A JSON Schema. A call whose arguments satisfy it is excused from this rule.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unless: Option<Value>,
    /// Whether the rule is applied or only reported.
    #[serde(default)]
    pub mode: Mode,
}

/// The calls that a rule is about. Every key that is given must match.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RuleMatch {
    /// A toolkit name or type. `*` is any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub toolkit: Option<String>,
    /// A tool name, with no wildcards.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    /// Tool categories.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub categories: Option<Vec<Category>>,
    /// Risk tiers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tiers: Option<Vec<Tier>>,
}

impl RuleMatch {
    /// The keys of the toolkit and of the tool. `None` is any.
    pub(crate) fn keys(&self) -> (Option<MatchKey>, Option<MatchKey>) {
        let toolkit = self
            .toolkit
            .as_deref()
            .and_then(MatchKey::of_toolkit_or_any);
        (toolkit, self.tool.as_deref().map(MatchKey::new))
    }
}

/// What a rule does to a call.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum RuleEffect {
    /// A person must approve the call.
    RequireApproval,
    /// The call never runs.
    Deny,
}

/// Whether a rule is applied.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    /// It is.
    #[default]
    Enforce,
    /// It is only reported on the decision.
    Observe,
}

#[derive(Debug)]
struct Rule {
    name: Arc<str>,
    categories: Categories,
    tiers: [bool; 4],
    effect: Effect,
    unless: Option<Schema>,
    mode: Mode,
}

/// What a decision needs to know about a tool, whatever the tier and the arguments.
#[derive(Debug)]
pub(super) struct Bearing {
    pub(super) category: Category,
    acts_as: Categories,
    sensitive: bool,
    rules: SmallVec<usize, 4>,
}

#[derive(Debug)]
pub(crate) struct Approvals {
    pub(super) memo: Memo,
    sensitive: ToolIndex<bool>,
    gated: [Categories; 4],
    read_then_act: [bool; 4],
    rules: Vec<Rule>,
    /// Positions in `rules`.
    by_tool: ToolIndex<Vec<usize>>,
}

impl Approvals {
    pub(crate) fn compile(file: &PolicyFile) -> Result<Self, SettingError> {
        let mut sensitive = ToolIndex::default();
        for (toolkit, tools) in &file.sensitive_tools {
            if toolkit != "*" {
                check_key(toolkit).map_err(|error| error.under("sensitive_tools"))?;
            }
            for key in tools.iter().map(|tool| MatchKey::new(tool)) {
                *sensitive.slot(MatchKey::of_toolkit_or_any(toolkit), Some(key)) = true;
            }
        }
        let mut names = foldhash::HashSet::default();
        let rules = compile_each(&file.rules, |rule| {
            if rule.name.trim().is_empty() || !names.insert(rule.name.as_str()) {
                return Err(SettingError::new("each rule needs a name of its own").under("name"));
            }
            Rule::compile(rule)
        });
        let mut by_tool = ToolIndex::<Vec<_>>::default();
        for (position, rule) in file.rules.iter().enumerate() {
            let (toolkit, tool) = rule.matches.keys();
            by_tool.slot(toolkit, tool).push(position);
        }
        Ok(Self {
            by_tool,
            memo: Memo::new(file),
            sensitive,
            gated: Tier::ALL.map(|tier| file.tiers.approval(tier)),
            read_then_act: Tier::ALL.map(|tier| file.tiers.read_then_act(tier)),
            rules: rules.map_err(|error| error.under("rules"))?,
        })
    }

    pub(super) fn bearing(&self, tool: &Tool) -> Bearing {
        let acts_as = tool.acts_as();
        let bears = |&position: &usize| {
            let rule = self.rules.get(position);
            rule.is_some_and(|rule| rule.categories.intersects(acts_as))
        };
        let named = self.by_tool.matching(tool).flatten().copied();
        let mut rules: SmallVec<_, _> = named.filter(bears).collect();
        rules.sort_unstable();
        rules.dedup();
        Bearing {
            category: tool.category(),
            acts_as,
            sensitive: self.sensitive.matching(tool).any(|&listed| listed),
            rules,
        }
    }

    /// Visits every rule that matches, in the order in which a decision names them.
    #[inline]
    pub(super) fn each_ground(&self, call: &Call, tool: &Bearing, mut visit: impl FnMut(Ground)) {
        let mut gate = |rule| visit(Ground::applied(rule, Effect::RequireApproval));
        let (risk_tier, category, acts_as) = (call.tier, tool.category, tool.acts_as);
        if tool.sensitive {
            gate(ApprovalRule::Platform);
        }
        if risk_tier.pick(&self.gated).intersects(acts_as) {
            gate(ApprovalRule::Policy {
                risk_tier,
                category,
            });
        }
        if call.after_read
            && *risk_tier.pick(&self.read_then_act)
            && Categories::IRREVERSIBLE.intersects(acts_as)
        {
            gate(ApprovalRule::UntrustedReadThenAct { category });
        }
        if call.host_requires_approval {
            gate(ApprovalRule::Builtin);
        }
        for rule in tool.rules.iter().filter_map(|&index| self.rules.get(index)) {
            if *risk_tier.pick(&rule.tiers) {
                visit(rule.ground(call.arguments));
            }
        }
    }
}

impl Rule {
    fn compile(spec: &RuleSpec) -> Result<Self, SettingError> {
        let in_match = |key: &'static str| move |e: SettingError| e.under(key).under("match");
        let matches = &spec.matches;
        let toolkit = matches.toolkit.as_deref().filter(|&name| name != "*");
        for (key, name) in [("toolkit", toolkit), ("tool", matches.tool.as_deref())] {
            name.map_or(Ok(()), check_name).map_err(in_match(key))?;
        }
        if spec.unless == Some(Value::Object(serde_json::Map::new())) {
            let problem = "an empty schema excuses every call; leave the key out to excuse none";
            return Err(SettingError::new(problem).under("unless"));
        }
        let categories = listed_or(&matches.categories, &Category::ALL);
        let tiers = listed_or(&matches.tiers, &Tier::ALL).map_err(in_match("tiers"))?;
        let unless = spec.unless.as_ref().map(Schema::compile).transpose();
        Ok(Self {
            name: spec.name.as_str().into(),
            categories: categories
                .map_err(in_match("categories"))?
                .iter()
                .copied()
                .collect(),
            tiers: Tier::ALL.map(|tier| tiers.contains(&tier)),
            effect: match spec.effect {
                RuleEffect::RequireApproval => Effect::RequireApproval,
                RuleEffect::Deny => Effect::Deny,
            },
            unless: unless.map_err(|error| SettingError::from(error).under("unless"))?,
            mode: spec.mode,
        })
    }

    fn ground(&self, arguments: Option<&str>) -> Ground {
        let excused = (self.unless.as_ref().zip(arguments))
            .is_some_and(|(unless, json)| unless.accepts(json));
        Ground {
            rule: ApprovalRule::Rule {
                name: Arc::clone(&self.name),
            },
            effect: self.effect,
            standing: match self.mode {
                _ if excused => Standing::Excused,
                Mode::Enforce => Standing::Applied,
                Mode::Observe => Standing::Observed,
            },
        }
    }
}

fn listed_or<'a, T>(listed: &'a Option<Vec<T>>, all: &'a [T]) -> Result<&'a [T], SettingError> {
    match listed.as_deref() {
        Some([]) => Err(SettingError::new(
            "an empty list matches nothing; leave the key out to match all",
        )),
        listed => Ok(listed.unwrap_or(all)),
    }
}
