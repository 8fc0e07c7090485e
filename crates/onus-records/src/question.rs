//! The `request` of a verdict on claims. All of a user's text in it is masked.

use onus_claims::{Answer, KnowledgeBase, Source, SourceError, Vocabulary};
use onus_json::Digest;
use onus_masking::Masked;
use onus_rules::{Proposal, Totals};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Expectation, Original};

/// The part of a verdict's `request` from which everything else in the verdict follows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Question {
    /// Whose claims are checked.
    pub text: Masked<String>,
    /// What it replies to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub question: Option<Masked<String>>,
    /// In place of a domain's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sources: Option<Vec<Passage>>,
    /// What the claims should receive.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub expectations: Vec<Masked<Expectation>>,
    /// The package that it replays.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replay_of: Option<Original>,
    /// The substrate identity that a deployment stated in its answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stated_identity: Option<Digest>,
    /// Where there is an actor. Records of `onus-rules/1` do not say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub actor_standing: Option<ActorStanding>,
    /// What the action's totals held before it.
    #[serde(default, skip_serializing_if = "Totals::is_empty")]
    pub totals: Totals,
    /// What makes it a decision on an action.
    #[serde(flatten)]
    pub proposal: Option<ProposedAction>,
    /// The domain.
    #[serde(flatten)]
    pub subject: Subject,
}

/// An action that someone wants to take.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ProposedAction {
    /// Its name in the policy.
    pub action: Masked<String>,
    /// Who takes it.
    pub actor: Option<Masked<String>>,
    /// What computed facts read.
    pub facts_input: Option<Masked<Value>>,
}

/// On whose word an actor is the actor.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ActorStanding {
    /// An administrator named this actor for the caller's token.
    Bound,
    /// The caller may speak for anyone.
    #[default]
    Vouched,
}

/// What the instance calls the domain and its policy.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Subject {
    /// A stored domain's number.
    pub domain_id: Option<u64>,
    /// Its name, or its folder's.
    pub domain_name: Option<Masked<String>>,
    /// Its policy's number.
    pub policy_version: Option<u32>,
    /// The deployment that answered.
    #[serde(flatten)]
    pub deployment: Option<DeploymentSubject>,
}

/// What the instance calls a deployment and its frozen package.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[expect(missing_docs, reason = "each is an id or a name, as it says")]
pub struct DeploymentSubject {
    pub deployment_id: u64,
    pub deployment_name: String,
    pub frozen_domain_package_id: u64,
    pub frozen_domain_codename: String,
}

/// A source that came with a request.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Passage {
    /// What citations call it.
    pub name: Masked<String>,
    /// What it says.
    pub text: Masked<String>,
    /// The digest of the file that it was extracted from, unless masking changed it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file_sha256: Option<Digest>,
}

impl ProposedAction {
    /// As a policy reads it.
    pub fn with<'a>(&'a self, totals: &'a Totals) -> Proposal<'a> {
        Proposal {
            action: &self.action,
            actor: self.actor.as_deref().map(String::as_str),
            facts_input: self.facts_input.as_deref(),
            totals: Some(totals),
        }
    }
}

impl Question {
    /// Through a deployment: whether it stated anything but `identity`.
    pub fn identity_mismatch(&self, identity: Digest) -> Option<bool> {
        self.subject.deployment.as_ref().map(|_| self.stated_identity != Some(identity))
    }

    /// What the claims engine reads.
    pub fn answer(&self) -> Answer<'_> {
        Answer { text: &self.text, question: self.question.as_deref().map(String::as_str) }
    }

    /// What the request's own sources say, if it has any.
    pub fn ground_sources(&self) -> Result<Option<KnowledgeBase>, SourceError> {
        let Some(passages) = &self.sources else { return Ok(None) };
        let sources: Vec<_> = passages.iter().map(|it| Source::new(&*it.name, &*it.text)).collect();
        Ok(Some(onus_claims::ground(&sources, &Vocabulary::default())?.knowledge_base))
    }
}
