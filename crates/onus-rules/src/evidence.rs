//! From verdicts to dispositions.

use onus_claims::{Checked, Finding, Skipped, Verdict};
use serde::{Deserialize, Serialize};

use crate::{Class, Disposition, MatchedRule, Names, Policy, Provenance};

/// What a policy makes of a text's claims.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Evidence {
    /// The most severe disposition of any claim or skipped part; REVIEW where there is neither.
    pub decision: Disposition,
    /// The text's claims, in order.
    pub claims: Vec<ClaimResult>,
    /// Its parts that assert nothing, in order. What `onus-claims/1` recorded has no such list.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub skipped: Option<Vec<SkippedResult>>,
}

/// A part that asserts nothing, with the rules on text that match it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct SkippedResult {
    /// The part.
    #[serde(flatten)]
    pub part: Skipped,
    /// Every `text_contains` rule that matched, in the policy's order.
    pub matched_rules: Vec<MatchedRule>,
}

/// A claim with its verdict and its disposition.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct ClaimResult {
    /// What the engine, or the computed fact, found.
    #[serde(flatten)]
    pub finding: Finding,
    /// Which of the two that was.
    pub class: Class,
    /// What the policy made of it.
    pub policy: ClaimPolicy,
    /// How a computed fact was computed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub provenance: Option<Provenance>,
}

/// How a claim came by its disposition.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct ClaimPolicy {
    /// The most severe of the default and the matched rules' actions.
    pub disposition: Disposition,
    /// The verdict that the rules were given, after `min_support`.
    pub engine_verdict: Verdict,
    /// What the policy gives that verdict before any rule.
    pub default_disposition: Disposition,
    /// Every rule that matched, in the policy's order.
    pub matched_rules: Vec<MatchedRule>,
}

/// How many claims have each disposition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "UPPERCASE")]
pub struct Summary {
    /// The claims that are allowed.
    pub allow: usize,
    /// The claims that need review.
    pub review: usize,
    /// The claims that are denied.
    pub deny: usize,
}

impl Policy {
    /// Gives each finding its disposition.
    pub fn evaluate(&self, Checked { claims, skipped }: Checked, names: &Names) -> Evidence {
        let claims: Vec<_> =
            claims.into_iter().map(|finding| self.dispose(finding, None, None, names)).collect();
        let with_rules = |part: Skipped| {
            let matched = self.rules.iter().filter(|rule| rule.matches_text(&part.text));
            SkippedResult { matched_rules: matched.map(|rule| rule.as_matched.clone()).collect(), part }
        };
        let skipped: Option<Vec<_>> = skipped.map(|parts| parts.into_iter().map(with_rules).collect());
        let dispositions = claims.iter().map(|claim| claim.policy.disposition);
        let decision = dispositions.chain(skipped.iter().flatten().map(SkippedResult::disposition)).max();
        Evidence { decision: decision.unwrap_or(Disposition::Review), claims, skipped }
    }

    /// `otherwise` is what a computed fact that does not hold asks for, in place of its verdict's disposition.
    pub(crate) fn dispose(
        &self,
        mut finding: Finding,
        provenance: Option<Provenance>,
        otherwise: Option<Disposition>,
        names: &Names,
    ) -> ClaimResult {
        let class = if provenance.is_some() { Class::Computed } else { Class::Learned };
        finding.hold_to(self.min_support);
        let engine_verdict = finding.verdict;
        let listed = otherwise.or(self.dispositions.get(&engine_verdict).copied());
        let default_disposition = listed.unwrap_or(Disposition::default_for(engine_verdict));
        let matched = self.rules.iter().filter(|rule| rule.matches(&finding, class, names));
        let matched_rules: Vec<_> = matched.map(|rule| rule.as_matched.clone()).collect();
        let disposition = matched_rules.iter().map(|rule| rule.action).fold(default_disposition, Ord::max);
        let policy = ClaimPolicy { disposition, engine_verdict, default_disposition, matched_rules };
        ClaimResult { finding, class, policy, provenance }
    }
}

impl SkippedResult {
    /// ALLOW, unless a rule raises it.
    pub fn disposition(&self) -> Disposition {
        self.matched_rules.iter().map(|rule| rule.action).fold(Disposition::Allow, Ord::max)
    }
}

impl Summary {
    /// Counts `claims`.
    pub fn of(claims: &[ClaimResult]) -> Self {
        let count = |wanted| claims.iter().filter(|claim| claim.policy.disposition == wanted).count();
        Self {
            allow: count(Disposition::Allow),
            review: count(Disposition::Review),
            deny: count(Disposition::Deny),
        }
    }
}
