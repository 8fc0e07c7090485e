//! The chain's own structure, and the names that all records use.

use std::fmt;

use onus_json::Digest;
use serde::{
    Deserialize, Serialize,
    de::value::{Error, StrDeserializer},
};
use serde_json::Value;

/// A record's position in its chain, from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Seq(pub u64);

impl fmt::Display for Seq {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// One record, as another names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
// A claim's link has this name in the OpenAPI document already.
#[schema(as = RecordLink)]
pub struct Link {
    /// Its position.
    pub seq: Seq,
    /// Its hash.
    pub hash: Digest,
}

/// A [`Link`] without its hash.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Position {
    /// Where the record is.
    pub seq: Seq,
}

/// The types of record that Onus writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RecordType {
    /// The first record, which binds the chain to its instance.
    Genesis,
    /// Something that many decisions read, once, under its digest.
    PolicyLoaded,
    /// One decision.
    Verdict,
    /// The hand-over to a new key, signed by the old one.
    KeyRotated,
    /// A root key's voucher for a short-lived key, signed by that key.
    MandateIssued,
    /// A Merkle root over the records since the last one.
    Checkpoint,
    /// A change that an administrator made.
    AdminAction,
    /// The state of the routes, as the gateway observed it.
    Proposal,
    /// The opening of a review.
    ApprovalRequested,
    /// A reviewer's signed opinion.
    ApprovalDecided,
    /// The end of a review that nobody settled in time.
    ApprovalExpired,
    /// The release of an action.
    Executed,
    /// How a gateway call or an action ended.
    ExecutionResult,
    /// Money set aside for an attempt.
    BudgetUpdate,
    /// An attempt that a budget could not cover.
    BudgetExhausted,
}

impl fmt::Display for RecordType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl RecordType {
    /// The type that a record's `type` names, if Onus writes it.
    pub fn named(name: &str) -> Option<Self> {
        Self::deserialize(StrDeserializer::<Error>::new(name)).ok()
    }
}

/// A key's name in the chain: `ed25519:` and the first 16 hex digits of its public half's digest.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, utoipa::ToSchema)]
pub struct KeyId(pub String);

impl fmt::Display for KeyId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// A caller as the chain knows it: a hash that only the erasable `principals` table links to anyone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Principal(pub Digest);

impl fmt::Display for Principal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// The payload of record 0.
#[derive(Debug, Serialize, Deserialize)]
pub struct Genesis {
    /// `evidence-chain/1`.
    pub chain_format: String,
    /// What the chain is bound to.
    pub instance_id: String,
}

/// The payload of a `key_rotated` record.
#[derive(Debug, Serialize, Deserialize)]
pub struct KeyRotated {
    /// The key that signs it.
    pub old_key_id: KeyId,
    /// The key that signs the next.
    pub new_key_id: KeyId,
    /// That key's public half.
    pub new_public_pem: String,
}

/// The payload of a `checkpoint` record.
#[derive(Debug, Serialize, Deserialize)]
pub struct Checkpoint {
    /// The first record that it covers.
    pub from_seq: Seq,
    /// The last.
    pub to_seq: Seq,
    /// How many that is.
    pub records: u64,
    /// The root of the tree of their hashes.
    pub merkle_root: Option<Digest>,
    /// What came of publishing earlier checkpoints.
    pub previous_receipts: Vec<Receipt>,
}

/// The outcome of publishing one checkpoint to one place.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Receipt {
    /// The kind of place.
    pub publisher: String,
    /// Which one.
    pub target: String,
    /// The checkpoint.
    pub seq: Seq,
    /// Whether it was published.
    pub ok: bool,
    /// When the attempt ended, by the ledger's clock.
    pub at: String,
    /// What the place answered. It must stay under 200 KB.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub proof: Option<Value>,
    /// Why it was not published.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}
