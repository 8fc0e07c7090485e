//! What a policy makes of a text's claims.

use std::borrow::Cow;

use onus_claims::Checked;
use onus_json::Digest;
use onus_rules::{ClaimResult, Decision, Disposition, Reason, SkippedResult, Summary};
use serde::{Deserialize, Serialize};

/// What a policy makes of a text's claims: a package's `result`.
#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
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
#[derive(Clone, Copy, Debug, Serialize, Deserialize, utoipa::ToSchema)]
pub struct PolicySummary {
    /// How many claims have each disposition.
    pub summary: Summary,
    /// The policy's digest.
    pub policy_hash: Digest,
}

/// The `result` of a verdict on claims.
#[derive(Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Outcome<'a> {
    /// That of `decision.decide`.
    Decided(Cow<'a, Decision>),
    /// That of `evidence.evaluate`.
    Evaluated(Cow<'a, Adjudication>),
}

/// The claims engine's part of an [`Outcome`], which every version of the rules leaves as it was.
#[derive(Debug, Deserialize)]
#[serde(untagged, expecting = "expected the claims engine's findings")]
pub enum Findings {
    /// In a decision.
    Decided {
        /// Its evidence.
        evidence: Checked,
    },
    /// In an evaluation.
    Evaluated(Checked),
}

/// What a list shows of an [`Outcome`].
#[derive(Debug, Deserialize)]
pub struct Gist {
    /// ALLOW, REVIEW or DENY.
    pub decision: Disposition,
    /// Why an action was not allowed.
    #[serde(default)]
    pub reasons: Vec<Reason>,
}

impl From<Findings> for Checked {
    fn from((Findings::Decided { evidence } | Findings::Evaluated(evidence)): Findings) -> Self {
        evidence
    }
}
