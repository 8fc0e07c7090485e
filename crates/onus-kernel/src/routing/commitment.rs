//! Committing to a prompt or a completion, so that only its caller can show what it was.

use std::{fmt, str::FromStr};

use onus_json::Digest;
use onus_ledger::{LedgerError, random};

/// 64 hex digits that go before each body of one call when it is hashed. The caller gets them, and nothing keeps them.
#[derive(Clone, PartialEq, Eq)]
pub struct Salt(String);

impl Salt {
    /// A new one.
    pub fn random() -> Result<Self, LedgerError> {
        Ok(Self(Digest::of(random::<32>()?).to_string()))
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
