//! What a decision puts into a total.

use std::time::Duration;

use jiff::Timestamp;
use onus_json::Digest;
use onus_rules::{Amount, Policy, ReviewTerms, Share};
use serde::{Deserialize, Serialize};

use crate::{ProposedAction, Subject};

/// An amount that counts in an account for a time. A total is the sum of two accounts: what has been let through,
/// and what is held for reviews.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stake {
    /// The id of the total's computed fact.
    pub fact: String,
    /// It outlasts any change to the policy but one of the fact's id or window.
    pub account: Digest,
    /// For how long it counts.
    pub window: Duration,
    /// How much.
    pub amount: Amount,
}

impl Stake {
    /// One for each total that `proposal` adds to.
    pub fn all(policy: &Policy, proposal: Option<&ProposedAction>, subject: &Subject) -> Vec<Self> {
        let stake = |Share { fact, window, of, amount }| {
            let name = serde_json::json!([subject.domain_name, fact, window.as_secs(), of]);
            Self { account: Digest::of(name.to_string()), fact, window, amount }
        };
        let shares = proposal.map(|proposal| policy.shares(&proposal.with(&Default::default())));
        shares.into_iter().flatten().map(stake).collect()
    }

    /// The account in which its total holds amounts for reviews.
    pub fn held_account(&self) -> Digest {
        Digest::of([b"held", &self.account.as_bytes()[..]].concat())
    }

    /// What stands for it during a review: for as long as an approval could be given and used. Or approvals could be
    /// saved up, and used together once their amounts had left the window.
    #[must_use]
    pub fn held(&self, terms: &ReviewTerms) -> Self {
        Self {
            account: self.held_account(),
            window: self.window.max(2 * terms.expires_after),
            ..self.clone()
        }
    }

    /// When it stops counting, if it starts `now`.
    pub fn until(&self, now: Timestamp) -> Timestamp {
        now.checked_add(self.window).unwrap_or(Timestamp::MAX)
    }
}
