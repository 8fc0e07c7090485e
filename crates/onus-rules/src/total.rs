//! Totals over a window of time. The policy says what a decision adds, and is told what the window already holds.

use std::time::Duration;

use onus_json::{Fault, Node};
use serde_json::Value;

use crate::{
    Amount, Proposal, Version, holds_mask,
    input::Input,
    likeness,
    reading::{duration, flag},
};

/// What a decision adds to one total, unless it is denied.
#[derive(Clone, Debug, PartialEq, Eq)]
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
