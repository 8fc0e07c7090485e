//! What the ledger asks of a database. A store keeps rows and knows nothing of hashes or keys.

pub(crate) mod postgres;
pub(crate) mod sqlite;

use std::{
    fmt,
    ops::{ControlFlow, Range},
};

use jiff::Timestamp;
use onus_json::Digest;
use onus_records::{Principal, Seq};
use serde::Serialize;

use crate::{LedgerError, Record, StoredPackage, packing::PackageRow};

pub(crate) trait Store: fmt::Debug + Send + Sync {
    /// Starts a transaction that excludes every other writer, in any process, until it ends.
    fn begin(&self) -> Result<Box<dyn Transaction + '_>, LedgerError>;

    /// Starts a consistent read that holds up no writer. Its view is fixed by its first read at the latest.
    fn snapshot(&self) -> Result<Box<dyn Snapshot + '_>, LedgerError>;

    /// The JSON under `key` on a shelf, with every commit that ended before this call. The call itself
    /// waits for neither a writer nor the network.
    fn latest(&self, shelf: &str, key: &str) -> crate::Pending<Option<String>>;

    /// The payloads of one type that may be purged and are dated before `before`, if there are any.
    fn count_expired(&self, kind: &str, before: &str) -> Result<Option<Tally>, LedgerError>;

    /// Wipes what has been removed from any log that Onus keeps. False if a reader still needs it.
    fn wipe_log(&self) -> Result<bool, LedgerError>;
}

/// Some payloads of one type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Tally {
    /// How many.
    pub payloads: u64,
    /// The first record among them.
    pub from_seq: Seq,
    /// The last.
    pub to_seq: Seq,
}

/// A record whose payload may be purged.
#[derive(Debug)]
pub(crate) struct Expired {
    pub(crate) seq: Seq,
    pub(crate) ts: String,
    pub(crate) bytes: i64,
}

/// Which records to read. The default is all of them.
#[derive(Clone, Debug, Default)]
pub struct Query {
    /// None before this one.
    pub from: Option<Seq>,
    /// None after this one.
    pub to: Option<Seq>,
    /// Only those of this type.
    pub kind: Option<String>,
    /// Only those of this caller.
    pub caller: Option<Principal>,
    /// Only decisions with this capability.
    pub capability: Option<String>,
    /// Only those with this `result.decision`.
    pub decision: Option<String>,
    /// None dated before this.
    pub since: Option<Timestamp>,
    /// None dated at or after this.
    pub until: Option<Timestamp>,
    /// From the last to the first.
    pub newest_first: bool,
}

/// A consistent view of the ledger.
pub trait Snapshot {
    /// Hands each matching record to `visit`, in order, until it breaks. One is in memory at a time.
    fn scan(
        &self,
        query: &Query,
        visit: &mut dyn FnMut(Record) -> ControlFlow<()>,
    ) -> Result<(), LedgerError>;

    /// The hashes of the records at these positions, in order, without reading their payloads.
    fn hashes(&self, seqs: Range<u64>) -> Result<Vec<Digest>, LedgerError>;

    /// The last checkpoint, or else genesis, found without a scan.
    fn open_range_start(&self) -> Result<Option<Record>, LedgerError>;

    /// The record that holds the shared input with this digest.
    fn record_of_input(&self, digest: Digest) -> Result<Option<Record>, LedgerError>;

    /// The package with this id.
    fn package(&self, id: &str) -> Result<Option<StoredPackage>, LedgerError>;

    /// The record that the package with this id was stored with.
    fn record_of_package(&self, id: &str) -> Result<Option<Record>, LedgerError>;

    /// The package that was stored with the record at `seq`.
    fn package_of(&self, seq: Seq) -> Result<Option<StoredPackage>, LedgerError>;

    /// The digests of the knowledge bases that records name.
    fn knowledge_digests(&self) -> Result<Vec<Digest>, LedgerError>;

    /// The knowledge base with this digest.
    fn knowledge(&self, digest: Digest) -> Result<Option<Vec<u8>>, LedgerError>;

    /// The hash that stands for this caller.
    fn principal(&self, issuer: &str, identity: &str) -> Result<Option<Digest>, LedgerError>;

    /// The JSON under `key` on a shelf. [`Shelf`](crate::Shelf) reads it as its type.
    fn shelved(&self, shelf: &str, key: &str) -> Result<Option<String>, LedgerError>;

    /// The first keys on a shelf that start with `prefix`, in byte order, with their JSON.
    fn shelved_under(
        &self,
        shelf: &str,
        prefix: &str,
        limit: u32,
    ) -> Result<Vec<(String, String)>, LedgerError>;

    /// One part of the index of each of these [volumes](crate::Volume) that has one.
    fn index_parts(&self, volumes: Range<u64>, part: u8) -> Result<Vec<(u64, Vec<u8>)>, LedgerError>;

    /// The last volume that has an index.
    fn last_indexed(&self) -> Result<Option<u64>, LedgerError>;

    /// The first record that matches.
    fn first(&self, query: &Query) -> Result<Option<Record>, LedgerError> {
        let mut found = None;
        self.scan(query, &mut |record| {
            found = Some(record);
            ControlFlow::Break(())
        })?;
        Ok(found)
    }

    /// The record at `seq`.
    fn record(&self, seq: Seq) -> Result<Option<Record>, LedgerError> {
        self.first(&Query { from: Some(seq), to: Some(seq), ..Query::default() })
    }

    /// The last record.
    fn head(&self) -> Result<Option<Record>, LedgerError> {
        self.first(&Query { newest_first: true, ..Query::default() })
    }
}

/// Dropped without a commit, it changes nothing.
pub(crate) trait Transaction: Snapshot + fmt::Debug {
    fn is_loaded(&self, digest: Digest) -> Result<bool, LedgerError>;

    fn put_record(&self, record: Record) -> Result<(), LedgerError>;
    fn mark_loaded(&self, digest: Digest, seq: Seq) -> Result<(), LedgerError>;
    fn put_package(&self, seq: Seq, package: &PackageRow) -> Result<(), LedgerError>;
    /// Storing the same knowledge base again is no error.
    fn put_knowledge(&self, digest: Digest, bytes: &[u8]) -> Result<(), LedgerError>;
    fn put_principal(
        &self,
        issuer: &str,
        identity: &str,
        subject: &str,
        hash: Digest,
    ) -> Result<(), LedgerError>;
    fn remove_principal(&self, issuer: &str, identity: &str) -> Result<(), LedgerError>;
    /// Wipes any stray copy of the principals and shelved values that have been removed.
    fn wipe_names(&self) -> Result<(), LedgerError>;
    /// No value removes the key.
    fn shelve(&self, shelf: &str, key: &str, value: Option<&str>) -> Result<(), LedgerError>;

    fn shelve_with(&self, record: Seq, shelf: &str, key: &str, value: &str) -> Result<(), LedgerError>;

    /// Stores these parts in place of any that the volume's index had, which are wiped as a payload is.
    fn put_index(&self, volume: u64, parts: &[Vec<u8>]) -> Result<(), LedgerError>;

    /// The oldest of what [`Store::count_expired`] counts, from the oldest on.
    fn expired(&self, kind: &str, before: &str, limit: u32) -> Result<Vec<Expired>, LedgerError>;
    /// Removes these records' payloads, their packages and the values shelved with them.
    fn purge(&self, records: &[Seq]) -> Result<(), LedgerError>;

    /// Notes the point that [`undo`](Self::undo) goes back to, in place of the last.
    fn mark(&self) -> Result<(), LedgerError>;
    /// Forgets what was written since the mark. After an error nothing may be committed.
    fn undo(&self) -> Result<(), LedgerError>;

    /// Returns once everything is on disk.
    fn commit(self: Box<Self>) -> Result<(), LedgerError>;
}

impl Tally {
    fn of(count: i64, from: i64, to: i64) -> Self {
        Self { payloads: count.unsigned_abs(), from_seq: position(from), to_seq: position(to) }
    }

    pub(crate) fn add(&mut self, other: Self) {
        self.payloads += other.payloads;
        (self.from_seq, self.to_seq) = (self.from_seq.min(other.from_seq), self.to_seq.max(other.to_seq));
    }
}

/// The migrations that a schema at `version` still needs.
fn pending_migrations<'m>(all: &'m [&'m str], version: i32) -> Result<&'m [&'m str], LedgerError> {
    let newer =
        || LedgerError::Store(format!("its schema, version {version}, is from a newer release of Onus"));
    usize::try_from(version).ok().and_then(|done| all.get(done..)).ok_or_else(newer)
}

fn column(seq: Seq) -> i64 {
    seq.0.try_into().unwrap_or(i64::MAX)
}

fn position(column: i64) -> Seq {
    Seq(column.unsigned_abs())
}
