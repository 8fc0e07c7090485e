//! Totals over a window of time. The policy says what a decision adds, and is told what the window already holds.

use std::{collections::BTreeMap, fmt, str::FromStr, time::Duration};

use onus_json::{Fault, Node};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    Proposal, Version, holds_mask,
    input::Input,
    likeness,
    reading::{duration, flag},
};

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

/// What a decision adds to one total, unless it is denied.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Share {
    /// The computed fact's id.
    pub fact: String,
    /// For how long it counts.
    pub window: Duration,
    /// Whose total it is: the actor and the value of `per`, where the fact has them, without their form.
    pub of: [Option<String>; 2],
    /// How much.
    pub amount: Amount,
}

/// The keys that only a `total.at_most` has.
#[derive(Clone, Debug)]
pub(crate) struct Window {
    length: Duration,
    per: Option<Input>,
    per_actor: bool,
}

impl Window {
    pub(crate) const KEYS: [&str; 3] = ["window", "per", "per_actor"];

    pub(crate) fn read(fact: &Node<'_>, version: Version) -> Result<Self, Fault> {
        let per = fact.optional("per").map(|node| match Input::read(&node, false, version)? {
            many if many.is_many() => Err(node.fault("this must name one value")),
            one => Ok(one),
        });
        Ok(Self {
            length: duration(&fact.required("window")?)?,
            per: per.transpose()?,
            per_actor: flag(fact, "per_actor")?,
        })
    }

    /// What `amounts` add, and to whose total.
    pub(crate) fn share(
        &self,
        fact: &str,
        amounts: &[Node<'_>],
        proposal: &Proposal<'_>,
    ) -> Result<Share, Fault> {
        let amount = amounts
            .iter()
            .try_fold(Amount::default(), |sum, it| Ok::<_, Fault>(sum.plus(Amount::read(it)?)))?;
        let owner = |node: &Node<'_>| match node.value() {
            Value::String(text) if holds_mask(text) => Err(node.fault("the value was masked")),
            Value::String(text) => Ok(likeness::bare(text)),
            Value::Number(_) => Ok(node.number()?.to_string()),
            _ => Err(node.expected("a string or a number")),
        };
        let per = self.per.as_ref().map(|per| per.find(&proposal.facts())).transpose()?;
        let per = per.iter().flatten().next().map(owner).transpose()?;
        let actor = self.per_actor.then(|| likeness::bare(proposal.actor.unwrap_or_default()));
        Ok(Share { fact: fact.to_owned(), window: self.length, of: [actor, per], amount })
    }
}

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
