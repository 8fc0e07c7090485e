//! Evidence packages (`earl-evidence-package/1`): one adjudication, signed, that verifies on its own.

use std::borrow::Cow;

use jiff::Timestamp;
use onus_json::Digest;
use onus_masking::Masked;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Adjudication, Evaluation, Expectation, PackageId, Passage, Subject, Voucher};

/// The decided members of an evidence package.
#[derive(Debug, Serialize, Deserialize)]
pub struct Contents<'a> {
    /// How the claims compare with what was expected.
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    pub evaluation: Option<&'a Evaluation>,
    /// The package that it replays.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replay_of: Option<PackageId>,
    /// What was asked.
    pub request: Submitted<'a>,
    /// What came of it.
    pub result: Cow<'a, Adjudication>,
    /// What decided it.
    pub subject: Decider<'a>,
}

/// A package's `request`: its verdict's [`Question`], under the format's names.
#[derive(Debug, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the question describes them")]
pub struct Submitted<'a> {
    pub candidate_text: Cow<'a, str>,
    pub(crate) candidate_text_sha256: Digest,
    pub(crate) claims: Vec<Cow<'a, str>>,
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    pub expectations: Cow<'a, [Masked<Expectation>]>,
    pub(crate) mode: Cow<'a, str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub question: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sources: Option<Cow<'a, [Passage]>>,
}

/// A package's `subject`.
#[derive(Debug, Serialize, Deserialize)]
pub struct Decider<'a> {
    /// What the instance calls it.
    #[serde(flatten)]
    pub named: Cow<'a, Subject>,
    pub(crate) engine_release_tag: Cow<'a, str>,
    pub(crate) identity: Cow<'a, Value>,
    pub(crate) policy_hash: Digest,
    pub(crate) source: Value,
    pub(crate) substrate_identity: Digest,
}

/// The other members that a package's signature covers, but for its `package_id`.
#[derive(Debug, Serialize, Deserialize)]
pub struct Issue {
    format: Cow<'static, str>,
    issued_at: String,
    issuer: Issuer,
}

#[derive(Debug, Serialize, Deserialize)]
struct Issuer {
    key_id: Digest,
    platform: Cow<'static, str>,
    public_key: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    voucher: Option<Voucher>,
}

impl Issue {
    /// The names of the members that are not decided, the signature among them.
    pub const UNDECIDED: [&str; 4] = ["format", "issued_at", "issuer", "signature"];

    /// That of a package which the holder of `public_key` is about to sign, perhaps on a root's `voucher`.
    pub fn new(at: Timestamp, public_key: [u8; 32], voucher: Option<Voucher>) -> Self {
        let issuer = Issuer {
            key_id: Digest::of(public_key),
            platform: "Onus".into(),
            public_key: hex::encode(public_key),
            voucher,
        };
        let issued_at = format!("{:.6}", at.display_with_offset(jiff::tz::Offset::UTC));
        Self { format: "earl-evidence-package/1".into(), issued_at, issuer }
    }
}
