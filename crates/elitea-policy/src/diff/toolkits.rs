//! A change under `toolkits` moves tools between gates, so each tool that it touches is looked up
//! in both policies.

use std::collections::{BTreeMap, BTreeSet};

use super::Direction;
use super::gates::Gate;
use super::report::{Report, code, listed};
use crate::tools::{
    Categories, Category, CategorySource, MatchKey, Tool, ToolRef, ToolkitSpec, builtin_categories,
    builtin_tools,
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

pub(super) fn compare(old: &Policy, new: &Policy, report: &mut Report) {
    if old.file().toolkits == new.file().toolkits {
        return;
    }
    let sides = [old, new].map(Side::of);
    let mut names = BTreeMap::new();
    for side in &sides {
        let declared = side.policy.file().toolkits.iter();
        let declared =
            declared.flat_map(|(name, spec)| [Some(name.as_str()), spec.toolkit_type.as_deref()]);
        let gated = side
            .gates
            .iter()
            .map(|gate| gate.toolkit.as_ref().map(|(name, _)| *name));
        for name in declared.chain(gated).flatten() {
            names.entry(MatchKey::of_toolkit(name)).or_insert(name);
        }
    }
    for (key, name) in &names {
        compare_type(&sides, key, name, report);
        compare_tools(&sides, key, name, &names, report);
    }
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

fn compare_tools(
    sides: &[Side<'_>; 2],
    key: &MatchKey,
    name: &str,
    names: &BTreeMap<MatchKey, &str>,
    report: &mut Report,
) {
    let [old, new] = sides;
    let changed = |key: &MatchKey| old.toolkits.get(key) != new.toolkits.get(key);
    let types_of = |key: &MatchKey| {
        Vec::from_iter(
            sides
                .iter()
                .filter_map(|side| side.type_of(key))
                .map(MatchKey::of_toolkit),
        )
    };
    let own_types = types_of(key);
    // A host may also give the toolkit's type with its name. With no type on file, it can be any.
    let may_be_type = |other: &MatchKey| match own_types.is_empty() {
        true => other != key && types_of(other).is_empty(),
        false => own_types.contains(other),
    };
    let with_types = names
        .iter()
        .filter(|(other, _)| may_be_type(other) && (changed(key) || changed(other)));
    let alone = (changed(key) || own_types.iter().any(changed)).then_some((key, name, None));
    let callers = alone
        .into_iter()
        .chain(with_types.map(|(other, type_name)| (other, *type_name, Some(name))));

    let mut moved: BTreeMap<_, BTreeSet<&str>> = BTreeMap::new();
    let mut added: BTreeSet<&str> = BTreeSet::new();
    for (first, toolkit, toolkit_name) in callers {
        let involved = [key, first]
            .into_iter()
            .chain(&own_types)
            .collect::<Vec<_>>();
        for tool in tools_of(sides, &involved) {
            let names = ToolRef {
                toolkit_name,
                ..ToolRef::new(toolkit, tool)
            };
            let [before, after] = [old, new].map(|side| side.policy.tool(names));
            match judge(sides, tool, &before, &after) {
                // The type's own entry tells what got tighter for every toolkit of that type.
                Some((Direction::Tighter, _)) if toolkit_name.is_some() => {}
                Some((direction, why)) if tool != ANY_TOOL || direction == Direction::Looser => {
                    let key = (direction, before.category(), after.category(), why);
                    moved.entry(key).or_default().insert(tool);
                }
                _ => {}
            }
        }
    }
    for ((direction, before, after, why), mut tools) in moved {
        tools.retain(|tool| added.insert(tool));
        let recategorised = format!("now {}, not {}, and ", code(after), code(before));
        let change = if before == after { "" } else { &recategorised };
        if !tools.is_empty() {
            let message = format!("{}: {change}{why}", listed(tools.into_iter().map(code)));
            report.add(direction, &format!("toolkits.{name}"), message);
        }
    }
}

/// Stands for the tools that nothing names.
const ANY_TOOL: &str = "*";

/// Every tool name that either policy could treat specially in these toolkits.
fn tools_of<'a>(sides: &[Side<'a>; 2], toolkits: &[&MatchKey]) -> BTreeSet<&'a str> {
    let built_in =
        builtin_tools().filter(|tool| toolkits.contains(&&MatchKey::new(tool.toolkit_type)));
    let mut tools: BTreeSet<_> = built_in.map(|tool| tool.name).chain([ANY_TOOL]).collect();
    for side in sides {
        let specs = toolkits.iter().filter_map(|key| side.toolkits.get(key));
        tools.extend(specs.flat_map(|spec| spec.tools.keys().map(String::as_str)));
        tools.extend(
            side.gates
                .iter()
                .filter_map(|gate| Some(gate.tool.as_ref()?.0)),
        );
    }
    tools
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
