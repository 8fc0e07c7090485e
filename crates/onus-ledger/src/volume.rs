//! Volumes: stretches of the chain, each with an index that is made after its commits, and purged with any of its records.

use std::{collections::BTreeSet, ops::Range};

use onus_records::Seq;

use crate::{Books, LedgerError, Shelf, Snapshot};

/// The volumes that have lost a payload since they were indexed, each with the record of its last purge.
const PURGED: Shelf<Seq> = Shelf::new("purged volumes");

/// The records whose numbers have this quotient by [`Volume::RECORDS`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Volume(pub u64);

/// A full volume that has no index, as a snapshot saw it.
#[derive(Clone, Copy, Debug)]
pub struct Unindexed {
    /// Which.
    pub volume: Volume,
    last_purge: Option<Seq>,
}

impl Volume {
    /// This is part of the stored format.
    pub const RECORDS: u64 = 1024;

    /// The one that holds `seq`.
    pub fn of(seq: Seq) -> Self {
        Self(seq.0 / Self::RECORDS)
    }

    /// Its records' numbers.
    pub fn seqs(self) -> Range<u64> {
        self.0 * Self::RECORDS..(self.0 + 1) * Self::RECORDS
    }

    fn key(self) -> String {
        format!("{:020}", self.0)
    }
}

impl Unindexed {
    /// The first of them.
    pub fn first(chain: &dyn Snapshot) -> Result<Option<Self>, LedgerError> {
        let next = chain.last_indexed()?.map_or(0, |last| last + 1);
        let purged = PURGED.first(chain, "", 1)?.pop().and_then(|(key, _)| key.parse().ok());
        let volume = Volume(purged.unwrap_or(next).min(next));
        let is_full = chain.head()?.is_some_and(|head| head.seq.0 + 1 >= volume.seqs().end);
        is_full.then(|| Ok(Self { volume, last_purge: PURGED.get(chain, &volume.key())? })).transpose()
    }
}

impl Books<'_, '_> {
    /// Keeps the `parts` of an index, unless they hold words that have been purged since they were read.
    pub fn keep_index(&self, read: Unindexed, parts: &[Vec<u8>]) -> Result<(), LedgerError> {
        let Unindexed { volume, last_purge } = read;
        if PURGED.get(self.view(), &volume.key())? != last_purge {
            return Ok(());
        }
        PURGED.remove(self, &volume.key())?;
        self.chain.transaction.put_index(volume.0, parts)
    }

    /// Removes the index of each volume that holds any of `records`, which `purge` accounts for.
    pub(crate) fn purge_indexes(&self, records: &[Seq], purge: Seq) -> Result<(), LedgerError> {
        for volume in records.iter().copied().map(Volume::of).collect::<BTreeSet<_>>() {
            self.chain.transaction.put_index(volume.0, &[])?;
            PURGED.put(self, &volume.key(), &purge)?;
        }
        Ok(())
    }
}
