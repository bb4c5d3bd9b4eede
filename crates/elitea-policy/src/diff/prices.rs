//! Prices. A lower one lets more happen under the same spend limit.

use std::collections::{BTreeMap, BTreeSet};

use super::Direction;
use super::report::Report;
use crate::prices::ModelPrice;
use crate::tools::MatchKey;
use crate::{Money, Policy, Tier};

pub(super) fn compare(old: &Policy, new: &Policy, report: &mut Report) {
    let models = [old, new]
        .into_iter()
        .flat_map(|policy| policy.file().prices.models.keys());
    let tiers = Tier::ALL.map(|tier| old.file().tiers.get(tier));
    let is_capped = tiers
        .iter()
        .any(|tier| tier.run_caps.max_spend > Money::ZERO);
    let is_watched = tiers
        .iter()
        .any(|tier| tier.circuit_breaker.spend_per_hour_usd > Money::ZERO);
    for model in BTreeSet::from_iter(models.map(|model| model.to_ascii_lowercase())) {
        let setting = format!("prices.models.{model}");
        let (direction, message) = match (old.model_price(&model), new.model_price(&model)) {
            (Some(before), Some(after)) => {
                for ((key, before), (_, after)) in rates(before).into_iter().zip(rates(after)) {
                    compare_price(&format!("{setting}.{key}"), before, after, report);
                }
                continue;
            }
            (None, _) if is_capped => (
                Direction::Looser,
                "now priced, so a spend cap no longer refuses it",
            ),
            (None, _) => (Direction::Neutral, "now priced"),
            _ if is_watched => (
                Direction::Looser,
                "no longer priced, so the breaker sees no spend on it",
            ),
            _ => (
                Direction::Tighter,
                "no longer priced, so a spend cap refuses it",
            ),
        };
        report.add(direction, &setting, message);
    }

    let mut tools: BTreeMap<_, (String, [Money; 2])> = BTreeMap::new();
    for (is_new, policy) in [(false, old), (true, new)] {
        for (toolkit, priced) in &policy.file().prices.tools {
            for (tool, &price) in priced {
                let entry = tools.entry((MatchKey::of_toolkit(toolkit), MatchKey::new(tool)));
                let (setting, [before, after]) = entry.or_default();
                *setting = format!("prices.tools.{toolkit}.{tool}");
                let highest = if is_new { after } else { before };
                *highest = price.max(*highest);
            }
        }
    }
    for (setting, [before, after]) in tools.into_values() {
        compare_price(&setting, before, after, report);
    }
}

fn compare_price(setting: &str, old: Money, new: Money, report: &mut Report) {
    if old != new {
        let direction = Direction::of(new < old);
        let (way, amount) = (
            direction.words("lowered", "raised"),
            direction.words("more", "less"),
        );
        let message = format!("{way} from {old} to {new}, so a spend limit allows {amount}");
        report.add(direction, setting, message);
    }
}

fn rates(price: &ModelPrice) -> [(&'static str, Money); 4] {
    let ModelPrice {
        input_per_million,
        cached_input_per_million,
        cache_write_per_million,
        output_per_million,
    } = *price;
    [
        ("input_per_million", input_per_million),
        (
            "cached_input_per_million",
            cached_input_per_million.unwrap_or(input_per_million),
        ),
        (
            "cache_write_per_million",
            cache_write_per_million.unwrap_or(input_per_million),
        ),
        ("output_per_million", output_per_million),
    ]
}
