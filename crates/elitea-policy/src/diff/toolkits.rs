//! A change under `toolkits` moves tools between gates, so each tool that it touches is looked up
//! in both policies.

use std::collections::{BTreeMap, BTreeSet};

use super::Direction;
use super::gates::{Gate, Gates};
use super::report::{Report, code, listed};
use crate::tools::{
    Categories, Category, CategorySource, MatchKey, Tool, ToolRef, ToolkitSpec, builtin_categories,
    builtin_tools, builtin_type, name_forms,
};
use crate::{Policy, Tier};

/// Toolkits with no type are tried in pairs, and so could cost the square of their number.
const MOST_PAIRS: usize = 1 << 16;

struct Side<'a> {
    policy: &'a Policy,
    gates: Gates<'a>,
    toolkits: BTreeMap<MatchKey, &'a ToolkitSpec>,
}

impl<'a> Side<'a> {
    fn of(policy: &'a Policy) -> Self {
        let toolkits = policy.file().toolkits.iter();
        Self {
            policy,
            gates: Gates::of(policy),
            toolkits: toolkits
                .map(|(name, spec)| (MatchKey::of_toolkit(name), spec))
                .collect(),
        }
    }

    fn type_of(&self, key: &MatchKey) -> Option<&'a str> {
        let declared = self.toolkits.get(key)?.toolkit_type.as_deref();
        declared.filter(|name| MatchKey::of_toolkit(name) != *key)
    }
}

/// A toolkit name or type that either policy mentions.
struct Toolkit<'a> {
    name: &'a str,
    changed: bool,
    /// The types that either policy gives it.
    types: Vec<MatchKey>,
    /// Its built-in tools, and those that either policy declares.
    tools: BTreeMap<MatchKey, &'a str>,
    /// The tools that gates on it name.
    gated_tools: Vec<&'a str>,
    is_gated_by_category: bool,
}

impl<'a> Toolkit<'a> {
    fn of(sides: &[Side<'a>; 2], key: &MatchKey, name: &'a str) -> Self {
        let specs = sides.each_ref().map(|side| side.toolkits.get(key).copied());
        let declared = specs
            .iter()
            .flatten()
            .flat_map(|spec| spec.tools.keys().map(String::as_str));
        let built_in = builtin_type(name)
            .into_iter()
            .flat_map(|own| builtin_tools().filter(move |tool| tool.toolkit_type == own));
        let [before, after] = specs;
        Self {
            name,
            changed: before != after,
            types: sides
                .iter()
                .filter_map(|side| side.type_of(key))
                .map(MatchKey::of_toolkit)
                .collect(),
            tools: declared
                .chain(built_in.map(|tool| tool.name))
                .map(|tool| (MatchKey::new(tool), tool))
                .collect(),
            gated_tools: Vec::new(),
            is_gated_by_category: false,
        }
    }

    fn add_gate(&mut self, gate: &Gate<'a>) {
        self.gated_tools
            .extend(gate.tool.as_ref().map(|(name, _)| *name));
        self.is_gated_by_category |= !gate.has_every_category();
    }
}

/// Toolkits with no type on file. A host can give one of them as the type of another.
#[derive(Default)]
struct Untyped<'k> {
    all: Vec<&'k MatchKey>,
    gated_by_category: Vec<&'k MatchKey>,
    by_tool: BTreeMap<&'k MatchKey, Vec<&'k MatchKey>>,
}

impl<'k> Untyped<'k> {
    fn among(toolkits: impl Iterator<Item = (&'k MatchKey, &'k Toolkit<'k>)>) -> Self {
        let mut untyped = Self::default();
        for (key, toolkit) in toolkits.filter(|(_, toolkit)| toolkit.types.is_empty()) {
            untyped.all.push(key);
            untyped
                .gated_by_category
                .extend(toolkit.is_gated_by_category.then_some(key));
            for tool in toolkit.tools.keys() {
                untyped.by_tool.entry(tool).or_default().push(key);
            }
        }
        untyped
    }

    /// Those with which a call that gives both names can fare otherwise than one that gives either.
    fn partners(&self, key: &MatchKey, own: &Toolkit<'_>) -> BTreeSet<&'k MatchKey> {
        let gated = if own.is_gated_by_category {
            &self.all
        } else {
            &self.gated_by_category
        };
        let sharing = own.tools.keys().filter_map(|tool| self.by_tool.get(tool));
        let partners = sharing.flatten().chain(gated).copied();
        partners.filter(|&other| other != key).collect()
    }
}

pub(super) fn compare(old: &Policy, new: &Policy, report: &mut Report) {
    if old.file().toolkits == new.file().toolkits {
        return;
    }
    let sides = [old, new].map(Side::of);
    let mut toolkits = BTreeMap::new();
    for side in &sides {
        let declared = side.policy.file().toolkits.iter();
        let declared =
            declared.flat_map(|(name, spec)| [Some(name.as_str()), spec.toolkit_type.as_deref()]);
        for name in declared.flatten() {
            let entry = toolkits.entry(MatchKey::of_toolkit(name));
            entry.or_insert_with_key(|key| Toolkit::of(&sides, key, name));
        }
        for gate in &side.gates.all {
            if let Some((name, key)) = &gate.toolkit {
                let entry = toolkits.entry(key.clone());
                entry
                    .or_insert_with(|| Toolkit::of(&sides, key, name))
                    .add_gate(gate);
            }
        }
    }
    // A gate can name a tool with a prefix, which takes the category of the name without it.
    let gates = sides.iter().flat_map(|side| &side.gates.all);
    let gated = gates.filter_map(|gate| Some(gate.tool.as_ref()?.0));
    let prefixed: BTreeSet<_> = gated.filter(|tool| name_forms(tool).count() > 1).collect();

    let untyped = Untyped::among(toolkits.iter());
    let changed = Untyped::among(toolkits.iter().filter(|(_, toolkit)| toolkit.changed));
    let mut pairs = 0;
    for (key, own) in &toolkits {
        compare_type(&sides, key, own.name, report);
        let mut partners = BTreeSet::new();
        if own.types.is_empty() && pairs <= MOST_PAIRS {
            partners = if own.changed { &untyped } else { &changed }.partners(key, own);
            pairs += partners.len();
        }
        let types: Vec<_> = own
            .types
            .iter()
            .filter_map(|key| toolkits.get(key))
            .collect();
        let partners = partners.into_iter().filter_map(|key| toolkits.get(key));
        compare_tools(
            &sides,
            own.name,
            probes(own, &types, partners, &prefixed),
            report,
        );
    }
    if pairs > MOST_PAIRS {
        let what = "too many toolkits with no `type` share tool names or gates to try each pair";
        report.unproven("toolkits", what);
    }
}

/// The calls of `own` that the change could affect.
fn probes<'a>(
    own: &'a Toolkit<'a>,
    types: &[&'a Toolkit<'a>],
    partners: impl Iterator<Item = &'a Toolkit<'a>>,
    prefixed: &BTreeSet<&'a str>,
) -> Vec<ToolRef<'a>> {
    let tools_with = |others: &[&Toolkit<'a>]| -> BTreeSet<&'a str> {
        let toolkits = others.iter().chain([&own]);
        let named = toolkits.flat_map(|kit| kit.tools.values().chain(&kit.gated_tools));
        named.chain(prefixed).copied().collect()
    };
    let mut probes = Vec::new();
    if own.changed || types.iter().any(|kit| kit.changed) {
        let tools = tools_with(types).into_iter();
        probes.extend(tools.map(|tool| ToolRef::new(own.name, tool)));
    }
    // A host may also give a type with the name.
    let types = types
        .iter()
        .copied()
        .filter(|kit| own.changed || kit.changed);
    for other in types.chain(partners) {
        probes.extend(tools_with(&[other]).into_iter().map(|tool| ToolRef {
            toolkit_name: Some(own.name),
            ..ToolRef::new(other.name, tool)
        }));
    }
    probes
}

fn compare_type([old, new]: &[Side<'_>; 2], key: &MatchKey, name: &str, report: &mut Report) {
    let setting = format!("toolkits.{name}.type");
    let typed = |side: &Side<'_>| {
        side.policy
            .tool(ToolRef::new(name, ""))
            .toolkit_type()
            .is_some()
    };
    let [before, after] = [old, new].map(|side| side.type_of(key));
    if let Some(before) = before
        .filter(|&before| after.map(MatchKey::of_toolkit) != Some(MatchKey::of_toolkit(before)))
    {
        // The type also brings prices, disclosure markers, record counts and suspensions.
        report.unproven(&setting, format_args!("no longer {}", code(before)));
    } else if !typed(old)
        && typed(new)
        && Tier::ALL
            .into_iter()
            .any(|tier| old.policy.requires_hitl(tier))
    {
        let what = "given a type, so pipelines stop assuming that a tool named like a built-in sender sends";
        report.unproven(&setting, what);
    }
}

fn compare_tools(sides: &[Side<'_>; 2], name: &str, probes: Vec<ToolRef<'_>>, report: &mut Report) {
    let mut moved: BTreeMap<_, BTreeSet<&str>> = BTreeMap::new();
    for probe in probes {
        let [before, after] = sides.each_ref().map(|side| side.policy.tool(probe));
        // Short of a loosening, the call by name alone says all there is to say.
        let telling = |(direction, _): &(Direction, _)| {
            probe.toolkit_name.is_none() || *direction == Direction::Looser
        };
        if let Some((direction, why)) = judge(sides, probe.name, &before, &after).filter(telling) {
            let kind = (direction, before.category(), after.category(), why);
            moved.entry(kind).or_default().insert(probe.name);
        }
    }
    let mut reported = BTreeSet::new();
    for ((direction, before, after, why), mut tools) in moved {
        tools.retain(|tool| reported.insert(*tool));
        let recategorised = format!("now {}, not {}, and ", code(after), code(before));
        let change = if before == after { "" } else { &recategorised };
        if !tools.is_empty() {
            let message = format!("{}: {change}{why}", listed(tools.into_iter().map(code)));
            report.add(direction, &format!("toolkits.{name}"), message);
        }
    }
}

fn judge(
    [old, new]: &[Side<'_>; 2],
    name: &str,
    before: &Tool<'_>,
    after: &Tool<'_>,
) -> Option<(Direction, &'static str)> {
    let declared = |tool: &Tool<'_>| tool.category_source() != CategorySource::Default;
    if before.acts_as() == after.acts_as() && declared(before) == declared(after) {
        // Only a change of type can then have moved it, and only into or out of gates on that type.
        let regated = before.toolkit_type() != after.toolkit_type();
        let gained = regated && new.gates.hold_more(after, &new.gates, before);
        return gained.then_some((Direction::Tighter, "now under the gates of its type"));
    }
    let assumed_to_send = !declared(before)
        && before.toolkit_type().is_none()
        && Categories::SENDS.intersects(builtin_categories(name));
    let reads = |tool: &Tool<'_>| tool.category() == Category::Read;
    let lost_send = Categories::SENDS.contains(before.category()) || assumed_to_send;
    Some(
        if old.gates.hold_more(before, &new.gates, after)
            && new.gates.hold_more(before, &new.gates, after)
        {
            (Direction::Looser, "out from under an approval or a denial")
        } else if lost_send && !Categories::SENDS.contains(after.category()) {
            (
                Direction::Looser,
                "no longer counted as a send in pipelines",
            )
        } else if reads(after) && !reads(before) {
            (Direction::Looser, "open to calls from outside a run")
        } else if new.gates.hold_more(after, &new.gates, before) {
            (Direction::Tighter, "under a further approval or denial")
        } else if reads(before) && !reads(after) {
            (Direction::Tighter, "closed to calls from outside a run")
        } else if before.category() != after.category() {
            (Direction::Neutral, "under the same gates")
        } else {
            return None;
        },
    )
}
