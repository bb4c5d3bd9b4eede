//! A change under `toolkits` moves tools between gates, so each tool that it touches is looked up
//! in both policies.

use std::collections::{BTreeMap, BTreeSet};

use super::Direction;
use super::gates::Gate;
use super::report::{Report, code, listed};
use crate::tools::{
    Categories, Category, CategorySource, MatchKey, Tool, ToolRef, ToolkitSpec, builtin_categories,
    builtin_tools, builtin_type, name_forms,
};
use crate::{Policy, Tier};

const SENDS: Categories = Categories::of(Category::ExternalSend).with(Category::Payment);

struct Side<'a> {
    policy: &'a Policy,
    gates: Vec<Gate<'a>>,
    toolkits: BTreeMap<MatchKey, &'a ToolkitSpec>,
}

impl<'a> Side<'a> {
    fn of(policy: &'a Policy) -> Self {
        let toolkits = policy.file().toolkits.iter();
        Self {
            policy,
            gates: Gate::all(policy),
            toolkits: toolkits
                .map(|(name, spec)| (MatchKey::of_toolkit(name), spec))
                .collect(),
        }
    }

    fn type_of(&self, key: &MatchKey) -> Option<&'a str> {
        let declared = self.toolkits.get(key)?.toolkit_type.as_deref();
        declared.filter(|name| MatchKey::of_toolkit(name) != *key)
    }

    /// Whether this policy's gates hold `here` back in some way that they do not hold `there`.
    fn holds_more(&self, here: &Tool<'_>, other: &Self, there: &Tool<'_>) -> bool {
        let others: Vec<_> = other
            .gates
            .iter()
            .filter(|gate| gate.matches(there))
            .collect();
        self.gates
            .iter()
            .filter(|gate| gate.matches(here))
            .any(|gate| {
                let stand_ins = || others.iter().filter(|other| other.is_as_strict_as(gate));
                gate.tiers
                    .iter()
                    .any(|tier| !stand_ins().any(|other| other.tiers.contains(tier)))
            })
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
        let gates = sides.iter().flat_map(|side| &side.gates);
        let gates: Vec<_> = gates
            .filter(|gate| gate.toolkit.as_ref().is_some_and(|(_, own)| own == key))
            .collect();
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
            gated_tools: gates
                .iter()
                .filter_map(|gate| Some(gate.tool.as_ref()?.0))
                .collect(),
            is_gated_by_category: gates.iter().any(|gate| !gate.has_every_category()),
        }
    }

    /// Whether a call that gives both names can fare otherwise than a call that gives either.
    fn interacts_with(&self, other: &Self) -> bool {
        self.is_gated_by_category
            || other.is_gated_by_category
            || self.tools.keys().any(|tool| other.tools.contains_key(tool))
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
        let gated = side
            .gates
            .iter()
            .map(|gate| gate.toolkit.as_ref().map(|(name, _)| *name));
        for name in declared.chain(gated).flatten() {
            let entry = toolkits.entry(MatchKey::of_toolkit(name));
            entry.or_insert_with_key(|key| Toolkit::of(&sides, key, name));
        }
    }
    // A gate can name a tool with a prefix, which takes the category of the name without it.
    let gated = sides
        .iter()
        .flat_map(|side| &side.gates)
        .filter_map(|gate| gate.tool.as_ref());
    let prefixed: Vec<_> = gated
        .map(|(tool, _)| *tool)
        .filter(|tool| name_forms(tool).count() > 1)
        .collect();
    for (key, toolkit) in &toolkits {
        compare_type(&sides, key, toolkit.name, report);
        let probes = probes(key, toolkit, &toolkits, &prefixed);
        compare_tools(&sides, toolkit.name, probes, report);
    }
}

/// The calls of `own` that the change could affect.
fn probes<'a>(
    key: &MatchKey,
    own: &Toolkit<'a>,
    all: &BTreeMap<MatchKey, Toolkit<'a>>,
    prefixed: &[&'a str],
) -> Vec<ToolRef<'a>> {
    let types: Vec<_> = own.types.iter().filter_map(|key| all.get(key)).collect();
    let tools_with = |others: &[&Toolkit<'a>]| -> BTreeSet<&'a str> {
        let named = others
            .iter()
            .chain([&own])
            .flat_map(|kit| kit.tools.values().chain(&kit.gated_tools));
        named.chain(prefixed).copied().collect()
    };
    let mut probes = Vec::new();
    if own.changed || types.iter().any(|kit| kit.changed) {
        probes.extend(
            tools_with(&types)
                .into_iter()
                .map(|tool| ToolRef::new(own.name, tool)),
        );
    }
    // A host may also give a type with the name. With no type on file, it can be any.
    for (other_key, other) in all.iter().filter(|(_, other)| own.changed || other.changed) {
        let may_be_type = match own.types.is_empty() {
            true => other_key != key && other.types.is_empty() && own.interacts_with(other),
            false => own.types.contains(other_key),
        };
        if may_be_type {
            let toolkit_name = Some(own.name);
            probes.extend(tools_with(&[other]).into_iter().map(|tool| ToolRef {
                toolkit_name,
                ..ToolRef::new(other.name, tool)
            }));
        }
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
        let gained = regated && new.holds_more(after, new, before);
        return gained.then_some((Direction::Tighter, "now under the gates of its type"));
    }
    let assumed_to_send = !declared(before)
        && before.toolkit_type().is_none()
        && SENDS.intersects(builtin_categories(name));
    let reads = |tool: &Tool<'_>| tool.category() == Category::Read;
    let lost_send = SENDS.contains(before.category()) || assumed_to_send;
    Some(
        if old.holds_more(before, new, after) && new.holds_more(before, new, after) {
            (Direction::Looser, "out from under an approval or a denial")
        } else if lost_send && !SENDS.contains(after.category()) {
            (
                Direction::Looser,
                "no longer counted as a send in pipelines",
            )
        } else if reads(after) && !reads(before) {
            (Direction::Looser, "open to calls from outside a run")
        } else if new.holds_more(after, new, before) {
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
