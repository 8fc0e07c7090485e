//! The checks that relate a record to the others, made in export order.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::ops::RangeInclusive;

use crate::anchors::Awaited;
use crate::checkpoints::Leaves;
use crate::entry::{Entry, Statement, Unreadable};
use crate::keys::key_id;
use crate::purges::Removals;
use crate::report::{Findings, Problems, Quoted};
use crate::rotation::{Custody, Lapse};
use crate::{Anchors, Code, Digest, Keys, Lone, Report};

const GENESIS_PREFIX: &str = "evidence-chain/1:genesis:";

/// What the auditor knows apart from the export and the keys, and how much of it to check.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The instance that the chain must belong to. Without it, a report is never complete.
    pub instance_id: Option<String>,
    /// Checks only the records with these seqs. The export must still start at record 0.
    pub range: Option<RangeInclusive<u64>>,
    /// Checkpoints that the chain must hold.
    pub anchors: Anchors,
    /// Takes the export for a stretch that may start and end anywhere, and these for records outside it, whose purges
    /// count. The caller must then show by other means that all of them are in the instance's chain.
    pub excerpt_with: Option<Vec<Lone>>,
}

impl Options {
    pub(crate) fn covers(&self, seq: u64) -> bool {
        self.range.as_ref().is_none_or(|range| range.contains(&seq))
    }
}

/// A verification under way.
///
/// Records outside the range pass through it too, since those inside rest on their hashes and their purges.
/// What is wrong with them is not reported, unless an anchor shows it.
pub(crate) struct Chain<'a> {
    keys: &'a Keys,
    options: &'a Options,
    /// The seq and hash of the latest record.
    head: Option<(u64, Digest)>,
    leaves: Leaves,
    custody: Custody,
    removals: Removals,
    anchors: Awaited<'a>,
    keys_used: BTreeSet<String>,
    /// The short-lived keys that have signed, each with its root.
    vouched: BTreeMap<String, String>,
    /// The time of the latest record.
    last_ts: String,
    problems: Problems,
    unrotated: Tally,
    retired: Tally,
    left_some_out: bool,
    report: Report,
}

impl<'a> Chain<'a> {
    pub(crate) fn new(keys: &'a Keys, options: &'a Options) -> Self {
        Self {
            keys,
            options,
            head: None,
            leaves: Leaves::default(),
            custody: Custody::default(),
            removals: Removals::default(),
            anchors: Awaited::new(&options.anchors, keys),
            keys_used: BTreeSet::new(),
            vouched: BTreeMap::new(),
            last_ts: String::new(),
            problems: Problems::default(),
            unrotated: Tally::default(),
            retired: Tally::default(),
            left_some_out: false,
            report: Report::default(),
        }
    }

    pub(crate) fn push_unreadable(&mut self, line: &Unreadable) {
        if line.ends_input || self.options.covers(self.next_seq()) {
            self.problems.add(None, Code::Malformed, line.to_string());
        } else {
            self.left_some_out = true;
        }
    }

    /// Returns whether the record is well formed and in the range.
    pub(crate) fn push(&mut self, entry: &mut Entry) -> bool {
        let mut findings = mem::take(&mut entry.findings);
        let (is_sound, in_range) = (findings.0.is_empty(), self.options.covers(entry.seq));
        self.check_order(entry);
        match &entry.statement {
            Some(Statement::Checkpoint(claim)) if claim.reaches_before(self.excerpt_start(entry.seq)) => {}
            Some(Statement::Checkpoint(claim)) => self.leaves.check(entry.seq, claim, &mut findings),
            Some(Statement::Purge(purge)) if is_sound => self.removals.purge_recorded(entry.seq, purge),
            _ => {}
        }
        self.check_link(entry, &mut findings);
        self.follow_voucher(entry, &mut findings);
        self.follow_key(entry, in_range, &mut findings);
        self.leaves.push(entry.seq, entry.hash);
        self.head = Some((entry.seq, entry.hash));
        let is_anchored = self.anchors.meet(entry.seq, Some(entry), &mut self.problems);
        if !entry.has_payload() {
            self.removals.payload_removed(entry.seq, &entry.kind);
        }
        if !in_range {
            self.left_some_out = true;
            return false;
        }
        self.count(entry, is_anchored);
        let is_well_formed = findings.codes().all(|code| code != Code::Malformed);
        for (code, detail) in findings.0 {
            self.problems.add(Some(entry.seq), code, format!("line {}: {detail}", entry.line_number));
        }
        is_well_formed
    }

    fn check_order(&mut self, entry: &Entry) {
        let (line, seq, expected) = (entry.line_number, entry.seq, self.next_seq());
        if seq == expected || self.head.is_none() && self.options.excerpt_with.is_some() {
            return;
        }
        if self.head.is_none() {
            let detail =
                format!("line {line}: the first record is {seq}; join the export to those before it");
            self.problems.add(Some(seq), Code::NotFromGenesis, detail);
        } else if self.options.covers(seq) || self.options.covers(expected) {
            self.problems.add(
                Some(seq),
                Code::SequenceGap,
                format!("line {line}: record {expected} should be here"),
            );
        }
    }

    fn check_link(&mut self, entry: &Entry, findings: &mut Findings) {
        match (self.head, &self.options.instance_id) {
            (Some((seq, hash)), _) if entry.prev_hash != Some(hash) => {
                findings.add(
                    Code::BrokenLink,
                    format!("prev_hash is not the hash of record {seq}, just before it"),
                );
            }
            (None, Some(id)) if entry.seq == 0 && self.options.covers(0) => {
                if entry.prev_hash == Some(Digest::of(format!("{GENESIS_PREFIX}{id}"))) {
                    self.report.genesis_bound_to = Some(id.clone());
                } else {
                    findings.add(
                        Code::GenesisMismatch,
                        format!("this is not the chain of instance {}", Quoted(id)),
                    );
                }
            }
            _ => {}
        }
    }

    /// Whoever takes a key from memory can date a record as they like, but not add it to a chain that has gone past
    /// the key's term.
    fn follow_voucher(&mut self, entry: &Entry, findings: &mut Findings) {
        if let Some(voucher) = &entry.voucher {
            let is_first = !self.vouched.contains_key(&entry.key_id);
            if is_first {
                self.vouched.insert(entry.key_id.clone(), key_id(&voucher.root));
            }
            let is_introduction = is_first && matches!(entry.statement, Some(Statement::Mandate(_)));
            if voucher.ends_before(&self.last_ts) && !is_introduction {
                findings.add(Code::BadVoucher, "the record before it is dated after the key's term");
            }
            if matches!(entry.statement, Some(Statement::Rotation(_))) {
                findings
                    .add(Code::RotationDiscontinuity, "a short-lived key signed it, in place of its root");
            }
        }
        self.last_ts.clone_from(&entry.ts);
    }

    /// A short-lived key signs in its root's name.
    fn follow_key(&mut self, entry: &Entry, in_range: bool, findings: &mut Findings) {
        let signer = self.vouched.get(&entry.key_id).unwrap_or(&entry.key_id);
        if self.keys.get(signer).is_none() {
            return;
        }
        let rotation = match &entry.statement {
            Some(Statement::Rotation(rotation)) => Some(rotation),
            _ => None,
        };
        if rotation.is_some() {
            self.custody.check_handover(signer, findings);
        }
        let lapse = self.custody.follow(signer, rotation);
        if !in_range {
            return;
        }
        match lapse {
            Some(Lapse::ChangedWithoutRotation) => self.unrotated.add(entry.seq),
            Some(Lapse::RetiredKeySigned) => self.retired.add(entry.seq),
            None => {}
        }
        if !self.keys_used.contains(signer) {
            self.keys_used.insert(signer.clone());
        }
    }

    fn count(&mut self, entry: &Entry, is_anchored: bool) {
        let report = &mut self.report;
        report.records += 1;
        report.first_seq.get_or_insert(entry.seq);
        report.last_seq = Some(entry.seq);
        report.checkpoints += u64::from(entry.kind == "checkpoint");
        report.purged_payloads += u64::from(!entry.has_payload());
        if is_anchored {
            report.anchored_to = Some(entry.seq);
        }
        if let (Some(name), None) = (&entry.unsigned_member, &report.warning) {
            let (line, name) = (entry.line_number, Quoted(name));
            report.warning =
                Some(format!("nothing signs members outside the format, such as {name} on line {line}"));
        }
    }

    pub(crate) fn finish(mut self) -> Report {
        if self.report.records == 0 {
            let place = if self.options.range.is_some() { "range" } else { "export" };
            self.problems.add(None, Code::Empty, format!("the {place} holds no record"));
        }
        if let (Some(outside), Some((first, last))) =
            (&self.options.excerpt_with, self.report.first_seq.zip(self.report.last_seq))
        {
            self.anchors.keep_within(&(first..=last));
            for Lone(entry) in outside.iter().filter(|Lone(entry)| entry.seq > last) {
                if let Some(Statement::Purge(purge)) = &entry.statement {
                    self.removals.purge_recorded(entry.seq, purge);
                }
            }
        }
        self.anchors.report_unmet(&mut self.problems);
        let settlement = mem::take(&mut self.removals).settle();
        let mut unaccounted = Tally::default();
        for seq in settlement.unaccounted.into_iter().filter(|&seq| self.options.covers(seq)) {
            unaccounted.add(seq);
        }
        let unchecked = self.unchecked(&unaccounted);
        let ok = self.problems.kept.is_empty();
        Report {
            ok,
            complete: ok && unchecked.is_empty(),
            keys_used: self.keys_used.into_iter().collect(),
            keys_vouched_for: self.vouched.len() as u64,
            unchecked,
            problems: self.problems.kept,
            problems_omitted: self.problems.omitted,
            accounted: settlement.accounted,
            ..self.report
        }
    }

    fn unchecked(&self, unaccounted: &Tally) -> Vec<String> {
        let binding = match &self.options.instance_id {
            None => {
                Some("no instance id was given (pass --instance-id, from a source other than the export)")
            }
            Some(_) if !self.options.covers(0) => Some("the range leaves out record 0"),
            Some(_) => None,
        };
        [
            binding.map(|why| format!("genesis binding: no instance is bound, because {why}")),
            self.left_some_out
                .then(|| "range: the export has records outside it, which were not checked".into()),
            unaccounted.describe("retention: a payload is gone, and no later purge accounts for it"),
            self.unrotated.describe("key custody: the signing key changed with no rotation"),
            self.retired.describe("key custody: a retired key signed again"),
        ]
        .into_iter()
        .flatten()
        .collect()
    }

    /// Where an excerpt starts, given the record at hand; 0 for a whole export.
    fn excerpt_start(&self, seq: u64) -> u64 {
        self.options.excerpt_with.as_ref().map_or(0, |_| self.report.first_seq.unwrap_or(seq))
    }

    fn next_seq(&self) -> u64 {
        self.head.map_or(0, |(seq, _)| seq + 1)
    }
}

/// How often something happened, and where first.
#[derive(Default)]
struct Tally {
    first_seq: Option<u64>,
    count: u64,
}

impl Tally {
    fn add(&mut self, seq: u64) {
        self.first_seq.get_or_insert(seq);
        self.count += 1;
    }

    fn describe(&self, what: &str) -> Option<String> {
        let seq = self.first_seq?;
        let others = if self.count > 1 { format!(" and {} more", self.count - 1) } else { String::new() };
        Some(format!("{what} (seq {seq}{others})"))
    }
}
