//! What became of each route that a call came to.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Uncounted, Usage};

/// One step of a call.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attempt {
    /// `PROVIDER/FAMILY`.
    pub route: String,
    /// The wait that the FailPlan put before it.
    pub backoff_ms: u32,
    /// How it ended.
    #[serde(flatten)]
    pub ending: Ending,
    /// The provider's HTTP status, if it gave one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
    /// How long it took.
    pub elapsed_ms: u32,
    /// What the provider counted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    /// What else it may charge for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uncounted: Option<Uncounted>,
}

/// How an attempt ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "ending", content = "reason", rename_all = "snake_case")]
pub enum Ending {
    /// The provider gave a whole reply.
    Served,
    /// It failed before the client had seen any of it, so the FailPlan says what comes next.
    Failed(FailureReason),
    /// It failed after that, so nothing can come next.
    Interrupted(FailureReason),
    /// The provider was not called.
    Skipped(Skip),
    /// The call ended before or during it, through no fault of the provider.
    Stopped(Halt),
}

/// Why an attempt failed: the reasons that a FailPlan can name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FailureReason {
    /// The provider refused the host's key.
    AuthError,
    /// The provider asks for fewer calls.
    RateLimit,
    /// The host's account has no credit.
    PaymentRequired,
    /// The reply, or its first token, was late.
    Timeout,
    /// The provider has no such model.
    ModelUnavailable,
    /// The request is too long for the model.
    ContextOverflow,
    /// The provider refused the request.
    BadRequest,
    /// The provider refused the content.
    ContentFilter,
    /// The provider is broken or overloaded.
    ServerError,
    /// The provider could not be reached.
    NetworkError,
    /// The reply is not one.
    BadResponse,
    /// The stream stopped short.
    StreamInterrupted,
    /// None of these.
    Unknown,
}

/// Why a route was passed over.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Skip {
    /// Its provider asked for a wait, which is not over.
    Paused,
    /// The caller's budget cannot cover the most that it might cost.
    Budget,
    /// Its dialect cannot express the request.
    Untranslatable,
    /// The host has no key for its provider.
    NoKey,
}

/// What ended a call from outside its FailPlan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Halt {
    /// Its time ran out.
    Deadline,
    /// The client went away.
    ClientLeft,
}

impl FailureReason {
    /// Whether it says something of the provider, and not only of the request.
    pub fn counts_against_provider(self) -> bool {
        !matches!(self, Self::BadRequest | Self::ContentFilter | Self::ContextOverflow)
    }
}

impl fmt::Display for FailureReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
