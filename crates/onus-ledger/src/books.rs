//! What work in a commit can do: keep values beside the chain.

use jiff::Timestamp;
use onus_json::Digest;
use onus_records::{Principal, Receipt, Seq};
use onus_tlog::{Note, WitnessKey};
use serde::{Serialize, de::DeserializeOwned};

use crate::{
    CheckpointRule, LedgerError, Shelf, SigningKey, Snapshot, Tree, chain::Chain, hold::HOLD, receipts,
    tree::COSIGNED,
};

/// The ledger from inside a commit. See [`Ledger::amend`](crate::Ledger::amend).
#[derive(Debug)]
pub struct Books<'c, 't> {
    pub(crate) chain: &'c mut Chain<'t>,
    pub(crate) rule: CheckpointRule,
    pub(crate) package_key: Option<&'c SigningKey>,
}

impl Books<'_, '_> {
    /// Stores a knowledge base under its digest.
    pub fn keep_knowledge(&self, digest: Digest, bytes: &[u8]) -> Result<(), LedgerError> {
        self.chain.transaction.put_knowledge(digest, bytes)
    }

    /// Removes the only link from each caller, an issuer and an identity, to their principal, and gives
    /// the principals that there were. Remove any shelved value that names them first, and call
    /// [`Ledger::wipe_log`] after the commit.
    pub fn unlink(&self, callers: &[(&str, &str)]) -> Result<Vec<Principal>, LedgerError> {
        let (transaction, mut unlinked) = (self.chain.transaction, Vec::new());
        for (issuer, identity) in callers {
            unlinked.extend(transaction.principal(issuer, identity)?.map(Principal));
            transaction.remove_principal(issuer, identity)?;
        }
        if !unlinked.is_empty() {
            transaction.wipe_names()?;
        }
        Ok(unlinked)
    }

    /// From the next commit on, fails every append with [`LedgerError::Held`] and `reason`.
    pub fn hold(&self, reason: String) -> Result<(), LedgerError> {
        HOLD.put(self, "", &reason)
    }

    /// Ends any hold.
    pub fn release(&self) -> Result<(), LedgerError> {
        HOLD.remove(self, "")
    }

    /// Keeps `receipt` for the next checkpoint that has room.
    pub fn add_receipt(&self, receipt: &Receipt) -> Result<(), LedgerError> {
        receipts::add(self.chain.transaction, receipt)
    }

    /// Keeps `note` as the newest that `witness` has cosigned, unless it has cosigned a larger tree.
    pub fn keep_cosigned(&self, witness: &WitnessKey, mut note: Note) -> Result<(), LedgerError> {
        let (witness, kept) = (witness.to_string(), Tree(self.view()).cosigned_by_each()?);
        let is_newest = !kept.iter().any(|(key, other)| *key == witness && other.head.size > note.head.size);
        // Each note has every cosignature of its tree, so a quorum outlasts one witness going on ahead of another.
        for (key, mut other) in kept {
            if other.merge(&note) {
                note.merge(&other);
                COSIGNED.put(self, &key, &other.to_string())?;
            }
        }
        if is_newest { COSIGNED.put(self, &witness, &note.to_string()) } else { Ok(()) }
    }

    /// The key that must sign a package that is stored in this commit.
    pub fn package_key(&self) -> &SigningKey {
        self.package_key.unwrap_or(self.chain.key())
    }

    /// The ledger with all that this commit has written so far.
    pub fn view(&self) -> &dyn Snapshot {
        self.chain.transaction
    }

    /// The time that this commit's records are dated by.
    pub fn now(&self) -> Timestamp {
        self.chain.now
    }

    /// The same as they spell it, to the millisecond, which is all that an audit can know of it.
    pub fn record_time(&self) -> Timestamp {
        Timestamp::from_millisecond(self.chain.now.as_millisecond()).unwrap_or(self.chain.now)
    }
}

impl<T: Serialize + DeserializeOwned> Shelf<T> {
    /// Puts `value` under `key`, in place of any other.
    pub fn put(&self, books: &Books<'_, '_>, key: &str, value: &T) -> Result<(), LedgerError> {
        self.write(books.chain.transaction, key, Some(value))
    }

    /// Like [`put`](Self::put), for a value that repeats what `record` holds, and so is purged with it.
    /// The key is not wiped, so it must be an id or a digest.
    pub fn put_with(
        &self,
        books: &Books<'_, '_>,
        record: Seq,
        key: &str,
        value: &T,
    ) -> Result<(), LedgerError> {
        let json =
            serde_json::to_string(value).map_err(|error| LedgerError::Unrecordable(error.to_string()))?;
        books.chain.transaction.shelve_with(record, self.0, key, &json)
    }

    /// Removes any value under `key`.
    pub fn remove(&self, books: &Books<'_, '_>, key: &str) -> Result<(), LedgerError> {
        self.write(books.chain.transaction, key, None)
    }
}
