//! What claims should receive, and whether they did.

use std::{collections::HashMap, fmt};

use onus_claims::Verdict;
use onus_json::{Fault, Node};
use onus_masking::Masked;
use onus_rules::{ClaimResult, Disposition, read_verdict};
use serde::{Deserialize, Serialize};

/// What one claim should receive.
#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Expectation {
    claim: String,
    expected_verdict: Option<Verdict>,
    expected_disposition: Option<Disposition>,
}

/// How claims compare with their expectations.
#[derive(Clone, Debug, Serialize, utoipa::ToSchema)]
pub struct ExpectationSummary {
    /// How many expectations were met.
    pub matched: usize,
    /// How many were not.
    pub mismatched: usize,
    /// Those, each with what its claim received.
    pub mismatches: Vec<Mismatch>,
    /// The expectations that are about no claim of the text.
    pub unmatched_expectations: Vec<Expectation>,
    /// Whether every expectation found its claim and was met.
    pub all_matched: bool,
}

/// An expectation that was not met.
#[derive(Clone, Debug, Serialize, utoipa::ToSchema)]
pub struct Mismatch {
    /// What the claim should have received.
    #[serde(flatten)]
    pub expectation: Expectation,
    /// The verdict that it did.
    pub actual_verdict: Verdict,
    /// The disposition that it did.
    pub actual_disposition: Disposition,
}

impl Expectation {
    /// Reads `{claim, expected_verdict?, expected_disposition?}`, which must expect something.
    pub fn read(node: &Node<'_>) -> Result<Self, Fault> {
        node.only_keys(&["claim", "expected_verdict", "expected_disposition"])?;
        let expectation = Self {
            claim: node.required("claim")?.string()?.to_owned(),
            expected_verdict: node.optional("expected_verdict").as_ref().map(read_verdict).transpose()?,
            expected_disposition: node
                .optional("expected_disposition")
                .as_ref()
                .map(Disposition::read)
                .transpose()?,
        };
        if expectation.expected_verdict.is_none() && expectation.expected_disposition.is_none() {
            return Err(node.fault("this expects nothing: give expected_verdict or expected_disposition"));
        }
        Ok(expectation)
    }

    /// The claim that it is about.
    pub fn claim(&self) -> &str {
        &self.claim
    }

    /// Whether it is about `claim`, however that is cased, spaced or closed.
    pub fn is_about(&self, claim: &str) -> bool {
        claim_key(&self.claim) == claim_key(claim)
    }

    fn is_met_by(&self, (verdict, disposition): (Verdict, Disposition)) -> bool {
        self.expected_verdict.is_none_or(|expected| expected == verdict)
            && self.expected_disposition.is_none_or(|expected| expected == disposition)
    }
}

impl ExpectationSummary {
    /// `None` where nothing is expected. A claim that is made twice must meet its expectation twice.
    pub fn of(expectations: &[Masked<Expectation>], claims: &[ClaimResult]) -> Option<Self> {
        expectations.first()?;
        let mut received: HashMap<_, Vec<_>> = HashMap::new();
        for claim in claims {
            let outcomes = received.entry(claim_key(&claim.finding.claim)).or_default();
            let outcome = (claim.finding.verdict, claim.policy.disposition);
            outcomes.extend(Some(outcome).filter(|outcome| !outcomes.contains(outcome)));
        }
        let (mut matched, mut mismatches, mut unmatched_expectations) = (0, Vec::new(), Vec::new());
        for expectation in expectations {
            let outcomes = received.get(&claim_key(&expectation.claim));
            match outcomes.map(|outcomes| outcomes.iter().find(|&&outcome| !expectation.is_met_by(outcome))) {
                None => unmatched_expectations.push(Expectation::clone(expectation)),
                Some(None) => matched += 1,
                Some(Some(&(actual_verdict, actual_disposition))) => {
                    mismatches.push(Mismatch {
                        expectation: Expectation::clone(expectation),
                        actual_verdict,
                        actual_disposition,
                    });
                }
            }
        }
        let all_matched = matched == expectations.len();
        Some(Self { matched, mismatched: mismatches.len(), mismatches, unmatched_expectations, all_matched })
    }
}

impl fmt::Display for ExpectationSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let total = self.matched + self.mismatched + self.unmatched_expectations.len();
        write!(f, "{} of {total} expectations met", self.matched)?;
        for Mismatch { expectation, actual_verdict, actual_disposition } in &self.mismatches {
            let verdict = expectation.expected_verdict.map(|verdict| verdict.to_string());
            let disposition = expectation.expected_disposition.map(|disposition| disposition.to_string());
            let expected = verdict.into_iter().chain(disposition).collect::<Vec<_>>().join(" and ");
            write!(
                f,
                "\n  {:?}: expected {expected}, got {actual_verdict} and {actual_disposition}",
                expectation.claim
            )?;
        }
        for Expectation { claim, .. } in &self.unmatched_expectations {
            write!(f, "\n  {claim:?}: matches no claim; a claim is one sentence")?;
        }
        Ok(())
    }
}

/// Claims are the same whatever their letter case, spacing and closing punctuation.
pub(crate) fn claim_key(claim: &str) -> String {
    let words =
        claim.trim_end_matches(|c: char| c.is_whitespace() || ".,;:!?…".contains(c)).split_whitespace();
    words.collect::<Vec<_>>().join(" ").to_lowercase()
}
