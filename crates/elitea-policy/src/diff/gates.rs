//! Approvals and denials. All four sources of them are brought to one form, so that one can stand
//! in for another.

use std::collections::BTreeSet;

use foldhash::HashMap;
use serde_json::Value;

use super::Direction;
use super::report::{Report, both_ways, code, listed};
use crate::approval::{Mode, RuleEffect, RuleSpec};
use crate::tools::{Categories, Category, MatchKey, Tool, ToolIndex};
use crate::{Policy, Tier};

/// Calls, by their tier and their tool's category.
type Cells = BTreeSet<(Tier, Category)>;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Strength {
    ApprovalAfterRead,
    Approval,
    Denial,
}

/// What a gate does to the calls that it matches.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Hold<'a> {
    strength: Strength,
    unless: Option<&'a Value>,
}

/// A set of calls, and what happens to them.
pub(super) struct Gate<'a> {
    setting: String,
    pub(super) toolkit: Option<(&'a str, MatchKey)>,
    pub(super) tool: Option<(&'a str, MatchKey)>,
    cells: Cells,
    hold: Hold<'a>,
}

/// The gates of one policy.
pub(super) struct Gates<'a> {
    pub(super) all: Vec<Gate<'a>>,
    /// Gates that differ only in their cells are merged here, so no look-up reads them one by one.
    index: ToolIndex<HashMap<Hold<'a>, Cells>>,
}

fn cells(tiers: &[Tier], categories: &[Category]) -> Cells {
    let at = |&tier: &Tier| categories.iter().map(move |&category| (tier, category));
    tiers.iter().flat_map(at).collect()
}

impl<'a> Hold<'a> {
    /// The cells of `held` in which a call fares no better than under this hold.
    fn matched_in<'g>(self, held: impl Iterator<Item = &'g HashMap<Self, Cells>>) -> Cells
    where
        'a: 'g,
    {
        let strengths = [
            Strength::ApprovalAfterRead,
            Strength::Approval,
            Strength::Denial,
        ];
        let mut matched = Cells::new();
        for held in held {
            for strength in strengths.into_iter().filter(|&it| it >= self.strength) {
                for unless in [None].into_iter().chain(self.unless.map(Some)) {
                    matched.extend(held.get(&Self { strength, unless }).into_iter().flatten());
                }
            }
        }
        matched
    }
}

impl<'a> Gates<'a> {
    pub(super) fn of(policy: &'a Policy) -> Self {
        let file = policy.file();
        let mut all = Vec::new();
        for tier in Tier::ALL {
            let at_tier = |key, categories: Categories, strength| Gate {
                cells: categories.iter().map(|category| (tier, category)).collect(),
                ..Gate::on(format!("tiers.{tier}.{key}"), None, None, strength)
            };
            all.push(at_tier(
                "approval",
                file.tiers.approval(tier),
                Strength::Approval,
            ));
            if file.tiers.read_then_act(tier) {
                let strength = Strength::ApprovalAfterRead;
                all.push(at_tier("read_then_act", Categories::IRREVERSIBLE, strength));
            }
        }
        for (toolkit, tools) in &file.sensitive_tools {
            for tool in tools {
                let setting = format!("sensitive_tools.{toolkit}");
                all.push(Gate::on(
                    setting,
                    Some(toolkit),
                    Some(tool),
                    Strength::Approval,
                ));
            }
        }
        let enforced = file.rules.iter().filter(|rule| rule.mode == Mode::Enforce);
        all.extend(enforced.map(Gate::of_rule));

        let mut index = ToolIndex::<HashMap<_, Cells>>::default();
        for gate in &all {
            let [toolkit, tool] = gate.keys().map(Option::<&_>::cloned);
            let held = index.slot(toolkit, tool).entry(gate.hold);
            held.or_default().extend(&gate.cells);
        }
        Self { all, index }
    }

    /// The cells in which one of these gates would do the work of `gate`.
    fn standing_in_for(&self, gate: &Gate<'a>) -> Cells {
        let [toolkit, tool] = gate.keys();
        gate.hold.matched_in(self.index.covering(toolkit, tool))
    }

    /// Whether these gates hold `here` back in some way that `other` do not hold `there`.
    pub(super) fn hold_more(&self, here: &Tool<'_>, other: &Self, there: &Tool<'_>) -> bool {
        let holds = |cells: &Cells, tier, tool: &Tool<'_>| {
            tool.acts_as()
                .iter()
                .any(|category| cells.contains(&(tier, category)))
        };
        self.index.matching(here).flatten().any(|(hold, cells)| {
            let matched = hold.matched_in(other.index.matching(there));
            let is_lost = |tier| holds(cells, tier, here) && !holds(&matched, tier, there);
            Tier::ALL.into_iter().any(is_lost)
        })
    }

    /// The setting of a gate that holds calls at the tier `from`, and has no match at the tier `to`.
    pub(super) fn lost_between(&self, from: Tier, to: Tier) -> Option<String> {
        let is_lost = |gate: &&Gate<'a>| {
            let matched = self.standing_in_for(gate);
            let mut cells = gate.cells.iter();
            cells.any(|&(tier, category)| tier == from && !matched.contains(&(to, category)))
        };
        self.all
            .iter()
            .find(is_lost)
            .map(|lost| lost.setting.clone())
    }
}

impl<'a> Gate<'a> {
    fn on(
        setting: String,
        toolkit: Option<&'a str>,
        tool: Option<&'a str>,
        strength: Strength,
    ) -> Self {
        Self {
            setting,
            toolkit: toolkit.and_then(|name| Some((name, MatchKey::of_toolkit_or_any(name)?))),
            tool: tool.map(|name| (name, MatchKey::new(name))),
            cells: cells(&Tier::ALL, &Category::ALL),
            hold: Hold {
                strength,
                unless: None,
            },
        }
    }

    fn of_rule(rule: &'a RuleSpec) -> Self {
        let strength = match rule.effect {
            RuleEffect::RequireApproval => Strength::Approval,
            RuleEffect::Deny => Strength::Denial,
        };
        let matches = &rule.matches;
        let (toolkit, tool) = (matches.toolkit.as_deref(), matches.tool.as_deref());
        let mut gate = Self::on(format!("rules.{}", rule.name), toolkit, tool, strength);
        gate.hold.unless = rule.unless.as_ref();
        gate.cells = cells(
            matches.tiers.as_deref().unwrap_or(&Tier::ALL),
            matches.categories.as_deref().unwrap_or(&Category::ALL),
        );
        gate
    }

    fn keys(&self) -> [Option<&MatchKey>; 2] {
        [&self.toolkit, &self.tool].map(|named| named.as_ref().map(|(_, key)| key))
    }

    pub(super) fn has_every_category(&self) -> bool {
        let categories: Categories = self.cells.iter().map(|&(_, category)| category).collect();
        categories.iter().eq(Category::ALL)
    }

    fn describe(&self, cells: &[(Tier, Category)], direction: Direction) -> String {
        let categories: Categories = cells.iter().map(|&(_, category)| category).collect();
        let mut words = match categories.iter().count() {
            count if count == Category::ALL.len() => "calls".to_owned(),
            _ => format!("{} calls", listed(categories.iter().map(code))),
        };
        words.extend(
            self.tool
                .iter()
                .map(|(tool, _)| format!(" of {}", code(tool))),
        );
        words.extend(
            self.toolkit
                .iter()
                .map(|(toolkit, _)| format!(" in {}", code(toolkit))),
        );
        let mut tiers: Vec<_> = cells.iter().map(|&(tier, _)| tier).collect();
        tiers.dedup();
        if tiers.len() < Tier::ALL.len() {
            words += &format!(" at {}", listed(tiers));
        }
        let outcome = match self.hold.strength {
            Strength::ApprovalAfterRead => direction.words(
                "that follow a read no longer need approval",
                "that follow a read now need approval",
            ),
            Strength::Approval => direction.words("no longer need approval", "now need approval"),
            Strength::Denial => direction.words("are no longer denied", "are now denied"),
        };
        let exception = self.hold.unless.map_or("", |_| " (outside its `unless`)");
        format!("{words} {outcome}{exception}")
    }
}

pub(super) fn compare(old: &Policy, new: &Policy, report: &mut Report) {
    let [before, after] = [old, new].map(|policy| (&policy.file().tiers, Gates::of(policy)));
    for ((tiers, holder), (_, other), direction) in both_ways(&before, &after) {
        let excuses = other
            .all
            .iter()
            .filter_map(|it| Some((&it.setting, it.hold.unless?)));
        let excuses: HashMap<_, _> = excuses.collect();
        for gate in &holder.all {
            let matched = other.standing_in_for(gate);
            let mut cells: Vec<_> = gate.cells.difference(&matched).copied().collect();
            if gate.hold.strength == Strength::ApprovalAfterRead {
                // Where an approval is needed anyway, the loss or gain is reported there.
                cells.retain(|&(tier, category)| !tiers.approval(tier).contains(category));
            }
            if cells.is_empty() {
                continue;
            }
            let own_unless = gate.hold.unless;
            let other_unless = excuses
                .get(&gate.setting)
                .filter(|&&it| Some(it) != own_unless);
            match (other_unless, own_unless, direction) {
                (Some(_), Some(_), Direction::Looser) => {
                    report.unproven(&gate.setting, "`unless` changed")
                }
                (Some(_), Some(_), _) => {}
                (Some(_), None, _) => {
                    let message = direction.words(
                        "a new `unless` excuses some calls",
                        "`unless` is removed, so no call is excused",
                    );
                    report.add(direction, &gate.setting, message);
                }
                _ => report.add(direction, &gate.setting, gate.describe(&cells, direction)),
            }
        }
    }
}
