//! Committing to a prompt or a completion, so that only its caller can show what it was.

use std::{fmt, str::FromStr};

use onus_json::Digest;

use crate::{ExecutionResult, RoutingVerdict};

/// 64 hex digits that go before each body of one call when it is hashed. The caller gets them, and nothing keeps them.
#[derive(Clone, PartialEq, Eq)]
pub struct Salt(String);

impl Salt {
    /// The salt that these random bytes make.
    pub fn new(random: [u8; 32]) -> Self {
        Self(hex::encode(random))
    }

    /// What a record holds of `body`.
    pub fn commit(&self, body: &[u8]) -> Digest {
        Digest::of([self.0.as_bytes(), body].concat())
    }

    /// Its digits.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Salt {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let digits: Digest = text.trim().to_lowercase().parse().map_err(|_| "a salt is 64 hex digits")?;
        Ok(Self(digits.to_string()))
    }
}

impl fmt::Debug for Salt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Salt")
    }
}

/// What was recorded of a call's bodies: commitments, or under `onus-failover/1` their plain digests.
#[derive(Clone, Copy, Debug)]
pub struct Saved {
    /// That of the request's body.
    pub request_sha256: Digest,
    /// That of the reply's, if this is the call's outcome and the client was sent one.
    pub reply_sha256: Option<Digest>,
}

impl Saved {
    /// What the `payload` of a call's verdict or outcome holds.
    pub fn of(payload: &str) -> Option<Self> {
        if let Ok(ExecutionResult { request_sha256, outcome, .. }) = serde_json::from_str(payload) {
            return Some(Self { request_sha256, reply_sha256: outcome.reply_sha256 });
        }
        let call = serde_json::from_str::<RoutingVerdict>(payload).ok()?.request.call?;
        Some(Self { request_sha256: call.request_sha256, reply_sha256: None })
    }
}
