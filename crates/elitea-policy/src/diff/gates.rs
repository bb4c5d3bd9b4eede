//! Approvals and denials. All four sources of them are brought to one form, so that one can stand
//! in for another.

use serde_json::Value;

use super::Direction;
use super::report::{Report, both_ways, code, listed};
use crate::approval::{Mode, RuleEffect, RuleSpec};
use crate::tools::{Categories, Category, MatchKey, Tool};
use crate::{Policy, Tier};

/// A set of calls, and what happens to them.
pub(super) struct Gate<'a> {
    setting: String,
    rule: Option<&'a RuleSpec>,
    pub(super) toolkit: Option<(&'a str, MatchKey)>,
    pub(super) tool: Option<(&'a str, MatchKey)>,
    categories: Categories,
    pub(super) tiers: Vec<Tier>,
    only_after_read: bool,
}

impl<'a> Gate<'a> {
    pub(super) fn all(policy: &'a Policy) -> Vec<Self> {
        let file = policy.file();
        let mut gates = Vec::new();
        for tier in Tier::ALL {
            let at_tier = |key, categories, only_after_read| Self {
                categories,
                tiers: vec![tier],
                only_after_read,
                ..Self::on(format!("tiers.{tier}.{key}"), None, None)
            };
            gates.push(at_tier("approval", file.tiers.approval(tier), false));
            if file.tiers.read_then_act(tier) {
                gates.push(at_tier("read_then_act", Categories::IRREVERSIBLE, true));
            }
        }
        for (toolkit, tools) in &file.sensitive_tools {
            let setting = || format!("sensitive_tools.{toolkit}");
            gates.extend(
                tools
                    .iter()
                    .map(|tool| Self::on(setting(), Some(toolkit), Some(tool))),
            );
        }
        let enforced = file.rules.iter().filter(|rule| rule.mode == Mode::Enforce);
        gates.extend(enforced.map(Self::of_rule));
        gates
    }

    fn on(setting: String, toolkit: Option<&'a str>, tool: Option<&'a str>) -> Self {
        Self {
            setting,
            rule: None,
            toolkit: toolkit
                .filter(|name| *name != "*")
                .map(|name| (name, MatchKey::of_toolkit(name))),
            tool: tool.map(|name| (name, MatchKey::new(name))),
            categories: Category::ALL.into_iter().collect(),
            tiers: Tier::ALL.to_vec(),
            only_after_read: false,
        }
    }

    fn of_rule(rule: &'a RuleSpec) -> Self {
        let matches = &rule.matches;
        let any = Self::on(
            format!("rules.{}", rule.name),
            matches.toolkit.as_deref(),
            matches.tool.as_deref(),
        );
        Self {
            rule: Some(rule),
            categories: matches
                .categories
                .as_ref()
                .map_or(any.categories, |listed| listed.iter().copied().collect()),
            tiers: Tier::ALL
                .into_iter()
                .filter(|tier| {
                    matches
                        .tiers
                        .as_ref()
                        .is_none_or(|listed| listed.contains(tier))
                })
                .collect(),
            ..any
        }
    }

    fn effect(&self) -> RuleEffect {
        self.rule
            .map_or(RuleEffect::RequireApproval, |rule| rule.effect)
    }

    fn unless(&self) -> Option<&Value> {
        self.rule?.unless.as_ref()
    }

    pub(super) fn has_every_category(&self) -> bool {
        Category::ALL
            .into_iter()
            .all(|category| self.categories.contains(category))
    }

    pub(super) fn matches(&self, tool: &Tool<'_>) -> bool {
        self.categories.intersects(tool.acts_as())
            && self.tool.as_ref().is_none_or(|(_, key)| tool.is_named(key))
            && self.toolkit.as_ref().is_none_or(|(_, key)| tool.is_in(key))
    }

    /// Whether a call that both match fares no better here than under `other`.
    pub(super) fn is_as_strict_as(&self, other: &Self) -> bool {
        self.effect() >= other.effect()
            && (other.only_after_read || !self.only_after_read)
            && self.unless().is_none_or(|own| Some(own) == other.unless())
    }

    fn names_all_of(&self, other: &Self) -> bool {
        let covers = |wide: &Option<(&str, MatchKey)>, narrow: &Option<(&str, MatchKey)>| {
            wide.as_ref()
                .is_none_or(|(_, wide)| narrow.as_ref().is_some_and(|(_, key)| key == wide))
        };
        covers(&self.toolkit, &other.toolkit) && covers(&self.tool, &other.tool)
    }

    /// The tiers and categories at which none of `others` does this gate's work.
    fn uncovered(&self, others: &[Self]) -> Vec<(Tier, Category)> {
        let stand_ins = others
            .iter()
            .filter(|other| other.names_all_of(self) && other.is_as_strict_as(self));
        let stand_ins: Vec<_> = stand_ins.collect();
        let cells = self
            .tiers
            .iter()
            .flat_map(|&tier| self.categories.iter().map(move |category| (tier, category)));
        cells
            .filter(|(tier, category)| {
                !stand_ins
                    .iter()
                    .any(|other| other.tiers.contains(tier) && other.categories.contains(*category))
            })
            .collect()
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
        if self.only_after_read {
            words += " that follow a read";
        }
        let outcome = match self.effect() {
            RuleEffect::RequireApproval => {
                direction.words("no longer need approval", "now need approval")
            }
            RuleEffect::Deny => direction.words("are no longer denied", "are now denied"),
        };
        let exception = self.unless().map_or("", |_| " (outside its `unless`)");
        format!("{words} {outcome}{exception}")
    }
}

/// The setting of a gate that holds calls at the tier `from`, and has no match at the tier `to`.
pub(super) fn lost_between(policy: &Policy, from: Tier, to: Tier) -> Option<String> {
    let all = Gate::all(policy);
    Gate::all(policy)
        .into_iter()
        .filter(|gate| gate.tiers.contains(&from) && !gate.tiers.contains(&to))
        .map(|gate| Gate {
            tiers: vec![to],
            ..gate
        })
        .find(|moved| !moved.uncovered(&all).is_empty())
        .map(|lost| lost.setting)
}

pub(super) fn compare(old: &Policy, new: &Policy, report: &mut Report) {
    let gates = [old, new].map(Gate::all);
    let [old_gates, new_gates] = &gates;
    for (holder, other, direction) in both_ways(old_gates, new_gates) {
        for gate in holder {
            let mut cells = gate.uncovered(other);
            // Where an approval is needed anyway, the loss or gain is reported there.
            cells.retain(|&(tier, category)| {
                let policy = if direction == Direction::Looser {
                    old
                } else {
                    new
                };
                !(gate.only_after_read && policy.file().tiers.approval(tier).contains(category))
            });
            if cells.is_empty() {
                continue;
            }
            let same_rule = other
                .iter()
                .find(|twin| twin.rule.is_some() && twin.setting == gate.setting);
            let other_unless = same_rule
                .and_then(Gate::unless)
                .filter(|&unless| Some(unless) != gate.unless());
            match (other_unless, gate.unless(), direction) {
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
