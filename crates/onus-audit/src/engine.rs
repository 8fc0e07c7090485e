//! Handing an earlier release the decisions that only its claims engine can make again (`onus-replay/1`).
//!
//! The request is a folder with some verdicts, the records that they read, and their files. The engine is run as
//! `ENGINE audit FOLDER --json`, and its `replayed`, `diverged` and `not_replayed` must account for each verdict.
//! What it says of the chain is passed over: these records are no chain, and this audit has verified them itself.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs, io,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use onus_files::{FileFault, file_digest, printable};
use onus_json::Digest;
use onus_records::{Attribution, ClaimsVerdict, Original, PackageId, Shared};
use serde::{Deserialize, Serialize, de::IgnoredAny};
use serde_json::Value;
use tempfile::TempDir;

use crate::{AuditError, AuditOptions, Bundle, Failure, Obstacle, material::Material};

/// The variable that tells an engine what it is asked. It is not a file, which an operator could put in a bundle.
pub(crate) const PROTOCOL: (&str, &str) = ("ONUS_REPLAY", "1");
/// An engine loads its reader at each start, so it is given this many verdicts at once.
const VERDICTS_AT_ONCE: usize = 10_000;

/// An engine that the auditor named, and what it did.
#[derive(Clone, Debug, Serialize)]
pub struct EngineUse {
    /// Its file.
    pub path: PathBuf,
    /// That file's digest.
    pub sha256: Digest,
    /// The versions of the claims engine that it showed itself to be, by replaying their verdicts.
    pub versions: BTreeSet<String>,
    /// How many verdicts it made again with the same result.
    pub replayed: u64,
}

/// The auditor's engines, and the verdicts that wait for them.
pub(crate) struct Engines<'a> {
    options: &'a AuditOptions,
    pub(crate) uses: Vec<EngineUse>,
    folder: TempDir,
    /// Each `policy_loaded` record so far, by the digest of what it loads.
    inputs: BTreeMap<Digest, (u64, String)>,
    /// The lines of the next request.
    lines: BTreeMap<u64, String>,
    /// Its verdicts, each with its engine's version and what stands in its way here.
    waiting: BTreeMap<u64, (String, Failure)>,
}

#[derive(Deserialize)]
struct Answer {
    replayed: usize,
    diverged: Vec<Diverged>,
    not_replayed: Vec<NotReplayed>,
}

#[derive(Deserialize)]
struct Diverged {
    seq: u64,
    field: String,
    recorded: Value,
    replayed: Value,
}

#[derive(Deserialize)]
struct NotReplayed {
    seq: u64,
    reason: String,
    detail: String,
}

#[derive(Deserialize)]
struct Replaying {
    replay_of: Option<Original>,
}

pub(crate) type Outcomes = Vec<(u64, Result<(), Failure>)>;

impl<'a> Engines<'a> {
    /// None if the auditor named none. One that lies in the `bundle` is the operator's, and is refused.
    pub(crate) fn new(options: &'a AuditOptions, bundle: &Path) -> Result<Option<Self>, AuditError> {
        let bundle = fs::canonicalize(bundle).map_err(FileFault::of(bundle))?;
        let named = |given: &PathBuf| {
            let path = fs::canonicalize(given).map_err(FileFault::of(given))?;
            let folder = std::path::absolute(given).ok().and_then(|it| fs::canonicalize(it.parent()?).ok());
            if folder.iter().chain([&path]).any(|place| place.starts_with(&bundle)) {
                return Err(FileFault::new(
                    given,
                    "this is in the bundle, and nothing in a bundle is run; build the release yourself",
                ));
            }
            Ok(EngineUse { sha256: file_digest(&path)?, path, versions: BTreeSet::new(), replayed: 0 })
        };
        let uses = options.engines.iter().map(named).collect::<Result<Vec<_>, _>>()?;
        if uses.is_empty() {
            return Ok(None);
        }
        let folder = tempfile::tempdir().map_err(AuditError::Scratch)?;
        Ok(Some(Self {
            options,
            uses,
            folder,
            inputs: BTreeMap::new(),
            lines: BTreeMap::new(),
            waiting: BTreeMap::new(),
        }))
    }

    /// Takes in a `policy_loaded` record.
    pub(crate) fn load(&mut self, seq: u64, line: &str, payload: Option<&str>) {
        if let Some(Ok(Shared::<IgnoredAny> { digest, .. })) = payload.map(serde_json::from_str) {
            self.inputs.entry(digest).or_insert_with(|| (seq, line.to_owned()));
        }
    }

    /// Adds a verdict whose rules have replayed, and whose claims met this `obstacle`.
    pub(crate) fn hand(
        &mut self,
        (seq, line, payload): (u64, String, &str),
        obstacle: Failure,
        material: &Material<'_>,
    ) -> io::Result<()> {
        let ClaimsVerdict::<IgnoredAny, Replaying> { read, request, semantics, .. } =
            serde_json::from_str(payload)?;
        let Attribution { package, .. } = serde_json::from_str(payload)?;
        let packages: [Option<PackageId>; 2] =
            [package.map(|it| it.id), request.replay_of.map(|it| it.package_id)];
        for id in packages.into_iter().flatten() {
            if let Ok(text) = material.package_text(id) {
                io::Write::write_all(&mut self.create(&Bundle::package(id))?, text.as_bytes())?;
            }
        }
        let knowledge = material.inputs.grounds(seq, &read).ok().and_then(|(_, it)| it.identity.kb_sha256);
        if let Some(name) =
            knowledge.map(Bundle::knowledge).filter(|name| !self.folder.path().join(name).exists())
        {
            io::copy(&mut material.bundle.stream(&name)?.1, &mut self.create(&name)?)?;
        }
        for (at, line) in [read.policy, read.substrate].iter().filter_map(|digest| self.inputs.get(digest)) {
            self.lines.entry(*at).or_insert_with(|| line.clone());
        }
        self.lines.insert(seq, line);
        self.waiting.insert(seq, (semantics.claims.into_owned(), obstacle));
        Ok(())
    }

    pub(crate) fn is_full(&self) -> bool {
        self.waiting.len() >= VERDICTS_AT_ONCE
    }

    /// Offers what waits to each engine in turn. One passes a verdict by if it is not the version that the verdict names.
    pub(crate) fn run(&mut self) -> Result<Outcomes, AuditError> {
        let mut outcomes = Vec::new();
        for engine in &mut self.uses {
            if self.waiting.is_empty() {
                break;
            }
            let chain: String = self.lines.values().flat_map(|line| [line.trim_end(), "\n"]).collect();
            fs::write(self.folder.path().join(Bundle::CHAIN), chain).map_err(AuditError::Scratch)?;
            let mut failures = ask(&engine.path, self.folder.path(), self.options, &self.waiting)?;
            self.waiting.retain(|seq, (version, _)| {
                let outcome = failures.remove(seq).map_or(Ok(()), Err);
                if matches!(outcome, Err(Failure::Blocked(Obstacle::OtherClaimsEngine, _))) {
                    return true;
                }
                engine.replayed += u64::from(outcome.is_ok());
                engine.versions.extend(outcome.is_ok().then(|| version.clone()));
                self.lines.remove(seq);
                outcomes.push((*seq, outcome));
                false
            });
        }
        let unanswered = std::mem::take(&mut self.waiting).into_iter();
        outcomes.extend(unanswered.map(|(seq, (_, obstacle))| {
            (
                seq,
                Err(Obstacle::OtherClaimsEngine
                    .because(format!("{obstacle}, and no --engine is that version"))),
            )
        }));
        self.lines.clear();
        _ = fs::remove_dir_all(self.folder.path().join("packages"));
        Ok(outcomes)
    }

    fn create(&self, name: &str) -> io::Result<fs::File> {
        let path = self.folder.path().join(name);
        path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::File::create(path))
    }
}

/// The verdicts that `engine` did not make again with the same result.
fn ask<T>(
    engine: &Path,
    folder: &Path,
    options: &AuditOptions,
    handed: &BTreeMap<u64, T>,
) -> Result<BTreeMap<u64, Failure>, FileFault> {
    let mut command = Command::new(engine);
    command.arg("audit").arg(folder).arg("--json").arg(format!("--instance-id={}", options.instance_id));
    command
        .arg("--keys")
        .args(&options.key_files)
        .args(options.readers.iter().map(|it| format!("--reader={it}")));
    let output =
        command.env(PROTOCOL.0, PROTOCOL.1).stdin(Stdio::null()).output().map_err(FileFault::of(engine))?;
    let refusal = |cause: String| {
        let said = printable(String::from_utf8_lossy(&output.stderr).trim());
        FileFault::new(
            engine,
            format!("this does not answer as a release of `onus` does: {cause} {said:.300}"),
        )
    };
    let Answer { replayed, diverged, not_replayed } =
        serde_json::from_slice(&output.stdout).map_err(|error| refusal(format!("{error}.")))?;
    let diverged = diverged.into_iter().map(|Diverged { seq, field, recorded, replayed }| {
        (seq, Failure::Diverged { field, values: Box::new([recorded, replayed]) })
    });
    let blocked = not_replayed.into_iter().map(|NotReplayed { seq, reason, detail }| {
        let obstacle = match &*reason {
            "other_claims_engine" | "unknown_semantics" => Obstacle::OtherClaimsEngine,
            "no_reader" => Obstacle::NoReader,
            _ => Obstacle::Unreadable,
        };
        (seq, obstacle.because(format!("its own release says {reason}: {detail}")))
    });
    let failures: BTreeMap<_, _> = diverged.chain(blocked).collect();
    if replayed.checked_add(failures.len()) != Some(handed.len())
        || failures.keys().any(|seq| !handed.contains_key(seq))
    {
        return Err(refusal(format!(
            "it does not account for the {} verdict(s) that it was given.",
            handed.len()
        )));
    }
    Ok(failures)
}
