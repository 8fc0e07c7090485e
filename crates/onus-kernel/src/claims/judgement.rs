//! Deciding claims as a pure function of what is recorded. Serving and the audit both come here.

use onus_claims::{Answer, CheckError, Checked, KnowledgeBase, Reader, Thresholds};
use onus_json::{Digest, Fault, Members, object, package_form};
use onus_rules::{ClaimResult, Decision, Disposition, Names, Policy, Proposal, SkippedResult, Summary};
use serde::Serialize;
use serde_json::{Value, json};

use super::{ExpectationSummary, Question, ReplayComparison};
use crate::{
    KernelError, capability,
    domain::{Identity, Substrate},
};

/// What a policy makes of a text's claims: a package's `result`.
#[derive(Clone, Debug, Serialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct Adjudication {
    /// The most severe disposition of any claim or skipped part; REVIEW for an empty text.
    pub decision: Disposition,
    /// The claims, in order.
    pub claims: Vec<ClaimResult>,
    /// The parts that assert nothing, in order. A deployment of `onus-claims/1` gives no such list.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skipped: Option<Vec<SkippedResult>>,
    /// The policy that disposed of them.
    pub policy: PolicySummary,
    /// What gave the verdicts.
    pub substrate_identity: Digest,
    /// Through a deployment: whether it stated another identity than its own. Nothing that it said is
    /// then taken, and the decision is DENY.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub substrate_identity_mismatch: Option<bool>,
}

/// Which policy ran, and what came of it.
#[derive(Clone, Copy, Debug, Serialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct PolicySummary {
    /// How many claims have each disposition.
    pub summary: Summary,
    /// The policy's digest.
    pub policy_hash: Digest,
}

/// How the claims compare with what was expected of them: a package's `evaluation`.
#[derive(Clone, Debug, Serialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct Evaluation {
    /// With the request's expectations, if it had any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expectations: Option<ExpectationSummary>,
    /// With the original, in a replay.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replay: Option<ReplayComparison>,
}

/// The policy and the substrate that a question is decided under.
#[derive(Clone, Copy)]
pub(crate) struct Grounds<'a> {
    pub(crate) policy: &'a Policy,
    pub(crate) identity: &'a Identity,
    pub(crate) identity_record: &'a Value,
    pub(crate) substrate_identity: Digest,
}

pub(crate) struct Judgement<'a> {
    question: &'a Question,
    grounds: Grounds<'a>,
    names: Names,
    pub(crate) result: Adjudication,
    pub(super) evaluation: Evaluation,
    /// Where the question proposes an action.
    pub(crate) decision: Option<Decision>,
}

/// The claims engine's part of a decision.
pub(crate) fn find(
    answer: Answer<'_>,
    knowledge: &KnowledgeBase,
    reader: Option<(&dyn Reader, &Thresholds)>,
) -> Result<Checked, KernelError> {
    knowledge.check(answer, reader).map_err(|error| match error {
        CheckError::Reader(_) => KernelError::Reader(error.to_string()),
        _ => KernelError::TooLarge(error.to_string()),
    })
}

/// What the policy's names stand for in `knowledge`, and those that stand for nothing.
pub(crate) fn resolve_names(policy: &Policy, knowledge: &KnowledgeBase) -> (Names, Vec<Fault>) {
    policy.resolve_names(
        |entity| knowledge.entity(entity),
        |relation| knowledge.relation(relation).unwrap_or_else(|| relation.to_owned()),
    )
}

impl<'a> Grounds<'a> {
    pub(super) fn of(policy: &'a Policy, substrate: &'a Substrate) -> Self {
        let Substrate { identity, record, digest, .. } = substrate;
        Self { policy, identity, identity_record: record, substrate_identity: *digest }
    }
}

impl<'a> Judgement<'a> {
    /// The policy's part of a decision.
    pub(crate) fn new(question: &'a Question, grounds: Grounds<'a>, findings: Checked, names: Names) -> Self {
        let Grounds { policy, substrate_identity, .. } = grounds;
        let mut decision = question.proposal.as_ref().map(|proposal| {
            let proposal = Proposal {
                action: &proposal.action,
                actor: proposal.actor.as_deref().map(String::as_str),
                facts_input: proposal.facts_input.as_deref(),
            };
            policy.decide(findings.clone(), &names, &proposal)
        });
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
        Self { question, grounds, names, result, evaluation, decision }
    }

    /// All of the verdict's payload but its caller, package and nonce.
    pub(crate) fn verdict(&self) -> Result<impl Serialize, KernelError> {
        let Grounds { policy, identity, substrate_identity, .. } = self.grounds;
        let facts =
            self.question.proposal.as_ref().map(|it| it.facts_input.as_deref().map(package_form).transpose());
        let facts_sha256 = facts.transpose()?.map(|facts| facts.map(Digest::of));
        let request =
            self.question.and("policy_hash", policy.hash()).and_some("facts_input_sha256", facts_sha256);
        let semantics = object("claims", &identity.engine.semantics_version).and("rules", policy.semantics());
        Ok(object(
            "capability",
            if self.decision.is_some() { capability::DECIDE } else { capability::EVALUATE },
        )
        .and("read", object("policy", policy.hash()).and("substrate", substrate_identity))
        .and("request", request)
        .and("result", self.outcome())
        .and("rule_names", &self.names)
        .and("semantics", semantics))
    }

    /// The verdict's `result`.
    pub(super) fn outcome(&self) -> impl Serialize {
        #[derive(Serialize)]
        #[serde(untagged)]
        enum Outcome<'a, D> {
            Evaluated(&'a Adjudication),
            Decided(D),
        }

        let mismatch = self.result.substrate_identity_mismatch;
        let decided = |decision: _| {
            Outcome::Decided(Members::and_some(decision, "substrate_identity_mismatch", mismatch))
        };
        self.decision
            .as_ref()
            .map_or(Outcome::Evaluated(&self.result), decided)
            .and_some("evaluation", self.evaluation())
    }

    /// All of the evidence package but its format, id, time, issuer and signature.
    pub(crate) fn package_contents(&self) -> impl Serialize {
        let Question { text, question, sources, expectations, replay_of, subject, .. } = self.question;
        let Grounds { policy, identity, identity_record, substrate_identity } = self.grounds;
        let subject = subject
            .and("engine_release_tag", &identity.engine.release_tag)
            .and("identity", identity_record)
            .and("policy_hash", policy.hash())
            .and(
                "source",
                if subject.deployment.is_some() { json!("deployment") } else { json!(identity.scope) },
            )
            .and("substrate_identity", substrate_identity);
        let request = object("candidate_text", text)
            .and("candidate_text_sha256", Digest::of(text.as_bytes()))
            .and("claims", self.result.claims.iter().map(|claim| &claim.finding.claim).collect::<Vec<_>>())
            .and_some("expectations", (!expectations.is_empty()).then_some(expectations))
            .and("mode", "verify")
            .and_some("question", question.as_ref())
            .and_some("sources", sources.as_ref());
        object("request", request)
            .and("result", &self.result)
            .and("subject", subject)
            .and_some("evaluation", self.evaluation())
            .and_some("replay_of", replay_of.as_ref().map(|original| original.package_id))
    }

    fn evaluation(&self) -> Option<&Evaluation> {
        Some(&self.evaluation).filter(|it| it.expectations.is_some() || it.replay.is_some())
    }
}
