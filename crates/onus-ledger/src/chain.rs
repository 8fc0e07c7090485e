//! Extending the chain inside one transaction: hashing, signing, checkpoints and rotation.

use std::{fmt::Write, num::NonZeroU64, time::Duration};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use jiff::Timestamp;
use onus_json::{Digest, chain_form};
use onus_records::{Canonical, Checkpoint, Genesis, KeyId, KeyRotated, MandateIssued, RecordType, Seq};

use crate::{
    Committed, Entry, LedgerError, PublicKey, Record, SigningKey, Standing, hold_on,
    merkle::merkle_root,
    receipts,
    record::{CHAIN_FORMAT, Facets, Mirrored, SCHEMA_VERSION, dated},
    root::{Root, VOUCHERS, voucher_of},
    store::Transaction,
    tree::Growth,
};

/// A completed hand-over of the chain to a new key.
#[derive(Clone, Debug, serde::Serialize, utoipa::ToSchema)]
pub struct Rotation {
    /// The key that is now retired.
    pub old_key_id: KeyId,
    /// The key that is now in force.
    pub new_key_id: KeyId,
    /// The `key_rotated` record.
    pub record: Committed,
}

/// When a checkpoint is due: at whichever of the two comes first.
#[derive(Clone, Copy, Debug)]
pub struct CheckpointRule {
    /// After this many records.
    pub records: NonZeroU64,
    /// This long after the last checkpoint, once there is a record to cover.
    pub interval: Duration,
}

impl Default for CheckpointRule {
    fn default() -> Self {
        Self { records: const { NonZeroU64::new(1000).unwrap() }, interval: Duration::from_secs(3600) }
    }
}

/// The end of the chain, held for the length of a transaction.
#[derive(Clone, Debug)]
pub(crate) struct Chain<'t> {
    pub(crate) transaction: &'t dyn Transaction,
    key: SigningKey,
    /// The key is a short-lived one, whose voucher the chain does not hold yet.
    is_key_new: bool,
    pub(crate) now: Timestamp,
    next: Seq,
    prev_hash: Digest,
    /// The first record that no checkpoint covers: the last checkpoint itself, or else genesis.
    open_from: Seq,
    open_since: Timestamp,
    /// Whether this transaction has found that there is no hold.
    may_grow: bool,
    /// A hold on this process alone.
    pub(crate) doubt: Option<String>,
    /// The inputs that this transaction has found in the chain, or added to it.
    loaded: Vec<Digest>,
}

impl<'t> Chain<'t> {
    /// Writes record 0, signed by the `root` if there is one.
    pub(crate) fn begin(
        transaction: &'t dyn Transaction,
        key: SigningKey,
        root: Option<&Root>,
        now: Timestamp,
        instance_id: &str,
    ) -> Result<(), LedgerError> {
        let prev_hash = Digest::of(format!("{CHAIN_FORMAT}:genesis:{instance_id}"));
        let mut chain = Self {
            transaction,
            key,
            is_key_new: false,
            now,
            next: Seq(0),
            prev_hash,
            open_from: Seq(0),
            open_since: now,
            may_grow: true,
            doubt: None,
            loaded: Vec::new(),
        };
        let genesis = Genesis { chain_format: CHAIN_FORMAT.to_owned(), instance_id: instance_id.to_owned() };
        chain.seal(RecordType::Genesis, &Canonical::of(&genesis)?, None, Facets::default(), root).map(drop)
    }

    /// Continues after `head`, with the key that it calls for.
    pub(crate) fn resume(
        transaction: &'t dyn Transaction,
        key: SigningKey,
        now: Timestamp,
        head: &Record,
    ) -> Result<Self, LedgerError> {
        let open = transaction.open_range_start()?;
        let open = open.ok_or_else(|| LedgerError::Store("record 0 is missing".to_owned()))?;
        let open_since = open.ts.parse().map_err(|error| open.damaged(error))?;
        let next = Seq(head.seq.0 + 1);
        let is_key_new = key.voucher().is_some()
            && head.key_id() != key.id()
            && voucher_of(transaction, key.id())?.is_none();
        Ok(Self {
            transaction,
            key,
            is_key_new,
            now,
            next,
            prev_hash: head.hash,
            open_from: open.seq,
            open_since,
            may_grow: false,
            doubt: None,
            loaded: Vec::new(),
        })
    }

    /// Whether a verifier would refuse what a short-lived key signed now, after `head`.
    pub(crate) fn is_out_of_term(&self, head: &Record) -> bool {
        self.key.voucher().is_some_and(|voucher| {
            let is_outlived = |at: Timestamp| at.as_second() > voucher.not_after.as_second();
            !voucher.covers(self.now) || !self.is_key_new && head.ts.parse().is_ok_and(is_outlived)
        })
    }

    /// Appends an entry, after any of its inputs that the chain does not hold yet.
    pub(crate) fn append(&mut self, entry: &Entry, rule: CheckpointRule) -> Result<Committed, LedgerError> {
        self.introduce_key()?;
        for input in &entry.inputs {
            if self.loaded.contains(&input.digest) {
                continue;
            }
            self.loaded.push(input.digest);
            if self.transaction.is_loaded(input.digest)? {
                continue;
            }
            let loaded = self.seal_plain(input.kind, &input.payload)?;
            self.transaction.mark_loaded(input.digest, loaded.seq)?;
            if let Some((digest, bytes)) = &input.knowledge {
                self.transaction.put_knowledge(*digest, bytes)?;
            }
            self.checkpoint_if_due(rule)?;
        }
        let record = self.seal(entry.kind, &entry.payload, entry.standing, entry.facets.clone(), None)?;
        if let Some(package) = &entry.package {
            self.transaction.put_package(record.seq, package)?;
        }
        self.checkpoint_if_due(rule)?;
        Ok(record)
    }

    /// Hands the chain to `new`, for which `key` signs, in a record that the old key signs: the `root`, if that is it.
    pub(crate) fn rotate(
        &mut self,
        new: &PublicKey,
        key: SigningKey,
        root: Option<&Root>,
    ) -> Result<Rotation, LedgerError> {
        // qed-verify takes the key in force to be the one that signed the record before.
        if root.is_none() && self.transaction.head()?.is_some_and(|head| head.key_id() != self.key.id()) {
            self.checkpoint()?;
        }
        let old_key_id = root.map(Root::public).transpose()?.map_or(self.key.id(), PublicKey::id).clone();
        let rotated = KeyRotated { old_key_id, new_key_id: new.id().clone(), new_public_pem: new.pem()? };
        let record =
            self.seal(RecordType::KeyRotated, &Canonical::of(&rotated)?, None, Facets::default(), root)?;
        (self.is_key_new, self.key) = (key.voucher().is_some(), key);
        Ok(Rotation { old_key_id: rotated.old_key_id, new_key_id: rotated.new_key_id, record })
    }

    pub(crate) fn key(&self) -> &SigningKey {
        &self.key
    }

    pub(crate) fn checkpoint_if_due(
        &mut self,
        rule: CheckpointRule,
    ) -> Result<Option<Committed>, LedgerError> {
        let waited = Duration::try_from(self.now.duration_since(self.open_since)).unwrap_or_default();
        if self.open_records() >= rule.records.get() || waited >= rule.interval {
            self.checkpoint()
        } else {
            Ok(None)
        }
    }

    /// Covers the open range, unless that holds nothing but the last checkpoint.
    pub(crate) fn checkpoint(&mut self) -> Result<Option<Committed>, LedgerError> {
        if self.open_records() == 1 && self.open_from != Seq(0) {
            return Ok(None);
        }
        self.introduce_key()?;
        let (from_seq, records) = (self.open_from, self.open_records());
        let mut hashes = self.transaction.hashes(from_seq.0..self.next.0)?;
        if hashes.len() as u64 != records {
            return Err(LedgerError::Store(format!("a record after {from_seq} is missing")));
        }
        let payload = Canonical::of(&Checkpoint {
            from_seq,
            to_seq: Seq(self.next.0 - 1),
            records,
            merkle_root: merkle_root(hashes.clone()),
            previous_receipts: receipts::take(self.transaction)?,
        })?;
        let checkpoint = self.seal_plain(RecordType::Checkpoint, &payload)?;
        hashes.push(checkpoint.hash);
        Growth::at_checkpoint(self.transaction, from_seq.0, &hashes)?;
        (self.open_from, self.open_since) = (checkpoint.seq, self.now);
        Ok(Some(checkpoint))
    }

    /// A short-lived key's first record is its voucher.
    fn introduce_key(&mut self) -> Result<(), LedgerError> {
        let Some(voucher) = self.key.voucher().filter(|_| self.is_key_new).cloned() else { return Ok(()) };
        VOUCHERS.write(self.transaction, &self.key.id().0, Some(&voucher))?;
        self.is_key_new = false;
        self.seal_plain(RecordType::MandateIssued, &Canonical::of(&MandateIssued { voucher })?).map(drop)
    }

    fn open_records(&self) -> u64 {
        self.next.0 - self.open_from.0
    }

    /// A record that is nobody's decision.
    fn seal_plain(&mut self, kind: RecordType, payload: &Canonical) -> Result<Committed, LedgerError> {
        self.seal(kind, payload, None, Facets::default(), None)
    }

    /// The key in hand signs, unless a `root` is given. The result must not leave the writer before the transaction has committed.
    fn seal(
        &mut self,
        kind: RecordType,
        payload: &Canonical,
        standing: Option<Standing>,
        facets: Facets,
        root: Option<&Root>,
    ) -> Result<Committed, LedgerError> {
        if !self.may_grow {
            hold_on(self.transaction)?
                .or(self.doubt.clone())
                .map_or(Ok(()), |reason| Err(LedgerError::Held(reason)))?;
            self.may_grow = true;
        }
        let signer = root.map(Root::public).transpose()?.map_or(self.key.id(), PublicKey::id);
        let mirrored = Mirrored::new(standing, signer.clone());
        // `_` sorts before every lower-case letter, so joining the two canonical objects gives a canonical one.
        let reserved = chain_form(&mirrored.reserved_keys())?;
        let payload = [reserved.trim_end_matches('}'), payload.as_str().trim_start_matches('{')].join(",");
        let (seq, ts, prev_hash) = (self.next, dated(self.now), self.prev_hash);
        let payload_hash = Digest::of(&payload);
        let mut fields = String::with_capacity(256);
        _ = write!(fields, "{SCHEMA_VERSION}\x1f{seq}\x1f{ts}\x1f{kind}\x1f{payload_hash}\x1f{prev_hash}");
        let hash = Digest::of(fields);
        let sig =
            root.map_or_else(|| Ok(self.key.sign(hash.as_bytes())), |root| root.sign(hash.as_bytes()))?;
        let sig = BASE64_URL_SAFE_NO_PAD.encode(sig);
        let (kind, payload) = (kind.to_string(), Some(payload));
        self.transaction.put_record(Record {
            seq,
            ts,
            kind,
            mirrored,
            facets,
            payload_hash,
            prev_hash,
            hash,
            sig,
            payload,
        })?;
        (self.next, self.prev_hash) = (Seq(seq.0 + 1), hash);
        Ok(Committed { seq, hash })
    }
}
