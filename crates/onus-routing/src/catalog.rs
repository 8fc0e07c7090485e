//! The route catalog, as it is recorded: everything that a decision reads, and no address or key.

use std::num::NonZeroU32;

use onus_json::{Digest, Fault, Node, chain_form, deserialize};
use onus_records::Guard;
use onus_sigma::{Population, Schema, State};
use serde::{Deserialize, Serialize};

use crate::Route;

/// A host's routes, and what terms may say of them.
#[derive(Debug)]
pub struct Catalog {
    /// What records call it.
    pub digest: Digest,
    /// What a term may name.
    pub schema: Schema,
    /// The guard of every call.
    pub guard: Option<Guard>,
    /// What no call can exceed.
    pub caps: Caps,
    /// The routes.
    pub routes: Vec<Route>,
    /// The routes before anything has been observed of them.
    pub(crate) population: Population,
}

/// What no caller or profile can exceed.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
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
    pub fn read(document: &Node<'_>) -> Result<Self, Fault> {
        let routes: Vec<Route> = deserialize(&document.required("routes")?)?;
        Ok(Self {
            digest: Digest::of(chain_form(document.value())?),
            schema: Schema::read(document)?,
            guard: document.optional("guard").as_ref().map(deserialize).transpose()?,
            caps: document.optional("caps").as_ref().map(deserialize).transpose()?.unwrap_or_default(),
            population: observe(&routes, &State::default()),
            routes,
        })
    }
}

pub(crate) fn observe(routes: &[Route], state: &State) -> Population {
    Population::new(routes.iter().map(|route| route.candidate.clone()).collect(), state)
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
