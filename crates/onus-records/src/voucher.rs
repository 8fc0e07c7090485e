//! A root key's word that a short-lived key may sign for an instance.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// What a root key signs. Keys and the signature are in hex, and times in whole seconds.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Voucher {
    /// See [`Voucher::FORMAT`].
    pub format: String,
    /// The instance that the key may sign for.
    pub instance_id: String,
    /// The short-lived key.
    pub key: String,
    /// The first second of its term.
    pub not_before: Timestamp,
    /// The last.
    pub not_after: Timestamp,
    /// The root key.
    pub root: String,
    /// The root's signature of [`Voucher::message`].
    pub signature: String,
}

/// The payload of a `mandate_issued` record: the first that a short-lived key signs.
#[derive(Debug, Serialize, Deserialize)]
pub struct MandateIssued {
    /// That key's voucher.
    pub voucher: Voucher,
}

impl Voucher {
    /// The format that this release writes.
    pub const FORMAT: &str = "onus-voucher/1";

    /// What is signed. No record's hash, package or signed note begins as this does.
    pub fn message(&self) -> String {
        let Self { format, instance_id, key, not_before, not_after, .. } = self;
        format!("{format}\n{instance_id}\n{key}\n{not_before}\n{not_after}\n")
    }

    /// Whether `time` is within the term.
    pub fn covers(&self, time: Timestamp) -> bool {
        (self.not_before.as_second()..=self.not_after.as_second()).contains(&time.as_second())
    }
}
