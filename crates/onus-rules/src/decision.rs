//! One decision from evidence and authority.

use std::time::Duration;

use onus_claims::Checked;
use serde::{Deserialize, Serialize};

use crate::{
    AuthorityResult, ClaimResult, Disposition, Evidence, MatchedRule, Names, Policy, Proposal, Provenance,
    ReviewTerms, Share, SkippedResult, computed::ComputedFact,
};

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
        self.decide_on(self.evaluate(checked, names), Disposition::Review, names, proposal)
    }

    /// Decides a tool call. It comes with no text, so authority and computed facts alone decide it.
    pub fn decide_call(&self, proposal: &Proposal<'_>) -> Decision {
        let nothing = Evidence { decision: Disposition::Allow, claims: Vec::new(), skipped: None };
        self.decide_on(nothing, Disposition::Allow, &Names::default(), proposal)
    }

    /// What `proposal` adds to each total, and so which totals its decision reads.
    pub fn shares(&self, proposal: &Proposal<'_>) -> Vec<Share> {
        self.facts_of(proposal.action).filter_map(|fact| fact.share(proposal)).collect()
    }

    /// Whether a decision on `action` reads the domain of an address, which masking must then leave.
    pub fn reads_addresses(&self, action: &str) -> bool {
        self.facts_of(action).any(ComputedFact::reads_addresses)
    }

    /// What settles a REVIEW of `action`.
    pub fn terms_for(&self, action: &str) -> &ReviewTerms {
        self.authority.review_terms(action).unwrap_or(&self.reviews.terms)
    }

    /// The most time that any review is given.
    pub fn longest_review(&self) -> Duration {
        self.authority
            .all_review_terms()
            .map(|it| it.expires_after)
            .fold(self.reviews.terms.expires_after, Ord::max)
    }

    /// What settles a REVIEW of an answer, if that opens a review.
    pub fn terms_for_answers(&self) -> Option<&ReviewTerms> {
        self.reviews.answers.then_some(&self.reviews.terms)
    }

    fn facts_of(&self, action: &str) -> impl Iterator<Item = &ComputedFact> {
        self.computed_facts.iter().filter(move |fact| fact.applies_to(action))
    }

    fn decide_on(
        &self,
        Evidence { claims: learned, skipped, .. }: Evidence,
        with_no_claim: Disposition,
        names: &Names,
        proposal: &Proposal<'_>,
    ) -> Decision {
        let compute = |fact: &ComputedFact| {
            let (finding, provenance) = fact.compute(proposal);
            let otherwise = fact.otherwise.filter(|_| provenance.output == Some(false));
            self.dispose(finding, Some(provenance), otherwise, names)
        };
        let computed_facts: Vec<_> = self.facts_of(proposal.action).map(compute).collect();
        let claims = || learned.iter().chain(&computed_facts);

        let most_severe = claims().map(|claim| claim.policy.disposition).max().unwrap_or(with_no_claim);
        let parts = || skipped.iter().flatten();
        // What asserts nothing is no evidence, so it can only raise the decision.
        let evidence_decision = parts().map(SkippedResult::disposition).fold(most_severe, Ord::max);
        let allowed = claims().filter(|claim| claim.policy.disposition == Disposition::Allow).count();
        let authority = self.authority.decide(proposal.action, proposal.actor, allowed, self.version);
        let decision = evidence_decision.max(authority.decision);

        let no_claims = (claims().next().is_none() && with_no_claim != Disposition::Allow)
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
    /// The first few of the reasons that gave the decision, for a model or for a list.
    pub fn explanation(&self) -> String {
        const MOST: usize = 5;
        let computed = |claim: &str| self.computed_facts.iter().find(|fact| fact.finding.claim == claim);
        let worded = |Reason { claim, rule, reason, .. }: &Reason| {
            let Some(claim) = claim else {
                let own = self.authority.reason.as_ref().filter(|_| rule.is_some());
                return own.map_or_else(|| reason.clone(), |own| format!("{reason} ({own})"));
            };
            match computed(claim).and_then(|fact| fact.provenance.as_ref()).filter(|_| rule.is_none()) {
                Some(Provenance { error: Some(error), .. }) => {
                    format!("{claim:?} cannot be checked: {error:.200}")
                }
                Some(_) => format!("{claim:?} does not hold"),
                None => format!("{:?}: {reason}", format!("{claim:.200}")),
            }
        };
        let deciding = self.reasons.iter().filter(|reason| reason.decision == self.decision);
        deciding.take(MOST).map(worded).collect::<Vec<_>>().join("; ")
    }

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
