//! Reviewers, and what they sign.

use std::fmt;

use ed25519_dalek::{Signature, VerifyingKey};
use onus_json::{Digest, Fault, Members, chain_form};
use onus_rules::is_same_name;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{AdminAction, Principal, ReviewerKey};

/// Someone who may settle reviews.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Reviewer {
    /// What policies and records call them.
    pub name: String,
    /// What they sign with. One who was removed has none.
    pub keys: Vec<ReviewerKey>,
    /// The tokens and the local user of the same name, whose requests are this person's own.
    #[schema(value_type = Vec<String>)]
    pub callers: Vec<Principal>,
}

/// Every reviewer, as the `admin_action` records so far leave them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Roster(Vec<Reviewer>);

/// What a reviewer makes of a review.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Opinion {
    /// Whether it may go ahead.
    pub outcome: ReviewOutcome,
    /// Why. It is recorded as it was signed, so one that masking would change is refused.
    pub reason: String,
    /// Their verdict on any of its claims.
    #[serde(default)]
    pub claims: Vec<Label>,
}

/// A reviewer's answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ReviewOutcome {
    /// It may go ahead.
    Approved,
    /// It may not.
    Rejected,
}

/// A reviewer's verdict on one claim.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Label {
    /// Its place among the verdict's claims, from 0.
    pub claim: usize,
    /// Whether the sources support it.
    pub supported: bool,
}

/// An opinion that only the holder of a key could have given.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct SignedOpinion {
    /// The opinion.
    #[serde(flatten)]
    pub opinion: Opinion,
    /// The enrolled key.
    pub public_key: ReviewerKey,
    /// Its Ed25519 signature of the statement, in hex.
    pub signature: String,
}

impl Opinion {
    /// What a reviewer signs: RFC 8785 JSON. The hash of the `verdict` stands for its request, and for its chain.
    pub fn statement(&self, verdict: Digest) -> Result<String, Fault> {
        Ok(chain_form(&self.and("format", "onus-review/1").and("verdict", verdict))?)
    }
}

impl SignedOpinion {
    /// Whether its key signed it, of the verdict with this hash.
    pub fn is_of(&self, verdict: Digest) -> bool {
        let verified = || {
            let signature = Signature::from_slice(&hex::decode(&self.signature).ok()?).ok()?;
            let key = VerifyingKey::from_bytes(&self.public_key.0).ok()?;
            key.verify_strict(self.opinion.statement(verdict).ok()?.as_bytes(), &signature).ok()
        };
        verified().is_some()
    }
}

impl Roster {
    /// In the order of their enrolment.
    pub fn reviewers(&self) -> &[Reviewer] {
        &self.0
    }

    /// The one with this name, in any form.
    pub fn named(&self, name: &str) -> Option<&Reviewer> {
        self.0.iter().find(|reviewer| is_same_name(&reviewer.name, name))
    }

    /// The first who has this key.
    pub fn holder_of(&self, key: ReviewerKey) -> Option<&Reviewer> {
        self.0.iter().find(|reviewer| reviewer.keys.contains(&key))
    }

    /// Takes in what an administrator did.
    pub fn apply(&mut self, action: &AdminAction) {
        match action {
            AdminAction::ReviewerAdd { reviewer, public_key, callers } => {
                if self.named(reviewer).is_none() {
                    self.0.push(Reviewer { name: reviewer.clone(), keys: Vec::new(), callers: Vec::new() });
                }
                self.change(reviewer, |it| {
                    it.keys.push(*public_key);
                    it.callers.extend(callers);
                });
            }
            AdminAction::ReviewerRemove { reviewer, public_keys } => {
                self.change(reviewer, |it| it.keys.retain(|key| !public_keys.contains(key)));
            }
            AdminAction::TokenCreate { reviewer: Some(reviewer), binding, .. } => {
                self.change(reviewer, |it| it.callers.push(binding.principal));
            }
            _ => {}
        }
    }

    fn change(&mut self, name: &str, change: impl FnMut(&mut Reviewer)) {
        self.0.iter_mut().filter(|reviewer| is_same_name(&reviewer.name, name)).for_each(change);
    }
}

impl fmt::Display for ReviewOutcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
