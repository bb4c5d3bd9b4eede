//! Numbers that rounding could carry across a bound.
//!
//! The validator compares floats. Rounding keeps order, so its answer is exact unless a number
//! rounds onto the very float of a bound that it differs from. Those numbers are refused.

use serde_json::Value;

use super::instance::Number;
use super::{Mismatch, walk};
use crate::json::{Decimal, Document};

const KEYWORDS: [&str; 6] = [
    "const",
    "enum",
    "maximum",
    "minimum",
    "exclusiveMaximum",
    "exclusiveMinimum",
];

#[derive(Default)]
pub(super) struct Bounds {
    limits: Vec<Limit>,
    has_multiple_of: bool,
}

struct Limit {
    keyword: &'static str,
    float: f64,
    exact: Decimal,
}

impl Bounds {
    pub(super) fn of(schema: &Value) -> Self {
        let mut bounds = Self::default();
        walk::descendants(schema).for_each(|value| bounds.collect(value));
        bounds
    }

    fn collect(&mut self, value: &Value) {
        self.has_multiple_of |= value.get("multipleOf").is_some_and(Value::is_number);
        for keyword in KEYWORDS {
            let Some(given) = value.get(keyword) else {
                continue;
            };
            let listed = given
                .as_array()
                .map_or(std::slice::from_ref(given), Vec::as_slice);
            self.limits.extend(listed.iter().filter_map(|limit| {
                Some(Limit {
                    keyword,
                    float: limit.as_f64()?,
                    exact: Decimal::of(&limit.to_string()),
                })
            }));
        }
    }

    pub(super) fn undecidable(&self, document: &Document<'_>) -> Option<Mismatch> {
        if self.limits.is_empty() && !self.has_multiple_of {
            return None;
        }
        document.long_numbers().find_map(|node| {
            let keyword = self.undecidable_keyword(Number::of(node)?)?;
            Some(Mismatch {
                keyword: keyword.to_owned(),
                pointer: node.pointer(),
                problem: format!("the number has too many digits to check against `{keyword}`"),
            })
        })
    }

    fn undecidable_keyword(&self, number: Number<'_>) -> Option<&'static str> {
        let rounded = number.rounded();
        let float = rounded.as_f64().filter(|_| rounded.is_f64())?;
        let mut touched = self.limits.iter().filter(|limit| limit.float == float);
        if let Some(limit) = touched.find(|limit| limit.exact != number.exact()) {
            return Some(limit.keyword);
        }
        let loses_digits = || Decimal::of(&rounded.to_string()) != number.exact();
        (self.has_multiple_of && loses_digits()).then_some("multipleOf")
    }
}
