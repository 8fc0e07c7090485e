//! The RFC 6962 tree over all records, which witnesses cosign and proofs lead to. It follows from the records
//! alone. What is kept of it beside the chain only saves reading them, and is restored and moved with them.

use std::{fmt, ops::Range};

use onus_json::Digest;
use onus_tlog::{Frontier, Head, Note, parent, spans};
use serde::{Deserialize, Serialize};

use crate::{LedgerError, Shelf, Snapshot, store::Transaction};

/// The records in the smallest subtree whose root is kept.
const TILE: u64 = 256;
/// How many records a checkpoint's commit adds to a tree that is behind, beyond those that it seals.
const CATCH_UP: u64 = 2048;
/// The most hashes that are read at once outside a commit.
pub(crate) const BATCH: u64 = 16_384;

/// By the size at which they end, the roots of subtrees of one tile, two tiles, four, and so on.
const ROOTS: Shelf<Vec<Digest>> = Shelf::new("tree roots");
const EDGE: Shelf<Edge> = Shelf::new("tree edge");
/// By a witness's key, the newest note that it cosigned.
pub(crate) const COSIGNED: Shelf<String> = Shelf::new("cosigned notes");

/// The tree in a snapshot. A proof takes a number of reads that is logarithmic in its size, and also reads the
/// hash of each record that the kept roots do not cover yet.
#[derive(Clone, Copy)]
pub struct Tree<'s>(pub &'s dyn Snapshot);

impl Tree<'_> {
    /// The roots of the perfect subtrees of the first `size` records, largest first.
    pub fn frontier(&self, size: u64) -> Result<Vec<Digest>, LedgerError> {
        self.roots(Some(spans::perfect(0..size).collect()))
    }

    /// The tree of the first `size` records.
    pub fn head(&self, size: u64) -> Result<Head, LedgerError> {
        Ok(Head { size, root: self.root(0..size, self.covered()?)? })
    }

    /// The proof that the record at `seq` is in the tree of `size`.
    pub fn inclusion(&self, seq: u64, size: u64) -> Result<Vec<Digest>, LedgerError> {
        self.roots(spans::inclusion(seq, size))
    }

    /// The proof that the tree of `size` starts with that of `old`.
    pub fn consistency(&self, old: u64, size: u64) -> Result<Vec<Digest>, LedgerError> {
        self.roots(spans::consistency(old, size))
    }

    /// The newest note that each witness cosigned, largest tree first. Those of one tree are one note.
    pub fn cosigned(&self) -> Result<Vec<String>, LedgerError> {
        let mut notes = Vec::<Note>::new();
        for (_, note) in self.cosigned_by_each()? {
            if !notes.iter_mut().any(|known| known.merge(&note)) {
                notes.push(note);
            }
        }
        notes.sort_by_key(|note| std::cmp::Reverse(note.head.size));
        Ok(notes.iter().map(Note::to_string).collect())
    }

    pub(crate) fn cosigned_by_each(&self) -> Result<Vec<(String, Note)>, LedgerError> {
        let damaged = |error| LedgerError::Store(format!("one of its cosigned notes is damaged: {error}"));
        let read = |(witness, note): (String, String)| Ok((witness, note.parse().map_err(damaged)?));
        COSIGNED.list(self.0, "")?.into_iter().map(read).collect()
    }

    fn roots(&self, spans: Option<Vec<Range<u64>>>) -> Result<Vec<Digest>, LedgerError> {
        let spans =
            spans.ok_or_else(|| LedgerError::Instance("the tree is too small for that proof".to_owned()))?;
        let covered = self.covered()?;
        spans.into_iter().map(|span| self.root(span, covered)).collect()
    }

    /// How many records the kept roots can be trusted for.
    fn covered(&self) -> Result<u64, LedgerError> {
        Ok(Growth::resume(self.0)?.frontier.size())
    }

    /// The root of a span that is a node of some tree.
    fn root(&self, span: Range<u64>, covered: u64) -> Result<Digest, LedgerError> {
        let records = span.end - span.start;
        if records < TILE || span.start + TILE > covered {
            return self.hash_records(span);
        }
        if records.is_power_of_two() && span.end <= covered {
            let kept = ROOTS.get(self.0, &span.end.to_string())?.unwrap_or_default();
            return kept
                .get((records / TILE).ilog2() as usize)
                .map_or_else(|| self.hash_records(span), |it| Ok(*it));
        }
        let middle = span.start + (1 << (records - 1).ilog2());
        Ok(parent(self.root(span.start..middle, covered)?, self.root(middle..span.end, covered)?))
    }

    fn hash_records(&self, span: Range<u64>) -> Result<Digest, LedgerError> {
        let mut frontier = Frontier::default();
        for start in span.clone().step_by(BATCH as usize) {
            let batch = start..span.end.min(start.saturating_add(BATCH));
            let hashes = self.0.hashes(batch.clone())?;
            if hashes.len() as u64 != batch.end - start {
                return Err(LedgerError::Store(format!("it lacks one of its first {} records", batch.end)));
            }
            hashes.into_iter().for_each(|hash| frontier.push(hash));
        }
        Ok(frontier.head().root)
    }
}

impl fmt::Debug for Tree<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Tree")
    }
}

/// How far the kept roots go.
#[derive(Serialize, Deserialize)]
struct Edge {
    size: u64,
    nodes: Vec<Digest>,
    /// The hash of the last record that they cover, which depends on every record before it.
    last: Digest,
}

/// Roots that are yet to be kept.
#[derive(Debug, Default)]
pub(crate) struct Growth {
    frontier: Frontier,
    last: Option<Digest>,
    roots: Vec<(u64, Vec<Digest>)>,
}

impl Growth {
    /// Extends the kept roots in a checkpoint's commit. `hashes` are of the records at `from` and after.
    pub(crate) fn at_checkpoint(
        transaction: &dyn Transaction,
        from: u64,
        hashes: &[Digest],
    ) -> Result<(), LedgerError> {
        let mut growth = Self::stored(transaction)?;
        match hashes.split_first() {
            Some((&first, rest)) if (growth.frontier.size(), growth.last) == (from + 1, Some(first)) => {
                growth.add(rest);
            }
            _ => {
                growth = growth.checked(transaction)?;
                let sealed = hashes.len() as u64;
                growth.read(transaction, sealed + CATCH_UP, from + sealed)?;
            }
        }
        growth.keep(transaction)
    }

    /// Goes on from what is kept, or from nothing if that is damaged or of another chain.
    pub(crate) fn resume(view: &dyn Snapshot) -> Result<Self, LedgerError> {
        Self::stored(view)?.checked(view)
    }

    /// Adds at most `most` records from before `end`, and gives whether there were any. It never passes a gap.
    pub(crate) fn read(&mut self, view: &dyn Snapshot, most: u64, end: u64) -> Result<bool, LedgerError> {
        let start = self.frontier.size();
        let count = most.min(end.saturating_sub(start));
        let hashes = view.hashes(start..start + count)?;
        let is_whole = count > 0 && hashes.len() as u64 == count;
        if is_whole {
            self.add(&hashes);
        }
        Ok(is_whole)
    }

    /// Keeps the roots, unless another process has come further.
    pub(crate) fn keep_if_ahead(&self, transaction: &dyn Transaction) -> Result<(), LedgerError> {
        if Self::resume(transaction)?.frontier.size() < self.frontier.size() {
            self.keep(transaction)
        } else {
            Ok(())
        }
    }

    fn stored(view: &dyn Snapshot) -> Result<Self, LedgerError> {
        let edge = view.shelved(EDGE.0, "")?.and_then(|json| EDGE.parse(&json).ok());
        let growth = edge.and_then(|Edge { size, nodes, last }| {
            Some(Self { frontier: Frontier::new(size, nodes)?, last: Some(last), roots: Vec::new() })
        });
        Ok(growth.unwrap_or_default())
    }

    fn checked(self, view: &dyn Snapshot) -> Result<Self, LedgerError> {
        let size = self.frontier.size();
        let is_of_this_chain = size > 0 && view.hashes(size - 1..size)?.pop() == self.last;
        Ok(if is_of_this_chain { self } else { Self::default() })
    }

    fn add(&mut self, hashes: &[Digest]) {
        for &hash in hashes {
            let (mut records, mut roots) = (1, Vec::new());
            self.frontier.push_with(hash, |root| {
                records *= 2;
                roots.extend((records >= TILE).then_some(root));
            });
            self.roots.extend((!roots.is_empty()).then(|| (self.frontier.size(), roots)));
            self.last = Some(hash);
        }
    }

    fn keep(&self, transaction: &dyn Transaction) -> Result<(), LedgerError> {
        for (end, roots) in &self.roots {
            ROOTS.write(transaction, &end.to_string(), Some(roots))?;
        }
        let (size, nodes) = (self.frontier.size(), self.frontier.nodes().to_vec());
        EDGE.write(transaction, "", self.last.map(|last| Edge { size, nodes, last }).as_ref())
    }
}
