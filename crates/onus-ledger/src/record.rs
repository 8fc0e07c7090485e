//! A record of the chain, and its line in an export.

use std::{fmt, io};

use jiff::Timestamp;
use onus_json::{Digest, Members, object};
use onus_records::{KeyId, KeyRotated, LINE_SEPARATORS, Link, Principal, RecordType, Seq};
use serde::{Deserialize, Serialize};

use crate::LedgerError;

pub(crate) const CHAIN_FORMAT: &str = "evidence-chain/1";
pub(crate) const SCHEMA_VERSION: &str = "1.0";

/// Every type of record that the format defines.
pub const RECORD_TYPES: [&str; 18] = [
    "genesis",
    "policy_loaded",
    "proposal",
    "verdict",
    "approval_requested",
    "approval_decided",
    "approval_expired",
    "executed",
    "execution_result",
    "budget_update",
    "budget_exhausted",
    "mandate_issued",
    "mandate_revoked",
    "ungated_window",
    "correction",
    "key_rotated",
    "checkpoint",
    "admin_action",
];

/// Proof that a record is durable. Only a commit makes one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, utoipa::ToSchema)]
pub struct Committed {
    pub(crate) seq: Seq,
    pub(crate) hash: Digest,
}

/// What follows from a decision: its record's `mode` and `enforcement`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// The decision is real, and it is the caller who acts on it.
    Advisory,
    /// Onus is the path to the action, and acts on the decision.
    Enforcing,
    /// Onus is the path to the action, and only records the decision.
    Shadow,
}

/// A signed record, as it is stored.
#[derive(Clone, Debug, Serialize)]
pub struct Record {
    /// Its position.
    pub seq: Seq,
    /// When it was signed, to the millisecond. A clock can go back, so order by `seq` alone.
    pub ts: String,
    /// Its type.
    #[serde(rename = "type")]
    pub kind: String,
    #[serde(flatten)]
    pub(crate) mirrored: Mirrored,
    /// The digest of the payload, which outlives it.
    pub payload_hash: Digest,
    /// The hash of the record before it.
    pub prev_hash: Digest,
    /// What is signed.
    pub hash: Digest,
    /// The signature, in unpadded base64url.
    pub sig: String,
    #[serde(skip)]
    pub(crate) facets: Facets,
    /// Canonical JSON, unless retention removed it.
    #[serde(skip)]
    pub payload: Option<String>,
}

/// What a record says both as columns and, under `_` names, inside its hashed payload.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Mirrored {
    pub(crate) assurance: String,
    pub(crate) dev: bool,
    pub(crate) enforcement: Option<String>,
    pub(crate) key_id: KeyId,
    pub(crate) mode: Option<String>,
}

/// The members of a payload that records can be searched by.
#[derive(Clone, Debug, Default)]
pub(crate) struct Facets {
    pub(crate) caller: Option<String>,
    pub(crate) capability: Option<String>,
    pub(crate) decision: Option<String>,
}

impl Record {
    /// Whether `principal` asked for what it records.
    pub fn is_of(&self, principal: Principal) -> bool {
        self.facets.caller.as_ref().is_some_and(|caller| *caller == principal.to_string())
    }

    /// Its payload's `caller`, without parsing the payload.
    pub fn caller(&self) -> Option<&str> {
        self.facets.caller.as_deref()
    }

    /// Its payload's `capability`, likewise.
    pub fn capability(&self) -> Option<&str> {
        self.facets.capability.as_deref()
    }

    /// Its payload's `result.decision`, without parsing the payload.
    pub fn decision(&self) -> Option<&str> {
        self.facets.decision.as_deref()
    }

    /// Writes the record as one line of an export.
    pub fn write_line(&self, mut out: impl io::Write) -> io::Result<()> {
        let columns = serde_json::to_string(self)?;
        let payload = LINE_SEPARATORS.iter().fold(
            self.payload.as_deref().unwrap_or("null").to_owned(),
            |text, &raw| {
                if text.contains(raw) {
                    text.replace(raw, &format!("\\u{:04x}", u32::from(raw)))
                } else {
                    text
                }
            },
        );
        let columns = columns.trim_start_matches('{').trim_end_matches('}');
        writeln!(out, "{{\"schema_version\":\"{SCHEMA_VERSION}\",{columns},\"payload\":{payload}}}")
    }

    /// The record as a line of an export, without the line's end.
    pub fn line(&self) -> String {
        let mut line = Vec::new();
        // Writing to memory does not fail.
        _ = self.write_line(&mut line);
        String::from_utf8_lossy(line.trim_ascii_end()).into_owned()
    }

    /// Its payload as a `T`, unless retention removed it.
    pub fn read<T: serde::de::DeserializeOwned>(&self) -> Result<Option<T>, LedgerError> {
        self.payload.as_deref().map(serde_json::from_str).transpose().map_err(|error| self.damaged(error))
    }

    /// Whether it is of this type.
    pub fn is(&self, kind: RecordType) -> bool {
        RecordType::named(&self.kind) == Some(kind)
    }

    /// The key that signed it.
    pub fn key_id(&self) -> &KeyId {
        &self.mirrored.key_id
    }

    /// The key that must sign the record after it.
    pub(crate) fn next_key_id(&self) -> Result<KeyId, LedgerError> {
        if !self.is(RecordType::KeyRotated) {
            return Ok(self.key_id().clone());
        }
        self.structure::<KeyRotated>().map(|rotated| rotated.new_key_id)
    }

    /// A payload that is never purged.
    pub(crate) fn structure<T: serde::de::DeserializeOwned>(&self) -> Result<T, LedgerError> {
        self.read()?.ok_or_else(|| self.damaged("it has no payload"))
    }

    pub(crate) fn damaged(&self, cause: impl fmt::Display) -> LedgerError {
        LedgerError::Store(format!("record {} is damaged: {cause}", self.seq))
    }
}

impl Facets {
    pub(crate) fn of(payload: &str) -> Self {
        #[derive(Default, Deserialize)]
        struct Searched {
            caller: Option<String>,
            capability: Option<String>,
            result: Option<Outcome>,
        }
        #[derive(Deserialize)]
        struct Outcome {
            decision: Option<String>,
        }

        let Searched { caller, capability, result } = serde_json::from_str(payload).unwrap_or_default();
        Self { caller, capability, decision: result.and_then(|result| result.decision) }
    }
}

/// A time as records spell it. These sort as the times do.
pub(crate) fn dated(time: Timestamp) -> String {
    format!("{time:.3}")
}

impl Mirrored {
    pub(crate) fn new(standing: Option<Standing>, key_id: KeyId) -> Self {
        let words = standing.map(|standing| match standing {
            Standing::Advisory => ("enforce", "advisory"),
            Standing::Enforcing => ("enforce", "enforcing"),
            Standing::Shadow => ("shadow", "enforcing"),
        });
        let (mode, enforcement) = words.unzip();
        Self {
            assurance: "kernel".to_owned(),
            dev: false,
            enforcement: enforcement.map(str::to_owned),
            key_id,
            mode: mode.map(str::to_owned),
        }
    }

    pub(crate) fn reserved_keys(&self) -> impl Serialize {
        object("_assurance", &self.assurance)
            .and("_dev", self.dev)
            .and("_enforcement", &self.enforcement)
            .and("_key_id", &self.key_id)
            .and("_mode", &self.mode)
    }
}

impl Committed {
    /// How other records name it.
    pub fn link(self) -> Link {
        Link { seq: self.seq, hash: self.hash }
    }

    /// The record's position.
    pub fn seq(&self) -> Seq {
        self.seq
    }

    /// The record's hash.
    pub fn hash(&self) -> Digest {
        self.hash
    }
}
