//! What a stretch of the chain needs around it to be audited alone: the records that it read, and its proof.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::{ControlFlow, Range},
};

use onus_audit::{Proof, Proved};
use onus_json::Digest;
use onus_ledger::{LedgerError, Record, Snapshot, Tree, voucher_of};
use onus_records::{AdminAction, Identity, KeyId, Principal, RecordType, Seq, Shared};
use onus_tlog::{Head, Note};
use serde::Deserialize;

use crate::{HistoryError, selection::scan};

/// Signs a tree's head as a note, with the chain's key.
pub type Sign<'s> = &'s dyn Fn(Head) -> Result<String, LedgerError>;

/// What the records of a stretch have named so far.
pub(crate) struct Excerpt<'c> {
    chain: &'c dyn Snapshot,
    pub(crate) range: Range<u64>,
    read: BTreeSet<Digest>,
    callers: BTreeSet<Digest>,
    /// The keys that signed them, whose vouchers may be earlier than the stretch.
    signers: BTreeSet<KeyId>,
    has_purged: bool,
}

#[derive(Deserialize)]
struct Names {
    read: BTreeMap<String, Option<Digest>>,
    caller: Option<Principal>,
}

/// The records outside a stretch that go with it, and the knowledge bases that it read.
#[derive(Default)]
pub(crate) struct Needs {
    pub(crate) records: BTreeMap<Seq, Record>,
    pub(crate) knowledge: BTreeSet<Digest>,
}

impl<'c> Excerpt<'c> {
    pub(crate) fn new(chain: &'c dyn Snapshot, range: Range<u64>) -> Self {
        let (read, callers, signers) = Default::default();
        Self { chain, range, read, callers, signers, has_purged: false }
    }

    /// Takes in one of its records. One that cannot be read is for the audit to report.
    pub(crate) fn note(&mut self, record: &Record) {
        self.has_purged |= record.payload.is_none();
        if self.range.start > 0 && !self.signers.contains(record.key_id()) {
            self.signers.insert(record.key_id().clone());
        }
        if record.is(RecordType::Verdict)
            && let Ok(Some(Names { read, caller })) = record.read()
        {
            self.read.extend(read.into_values().flatten());
            self.callers.extend(caller.map(|caller| caller.0));
        }
    }

    /// No decision is among them.
    pub(crate) fn needs(&self, is_period: bool) -> Result<Needs, HistoryError> {
        let mut needs = Needs::default();
        for digest in &self.read {
            let Some(record) = self.chain.record_of_input(*digest)? else { continue };
            let substrate = record.read::<Shared<Identity>>().ok().flatten();
            needs.knowledge.extend(substrate.and_then(|it| it.content.kb_sha256));
            needs.records.extend((record.seq.0 < self.range.start).then_some((record.seq, record)));
        }
        let earlier = if is_period { 0..self.range.start } else { 0..0 };
        scan(self.chain, &earlier, Some(RecordType::KeyRotated), |record| {
            needs.records.insert(record.seq, record);
            Ok(ControlFlow::Continue(()))
        })?;
        let mut has_gap = false;
        // A period takes every token and reviewer along, since its audit's head passes them on to the next.
        scan(self.chain, &(0..self.range.start), Some(RecordType::AdminAction), |record| {
            let is_needed = match record.read() {
                Ok(Some(AdminAction::TokenCreate { binding, .. })) => {
                    is_period || self.callers.contains(&binding.principal.0)
                }
                Ok(Some(AdminAction::ReviewerAdd { .. } | AdminAction::ReviewerRemove { .. })) => is_period,
                // One is enough to show that a token's or a reviewer's record may be gone.
                Ok(None) => !std::mem::replace(&mut has_gap, true),
                _ => false,
            };
            needs.records.extend(is_needed.then_some((record.seq, record)));
            Ok(ControlFlow::Continue(()))
        })?;
        let later = if self.has_purged { self.range.end..u64::MAX } else { 0..0 };
        scan(self.chain, &later, Some(RecordType::AdminAction), |record| {
            if let Ok(Some(AdminAction::RetentionPurge { from_seq, to_seq, .. })) = record.read()
                && from_seq.0 < self.range.end
                && to_seq.0 >= self.range.start
            {
                needs.records.insert(record.seq, record);
            }
            Ok(ControlFlow::Continue(()))
        })?;
        Ok(needs)
    }

    /// The proof of the records in `leaves`, and of those `beside` them, in the smallest tree that holds them all and
    /// every witnessed one.
    pub(crate) fn prove(
        &self,
        leaves: Range<u64>,
        beside: &Needs,
        sign: Sign<'_>,
    ) -> Result<Proof, HistoryError> {
        let (tree, records) = (Tree(self.chain), self.chain.head()?.map_or(0, |head| head.seq.0 + 1));
        let sized =
            |text: String| Some((text.parse::<Note>().ok()?.head.size, text)).filter(|it| it.0 <= records);
        let cosigned: Vec<_> = tree.cosigned()?.into_iter().filter_map(sized).collect();
        let sizes = cosigned.iter().map(|(size, _)| *size).chain(beside.records.keys().map(|seq| seq.0 + 1));
        let size = sizes.fold(leaves.end, Ord::max);
        let included =
            |record: &Record| Ok(Proved { text: record.line(), path: tree.inclusion(record.seq.0, size)? });
        let grown = |(old, text)| Ok(Proved { text, path: tree.consistency(old, size)? });
        let ends =
            [self.chain.record(Seq(leaves.start))?, self.chain.record(Seq(leaves.end.saturating_sub(1)))?];
        let lone = ends.iter().flatten().chain(beside.records.values()).map(Record::key_id);
        let signers: BTreeSet<_> = lone.chain(&self.signers).collect();
        let vouchers = signers.into_iter().filter_map(|id| voucher_of(self.chain, id).transpose());
        Ok(Proof {
            vouchers: vouchers.collect::<Result<_, _>>()?,
            checkpoint: sign(tree.head(size)?)?,
            frontier: tree.frontier(leaves.start)?,
            consistency: tree.consistency(leaves.end, size)?,
            beside: beside.records.values().map(included).collect::<Result<_, LedgerError>>()?,
            cosigned: cosigned.into_iter().map(grown).collect::<Result<_, LedgerError>>()?,
            ..Proof::default()
        })
    }
}
