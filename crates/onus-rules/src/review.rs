//! What it takes to settle a REVIEW.

use std::{collections::BTreeSet, time::Duration};

use onus_json::{Fault, Node};
use serde::{Deserialize, Serialize};

use crate::{
    likeness,
    reading::{duration, flag, non_empty, text},
};

const MOST_APPROVALS: u8 = 5;
const KEYS: [&str; 3] = ["approvals", "expires_after", "reviewers"];

/// Who must approve, and how soon.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReviewTerms {
    /// How many different reviewers must approve. One rejection settles it.
    pub approvals: u8,
    /// How long they have. An approval can then be used for as long again.
    pub expires_after: Duration,
    /// Who may, unless any enrolled reviewer may.
    pub reviewers: Option<Vec<String>>,
}

/// A policy's `reviews`.
#[derive(Clone, Debug)]
pub(crate) struct Reviews {
    pub(crate) terms: ReviewTerms,
    /// Whether a REVIEW of an answer, with no action, opens a review too.
    pub(crate) answers: bool,
}

impl Reviews {
    pub(crate) fn read(policy: &Node<'_>) -> Result<Self, Fault> {
        let terms = ReviewTerms { approvals: 1, expires_after: Duration::from_hours(24), reviewers: None };
        let Some(section) = policy.optional("reviews") else { return Ok(Self { terms, answers: false }) };
        section.only_keys(&[&KEYS[..], &["answers"]].concat())?;
        Ok(Self { terms: terms.with(&section)?, answers: flag(&section, "answers")? })
    }
}

impl ReviewTerms {
    /// These terms, but for what an action's `review` says.
    pub(crate) fn amended(&self, review: &Node<'_>) -> Result<Self, Fault> {
        review.only_keys(&KEYS).and_then(|()| self.with(review))
    }

    fn with(&self, table: &Node<'_>) -> Result<Self, Fault> {
        let count = |node: Node<'_>| {
            let count = node.value().as_u64().and_then(|it| u8::try_from(it).ok());
            count
                .filter(|it| (1..=MOST_APPROVALS).contains(it))
                .ok_or_else(|| node.expected(&format!("a whole number from 1 to {MOST_APPROVALS}")))
        };
        let reviewers = table.optional("reviewers").map(|list| non_empty(&list, text)).transpose()?;
        let terms = Self {
            approvals: table.optional("approvals").map(count).transpose()?.unwrap_or(self.approvals),
            expires_after: table
                .optional("expires_after")
                .as_ref()
                .map_or(Ok(self.expires_after), duration)?,
            reviewers: reviewers.or_else(|| self.reviewers.clone()),
        };
        let people = |listed: &Vec<String>| {
            listed.iter().map(|it| likeness::bare_action(it)).collect::<BTreeSet<_>>().len()
        };
        if terms.reviewers.as_ref().is_some_and(|listed| people(listed) < terms.approvals.into()) {
            return Err(table.fault("fewer reviewers are listed than must approve"));
        }
        Ok(terms)
    }
}

/// Whether two names are one person's: they differ at most in case, spacing and the joining of their words.
pub fn is_same_name(one: &str, other: &str) -> bool {
    likeness::bare_action(one) == likeness::bare_action(other)
}
