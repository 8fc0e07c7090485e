//! The verdict of `routing.route`.

use std::borrow::Cow;

use onus_json::Digest;
use onus_masking::Masked;
use onus_sigma::Requirements;
use serde::{Deserialize, Serialize};

use crate::{Capability, Guard};

/// The decided members of a routing verdict.
#[derive(Debug, Serialize, Deserialize)]
pub struct RoutingVerdict {
    /// Always [`Capability::Route`].
    pub capability: Capability,
    /// The shared inputs.
    pub read: RoutingInputs,
    /// What was asked.
    pub request: RouteQuestion,
    /// What came of it.
    pub result: Order,
    /// The versions that decided it.
    pub semantics: RoutingSemantics,
}

/// A plan, in a size that does not grow with the catalog.
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Order {
    /// The first few routes, as `PROVIDER/FAMILY`.
    pub ranked: Vec<String>,
    /// How many were ranked.
    pub ranked_count: usize,
    /// How many were not.
    pub rejected_count: usize,
    /// The digest of the whole plan.
    pub plan_sha256: Digest,
    /// The policy's short name among Σ_pol hosts.
    pub policy_fingerprint: String,
    /// Its identity, with the envelopes applied.
    pub policy_identity: Digest,
}

/// The versions that a ranking follows.
#[derive(Debug, Serialize, Deserialize)]
pub struct RoutingSemantics {
    /// That of the policy language.
    pub sigma_pol: Cow<'static, str>,
}

/// A routing verdict's `request`.
#[derive(Debug, Serialize, Deserialize)]
pub struct RouteQuestion {
    /// The host's profile.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub profile: Option<String>,
    /// The caller's own term, as JSON text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub policy_ir: Option<String>,
    /// What a route must offer.
    pub requirements: Masked<Requirements>,
    /// What a scoped route must equal.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scope: Option<Masked<String>>,
    /// Seeds a policy that samples.
    pub seed: i64,
    /// What else rules routes out.
    #[serde(default, skip_serializing_if = "Narrowing::is_none")]
    pub narrowing: Narrowing,
    /// The gateway call that it opens, if it opens one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call: Option<CallFacts>,
}

/// What rules routes out whatever the policy says. It narrows the filter, and never skips it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Narrowing {
    /// Only this provider, which is one of the catalog's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provider: Option<String>,
    /// Only this family, which is one of the catalog's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub family: Option<String>,
    /// Only routes that serve this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub endpoint: Option<Endpoint>,
    /// Only routes with prices, since the caller has a budget.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub budgeted: bool,
}

/// A routing verdict's `read`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct RoutingInputs {
    /// The routes.
    pub catalog: Digest,
    /// The host's envelope.
    pub envelope: Digest,
    /// The envelope of the caller's token.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token_envelope: Option<Digest>,
    /// The profile's term, unless the caller brought its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub profile: Option<Digest>,
    /// The `proposal` that holds the observed state.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<Digest>,
}

/// A kind of call that a route can serve.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Endpoint {
    /// Chat, in either dialect.
    Chat,
    /// OpenAI's Responses.
    Responses,
    /// OpenAI's embeddings.
    Embeddings,
}

/// What a verdict's `request` says of the call that it opens.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CallFacts {
    /// The commitment to the request's body.
    pub request_sha256: Digest,
    /// What will check the reply.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub guards: Vec<Guard>,
    /// The stored domain whose policy will decide the reply's tool calls.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tools: Option<String>,
    /// The provider is only to count the request's tokens.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub counting: bool,
}

impl Narrowing {
    fn is_none(&self) -> bool {
        *self == Self::default()
    }
}
