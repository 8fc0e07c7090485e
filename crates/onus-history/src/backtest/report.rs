//! What a backtest found.

use std::{fmt, str::FromStr};

use onus_records::{Money, Seq};
use serde::{Deserialize, Serialize, de::IntoDeserializer};
use utoipa::ToSchema;

/// What a candidate policy would have made of recorded decisions.
///
/// An outcome is ALLOW, REVIEW or DENY for a domain policy. For routing it is the route that is ranked
/// first, as `PROVIDER/FAMILY`, or `no route`.
#[derive(Clone, Debug, Default, Serialize, ToSchema)]
pub struct Backtest {
    /// The domain policy's hash, or the term's identity.
    pub candidate: String,
    /// The first record of the range, unless that is empty.
    pub from_seq: Option<u64>,
    /// The last.
    pub to_seq: Option<u64>,
    /// How many decisions were run.
    pub decisions: u64,
    /// How many of them have another outcome.
    pub changed: u64,
    /// Those, by their two outcomes, the commonest first.
    pub changes: Vec<Change>,
    /// How many other rankings keep their first route, and differ in the next two or in their length.
    pub fallbacks_changed: u64,
    /// Each outcome under both policies.
    pub shares: Vec<Share>,
    /// How many rankings opened a gateway call whose tokens are on record. The costs are of these.
    pub calls_with_usage: u64,
    /// The decisions that could not be run.
    pub not_run: Vec<NotRun>,
    /// How many decisions in the range are of another kind, domain or profile.
    pub passed_over: u64,
    /// What is valid in the candidate, and probably not meant.
    pub warnings: Vec<String>,
    /// What this backtest cannot show.
    pub caveats: Vec<&'static str>,
}

/// The decisions that go from one outcome to another.
#[derive(Clone, Debug, Serialize, ToSchema)]
#[schema(as = BacktestChange)]
pub struct Change {
    /// As recorded.
    pub from: String,
    /// Under the candidate.
    pub to: String,
    /// How many.
    pub decisions: u64,
    /// What accounts for them, the commonest first. A decision may count under several.
    pub rules: Vec<RuleCount>,
    /// The first few.
    pub examples: Vec<Example>,
}

/// A part of a policy, and how many changes it accounts for.
#[derive(Clone, Debug, Serialize, ToSchema)]
#[schema(as = BacktestRule)]
pub struct RuleCount {
    /// What called for the stricter outcome, or what became of the route that was first.
    #[schema(example = "rule larkspur-networks")]
    pub rule: String,
    /// How many.
    pub decisions: u64,
}

/// One decision that changes.
#[derive(Clone, Debug, Serialize, ToSchema)]
#[schema(as = BacktestExample)]
pub struct Example {
    /// Its record.
    pub seq: Seq,
    /// When it was signed.
    pub ts: String,
    /// Its subject, in a few words.
    pub about: String,
    /// What accounts for the change.
    pub rules: Vec<String>,
}

/// One outcome under both policies.
#[derive(Clone, Debug, Serialize, ToSchema)]
#[schema(as = BacktestShare)]
pub struct Share {
    /// Which.
    pub outcome: String,
    /// As recorded.
    pub recorded: Side,
    /// Under the candidate.
    pub backtested: Side,
}

/// One outcome under one policy.
#[derive(Clone, Copy, Debug, Default, Serialize, ToSchema)]
#[schema(as = BacktestSide)]
pub struct Side {
    /// How many decisions have it.
    pub decisions: u64,
    /// Their share of those that were run, from 0 to 1.
    pub share: f64,
    /// For a route: what its calls' tokens cost at its prices, in billionths of a US dollar.
    #[schema(value_type = u64)]
    pub cost_nanousd: Money,
    /// The calls that this leaves out, since the route had no prices.
    pub unpriced_calls: u64,
}

/// The decisions that one thing kept from being run.
#[derive(Clone, Debug, Serialize, ToSchema)]
#[schema(as = BacktestNotRun)]
pub struct NotRun {
    /// What.
    pub reason: Hindrance,
    /// How many.
    pub decisions: u64,
    /// The first of them.
    pub first_seq: Seq,
    /// What exactly stood in the way of that one.
    pub detail: String,
}

/// Why a decision could not be run under a candidate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[schema(as = BacktestHindrance)]
#[serde(rename_all = "snake_case")]
pub enum Hindrance {
    /// Its payload is gone. It may have been of any kind, domain or profile.
    Purged,
    /// The candidate reads a member of `facts_input`, a field or a tier that did not exist at the time.
    FactsNotRecorded,
    /// The candidate's rules name entities, and another version of the claims engine named the recorded ones.
    OtherClaimsEngine,
    /// The route state or the knowledge base that it read is gone.
    InputMissing,
    /// It is not a decision that this release can read.
    Unreadable,
}

impl fmt::Display for Hindrance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl FromStr for Hindrance {
    type Err = serde::de::value::Error;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        Self::deserialize(name.into_deserializer())
    }
}
