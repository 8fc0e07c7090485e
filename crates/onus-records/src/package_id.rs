//! What names an evidence package.

use std::{fmt, str::FromStr};

use jiff::Timestamp;
use onus_json::{Digest, Fault};
use serde::{Deserialize, Serialize};

/// The name of an evidence package: 48 bits of time and 80 random ones, in hex.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct PackageId([u8; 16]);

/// What binds a verdict to its package.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct PackageReference {
    /// Its name.
    pub id: PackageId,
    /// The digest of what its signature covers.
    pub payload_sha256: Digest,
}

impl PackageId {
    /// Ids that rise with time keep their index as cheap to add to when it is long as when it is empty.
    pub fn new(now: Timestamp, random: [u8; 16]) -> Self {
        Self(((now.as_millisecond() as u128) << 80 | u128::from_be_bytes(random) >> 48).to_be_bytes())
    }
}

impl FromStr for PackageId {
    type Err = Fault;

    fn from_str(text: &str) -> Result<Self, Fault> {
        let mut bytes = [0; 16];
        let refusal = |_| Fault::new("a package id is 32 hex digits");
        hex::decode_to_slice(text, &mut bytes).map(|()| Self(bytes)).map_err(refusal)
    }
}

impl TryFrom<String> for PackageId {
    type Error = Fault;

    fn try_from(text: String) -> Result<Self, Fault> {
        text.parse()
    }
}

impl From<PackageId> for String {
    fn from(id: PackageId) -> Self {
        hex::encode(id.0)
    }
}

impl fmt::Display for PackageId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&String::from(*self))
    }
}
