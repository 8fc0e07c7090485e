//! Comparing a replay with the package that it replays.

use std::collections::{HashMap, VecDeque};

use onus_claims::{DemotionReason, Verdict};
use onus_json::Digest;
use onus_rules::{ClaimResult, Disposition};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Adjudication, ExpectationSummary, PackageId, expectations::claim_key};

/// How the claims compare with what was expected of them: a package's `evaluation`.
#[derive(Clone, Debug, Serialize, utoipa::ToSchema)]
pub struct Evaluation {
    /// With the request's expectations, if it had any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expectations: Option<ExpectationSummary>,
    /// With the original, in a replay.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replay: Option<ReplayComparison>,
}

/// How a replay's claims compare with the original's.
#[derive(Clone, Debug, Serialize, utoipa::ToSchema)]
pub struct ReplayComparison {
    /// How many claims the original has.
    pub claims_original: usize,
    /// How many the replay has.
    pub claims_replayed: usize,
    /// How many are in both.
    pub claims_compared: usize,
    /// Whether all are in both, with no difference.
    pub identical: bool,
    /// Each field of a claim that changed.
    pub differences: Vec<Difference>,
    /// The policy then.
    pub original_policy_hash: Digest,
    /// The policy now.
    pub replay_policy_hash: Digest,
}

/// One field of one claim that a replay changed.
#[derive(Clone, Debug, Serialize, utoipa::ToSchema)]
pub struct Difference {
    /// The claim.
    pub claim: String,
    /// `verdict`, `disposition`, `endpoints`, `endpoints_asserted` or `demotion_reason`.
    pub field: &'static str,
    /// Its value then.
    pub original: Value,
    /// Its value now.
    pub replayed: Value,
}

/// What a replay is compared with. Its record holds this, so that the comparison itself replays.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Original {
    /// Its package.
    pub package_id: PackageId,
    policy_hash: Digest,
    claims: Vec<Compared>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Compared {
    claim: String,
    verdict: Verdict,
    disposition: Disposition,
    endpoints: Vec<String>,
    endpoints_asserted: bool,
    demotion_reason: Option<DemotionReason>,
}

impl Original {
    /// What the package `package_id` says.
    pub fn new(package_id: PackageId, result: &Adjudication) -> Self {
        Self {
            package_id,
            policy_hash: result.policy.policy_hash,
            claims: result.claims.iter().map(Compared::of).collect(),
        }
    }

    /// Claims are paired by their text, since another engine may split the text differently.
    pub(crate) fn compare(&self, replay: &Adjudication) -> ReplayComparison {
        let mut unpaired: HashMap<_, VecDeque<_>> = HashMap::new();
        for claim in &replay.claims {
            unpaired.entry(claim_key(&claim.finding.claim)).or_default().push_back(Compared::of(claim));
        }
        let pair = |then| Some((then, unpaired.get_mut(&claim_key(Compared::text(then)))?.pop_front()?));
        let pairs: Vec<_> = self.claims.iter().filter_map(pair).collect();
        let differences: Vec<_> = pairs.iter().flat_map(|(then, now)| then.differences(now)).collect();
        ReplayComparison {
            claims_original: self.claims.len(),
            claims_replayed: replay.claims.len(),
            claims_compared: pairs.len(),
            identical: differences.is_empty() && pairs.len() == self.claims.len().max(replay.claims.len()),
            differences,
            original_policy_hash: self.policy_hash,
            replay_policy_hash: replay.policy.policy_hash,
        }
    }
}

impl Compared {
    fn of(ClaimResult { finding, policy, .. }: &ClaimResult) -> Self {
        Self {
            claim: finding.claim.clone(),
            verdict: finding.verdict,
            disposition: policy.disposition,
            endpoints: finding.endpoints.clone(),
            endpoints_asserted: finding.endpoints_asserted,
            demotion_reason: finding.demotion_reason,
        }
    }

    fn text(&self) -> &str {
        &self.claim
    }

    fn fields(&self) -> [(&'static str, Value); 5] {
        [
            ("verdict", json!(self.verdict)),
            ("disposition", json!(self.disposition)),
            ("endpoints", json!(self.endpoints)),
            ("endpoints_asserted", json!(self.endpoints_asserted)),
            ("demotion_reason", json!(self.demotion_reason)),
        ]
    }

    fn differences(&self, now: &Self) -> impl Iterator<Item = Difference> {
        self.fields().into_iter().zip(now.fields()).filter(|(then, now)| then != now).map(
            |((field, original), (_, replayed))| Difference {
                claim: self.claim.clone(),
                field,
                original,
                replayed,
            },
        )
    }
}
