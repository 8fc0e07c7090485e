//! One pass over a chain.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::File,
    io::{self, BufReader, Read},
    path::Path,
};

use jiff::Timestamp;
use onus_files::{FileFault, Progress};
use onus_json::Digest;
use onus_reader::{Model, ModelError, ModelFiles};
use onus_records::{Executed, InputKind, Link, RecordType, Seq};
use onus_verify::{Anchors, Keys, Record};
use rayon::prelude::*;

use crate::{
    Allowance, AuditReport, Bundle, Failure, InputUse,
    actions::{Actions, Dated},
    calls::Calls,
    material::Material,
    replay::Replay,
};

/// Decisions are replayed on every core, this many at a time or this much of their text.
const BATCH_RECORDS: usize = 512;
const BATCH_BYTES: usize = 4 << 20;

/// What the auditor brings.
#[derive(Clone, Debug)]
pub struct AuditOptions {
    /// The public keys that the chain and its packages may be signed by.
    pub keys: Keys,
    /// The instance that the chain must belong to.
    pub instance_id: String,
    /// Checkpoints that the chain must hold.
    pub anchors: Anchors,
    /// The reasons for not replaying a decision that the auditor accepts.
    pub allow: Vec<Allowance>,
    /// Unless empty, the only policies, substrates, catalogs and envelopes that a decision may read.
    pub expect: Vec<Digest>,
    /// Reader models, by folder or by a name in the cache. Each serves the records that name its digests.
    pub readers: Vec<String>,
    /// If there are any, the only keys that a reviewer may have signed with.
    pub reviewers: Option<Keys>,
}

/// Why an audit could not be made at all.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "the messages say it")]
pub enum AuditError {
    #[error(transparent)]
    File(#[from] FileFault),
    #[error("the reader is unavailable: {0}")]
    Model(ModelError),
    #[error(transparent)]
    Keys(#[from] onus_verify::KeyError),
    #[error(transparent)]
    Anchors(#[from] onus_verify::AnchorError),
}

/// Audits the bundle in `folder`, in one pass over its chain.
///
/// It fails only if the chain or a reader cannot be read at all. Every finding is in the report.
pub fn audit(
    folder: &Path,
    options: &AuditOptions,
    progress: &dyn Progress,
) -> Result<AuditReport, AuditError> {
    let bundle = Bundle::open(folder)?;
    let path = bundle.chain();
    let readers = options.readers.iter().map(|model| Model::load(&ModelFiles::locate(model, None)?));
    let readers = readers.collect::<Result<_, _>>().map_err(AuditError::Model)?;
    let mut pass = Pass {
        material: Material::new(bundle, &options.keys, readers),
        waiting: Vec::new(),
        outcomes: Vec::new(),
        calls: Calls::default(),
        actions: Actions::new(options.reviewers.as_ref()),
        failed: BTreeSet::new(),
        waiting_bytes: 0,
        inputs: BTreeMap::new(),
        report: AuditReport::default(),
    };
    let file = File::open(&path).map_err(FileFault::of(&path))?;
    progress.begin("auditing", file.metadata().map_err(FileFault::of(&path))?.len());
    let input = BufReader::with_capacity(1 << 18, Counted(file, progress));
    let trust = onus_verify::Options {
        instance_id: Some(options.instance_id.clone()),
        anchors: options.anchors.clone(),
        range: None,
    };
    let chain = onus_verify::verify_chain_with(input, &options.keys, &trust, |record| pass.visit(&record));
    pass.replay_waiting();
    progress.end();

    let mut report = pass.report;
    report.chain = chain.map_err(FileFault::of(&path))?;
    report.calls_without_outcome = pass.calls.unanswered();
    (report.actions, report.reviewers) = pass.actions.conclusion();
    report.inputs = pass.inputs.into_values().collect();
    Ok(report.concluded(&options.allow, &options.expect))
}

struct Pass<'a> {
    material: Material<'a>,
    /// Verdicts to replay, among the records that must be taken in order with them.
    waiting: Vec<(RecordType, Dated, Option<String>)>,
    /// Gateway calls' outcomes, to check after them.
    outcomes: Vec<(u64, Option<String>)>,
    calls: Calls,
    actions: Actions<'a>,
    /// The verdicts that the report already lists.
    failed: BTreeSet<u64>,
    waiting_bytes: usize,
    inputs: BTreeMap<(InputKind, Digest), InputUse>,
    report: AuditReport,
}

impl Pass<'_> {
    fn visit(&mut self, record: &Record<'_>) {
        use RecordType::{
            AdminAction, ApprovalDecided, ApprovalExpired, ApprovalRequested, ExecutionResult, Verdict,
        };

        let Some(kind) = RecordType::named(record.kind) else { return };
        let is_of_action = || record.payload.is_some_and(|it| serde_json::from_str::<Executed>(it).is_ok());
        let kept = || record.payload.map(str::to_owned);
        match kind {
            RecordType::PolicyLoaded | RecordType::Proposal => {
                self.material.inputs.load(record.seq, record.kind, record.payload);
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
                // No time lets nothing be done in time.
                let at = record.ts.parse().unwrap_or(Timestamp::MAX);
                let link = Link { seq: Seq(record.seq), hash: Digest::from(record.hash.to_bytes()) };
                self.waiting.push((kind, Dated { link, at }, kept()));
            }
            _ => return,
        }
        self.waiting_bytes += record.payload.map_or(0, str::len);
        if self.waiting.len() + self.outcomes.len() >= BATCH_RECORDS || self.waiting_bytes >= BATCH_BYTES {
            self.replay_waiting();
        }
    }

    fn replay_waiting(&mut self) {
        self.waiting_bytes = 0;
        let material = &self.material;
        let replays = self.waiting.par_iter().map(|(kind, record, payload)| {
            let mut replay = Replay::default();
            (*kind == RecordType::Verdict)
                .then(|| (replay.run(record.link.seq.0, payload.as_deref(), material), replay))
        });
        let replays: Vec<_> = replays.collect();
        for ((kind, record, payload), replay) in self.waiting.drain(..).zip(replays) {
            let (seq, payload) = (record.link.seq.0, payload.as_deref());
            let Some((outcome, Replay { read, opened, proposed })) = replay else {
                if kind == RecordType::AdminAction {
                    self.actions.administer(seq, payload);
                } else if let Err(failure) =
                    self.actions.step(kind, record, payload, |it| self.failed.contains(&it))
                {
                    self.report.add(seq, failure);
                }
                continue;
            };
            for (kind, digest) in read {
                let first_use = || InputUse::new(kind, digest, material.inputs.name(kind, digest), seq);
                let used = self.inputs.entry((kind, digest)).or_insert_with(first_use);
                (used.last_seq, used.decisions) = (seq, used.decisions + 1);
            }
            opened.into_iter().for_each(|opened| self.calls.open(seq, opened));
            // A wrong total comes first, since what else stands in the way may be excused.
            let outcome = match self.actions.verdict(record, proposed, payload.is_none()) {
                Err(wrong @ Failure::Diverged { .. }) => Err(wrong),
                totals => outcome.and(totals),
            };
            match outcome {
                Ok(()) => self.report.replayed += 1,
                Err(failure) => {
                    self.failed.insert(seq);
                    self.report.add(seq, failure);
                }
            }
        }
        for (seq, payload) in self.outcomes.drain(..) {
            match self.calls.close(seq, payload.as_deref(), |verdict| self.failed.contains(&verdict)) {
                Ok(checked) => self.report.outcomes_checked += u64::from(checked),
                Err(failure) => self.report.add(seq, failure),
            }
        }
        self.material.inputs.trim();
    }
}

struct Counted<'a>(File, &'a dyn Progress);

impl Read for Counted<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&bytes| self.1.advance(bytes as u64))
    }
}
