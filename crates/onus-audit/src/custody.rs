//! The keys that a chain has retired. The verifier follows them within an export; this carries them across periods.

use std::collections::BTreeMap;

use onus_json::Digest;
use onus_records::{KeyRotated, RecordType};
use onus_verify::Record;
use serde::{Deserialize, Serialize};

/// Each retired key's id, with the record that retired it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Retired(BTreeMap<String, u64>);

impl Retired {
    pub(crate) fn note(&mut self, record: &Record<'_>) {
        let payload =
            record.payload.filter(|_| RecordType::named(record.kind) == Some(RecordType::KeyRotated));
        if let Some(Ok(KeyRotated { old_key_id, .. })) = payload.map(serde_json::from_str) {
            self.0.entry(old_key_id.0).or_insert(record.seq);
        }
    }

    /// What is wrong with the keys `used` from the record `first` on, and with the one that signed the `tree`.
    pub(crate) fn lapses(&self, used: &[String], first: u64, tree: Option<&[u8; 32]>) -> Vec<String> {
        let early = used.iter().filter_map(|id| self.0.get_key_value(id).filter(|(_, at)| **at < first));
        let of_tree = tree.and_then(|key| self.0.get_key_value(&format!("ed25519:{:.16}", Digest::of(key))));
        early
            .chain(of_tree)
            .map(|(id, at)| format!("the key {id} signed after record {at} had retired it"))
            .collect()
    }
}
