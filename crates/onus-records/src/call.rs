//! The records that follow the verdict of a gateway call.

use std::borrow::Cow;

use onus_json::Digest;
use serde::{Deserialize, Serialize};

use crate::{Attempt, Cost, Ending, GuardResult, Money, Seq};

/// The decided members of an `execution_result`.
#[derive(Debug, Serialize, Deserialize)]
pub struct ExecutionResult {
    /// What happened. The rest follows from this and the verdict.
    #[serde(flatten)]
    pub outcome: CallOutcome,
    /// The verdict that opened the call.
    pub call: Seq,
    /// What is known of a cost that is not exact.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_bounds_nanousd: Option<Cost>,
    /// The exact cost.
    pub cost_nanousd: Option<Money>,
    /// The commitment to the request's body.
    pub request_sha256: Digest,
    /// The versions that it follows.
    pub semantics: CallSemantics,
    /// The route whose reply the client was to get.
    pub served: Option<String>,
    /// Why it went no further.
    pub stop: Option<Stop>,
    /// Whether a guard kept the reply back.
    pub withheld: bool,
}

/// The versions that a call follows.
#[derive(Debug, Serialize, Deserialize)]
pub struct CallSemantics {
    /// That of the walk of a FailPlan, of the arithmetic of costs and of the guard.
    pub failover: Cow<'static, str>,
}

/// What happened in a call.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CallOutcome {
    /// In order.
    pub attempts: Vec<Attempt>,
    /// What each guard made of a reply that was served.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub guards: Vec<GuardResult>,
    /// The commitment to the body that the client was sent.
    pub reply_sha256: Option<Digest>,
    /// The verdict of each tool call that was decided.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tool_verdicts: Vec<Seq>,
}

/// Why a call went no further.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    /// A route served it.
    Served,
    /// A route failed after the client had seen part of its reply.
    Interrupted,
    /// No route was eligible.
    NoCandidates,
    /// No route is left that the FailPlan leads to.
    Exhausted,
    /// The FailPlan said `abort`.
    Aborted,
    /// The FailPlan would go on, and the host allows no more attempts.
    AttemptCap,
    /// Its time ran out.
    Deadline,
    /// The client went away.
    ClientLeft,
}

/// The payload of a `budget_update`, or of a `budget_exhausted` if more was wanted than was left.
#[derive(Debug, Serialize, Deserialize)]
pub struct Reserve {
    /// The verdict that opened the call.
    pub call: Seq,
    /// The route that is about to be tried.
    pub route: String,
    /// The name of the budget's period.
    pub period: String,
    /// The budget.
    pub limit_nanousd: Money,
    /// What other calls have left of it.
    pub left_nanousd: Money,
    /// The most that this call can cost.
    pub reserve_nanousd: Money,
}

impl CallOutcome {
    /// The attempt whose reply the client was to get.
    pub fn served(&self) -> Option<&Attempt> {
        self.attempts.last().filter(|last| matches!(last.ending, Ending::Served | Ending::Interrupted(_)))
    }
}
