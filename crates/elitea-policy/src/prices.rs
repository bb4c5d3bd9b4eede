//! What models and metered tools cost.

use std::collections::BTreeMap;

use foldhash::HashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::caps::RunCaps;
use crate::tools::{MatchKey, Tool, ToolIndex, check_key};
use crate::{Money, Policy, PolicyError, SettingError};

/// The policy's price list, in US dollars.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Prices {
    /// By model name, in any case. Under a spend cap, a model with no price is refused.
    pub models: BTreeMap<String, ModelPrice>,
    /// By toolkit name or type, then by tool: the price of one call.
    pub tools: BTreeMap<String, BTreeMap<String, Money>>,
}

/// The price of a million tokens.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ModelPrice {
    /// Input tokens.
    pub input_per_million: Money,
    /// Input tokens that the provider read from its cache. The input price, if not given.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cached_input_per_million: Option<Money>,
    /// Input tokens that the provider wrote to its cache. The input price, if not given.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cache_write_per_million: Option<Money>,
    /// Output tokens.
    pub output_per_million: Money,
}

/// The tokens of one model call.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Usage {
    /// All input tokens, cached ones included.
    pub input_tokens: u64,
    /// How many of them came from the provider's cache.
    pub cached_input_tokens: u64,
    /// How many of them were written to the provider's cache.
    pub cache_write_tokens: u64,
    /// Output tokens, reasoning included.
    pub output_tokens: u64,
}

impl ModelPrice {
    /// What `usage` costs, rounded up to a billionth of a dollar.
    pub fn cost(&self, usage: &Usage) -> Money {
        let (cached, written) = (usage.cached_input_tokens, usage.cache_write_tokens);
        // A total below its parts was counted without them, as Anthropic does.
        let fresh = usage
            .input_tokens
            .checked_sub(cached.saturating_add(written));
        let input = self.input_per_million;
        let total = [
            (fresh.unwrap_or(usage.input_tokens), input),
            (cached, self.cached_input_per_million.unwrap_or(input)),
            (written, self.cache_write_per_million.unwrap_or(input)),
            (usage.output_tokens, self.output_per_million),
        ]
        .into_iter()
        .map(|(tokens, price)| u128::from(tokens) * u128::from(price.nanos()))
        .fold(0, u128::saturating_add);
        Money::from_nanos(total.div_ceil(1_000_000).try_into().unwrap_or(u64::MAX))
    }
}

#[derive(Debug)]
pub(crate) struct PriceList {
    models: HashMap<String, ModelPrice>,
    tools: ToolIndex<Money>,
}

impl PriceList {
    pub(crate) fn compile(prices: &Prices) -> Result<Self, SettingError> {
        let mut models = HashMap::default();
        for (model, &price) in &prices.models {
            if models.insert(model.to_ascii_lowercase(), price).is_some() {
                let problem = "this model already has a price; case makes no difference";
                return Err(SettingError::of_key(model, problem).under("models"));
            }
        }
        let mut tools = ToolIndex::default();
        for (toolkit, priced) in &prices.tools {
            check_key(toolkit).map_err(|error| error.under("tools"))?;
            for (tool, &price) in priced {
                check_key(tool).map_err(|error| error.under(toolkit.as_str()).under("tools"))?;
                let highest = tools.slot(
                    Some(MatchKey::of_toolkit(toolkit)),
                    Some(MatchKey::new(tool)),
                );
                *highest = price.max(*highest);
            }
        }
        Ok(Self { models, tools })
    }
}

impl Policy {
    /// The price of a model, if the policy gives one.
    pub fn model_price(&self, model: &str) -> Option<&ModelPrice> {
        let models = &self.price_list().models;
        models
            .get(model)
            .or_else(|| models.get(&model.to_ascii_lowercase()))
    }

    /// What any call of a model must be able to spend under these caps. No call of a paid model is
    /// free, so a budget that is exactly spent admits none.
    ///
    /// # Errors
    /// `MODEL_NOT_PRICED` under a spend cap, which could not count the call.
    pub(crate) fn least_model_cost(
        &self,
        caps: &RunCaps,
        model: &str,
    ) -> Result<Money, PolicyError> {
        if caps.max_spend == Money::ZERO {
            return Ok(Money::ZERO);
        }
        let price = self.model_price(model).ok_or_else(|| {
            let model = model.escape_debug();
            let message = format!(
                "the run has a spend cap, and the model `{model}` has no price; \
                 add it under `prices.models`"
            );
            PolicyError::new("MODEL_NOT_PRICED", message)
        })?;
        let is_paid = price.input_per_million.max(price.output_per_million) > Money::ZERO;
        Ok(Money::from_nanos(is_paid.into()))
    }

    /// The price of one call of a tool: the highest that matches, else nothing.
    pub fn tool_price(&self, tool: &Tool<'_>) -> Money {
        let prices = self.price_list().tools.matching(tool);
        prices.max().copied().unwrap_or_default()
    }
}
