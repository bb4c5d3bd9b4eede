//! The exact value of a JSON number, however it is written.

use std::fmt;

/// `0.DIGITS` times ten to the `point`, with no zero at either end of the digits.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Decimal {
    negative: bool,
    digits: String,
    point: i64,
}

impl Decimal {
    /// The value of a literal that follows the JSON grammar.
    pub(crate) fn of(literal: &str) -> Self {
        let unsigned = literal.trim_start_matches('-');
        let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let written = [whole, fraction].concat();
        let significant = written.trim_start_matches('0');
        if significant.is_empty() {
            return Self::default();
        }
        let exponent: i64 = exponent.parse().unwrap_or_default();
        Self {
            negative: unsigned.len() < literal.len(),
            digits: significant.trim_end_matches('0').to_owned(),
            point: significant.len() as i64 - fraction.len() as i64 + exponent,
        }
    }

    pub(crate) fn is_whole(&self) -> bool {
        self.digits.len() as i64 <= self.point
    }
}

/// The layout of ECMAScript's `Number::toString`, for any number of digits.
impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let digits = &self.digits;
        let Some((first, rest)) = digits.split_at_checked(1) else {
            return f.write_str("0");
        };
        if self.negative {
            f.write_str("-")?;
        }
        let places = self.point.unsigned_abs() as usize;
        match self.point {
            1..=21 if self.is_whole() => write!(f, "{digits:0<places$}"),
            1..=21 => write!(f, "{}.{}", &digits[..places], &digits[places..]),
            -5..=0 => write!(f, "0.{:0<places$}{digits}", ""),
            point if rest.is_empty() => write!(f, "{first}e{:+}", point - 1),
            point => write!(f, "{first}.{rest}e{:+}", point - 1),
        }
    }
}
