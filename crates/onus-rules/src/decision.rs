//! One decision from evidence and authority.

use onus_claims::Checked;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{AuthorityResult, ClaimResult, Disposition, Evidence, MatchedRule, Names, Policy, SkippedResult};

/// An action that someone wants to take.
#[derive(Clone, Copy, Debug)]
pub struct Proposal<'a> {
    /// The action's name.
    pub action: &'a str,
    /// Who takes it, as the caller asserts.
    pub actor: Option<&'a str>,
    /// The object whose members computed facts read.
    pub facts_input: Option<&'a Value>,
}

/// Whether an action may go ahead, and why.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Decision {
    /// The more severe of the evidence decision and the authority decision.
    pub decision: Disposition,
    /// The same, in the words of a workflow.
    pub outcome_class: OutcomeClass,
    /// The text's claims. Its decision counts the computed facts too.
    pub evidence: Evidence,
    /// What authority says.
    pub authority: AuthorityResult,
    /// Everything that stood in the way of ALLOW.
    pub reasons: Vec<Reason>,
    /// One claim for each computed fact that applies to the action.
    pub computed_facts: Vec<ClaimResult>,
}

/// What a decision means for the work that asked for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum OutcomeClass {
    /// ALLOW.
    Result,
    /// REVIEW.
    Review,
    /// DENY.
    Refusal,
}

/// One thing that made a decision less than ALLOW.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Reason {
    /// What it called for.
    pub decision: Disposition,
    /// The claim that it concerns; none for authority, or for a lack of claims.
    pub claim: Option<String>,
    /// The id of the rule behind it; none for a default.
    pub rule: Option<String>,
    /// In words.
    pub reason: String,
}

impl Policy {
    /// Decides `proposal`, given the findings for the text that came with it.
    pub fn decide(&self, checked: Checked, names: &Names, proposal: &Proposal<'_>) -> Decision {
        let Evidence { claims: learned, skipped, .. } = self.evaluate(checked, names);
        let computed_facts: Vec<_> = self
            .computed_facts
            .iter()
            .filter(|fact| fact.applies_to(proposal.action))
            .map(|fact| fact.compute(proposal.facts_input))
            .map(|(finding, provenance)| self.dispose(finding, Some(provenance), names))
            .collect();
        let claims = || learned.iter().chain(&computed_facts);

        let most_severe = claims().map(|claim| claim.policy.disposition).max().unwrap_or(Disposition::Review);
        let parts = || skipped.iter().flatten();
        // What asserts nothing is no evidence, so it can only raise the decision.
        let evidence_decision = parts().map(SkippedResult::disposition).fold(most_severe, Ord::max);
        let allowed = claims().filter(|claim| claim.policy.disposition == Disposition::Allow).count();
        let authority = self.authority.decide(proposal.action, proposal.actor, allowed, self.version);
        let decision = evidence_decision.max(authority.decision);

        let no_claims = claims()
            .next()
            .is_none()
            .then(|| Reason::general(Disposition::Review, None, "the text makes no claim"));
        let of_authority = (authority.decision != Disposition::Allow)
            .then(|| Reason::general(authority.decision, authority.rule.clone(), &authority.detail));
        let reasons = claims()
            .flat_map(claim_reasons)
            .chain(parts().flat_map(|it| rule_reasons(&it.part.text, &it.matched_rules)))
            .chain(no_claims)
            .chain(of_authority)
            .collect();
        let outcome_class = match decision {
            Disposition::Allow => OutcomeClass::Result,
            Disposition::Review => OutcomeClass::Review,
            Disposition::Deny => OutcomeClass::Refusal,
        };
        let evidence = Evidence { decision: evidence_decision, claims: learned, skipped };
        Decision { decision, outcome_class, evidence, authority, reasons, computed_facts }
    }
}

impl Decision {
    /// Denies the action, for a `reason` that the policy cannot see.
    pub fn deny(&mut self, reason: &str) {
        (self.decision, self.outcome_class) = (Disposition::Deny, OutcomeClass::Refusal);
        self.reasons.push(Reason::general(Disposition::Deny, None, reason));
    }
}

impl Reason {
    /// One that concerns no claim.
    fn general(decision: Disposition, rule: Option<String>, reason: &str) -> Self {
        Self { decision, claim: None, rule, reason: reason.to_owned() }
    }
}

fn claim_reasons(claim: &ClaimResult) -> impl Iterator<Item = Reason> {
    let ClaimResult { finding, policy, provenance, .. } = claim;
    let about =
        |decision, rule, reason| Reason { decision, claim: Some(finding.claim.clone()), rule, reason };
    let by_verdict = (policy.default_disposition != Disposition::Allow).then(|| {
        let why = finding.demotion_reason.map(|reason| format!(" ({reason})")).unwrap_or_default();
        let listed = provenance.as_ref().and_then(|it| it.resembles.as_ref());
        let near = listed
            .map(|it| format!(": the input differs only in form from the listed {it}"))
            .unwrap_or_default();
        about(policy.default_disposition, None, format!("the claim is {}{why}{near}", finding.verdict))
    });
    by_verdict.into_iter().chain(rule_reasons(&finding.claim, &policy.matched_rules))
}

fn rule_reasons(text: &str, rules: &[MatchedRule]) -> impl Iterator<Item = Reason> {
    rules.iter().map(move |rule| Reason {
        decision: rule.action,
        claim: Some(text.to_owned()),
        rule: Some(rule.id.clone()),
        reason: rule.reason.clone().unwrap_or_else(|| format!("a rule of type {} matched", rule.kind)),
    })
}
