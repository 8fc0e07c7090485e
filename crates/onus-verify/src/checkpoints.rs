//! Checkpoints, and the Merkle roots that they claim.

use std::collections::VecDeque;

use crate::json::Node;
use crate::report::Findings;
use crate::{Code, Digest};

/// How many hashes are kept for a checkpoint that reaches back past the one before it. A producer's never
/// does.
const HASHES_KEPT: usize = 1 << 20;
/// A producer puts each record under one root. Without a limit, overlapping ranges take quadratic time.
const ROOTS_PER_RECORD: u64 = 64;

/// What a checkpoint's payload claims.
#[derive(Clone, Debug)]
pub(crate) struct Checkpoint {
    from_seq: u64,
    to_seq: u64,
    merkle_root: Option<Digest>,
}

impl Checkpoint {
    pub(crate) fn reaches_before(&self, seq: u64) -> bool {
        self.from_seq < seq
    }

    pub(crate) fn read(payload: Node<'_>, findings: &mut Findings) -> Option<Self> {
        let number = |name| payload.get(name).and_then(Node::as_u64);
        let root = payload.get("merkle_root").and_then(Node::as_str);
        let (Some(from_seq), Some(to_seq), Some(records), Some(root)) =
            (number("from_seq"), number("to_seq"), number("records"), root)
        else {
            let detail =
                "a checkpoint needs from_seq, to_seq and records as integers, 0 or more, and a merkle_root";
            findings.add(Code::Malformed, detail);
            return None;
        };
        let Some(last_index) = to_seq.checked_sub(from_seq) else {
            findings
                .add(Code::CheckpointRangeMissing, format!("the range {from_seq}..{to_seq} runs backwards"));
            return None;
        };
        if records.checked_sub(1) != Some(last_index) {
            findings.add(
                Code::CheckpointMismatch,
                format!("it counts {records} records in {from_seq}..{to_seq}"),
            );
        }
        Some(Self { from_seq, to_seq, merkle_root: Digest::parse(&root) })
    }
}

/// The hashes of the latest records that came in unbroken order.
#[derive(Default)]
pub(crate) struct Leaves {
    hashes: VecDeque<Digest>,
    first_seq: u64,
    last_checkpoint: u64,
    /// How many more leaves may be hashed into roots.
    allowance: u64,
}

impl Leaves {
    pub(crate) fn push(&mut self, seq: u64, hash: Digest) {
        if seq != self.next_seq() {
            self.hashes.clear();
            self.first_seq = seq;
        }
        if self.hashes.len() >= HASHES_KEPT && self.first_seq < self.last_checkpoint {
            self.hashes.pop_front();
            self.first_seq += 1;
        }
        // Growing by steps would hold the old hashes beside their copy. Room that is unused costs nothing.
        if self.hashes.len() == HASHES_KEPT / 64 {
            self.hashes.reserve_exact(HASHES_KEPT - self.hashes.len());
        }
        self.hashes.push_back(hash);
        self.allowance += ROOTS_PER_RECORD;
    }

    /// Checks the checkpoint at `seq` against the records before it.
    pub(crate) fn check(&mut self, seq: u64, checkpoint: &Checkpoint, findings: &mut Findings) {
        let &Checkpoint { from_seq, to_seq, merkle_root } = checkpoint;
        self.last_checkpoint = seq;
        if (from_seq..=to_seq).contains(&seq) {
            findings.add(Code::CheckpointMismatch, "no root can cover the checkpoint that carries it");
        }
        if from_seq < self.first_seq || to_seq >= self.next_seq() {
            let detail = format!("records {from_seq}..{to_seq} are not all in the unbroken run before it");
            return findings.add(Code::CheckpointRangeMissing, detail);
        }
        let Some(allowance) = self.allowance.checked_sub(to_seq - from_seq + 1) else {
            let detail = format!("the checkpoints so far cover each record over {ROOTS_PER_RECORD} times");
            return findings.add(Code::CheckpointMismatch, detail);
        };
        self.allowance = allowance;
        let [first, last] = [from_seq, to_seq].map(|seq| (seq - self.first_seq) as usize);
        if root(self.hashes.range(first..=last).copied()) != merkle_root {
            findings.add(
                Code::CheckpointMismatch,
                format!("merkle_root is not that of records {from_seq}..{to_seq}"),
            );
        }
    }

    fn next_seq(&self) -> u64 {
        self.first_seq + self.hashes.len() as u64
    }
}

/// The root of the binary tree in which the last node of an odd level is paired with itself.
fn root(mut leaves: impl ExactSizeIterator<Item = Digest>) -> Option<Digest> {
    fn subtree(leaves: &mut impl Iterator<Item = Digest>, height: u32) -> Option<Digest> {
        let Some(below) = height.checked_sub(1) else { return leaves.next() };
        let left = subtree(leaves, below)?;
        Some(Digest::of_pair(left, subtree(leaves, below).unwrap_or(left)))
    }
    let height = leaves.len().next_power_of_two().ilog2();
    subtree(&mut leaves, height)
}
