//! The route catalog, as it is recorded: everything that a decision reads, and no address or key.

use std::num::NonZeroU32;

use onus_json::{Digest, Fault, Node, chain_form};
use onus_sigma::{Candidate, Population, Schema, State};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Guard;
use crate::deserialize;

/// The capability of a route that has both its prices.
pub(super) const PRICED: &str = "priced";

#[derive(Debug)]
pub(crate) struct Catalog {
    pub(crate) digest: Digest,
    pub(crate) schema: Schema,
    pub(crate) guard: Option<Guard>,
    pub(super) caps: Caps,
    pub(crate) routes: Vec<Route>,
    /// The routes before anything has been observed of them.
    pub(super) population: Population,
}

/// One model at one provider.
#[derive(Debug, Serialize, Deserialize)]
pub struct Route {
    pub(super) model: String,
    pub(super) candidate: Candidate,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) price_cache_read: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) price_cache_write: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) price_cache_write_1h: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) max_output: Option<NonZeroU32>,
}

/// What no caller or profile can exceed.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Caps {
    /// How many times one call may reach a provider.
    pub attempts: NonZeroU32,
    /// The wait before a retry.
    pub backoff_ms: u32,
    /// How long a breaker stays open, a provider disabled or a route paused.
    pub breaker_ms: u32,
    /// A whole call, with its retries and its stream.
    pub timeout_ms: NonZeroU32,
    /// The wait for a stream's first token.
    pub first_token_timeout_ms: NonZeroU32,
}

impl Catalog {
    /// Reads `{fields?, tier_order?, caps?, guard?, routes}`.
    pub(crate) fn read(document: &Node<'_>) -> Result<Self, Fault> {
        let canonical = chain_form(document.value()).map_err(|error| document.fault(error.to_string()))?;
        let routes: Vec<Route> = deserialize(&document.required("routes")?)?;
        Ok(Self {
            digest: Digest::of(canonical),
            schema: Schema::read(document)?,
            guard: document.optional("guard").as_ref().map(deserialize).transpose()?,
            caps: document.optional("caps").as_ref().map(deserialize).transpose()?.unwrap_or_default(),
            population: observe(&routes, &State::default()),
            routes,
        })
    }
}

pub(super) fn observe(routes: &[Route], state: &State) -> Population {
    Population::new(routes.iter().map(|route| route.candidate.clone()).collect(), state)
}

impl Route {
    /// `PROVIDER/FAMILY`, which no other route has.
    pub fn name(&self) -> String {
        [self.provider(), self.family()].join("/")
    }

    /// Who serves it.
    pub fn provider(&self) -> &str {
        &self.candidate.provider_id
    }

    /// What is served.
    pub fn family(&self) -> &str {
        &self.candidate.model_family
    }

    /// The provider's own name for that.
    pub fn model(&self) -> &str {
        &self.model
    }

    /// Its context window, in tokens.
    pub fn context(&self) -> Option<u32> {
        self.candidate.capabilities.get("context").and_then(Value::as_f64).map(|tokens| tokens as u32)
    }

    /// The limit on a reply's tokens, for a request that needs one and gives none.
    pub fn max_output(&self) -> u32 {
        self.max_output.map_or(4096, NonZeroU32::get)
    }
}

impl Default for Caps {
    fn default() -> Self {
        const {
            Self {
                attempts: NonZeroU32::new(6).unwrap(),
                backoff_ms: 10_000,
                breaker_ms: 300_000,
                timeout_ms: NonZeroU32::new(600_000).unwrap(),
                first_token_timeout_ms: NonZeroU32::new(120_000).unwrap(),
            }
        }
    }
}
