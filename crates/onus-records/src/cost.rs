//! What tokens cost, in integers.

use std::{fmt, iter::Sum, str::FromStr};

use serde::{Deserialize, Serialize};

const NANOS_A_DOLLAR: u64 = 1_000_000_000;

/// An amount in billionths of a US dollar.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Money(u64);

/// The tokens of one attempt. No token is in two counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    /// Input that was neither read from the provider's cache nor written to it.
    pub input: u32,
    /// Input that was read from the cache.
    pub cache_read: u32,
    /// Input that was written to the cache.
    pub cache_write: u32,
    /// Input that was written to the cache for an hour, which costs more.
    #[serde(default, skip_serializing_if = "is_default")]
    pub cache_write_1h: u32,
    /// Output, reasoning included.
    pub output: u32,
    /// The provider gave no final count, so this is the gateway's guess. Only `onus-failover/1` guessed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub estimated: bool,
}

/// How much more than an attempt's `usage` the provider may charge for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Uncounted {
    /// It gave no final count, and the tokens are at most these in all.
    AtMost {
        /// Cached or not.
        input: u32,
        /// Reasoning included.
        output: u32,
    },
    /// Nothing bounds it: the request had no limit, or used a tool or a model that the route has no price for.
    Unbounded,
}

/// What is known of a cost.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cost {
    /// It is no less.
    pub at_least: Money,
    /// It is no more, where that can be said.
    pub at_most: Option<Money>,
}

impl Cost {
    /// No cost.
    pub const NOTHING: Self = Self { at_least: Money(0), at_most: Some(Money(0)) };

    /// The cost, if its bounds meet.
    pub fn exact(self) -> Option<Money> {
        self.at_most.filter(|most| *most == self.at_least)
    }

    /// The bounds, unless they meet.
    pub fn bounds(self) -> Option<Self> {
        self.exact().is_none().then_some(self)
    }
}

impl Sum for Cost {
    fn sum<I: Iterator<Item = Self>>(costs: I) -> Self {
        costs.fold(Self::NOTHING, |sum, cost| Self {
            at_least: sum.at_least.plus(cost.at_least),
            at_most: sum.at_most.zip(cost.at_most).map(|(sum, most)| sum.plus(most)),
        })
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Money {
    /// The largest integer that a record can hold: a little over nine million dollars.
    const MAX: Self = Self((1 << 53) - 1);

    /// What so many tokens cost at so many dollars a million, all together and rounded up.
    pub fn of_tokens(priced: &[(u32, f64)]) -> Self {
        let for_a_million = |dollars: f64| u128::from((dollars * NANOS_A_DOLLAR as f64).round() as u64);
        let total: u128 =
            priced.iter().map(|&(tokens, price)| u128::from(tokens) * for_a_million(price)).sum();
        Self(total.div_ceil(1_000_000).min(Self::MAX.0.into()) as u64)
    }

    /// The amount for display. Nothing is computed from this.
    pub fn dollars(self) -> f64 {
        self.0 as f64 / NANOS_A_DOLLAR as f64
    }

    /// The sum, or the largest amount.
    #[must_use]
    pub fn plus(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0)).min(Self::MAX)
    }

    /// The difference, or nothing.
    #[must_use]
    pub fn minus(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl Sum for Money {
    fn sum<I: Iterator<Item = Self>>(amounts: I) -> Self {
        amounts.fold(Self::default(), Self::plus)
    }
}

/// Reads dollars, such as `12.50`, exactly.
impl FromStr for Money {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
        let is_plain = fraction.len() <= 9 && text.contains(|c: char| c.is_ascii_digit());
        let nanos = format!("0{whole}{fraction:0<9}").parse().ok().map(Self);
        nanos
            .filter(|&amount| is_plain && amount <= Self::MAX)
            .ok_or("expected US dollars, such as 12.50: at most nine million, to at most nine places")
    }
}

/// Writes dollars exactly, with no unit.
impl fmt::Display for Money {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let exact = format!("{}.{:09}", self.0 / NANOS_A_DOLLAR, self.0 % NANOS_A_DOLLAR);
        f.write_str(exact.trim_end_matches('0').trim_end_matches('.'))
    }
}

impl Usage {
    /// All the input, cached or not.
    pub fn total_input(&self) -> u64 {
        [self.input, self.cache_read, self.cache_write, self.cache_write_1h].map(u64::from).iter().sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dollars_are_read_and_written_exactly() {
        for (text, nanos) in
            [("0", 0), ("100", 100 * NANOS_A_DOLLAR), ("0.1", 100_000_000), ("0.000000001", 1)]
        {
            assert_eq!(text.parse(), Ok(Money(nanos)));
            assert_eq!(Money(nanos).to_string(), text);
        }
        for text in ["", ".", "-1", "+1", "1e3", "1,5", "$5", "0.0000000001", "9007200", "1.2.3"] {
            assert!(text.parse::<Money>().is_err(), "{text}");
        }
    }
}
