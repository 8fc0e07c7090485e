//! The substrate identity: everything that fixes how claims are decided, and nothing else.

use std::{
    collections::BTreeMap,
    env,
    fs::File,
    io::BufReader,
    path::{Path, PathBuf},
    sync::{Arc, LazyLock, OnceLock},
};

use onus_json::{Digest, package_form};
use onus_ledger::{Input, Masked, Masker};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    DomainFiles, LoadedReader, SourceFile,
    files::{CURRICULUM, VOCABULARY},
};
use crate::{
    FileFault, KernelError,
    verdict::{InputKind, loaded},
};

const FORMAT: &str = "earl-substrate-identity/1";

static SUPPORT_MODEL: LazyLock<Digest> = LazyLock::new(|| Digest::of(onus_claims::SUPPORT_MODEL));

/// The record whose digest is a substrate identity. It holds no time, path or host name.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Identity {
    format: String,
    pub(crate) scope: Scope,
    pub(crate) engine: Engine,
    /// None where each request brings its own sources.
    pub(crate) kb_sha256: Option<Digest>,
    /// The reader's files, by name.
    pub(crate) checkpoint_files: BTreeMap<String, Digest>,
    pub(crate) reader: Option<ReaderIdentity>,
    /// The digest of the weights that give `support`. `onus-claims/1` had none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    support_model_sha256: Option<Digest>,
    pub(crate) policy_hash: Digest,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) inputs: Option<AuthoredInputs>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Scope {
    WorkingCheckpoint,
    FrozenPackage,
    InlineSources,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Engine {
    pub(crate) release_tag: String,
    pub(crate) semantics_version: String,
    pub(crate) binary_sha256: Digest,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ReaderIdentity {
    pub(crate) semantics_version: u32,
    /// Left as JSON, so that the identity of another engine, with other thresholds, can be read.
    pub(crate) thresholds: Value,
}

/// The digests of the files behind a working checkpoint, as their authors saved them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct AuthoredInputs {
    pub(super) vocabulary: Option<Digest>,
    curriculum: Option<Digest>,
    pub(super) corpus: Vec<AuthoredSource>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct AuthoredSource {
    file: Masked<String>,
    sha256: Digest,
}

/// An identity with its digest, and the record that loads it.
#[derive(Debug)]
pub(crate) struct Substrate {
    pub(crate) identity: Identity,
    /// The identity as packages carry it.
    pub(crate) record: Value,
    pub(crate) digest: Digest,
    pub(crate) input: Arc<Input>,
}

impl Identity {
    /// The identity of the running engine with this reader and policy, and no sources of its own.
    pub(super) fn inline(reader: Option<&LoadedReader>, policy_hash: Digest) -> Result<Self, KernelError> {
        Ok(Self {
            format: FORMAT.to_owned(),
            scope: Scope::InlineSources,
            engine: Engine::running()?.clone(),
            kb_sha256: None,
            checkpoint_files: reader.map(|reader| reader.digests.clone()).unwrap_or_default(),
            reader: reader.map(LoadedReader::identity).transpose()?,
            support_model_sha256: Some(*SUPPORT_MODEL),
            policy_hash,
            inputs: None,
        })
    }

    pub(super) fn digest(&self) -> Result<Digest, KernelError> {
        Ok(Digest::of(package_form(&onus_json::to_value(self)?)?))
    }

    /// Whether this build of Onus gives the verdicts that the identity's engine gives.
    pub(crate) fn has_our_semantics(&self) -> bool {
        self.engine.semantics_version == onus_claims::SEMANTICS_VERSION
            && self.support_model_sha256 == Some(*SUPPORT_MODEL)
            && self
                .reader
                .as_ref()
                .is_none_or(|reader| reader.semantics_version == onus_reader::SEMANTICS_VERSION)
    }
}

impl Substrate {
    /// `knowledge` is the bytes behind the identity's `kb_sha256`, which are stored with its record.
    pub(crate) fn new(identity: Identity, knowledge: Option<Vec<u8>>) -> Result<Self, KernelError> {
        let (record, digest) = (onus_json::to_value(&identity)?, identity.digest()?);
        let mut input = loaded(InputKind::Substrate, digest, &record)?;
        if let Some((digest, bytes)) = identity.kb_sha256.zip(knowledge) {
            input = input.with_knowledge(digest, bytes);
        }
        Ok(Self { identity, record, digest, input: Arc::new(input) })
    }
}

impl Engine {
    /// The engine in this process. Its binary is digested once.
    pub(super) fn running() -> Result<&'static Self, FileFault> {
        static RUNNING: OnceLock<Result<Engine, FileFault>> = OnceLock::new();
        let describe = || {
            Ok(Self {
                release_tag: concat!("v", env!("CARGO_PKG_VERSION")).to_owned(),
                semantics_version: onus_claims::SEMANTICS_VERSION.to_owned(),
                binary_sha256: file_digest(&Self::binary()?)?,
            })
        };
        RUNNING.get_or_init(describe).as_ref().map_err(Clone::clone)
    }

    pub(super) fn binary() -> Result<PathBuf, FileFault> {
        env::current_exe().map_err(FileFault::of(Path::new("the running program")))
    }
}

impl AuthoredInputs {
    pub(super) fn of(files: &DomainFiles, masker: &Masker) -> Self {
        let source = |(name, file): (&str, &SourceFile)| AuthoredSource {
            file: masker.text(name),
            sha256: file.original.unwrap_or_else(|| Digest::of(&file.text)),
        };
        Self {
            vocabulary: files.get(VOCABULARY).map(Digest::of),
            curriculum: files.get(CURRICULUM).map(Digest::of),
            corpus: files.sources().map(source).collect(),
        }
    }
}

pub(super) fn file_digest(path: &Path) -> Result<Digest, FileFault> {
    let digest = File::open(path).and_then(|file| Digest::of_stream(BufReader::with_capacity(1 << 16, file)));
    digest.map_err(FileFault::of(path))
}
