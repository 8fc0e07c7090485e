//! What became of each route that a call came to.

use std::{collections::BTreeSet, fmt};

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
    /// What was changed in the request so that this route would take it.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub adapted: BTreeSet<Adaptation>,
}

/// A change to a request. These are words of Onus's own, so recording them records nothing of the request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Adaptation {
    /// `top_p` or `temperature` was 1, and was left out beside the other.
    NeutralSamplingOmitted,
    /// A `temperature` above 1 became 1.
    TemperatureCapped,
    /// The gateway cuts the reply at stop sequences that the provider would not take.
    StopsApplied,
    /// The limit on output went in the member that the provider takes.
    LimitRenamed,
    /// A schema is not one that the provider can be strict about.
    SchemaNotStrict,
    /// Constraints that the provider cannot enforce went into a schema's descriptions.
    ConstraintsDescribed,
    /// A schema's objects were closed to further members.
    SchemaClosed,
    /// A request for JSON of any shape became an instruction.
    JsonInstructed,
    /// The end user's id was replaced by its digest.
    UserHashed,
    /// A tool call's id was too long, and was replaced by its digest.
    CallIdHashed,
    /// White space was taken from the end of a reply's given opening.
    PrefillTrimmed,
    /// Another provider's signatures or reasoning were left out.
    ForeignStateOmitted,
    /// Thinking was turned off for a turn that another provider began.
    ThinkingOmitted,
    /// A tool call that Gemini did not sign was marked as such.
    SignatureWaived,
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
    /// Every one.
    pub const ALL: [Self; 13] = [
        Self::AuthError,
        Self::RateLimit,
        Self::PaymentRequired,
        Self::Timeout,
        Self::ModelUnavailable,
        Self::ContextOverflow,
        Self::BadRequest,
        Self::ContentFilter,
        Self::ServerError,
        Self::NetworkError,
        Self::BadResponse,
        Self::StreamInterrupted,
        Self::Unknown,
    ];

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
