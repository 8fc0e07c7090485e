//! The audit: verify a bundle, make every decision in it again, and compare.
//!
//! Nothing in the bundle is trusted, and nothing in it is run. Keys, the instance id, anchors and
//! reader weights come from the auditor.

mod actors;
mod calls;
mod difference;
pub(crate) mod material;
pub(crate) mod ranking;
pub(crate) mod replay;
mod report;

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::File,
    io::{self, BufReader, Read},
    path::Path,
};

use onus_json::Digest;
use onus_reader::ModelFiles;
use onus_verify::{Anchors, Keys, Record};
use rayon::prelude::*;

pub use self::report::{Allowance, AuditReport, Divergence, InputUse, NotReplayed, Obstacle};
use self::{
    calls::Calls,
    material::Material,
    replay::{Replay, replay},
};
use crate::{FileFault, KernelError, Progress, bundle::Bundle, domain::LoadedReader, verdict::InputKind};

/// Decisions are replayed on every core, this many at a time or this much of their text.
const BATCH_RECORDS: usize = 512;
const BATCH_BYTES: usize = 4 << 20;

/// What the auditor brings.
#[derive(Clone, Debug)]
#[non_exhaustive]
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
    /// Reader models, by folder or name. Each serves the records that name its digests.
    pub readers: Vec<String>,
}

impl AuditOptions {
    /// The strictest audit, with no anchor and no reader.
    pub fn new(keys: Keys, instance_id: String) -> Self {
        let (anchors, allow, expect, readers) = Default::default();
        Self { keys, instance_id, anchors, allow, expect, readers }
    }
}

/// Audits the bundle in `folder`, in one pass over its chain.
///
/// It fails only if the chain or a reader cannot be read at all. Every finding is in the report.
pub fn audit(
    folder: &Path,
    options: &AuditOptions,
    progress: &dyn Progress,
) -> Result<AuditReport, KernelError> {
    let bundle = Bundle::open(folder)?;
    let path = bundle.chain();
    let readers = options.readers.iter().map(|model| LoadedReader::load(ModelFiles::locate(model, None)?));
    let mut pass = Pass {
        material: Material::new(bundle, &options.keys, readers.collect::<Result<_, _>>()?),
        waiting: Vec::new(),
        outcomes: Vec::new(),
        calls: Calls::default(),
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
    report.inputs = pass.inputs.into_values().collect();
    Ok(report.concluded(options))
}

struct Pass<'a> {
    material: Material<'a>,
    /// Verdicts to replay, with their payloads.
    waiting: Vec<(u64, Option<String>)>,
    /// Outcomes to check after them.
    outcomes: Vec<(u64, Option<String>)>,
    calls: Calls,
    /// The verdicts that the report already lists.
    failed: BTreeSet<u64>,
    waiting_bytes: usize,
    inputs: BTreeMap<(InputKind, Digest), InputUse>,
    report: AuditReport,
}

impl Pass<'_> {
    fn visit(&mut self, record: &Record<'_>) {
        match (record.kind, record.payload) {
            ("policy_loaded", Some(payload)) => self.material.load(record.seq, payload),
            ("proposal", Some(payload)) => self.material.states.load(record.seq, payload),
            ("admin_action", payload) => return self.material.bindings.load(record.seq, payload),
            ("verdict", payload) => self.waiting.push((record.seq, payload.map(str::to_owned))),
            ("execution_result", payload) => self.outcomes.push((record.seq, payload.map(str::to_owned))),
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
        let replays =
            self.waiting.par_drain(..).map(|(seq, payload)| (seq, replay(seq, payload.as_deref(), material)));
        for (seq, Replay { read, outcome, opened }) in replays.collect::<Vec<_>>() {
            for (kind, digest) in read {
                let first_use = || InputUse::new(kind, digest, material.name(kind, digest), seq);
                let used = self.inputs.entry((kind, digest)).or_insert_with(first_use);
                (used.last_seq, used.decisions) = (seq, used.decisions + 1);
            }
            opened.into_iter().for_each(|opened| self.calls.open(seq, opened));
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
        self.material.states.trim();
    }
}

struct Counted<'a>(File, &'a dyn Progress);

impl Read for Counted<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&bytes| self.1.advance(bytes as u64))
    }
}
