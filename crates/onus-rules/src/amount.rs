//! The exact amounts that totals are made of.

use std::{collections::BTreeMap, fmt, str::FromStr};

use onus_json::{Fault, Node};
use serde::{Deserialize, Serialize};

/// Decimal places. They are exact, so that the order of adding cannot matter.
const PLACES: usize = 9;
const UNIT: u128 = 10u128.pow(PLACES as u32);
const LARGEST: f64 = 1e18;

/// What each total already held when a decision was made, by the id of its computed fact.
pub type Totals = BTreeMap<String, Amount>;

/// A decimal number of 0 or more. Records hold it as text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Amount(u128);

impl Amount {
    /// What is past the last place rounds up.
    pub(crate) fn read(node: &Node<'_>) -> Result<Self, Fault> {
        let fault = || node.fault("expected an amount from 0 to 1e18");
        let number =
            Some(node.number()?).filter(|number| (0.0..=LARGEST).contains(number)).ok_or_else(fault)?;
        number.abs().to_string().parse().map_err(|_| fault())
    }

    /// The sum.
    #[must_use]
    pub fn plus(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }

    /// The difference, or 0.
    #[must_use]
    pub fn minus(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl FromStr for Amount {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
        let (kept, rest) = fraction.split_at_checked(PLACES).unwrap_or((fraction, ""));
        let is_decimal =
            !whole.is_empty() && whole.bytes().chain(fraction.bytes()).all(|it| it.is_ascii_digit());
        let units = format!("{whole}{kept:0<PLACES$}").parse::<u128>().ok().filter(|_| is_decimal);
        let is_past = rest.bytes().any(|it| it != b'0');
        Ok(Self(units.ok_or("expected a decimal number")?.saturating_add(is_past.into())))
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fraction = format!(".{:0PLACES$}", self.0 % UNIT);
        write!(f, "{}{}", self.0 / UNIT, fraction.trim_end_matches('0').trim_end_matches('.'))
    }
}

impl From<Amount> for String {
    fn from(amount: Amount) -> Self {
        amount.to_string()
    }
}

impl TryFrom<String> for Amount {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}
