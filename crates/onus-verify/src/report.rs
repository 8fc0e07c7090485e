//! What the verification of a chain found, for people and for programs.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use serde::Serialize;

/// One edit can put every later record at fault, so only this many problems of each code are kept.
const PROBLEMS_KEPT_PER_CODE: usize = 1000;
const PROBLEMS_PRINTED_PER_CODE: usize = 20;

/// The outcome of verifying a chain. It displays as the human report.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Report {
    /// No check that ran found a problem.
    pub ok: bool,
    /// It is `ok`, and nothing is `unchecked`.
    pub complete: bool,
    /// How many records were checked.
    pub records: u64,
    /// The seq of the first of them.
    pub first_seq: Option<u64>,
    /// The seq of the last of them.
    pub last_seq: Option<u64>,
    /// How many of them are checkpoints.
    pub checkpoints: u64,
    /// How many of them have no payload, accounted for or not.
    pub purged_payloads: u64,
    /// The ids of the given keys that signed them, or vouched for the keys that did, sorted.
    pub keys_used: Vec<String>,
    /// How many short-lived keys signed on such a voucher.
    #[serde(skip_serializing_if = "is_zero")]
    pub keys_vouched_for: u64,
    /// The instance id, if one was given and record 0 matches it.
    pub genesis_bound_to: Option<String>,
    /// What could not be established, and why.
    pub unchecked: Vec<String>,
    /// The first thousand problems of each code, in export order.
    pub problems: Vec<Problem>,
    /// How many further problems were found.
    #[serde(skip_serializing_if = "is_zero")]
    pub problems_omitted: u64,
    /// The seq of the last record that matched an anchor.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub anchored_to: Option<u64>,
    /// Set when a record has a member that the format does not define. It affects no verdict.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
    #[serde(skip)]
    pub(crate) accounted: Vec<u64>,
}

impl Report {
    /// Whether the record at `seq` has no payload, and a later purge, soundly signed, accounts for that.
    ///
    /// When more payloads are gone than a purge counts, nothing tells which it meant: the earliest are taken
    /// as accounted for, and the report is not `complete`.
    pub fn purge_accounts_for(&self, seq: u64) -> bool {
        self.accounted.binary_search(&seq).is_ok()
    }

    fn write_result(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.complete {
            return write!(
                f,
                "OK -- every record is in order, unaltered and signed, and belongs to this instance"
            );
        }
        if self.ok {
            let topics: Vec<_> = self.unchecked.iter().filter_map(|why| why.split(':').next()).collect();
            return write!(f, "OK SO FAR -- no problem found, but not established: {}", topics.join(", "));
        }
        let total = self.problems.len() as u64 + self.problems_omitted;
        write!(f, "FAILED -- {total} problem(s)")?;
        let mut quota = PerCode::default();
        let mut unprinted = total;
        for problem in self.problems.iter().filter(|it| quota.admit(it.code, PROBLEMS_PRINTED_PER_CODE)) {
            write!(f, "\n  - {problem}")?;
            unprinted -= 1;
        }
        if unprinted > 0 {
            write!(f, "\n  - and {unprinted} more with these codes")?;
        }
        Ok(())
    }
}

impl Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.first_seq.zip(self.last_seq) {
            Some((first, last)) => writeln!(f, "records   : {} (seq {first}..{last})", self.records)?,
            None => writeln!(f, "records   : 0")?,
        }
        let keys = if self.keys_used.is_empty() { "none".into() } else { self.keys_used.join(", ") };
        match self.keys_vouched_for {
            0 => writeln!(f, "keys      : {keys}")?,
            count => writeln!(f, "keys      : {keys}, and {count} short-lived key(s) on vouchers")?,
        }
        writeln!(f, "checkpoint: {}", self.checkpoints)?;
        writeln!(f, "purged    : {} payload(s) removed", self.purged_payloads)?;
        match &self.genesis_bound_to {
            Some(id) => writeln!(f, "bound to  : instance '{}'", id.escape_debug())?,
            None => writeln!(f, "bound to  : NOTHING")?,
        }
        match self.anchored_to {
            Some(seq) => writeln!(f, "anchored  : to seq {seq}; records cut off after it would not be seen")?,
            None => writeln!(f, "anchored  : no; without an anchor, a cut-off tail cannot be seen")?,
        }
        if let Some(warning) = &self.warning {
            writeln!(f, "warning   : {warning}")?;
        }
        write!(f, "result    : ")?;
        self.write_result(f)?;
        self.unchecked.iter().try_for_each(|why| write!(f, "\n  ! {why}"))
    }
}

/// A failed check.
#[derive(Clone, Debug, Serialize)]
pub struct Problem {
    /// The record at fault, where there is one.
    pub seq: Option<u64>,
    /// The kind of problem.
    pub code: Code,
    /// The line and the cause. Text from the export is escaped and shortened.
    pub detail: String,
}

impl Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.seq {
            Some(seq) => write!(f, "seq {seq}: {}: {}", self.code, self.detail),
            None => write!(f, "chain: {}: {}", self.code, self.detail),
        }
    }
}

/// A kind of problem. It displays and serialises in snake case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Code {
    /// There is no record to verify.
    Empty,
    /// A line is not a record, or a field is missing, mistyped or misspelled.
    Malformed,
    /// The first record is not record 0.
    NotFromGenesis,
    /// Record 0 belongs to another instance.
    GenesisMismatch,
    /// A record is missing, repeated or out of order.
    SequenceGap,
    /// `prev_hash` is not the hash of the record before.
    BrokenLink,
    /// `hash` is not the hash of the record's fields.
    HashMismatch,
    /// `payload_hash` is not the hash of the payload.
    PayloadTampered,
    /// A column differs from its signed copy in the payload.
    MirrorMismatch,
    /// A payload that may never be purged is gone.
    StructuralPayloadMissing,
    /// The record names a key that was not given.
    UnknownKey,
    /// The signature does not hold.
    BadSignature,
    /// A voucher is unsound, or not this auditor's to honour, or its key signed outside its term.
    BadVoucher,
    /// A rotation is not signed by the key that it retires, or misnames the new one.
    RotationDiscontinuity,
    /// A checkpoint's root or count is not that of its range.
    CheckpointMismatch,
    /// A checkpoint's range is not all there.
    CheckpointRangeMissing,
    /// The chain lacks an anchor or differs from it, or the anchor does not verify.
    AnchorMismatch,
    /// A bundle's proof does not bind its records to the instance's tree. Only an audit finds this.
    ProofMismatch,
}

impl Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// What is wrong with one record.
#[derive(Clone, Debug, Default)]
pub(crate) struct Findings(pub(crate) Vec<(Code, String)>);

impl Findings {
    pub(crate) fn add(&mut self, code: Code, detail: impl Into<String>) {
        self.0.push((code, detail.into()));
    }

    pub(crate) fn codes(&self) -> impl Iterator<Item = Code> {
        self.0.iter().map(|&(code, _)| code)
    }
}

/// What is wrong with a chain, in bounded memory.
#[derive(Default)]
pub(crate) struct Problems {
    pub(crate) kept: Vec<Problem>,
    pub(crate) omitted: u64,
    quota: PerCode,
}

impl Problems {
    pub(crate) fn add(&mut self, seq: Option<u64>, code: Code, detail: String) {
        if self.quota.admit(code, PROBLEMS_KEPT_PER_CODE) {
            self.kept.push(Problem { seq, code, detail });
        } else {
            self.omitted += 1;
        }
    }
}

/// Counts by code, so that a flood of one cannot hide another.
#[derive(Default)]
struct PerCode(BTreeMap<Code, usize>);

impl PerCode {
    fn admit(&mut self, code: Code, most: usize) -> bool {
        let count = self.0.entry(code).or_default();
        *count += 1;
        *count <= most
    }
}

/// Text from the material under review, made short and safe for a terminal.
pub(crate) struct Quoted<'a>(pub(crate) &'a str);

impl Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown: String = self.0.chars().take(80).collect();
        write!(f, "{shown:?}{}", if shown.len() < self.0.len() { "..." } else { "" })
    }
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}
