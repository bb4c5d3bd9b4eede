//! Exact amounts of money.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use rust_decimal::prelude::ToPrimitive;
use rust_decimal::{Decimal, RoundingStrategy};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::Refusal;

const DECIMALS: u32 = 9;
const NANOS_PER_DOLLAR: u64 = 10u64.pow(DECIMALS);

/// An amount of US dollars, counted in whole billionths.
///
/// It reads a JSON number or a decimal string. It writes a number when that reads back exactly,
/// which holds for every amount under a million dollars, and a string otherwise.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Money(u64);

/// A value that is not an amount of money.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("an amount of money must be a number of US dollars from 0 to 18 billion")]
pub struct MoneyError(());

impl Refusal for MoneyError {
    fn code(&self) -> &'static str {
        "AMOUNT_INVALID"
    }
}

impl Money {
    /// No money.
    pub const ZERO: Self = Self(0);

    /// An amount in billionths of a dollar.
    pub const fn from_nanos(nanos: u64) -> Self {
        Self(nanos)
    }

    /// An amount in whole dollars.
    pub const fn from_dollars(dollars: u32) -> Self {
        Self(dollars as u64 * NANOS_PER_DOLLAR)
    }

    /// The amount that a float is written as, so `0.1` is exactly ten cents. Noise past the
    /// ninth decimal, as in `0.1 + 0.2`, is rounded off.
    pub fn from_f64(dollars: f64) -> Result<Self, MoneyError> {
        dollars.to_string().parse()
    }

    /// The amount in billionths of a dollar.
    pub const fn nanos(self) -> u64 {
        self.0
    }

    /// The nearest float, for display only.
    pub(crate) fn to_f64(self) -> f64 {
        self.0 as f64 / NANOS_PER_DOLLAR as f64
    }

    /// The sum, stopping at the largest amount.
    #[must_use]
    pub const fn saturating_add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }

    /// The difference, stopping at zero.
    #[must_use]
    pub const fn saturating_sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl FromStr for Money {
    type Err = MoneyError;

    fn from_str(text: &str) -> Result<Self, MoneyError> {
        let dollars = Decimal::from_str(text)
            .or_else(|_| Decimal::from_scientific(text))
            .map_err(|_| MoneyError(()))?;
        if dollars < Decimal::ZERO {
            return Err(MoneyError(()));
        }
        dollars
            .round_dp_with_strategy(DECIMALS, RoundingStrategy::MidpointAwayFromZero)
            .checked_mul(NANOS_PER_DOLLAR.into())
            .and_then(|nanos| nanos.abs().to_u64())
            // Zero turns a cap off, so no positive amount may round to it.
            .map(|nanos| Self(nanos.max((!dollars.is_zero()).into())))
            .ok_or(MoneyError(()))
    }
}

impl fmt::Display for Money {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let dollars = Decimal::from_i128_with_scale(self.0.into(), DECIMALS);
        dollars.normalize().fmt(f)
    }
}

impl Serialize for Money {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        const EXACT_IN_A_FLOAT: u64 = 10u64.pow(f64::DIGITS);
        if self.0.is_multiple_of(NANOS_PER_DOLLAR) {
            serializer.serialize_u64(self.0 / NANOS_PER_DOLLAR)
        } else if self.0 < EXACT_IN_A_FLOAT {
            serializer.serialize_f64(self.to_f64())
        } else {
            serializer.collect_str(self)
        }
    }
}

impl<'de> Deserialize<'de> for Money {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match serde_json::Value::deserialize(deserializer)? {
            serde_json::Value::Number(number) => number.to_string().parse(),
            serde_json::Value::String(text) => text.parse(),
            _ => Err(MoneyError(())),
        }
        .map_err(de::Error::custom)
    }
}

impl JsonSchema for Money {
    fn schema_name() -> Cow<'static, str> {
        "Money".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"description": "US dollars.", "type": "number", "minimum": 0})
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ten_dimes_make_a_dollar() {
        let dime = Money::from_f64(0.1).unwrap();
        let total = (0..10).fold(Money::ZERO, |sum, _| sum.saturating_add(dime));
        assert_eq!(total, Money::from_dollars(1));
        assert_eq!(Money::from_f64(0.1 + 0.2).unwrap().to_string(), "0.3");
    }

    #[test]
    fn negative_and_non_finite_amounts_are_errors() {
        for bad in [-1.0, -1e-12, f64::NAN, f64::INFINITY, 1e11, 1e300] {
            assert!(Money::from_f64(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn json_keeps_every_amount_exact() {
        for nanos in [0, 1, 75, 123_456_789, 999_999_999_999_999, u64::MAX] {
            let json = serde_json::to_string(&Money(nanos)).unwrap();
            assert_eq!(serde_json::from_str::<Money>(&json).unwrap(), Money(nanos));
        }
    }
}
