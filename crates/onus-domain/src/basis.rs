//! What a domain and a deployment both decide under, whatever finds their claims.

use std::{path::PathBuf, sync::Arc};

use onus_json::Fault;
use onus_masking::{Addresses, Masker};
use onus_records::{Input, InputKind, Question, Subject};
use onus_rules::{Policy, Totals};
use serde::{Deserialize, Serialize};

use crate::{
    Action, DomainError, MAX_QUESTION_BYTES, MAX_SOURCE_BYTES, MAX_TEXT_BYTES, Submission, submission::within,
};

/// A policy, with what records call it and its domain.
#[derive(Debug)]
pub struct Basis {
    /// What the instance calls the domain and its policy.
    pub subject: Subject,
    /// Where it came from.
    pub origin: Origin,
    /// The personal data of its sources, by which a claim's is numbered.
    pub addresses: Addresses,
    policy: Arc<Policy>,
    policy_input: Arc<Input>,
}

/// How to load a domain again, for a replay. It is stored beside each package and never exported.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Origin {
    /// Its folder, unless it is stored.
    pub folder: Option<PathBuf>,
    /// A reader that was named in place of the domain's.
    pub reader: Option<String>,
    /// A stored domain's id.
    pub domain: Option<u64>,
    /// A deployment's id.
    pub deployment: Option<u64>,
}

impl Basis {
    /// One with no name yet.
    pub fn new(origin: Origin, policy: Policy) -> Result<Self, Fault> {
        let policy_input = Arc::new(Input::new(InputKind::Policy, policy.hash(), policy.document())?);
        Ok(Self {
            subject: Subject::default(),
            origin,
            addresses: Addresses::default(),
            policy: Arc::new(policy),
            policy_input,
        })
    }

    /// Its policy.
    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    /// The same, for work that outlives this borrow.
    pub fn shared_policy(&self) -> Arc<Policy> {
        Arc::clone(&self.policy)
    }

    /// The record that loads that policy.
    pub fn policy_input(&self) -> Arc<Input> {
        Arc::clone(&self.policy_input)
    }

    /// Masks a request. What comes of this is both what is decided and what is recorded.
    pub fn question(
        &self,
        submission: &Submission,
        action: Option<&Action>,
        masker: &Masker,
    ) -> Result<Question, DomainError> {
        let Submission { text, question, sources, expectations } = submission;
        let source_bytes = sources.iter().flatten().map(|source| source.name.len() + source.text.len());
        within("the text", text.len(), MAX_TEXT_BYTES)?;
        within("the question", question.as_ref().map_or(0, String::len), MAX_QUESTION_BYTES)?;
        within("the sources' text", source_bytes.sum(), MAX_SOURCE_BYTES)?;
        within(
            "the expectations' text",
            expectations.iter().map(|it| it.claim().len()).sum(),
            MAX_TEXT_BYTES,
        )?;
        let mut own = Addresses::default();
        let sources = sources.as_ref().map(|all| all.iter().map(|it| it.masked(masker, &mut own)).collect());
        let addresses = if sources.is_some() { &own } else { &self.addresses };
        Ok(Question {
            text: masker.claim(text, addresses),
            question: question.as_deref().map(|question| masker.claim(question, addresses)),
            sources: sources.transpose()?,
            expectations: expectations.iter().map(|it| masker.value(it)).collect::<Result<_, _>>()?,
            replay_of: None,
            stated_identity: None,
            actor_standing: action.and_then(|action| action.actor.as_ref().map(|_| action.actor_standing)),
            totals: Totals::new(),
            proposal: action.map(|action| action.masked(masker, &self.policy)).transpose()?,
            subject: self.subject.clone(),
        })
    }
}
