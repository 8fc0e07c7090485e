//! Replaying the records as the verifier passes them on: verdicts on every core, and then all of them in order.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use onus_json::Digest;
use onus_records::{Executed, InputKind, Link, RecordType, Seq};
use onus_verify::{Lone, Record};
use rayon::prelude::*;

use crate::{
    AuditError, AuditHead, AuditOptions, AuditReport, Bundle, Failure, InputUse, Obstacle,
    actions::{Actions, Dated},
    calls::Calls,
    engine::Engines,
    material::Material,
    packages::Lines,
    proof::{hash_of, time_of},
    replay::Replay,
    tally::{RecordTime, Tallying},
};

/// Decisions are replayed on every core, this many at a time or this much of their text.
const BATCH_RECORDS: usize = 512;
const BATCH_BYTES: usize = 4 << 20;

pub(crate) struct Pass<'a> {
    options: &'a AuditOptions,
    material: Material<'a>,
    packages: Option<Lines<'a>>,
    engines: Option<Engines<'a>>,
    first_seq: u64,
    /// Verdicts to replay, among the records that must be taken in order with them.
    waiting: Vec<Waiting>,
    /// Gateway calls' outcomes, to check after them.
    outcomes: Vec<(u64, Option<String>)>,
    waiting_bytes: usize,
    calls: Calls,
    actions: Actions,
    /// The verdicts that the report already lists.
    failed: BTreeSet<u64>,
    inputs: BTreeMap<(InputKind, Digest), InputUse>,
    tally: Tallying,
    report: AuditReport,
    /// What ended the replay. The verifier reads on.
    error: Option<AuditError>,
}

struct Waiting {
    kind: RecordType,
    record: Dated,
    payload: Option<String>,
    /// Kept only for an engine.
    line: Option<String>,
}

impl<'a> Pass<'a> {
    pub(crate) fn new(
        mut material: Material<'a>,
        options: &'a AuditOptions,
        engines: Option<Engines<'a>>,
    ) -> Result<Self, AuditError> {
        let carried = options.after.clone().map(|AuditHead { tokens, actions, .. }| (tokens, actions));
        let actions;
        (material.bindings, actions) = carried.unwrap_or_default();
        Ok(Self {
            options,
            packages: Lines::of(material.bundle).map_err(material.bundle.fault_in(Bundle::PACKAGES))?,
            material,
            engines,
            first_seq: 0,
            waiting: Vec::new(),
            outcomes: Vec::new(),
            waiting_bytes: 0,
            calls: Calls::default(),
            actions: actions.pinning(options.reviewers.clone()),
            failed: BTreeSet::new(),
            inputs: BTreeMap::new(),
            tally: Tallying::default(),
            report: AuditReport::default(),
            error: None,
        })
    }

    /// Takes in what comes before the `first` record: the time of its neighbour, and the records `beside` it.
    pub(crate) fn begin(&mut self, first: &Record<'_>, earlier_at: Option<Timestamp>, beside: &[Lone]) {
        self.first_seq = first.seq;
        let is_first_audit = self.options.after.is_none();
        if is_first_audit && first.seq > 0 {
            self.actions.begin_at(first.seq, earlier_at.unwrap_or(time_of(first)));
        }
        for record in beside.iter().map(Lone::record).filter(|record| record.seq < first.seq) {
            match RecordType::named(record.kind) {
                Some(RecordType::PolicyLoaded | RecordType::Proposal) => self.visit(&record),
                // The earlier audit saw all of these, and not just those that the operator chose.
                Some(RecordType::AdminAction) if is_first_audit => self.visit(&record),
                _ => {}
            }
        }
    }

    pub(crate) fn visit(&mut self, record: &Record<'_>) {
        use RecordType::{
            AdminAction, ApprovalDecided, ApprovalExpired, ApprovalRequested, ExecutionResult, Verdict,
        };

        let Some(kind) = RecordType::named(record.kind).filter(|_| self.error.is_none()) else { return };
        let is_of_action = || record.payload.is_some_and(|it| serde_json::from_str::<Executed>(it).is_ok());
        let kept = || record.payload.map(str::to_owned);
        match kind {
            RecordType::PolicyLoaded | RecordType::Proposal => {
                self.material.inputs.load(record.seq, record.kind, record.payload);
                let engines = self.engines.iter_mut().filter(|_| kind == RecordType::PolicyLoaded);
                engines.for_each(|engines| engines.load(record.seq, record.line, record.payload));
            }
            ExecutionResult if !is_of_action() => self.outcomes.push((record.seq, kept())),
            AdminAction
            | Verdict
            | ApprovalRequested
            | ApprovalDecided
            | ApprovalExpired
            | RecordType::Executed
            | ExecutionResult => {
                if kind == AdminAction {
                    self.material.bindings.load(record.seq, record.payload);
                }
                let line = self.engines.as_ref().map(|_| record.line.to_owned());
                let record =
                    Dated { link: Link { seq: Seq(record.seq), hash: hash_of(record) }, at: time_of(record) };
                self.waiting.push(Waiting { kind, record, payload: kept(), line });
            }
            _ => return,
        }
        self.waiting_bytes += record.payload.map_or(0, str::len);
        if self.waiting.len() + self.outcomes.len() >= BATCH_RECORDS || self.waiting_bytes >= BATCH_BYTES {
            self.error = self.replay_waiting().err();
        }
    }

    /// All but the verifier's part of the report, on records that ended with `last`.
    pub(crate) fn finish(mut self, last: Option<Link>, beside: &[Lone]) -> Result<AuditReport, AuditError> {
        self.error.take().map_or(Ok(()), Err)?;
        self.replay_waiting()?;
        self.run_engines()?;
        // The purges of these records may come after them.
        let is_later =
            |it: &Record<'_>| it.kind == "admin_action" && Some(it.seq) > last.map(|last| last.seq.0);
        for later in beside.iter().map(Lone::record).filter(is_later) {
            self.tally.administer(RecordTime { seq: later.seq, time: time_of(&later) }, later.payload);
        }
        let (mut report, instance_id) = (self.report, self.options.instance_id.clone());
        report.scope.engines = self.engines.map(|engines| engines.uses).unwrap_or_default();
        report.calls_without_outcome = self.calls.unanswered();
        (report.actions, report.reviewers) = self.actions.conclusion();
        report.inputs = self.inputs.into_values().collect();
        report.tally = self.tally.conclusion(self.actions.known_from);
        report.last = last;
        report.head =
            last.map(|last| AuditHead::new(instance_id, last, self.material.bindings, self.actions));
        Ok(report)
    }

    fn replay_waiting(&mut self) -> Result<(), AuditError> {
        self.waiting_bytes = 0;
        if let Some((packages, last)) = self.packages.as_mut().zip(self.waiting.last()) {
            let fault = self.material.bundle.fault_in(Bundle::PACKAGES);
            packages
                .advance(last.record.link.seq.0, &mut self.material.packages, self.material.keys)
                .map_err(fault)?;
        }
        let replays = self.waiting.par_iter().map(|Waiting { kind, record, payload, .. }| {
            let mut replay = Replay::default();
            (*kind == RecordType::Verdict)
                .then(|| (replay.run(record.link.seq.0, payload.as_deref(), &self.material), replay))
        });
        let replays: Vec<_> = replays.collect();
        for (waiting, replay) in std::mem::take(&mut self.waiting).into_iter().zip(replays) {
            match replay {
                Some((outcome, replay)) => self.take_verdict(waiting, outcome, replay)?,
                None => self.take_step(&waiting),
            }
        }
        for (seq, payload) in self.outcomes.drain(..) {
            // An outcome can be checked only beside its verdict, which the period before may hold.
            let is_unknown = |verdict| self.failed.contains(&verdict) || verdict < self.first_seq;
            match self.calls.close(seq, payload.as_deref(), is_unknown) {
                Ok(checked) => self.report.outcomes_checked += u64::from(checked),
                Err(failure) => self.report.add(seq, failure),
            }
        }
        self.material.inputs.trim();
        if self.engines.as_ref().is_some_and(Engines::is_full) { self.run_engines() } else { Ok(()) }
    }

    fn take_verdict(
        &mut self,
        waiting: Waiting,
        outcome: Result<(), Failure>,
        replay: Replay,
    ) -> Result<(), AuditError> {
        let (Waiting { record, payload, line, .. }, Replay { read, opened, proposed, decided }) =
            (waiting, replay);
        let seq = record.link.seq.0;
        for &(kind, digest) in &read {
            let first_use = || InputUse::new(kind, digest, self.material.inputs.name(kind, digest), seq);
            let used = self.inputs.entry((kind, digest)).or_insert_with(first_use);
            (used.last_seq, used.decisions) = (seq, used.decisions + 1);
        }
        opened.into_iter().for_each(|opened| self.calls.open(seq, opened));
        // A wrong total comes first, since what else stands in the way may be excused.
        let outcome = match self.actions.verdict(record, proposed, payload.is_none()) {
            Err(wrong @ Failure::Diverged { .. }) => Err(wrong),
            // An engine must not be left to settle a verdict whose total is in doubt.
            Err(doubt) if matches!(outcome, Err(Failure::Blocked(Obstacle::OtherClaimsEngine, _))) => {
                Err(doubt)
            }
            totals => outcome.and(totals),
        };
        self.tally.verdict(RecordTime { seq, time: record.at }, decided, &read, outcome.is_ok());
        match (outcome, self.engines.as_mut().zip(line.zip(payload))) {
            (
                Err(obstacle @ Failure::Blocked(Obstacle::OtherClaimsEngine, _)),
                Some((engines, (line, payload))),
            ) => {
                engines.hand((seq, line, &payload), obstacle, &self.material).map_err(AuditError::Scratch)?;
            }
            (outcome, _) => self.count(seq, outcome),
        }
        Ok(())
    }

    fn take_step(&mut self, Waiting { kind, record, payload, .. }: &Waiting) {
        let (seq, payload) = (record.link.seq.0, payload.as_deref());
        let at = RecordTime { seq, time: record.at };
        if *kind == RecordType::AdminAction {
            self.actions.administer(seq, payload);
            // An earlier purge is of another period.
            return self.tally.administer(at, payload.filter(|_| seq >= self.first_seq));
        }
        let checked = self.actions.step(*kind, *record, payload, |it| self.failed.contains(&it));
        self.tally.step(*kind, at, payload, checked.is_ok());
        checked.unwrap_or_else(|failure| self.report.add(seq, failure));
    }

    fn run_engines(&mut self) -> Result<(), AuditError> {
        let outcomes = self.engines.as_mut().map(Engines::run).transpose()?;
        outcomes.into_iter().flatten().for_each(|(seq, outcome)| self.count(seq, outcome));
        Ok(())
    }

    fn count(&mut self, seq: u64, outcome: Result<(), Failure>) {
        match outcome {
            Ok(()) => self.report.replayed += 1,
            Err(failure) => {
                self.failed.insert(seq);
                self.report.add(seq, failure);
            }
        }
    }
}
