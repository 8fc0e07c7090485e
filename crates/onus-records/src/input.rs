//! What many decisions read, and so is recorded once, before the first of them.

use std::fmt;

use onus_json::{Digest, Fault, Members};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Canonical, RecordType};

/// What a shared input is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum InputKind {
    /// A domain policy, under its `policy_hash`.
    Policy,
    /// The record behind a substrate identity.
    Substrate,
    /// The routes, and the fields that terms may name.
    Catalog,
    /// The predicate that bounds every routing policy.
    Envelope,
    /// A profile's term.
    Profile,
    /// The routes as they were observed. This alone is in a `proposal`, which can be purged.
    RouteState,
}

impl InputKind {
    /// The only type of record that may hold one.
    pub fn record_type(self) -> RecordType {
        if self == Self::RouteState { RecordType::Proposal } else { RecordType::PolicyLoaded }
    }
}

impl fmt::Display for InputKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// The payload of a `policy_loaded` or a `proposal` record.
#[derive(Debug, Serialize, Deserialize)]
pub struct Shared<C = Value> {
    /// The input. A term is text, since it may hold a number that the chain cannot.
    pub content: C,
    /// What verdicts call it.
    pub digest: Digest,
    /// What it is.
    pub kind: InputKind,
}

/// A shared input, ready to be recorded.
#[derive(Debug)]
pub struct Input {
    /// The type of its record.
    pub kind: RecordType,
    /// What verdicts call it.
    pub digest: Digest,
    /// Its record's payload.
    pub payload: Canonical,
    /// A knowledge base, which is too large for a record, to store under its digest in the same commit.
    pub knowledge: Option<(Digest, Vec<u8>)>,
}

impl Input {
    /// One that is kept for ever.
    pub fn new(kind: InputKind, digest: Digest, content: &impl Serialize) -> Result<Self, Fault> {
        let payload = Canonical::of(&Shared { content, digest, kind })?;
        Ok(Self { kind: kind.record_type(), digest, payload, knowledge: None })
    }

    /// Observed route state. With a random `nonce`, it cannot be guessed from its hash once it is purged.
    pub fn route_state(digest: Digest, content: &Value, nonce: &str) -> Result<Self, Fault> {
        let payload =
            Canonical::of(&Shared { content, digest, kind: InputKind::RouteState }.and("nonce", nonce))?;
        Ok(Self { kind: RecordType::Proposal, digest, payload, knowledge: None })
    }
}
