//! The proof that a stretch of records is whole, and is in the one tree that the instance and its witnesses signed.
//!
//! Every record of the stretch is hashed into the tree. A proof of its last record alone would let an operator put
//! two chains' records into one tree, and show each auditor another.

use jiff::Timestamp;
use onus_json::Digest;
use onus_records::Voucher;
use onus_tlog::{Frontier, Head, Note, origin};
use onus_verify::{Keys, Lone, Record};
use serde::{Deserialize, Serialize};

use crate::AuditOptions;

/// `proof.json`. Records are lines of an export.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Proof {
    /// The tree of the chain's records, in a note that the instance signed.
    pub checkpoint: String,
    /// The perfect subtrees to the left of the first record here.
    pub frontier: Vec<Digest>,
    /// From the tree that ends with the last record here, to the checkpoint's.
    pub consistency: Vec<Digest>,
    /// The time that the period was cut at, where it starts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<Timestamp>,
    /// The record before it, without its payload.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before: Option<String>,
    /// The time that it was cut at, where it ends.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to: Option<Timestamp>,
    /// The record after it, without its payload.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<String>,
    /// The records outside it that its decisions read, or that account for its purges, in order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub beside: Vec<Proved>,
    /// The vouchers of the short-lived keys that signed any of these records.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub vouchers: Vec<Voucher>,
    /// The notes that witnesses cosigned.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub cosigned: Vec<Proved>,
}

/// A record or an earlier note, and the hashes that lead from it to the checkpoint.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Proved {
    /// It, as text.
    pub text: String,
    /// Its proof of inclusion, or of consistency.
    pub path: Vec<Digest>,
}

/// A proof that is being checked against the records as they pass.
pub(crate) struct Proving<'a> {
    proof: &'a Proof,
    options: &'a AuditOptions,
    /// A receipt has no neighbours, since it claims no period.
    is_receipt: bool,
    /// The auditor's keys, with those that they vouch for in the proof.
    pub(crate) keys: Keys,
    /// The signed tree, unless the note is no good.
    pub(crate) head: Option<Head>,
    /// The key that signed it.
    pub(crate) signer: Option<[u8; 32]>,
    pub(crate) before: Option<Lone>,
    pub(crate) after: Option<Lone>,
    /// Those that the tree holds.
    pub(crate) beside: Vec<Lone>,
    tree: Option<Frontier>,
    last: Option<(u64, onus_verify::Digest)>,
    problems: Vec<String>,
}

pub(crate) fn hash_of(record: &Record<'_>) -> Digest {
    record.hash.to_bytes().into()
}

/// A record with no time is later than any.
pub(crate) fn time_of(record: &Record<'_>) -> Timestamp {
    record.ts.parse().unwrap_or(Timestamp::MAX)
}

impl<'a> Proving<'a> {
    pub(crate) fn begin(proof: &'a Proof, options: &'a AuditOptions, is_receipt: bool) -> Self {
        let mut problems = Vec::new();
        let (head, signer) =
            signed_head(&proof.checkpoint, options).map_err(|cause| problems.push(cause)).ok().unzip();
        let mut keys = options.keys.clone();
        for voucher in &proof.vouchers {
            problems.extend(keys.honour(&serde_json::json!(voucher).to_string(), &options.instance_id).err());
        }
        let mut lone = |line: &String| Lone::verify(line, &keys).map_err(|cause| problems.push(cause)).ok();
        let (before, after) =
            (proof.before.as_ref().and_then(&mut lone), proof.after.as_ref().and_then(&mut lone));
        let mut beside: Vec<_> =
            proof.beside.iter().filter_map(|it| Some((lone(&it.text)?, &it.path))).collect();
        beside.retain(|(lone, path)| {
            let record = lone.record();
            let is_in = head.is_some_and(|head| head.includes(record.seq, hash_of(&record), path));
            problems.extend(
                (!is_in).then(|| format!("record {}, beside it, is not in the signed tree", record.seq)),
            );
            is_in
        });
        beside.sort_by_key(|(lone, _)| lone.record().seq);
        beside.dedup_by_key(|(lone, _)| lone.record().seq);
        let beside = beside.into_iter().map(|(lone, _)| lone).collect();
        Self {
            proof,
            options,
            is_receipt,
            keys,
            head,
            signer,
            before,
            after,
            beside,
            tree: None,
            last: None,
            problems,
        }
    }

    /// Takes the next record of the stretch.
    pub(crate) fn push(&mut self, record: &Record<'_>) {
        if self.last.replace((record.seq, record.hash)).is_none() {
            self.start_at(record);
        }
        self.tree.iter_mut().for_each(|tree| tree.push(hash_of(record)));
    }

    /// Everything that is wrong with it.
    pub(crate) fn finish(&mut self) -> Vec<String> {
        let (Some((last, hash)), mut problems) = (self.last, std::mem::take(&mut self.problems)) else {
            return Vec::new();
        };
        if let Some(after) = &self.after {
            let next = after.record();
            if (next.seq, next.prev_hash) != (last + 1, Some(hash)) {
                problems
                    .push(format!("it ends with record {last}, which record {} does not follow", next.seq));
            }
            self.tree.iter_mut().for_each(|tree| tree.push(hash_of(&next)));
        } else if !self.is_receipt && self.head.is_some_and(|head| head.size != last + 1) {
            problems.push(format!("it ends with record {last}, where its signed tree does not"));
        }
        let is_past = |to| self.after.as_ref().is_some_and(|after| time_of(&after.record()) >= to);
        for to in [self.proof.to, self.options.to].into_iter().flatten().filter(|to| !is_past(*to)) {
            problems.push(format!("nothing shows that it holds every record until {to}"));
        }
        let extends = |(head, tree): (Head, &Frontier)| head.extends(&tree.head(), &self.proof.consistency);
        if self.head.is_some() && !self.head.zip(self.tree.as_ref()).is_some_and(extends) {
            problems.push("its records are not those of the signed tree".to_owned());
        }
        problems
    }

    fn start_at(&mut self, first: &Record<'_>) {
        let before = self.before.as_ref().map(Lone::record);
        if let Some(before) = before.filter(|it| (it.seq + 1, Some(it.hash)) != (first.seq, first.prev_hash))
        {
            self.problems.push(format!(
                "it starts with record {}, which does not follow record {}",
                first.seq, before.seq
            ));
        }
        if first.seq > 0 && before.is_none() && !self.is_receipt {
            self.problems
                .push(format!("it starts with record {}, and nothing shows the one before", first.seq));
        }
        let is_before = |from| first.seq == 0 || before.is_some_and(|before| time_of(&before) < from);
        for from in
            [self.proof.from, self.options.from].into_iter().flatten().filter(|from| !is_before(*from))
        {
            self.problems.push(format!("nothing shows that it holds every record from {from}"));
        }
        self.tree = Frontier::new(before.map_or(first.seq, |it| it.seq), self.proof.frontier.clone());
        self.tree.iter_mut().zip(before).for_each(|(tree, before)| tree.push(hash_of(&before)));
    }
}

fn signed_head(checkpoint: &str, options: &AuditOptions) -> Result<(Head, [u8; 32]), String> {
    let note: Note =
        checkpoint.parse().map_err(|cause| format!("its checkpoint is no signed note: {cause}"))?;
    if note.origin != origin(&options.instance_id) {
        return Err(format!("its tree is that of {:?}, another instance", format!("{:.100}", note.origin)));
    }
    let signer = options.keys.raw().find(|key| note.is_signed_by(key));
    signer.map(|key| (note.head, *key)).ok_or_else(|| "none of the keys given signed its tree".to_owned())
}
