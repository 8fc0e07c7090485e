//! Deciding claims as a pure function of what is recorded. Serving and the audit both come here.

use std::borrow::Cow;

use onus_claims::{Checked, KnowledgeBase};
use onus_json::{Digest, Fault, Members, package_form};
use onus_rules::{Decision, Disposition, Names, Policy, Summary};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{
    Adjudication, Capability, Contents, Decider, Evaluation, ExpectationSummary, Outcome, PolicySummary,
    Question, Submitted, Substrate,
};

/// The decided members of a verdict on claims. `R` is as much of its result as a reader needs.
#[derive(Debug, Serialize, Deserialize)]
pub struct ClaimsVerdict<'a, R, Q = Question> {
    /// Whether it is an evaluation or a decision on an action.
    pub capability: Capability,
    /// The shared inputs.
    pub read: ClaimsInputs,
    /// What was asked.
    pub request: Q,
    /// An [`Outcome`].
    pub result: R,
    /// What the policy's names stood for.
    pub rule_names: Cow<'a, Names>,
    /// The versions that decided it.
    pub semantics: ClaimsSemantics<'a>,
}

/// What a verdict on claims read.
#[derive(Debug, Serialize, Deserialize)]
pub struct ClaimsInputs {
    /// The policy's hash.
    pub policy: Digest,
    /// The substrate identity.
    pub substrate: Digest,
}

/// The versions that a verdict on claims follows.
#[derive(Debug, Serialize, Deserialize)]
pub struct ClaimsSemantics<'a> {
    /// That of the claims engine.
    pub claims: Cow<'a, str>,
    /// That of the rules.
    pub rules: Cow<'a, str>,
}

/// What a policy makes of the claims engine's findings on a question.
#[derive(Debug)]
pub struct Judgement<'a> {
    question: &'a Question,
    policy: &'a Policy,
    substrate: &'a Substrate,
    names: Names,
    /// What came of the claims.
    pub result: Adjudication,
    /// How that compares with what was expected.
    pub evaluation: Evaluation,
    /// Where the question proposes an action.
    pub decision: Option<Decision>,
}

/// What the policy's names stand for in `knowledge`, and those that stand for nothing.
pub fn resolve_names(policy: &Policy, knowledge: &KnowledgeBase) -> (Names, Vec<Fault>) {
    policy.resolve_names(
        |entity| knowledge.entity(entity),
        |relation| knowledge.relation(relation).unwrap_or_else(|| relation.to_owned()),
    )
}

impl<'a> Judgement<'a> {
    /// The policy's part of a decision.
    pub fn new(
        question: &'a Question,
        policy: &'a Policy,
        substrate: &'a Substrate,
        findings: Checked,
        names: Names,
    ) -> Self {
        let substrate_identity = substrate.digest;
        let mut decision = question
            .proposal
            .as_ref()
            .map(|proposal| policy.decide(findings.clone(), &names, &proposal.with(&question.totals)));
        let evidence = policy.evaluate(findings, &names);
        let mut result = Adjudication {
            substrate_identity_mismatch: question.identity_mismatch(substrate_identity),
            decision: evidence.decision,
            policy: PolicySummary { summary: Summary::of(&evidence.claims), policy_hash: policy.hash() },
            claims: evidence.claims,
            skipped: evidence.skipped,
            substrate_identity,
        };
        if result.substrate_identity_mismatch == Some(true) {
            result.decision = Disposition::Deny;
            decision.iter_mut().for_each(|it| it.deny("the deployment stated another substrate identity"));
        }
        let evaluation = Evaluation {
            expectations: ExpectationSummary::of(&question.expectations, &result.claims),
            replay: question.replay_of.as_ref().map(|original| original.compare(&result)),
        };
        Self { question, policy, substrate, names, result, evaluation, decision }
    }

    /// The verdict that records it.
    pub fn verdict(&self) -> Result<ClaimsVerdict<'_, impl Serialize, impl Serialize>, Fault> {
        let Self { question, policy, substrate, .. } = self;
        let facts =
            question.proposal.as_ref().map(|it| it.facts_input.as_deref().map(package_form).transpose());
        let facts_sha256 = facts.transpose()?.map(|facts| facts.map(Digest::of));
        let claims = Cow::from(&substrate.identity.engine.semantics_version);
        Ok(ClaimsVerdict {
            capability: if self.decision.is_some() { Capability::Decide } else { Capability::Evaluate },
            read: ClaimsInputs { policy: policy.hash(), substrate: substrate.digest },
            request: question.and("policy_hash", policy.hash()).and_some("facts_input_sha256", facts_sha256),
            result: self.outcome(),
            rule_names: Cow::Borrowed(&self.names),
            semantics: ClaimsSemantics { claims, rules: policy.semantics().into() },
        })
    }

    /// The verdict's `result`.
    pub fn outcome(&self) -> impl Serialize {
        let (outcome, mismatch) = match &self.decision {
            Some(decision) => {
                (Outcome::Decided(Cow::Borrowed(decision)), self.result.substrate_identity_mismatch)
            }
            None => (Outcome::Evaluated(Cow::Borrowed(&self.result)), None),
        };
        outcome.and_some("substrate_identity_mismatch", mismatch).and_some("evaluation", self.evaluation())
    }

    /// Its evidence package.
    pub fn package(&self) -> Contents<'_> {
        let Question { text, question, sources, expectations, replay_of, subject, .. } = self.question;
        let Substrate { identity, record, digest, .. } = self.substrate;
        Contents {
            evaluation: self.evaluation(),
            replay_of: replay_of.as_ref().map(|original| original.package_id),
            request: Submitted {
                candidate_text: text.as_str().into(),
                candidate_text_sha256: Digest::of(text.as_bytes()),
                claims: self.result.claims.iter().map(|claim| Cow::from(&claim.finding.claim)).collect(),
                expectations: expectations.into(),
                mode: "verify".into(),
                question: question.as_deref().map(Cow::from),
                sources: sources.as_ref().map(Cow::from),
            },
            result: Cow::Borrowed(&self.result),
            subject: Decider {
                named: Cow::Borrowed(subject),
                engine_release_tag: Cow::from(&identity.engine.release_tag),
                identity: Cow::Borrowed(record),
                policy_hash: self.policy.hash(),
                source: if subject.deployment.is_some() {
                    json!("deployment")
                } else {
                    json!(identity.scope)
                },
                substrate_identity: *digest,
            },
        }
    }

    fn evaluation(&self) -> Option<&Evaluation> {
        Some(&self.evaluation).filter(|it| it.expectations.is_some() || it.replay.is_some())
    }
}
