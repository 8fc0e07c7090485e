//! The substrate identity: everything that fixes how claims are decided, and nothing else.

use std::{
    collections::BTreeMap,
    sync::{Arc, LazyLock},
};

use onus_json::{Digest, Fault, Node, deserialize, package_form};
use onus_masking::Masked;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Input, InputKind};

/// The digest of the weights that give `support` in this release.
pub static SUPPORT_MODEL: LazyLock<Digest> = LazyLock::new(|| Digest::of(onus_claims::SUPPORT_MODEL));

/// The record whose digest is a substrate identity. It holds no time, path or host name.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Identity {
    /// See [`Identity::FORMAT`].
    pub format: String,
    /// Where its sources are.
    pub scope: Scope,
    /// The program.
    pub engine: Engine,
    /// None where each request brings its own sources.
    pub kb_sha256: Option<Digest>,
    /// The reader's files, by name.
    pub checkpoint_files: BTreeMap<String, Digest>,
    /// How the reader is run, if there is one.
    pub reader: Option<ReaderIdentity>,
    /// The digest of the weights that give `support`. `onus-claims/1` had none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub support_model_sha256: Option<Digest>,
    /// The policy.
    pub policy_hash: Digest,
    /// What a working checkpoint was built from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inputs: Option<AuthoredInputs>,
}

/// Where a substrate's sources are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    /// In a domain that can still change.
    WorkingCheckpoint,
    /// In a frozen package.
    FrozenPackage,
    /// In each request.
    InlineSources,
}

/// A build of Onus.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Engine {
    /// Its release.
    pub release_tag: String,
    /// The version of its claims engine.
    pub semantics_version: String,
    /// Its file.
    pub binary_sha256: Digest,
}

/// How a reader is run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ReaderIdentity {
    /// The version of its arithmetic.
    pub semantics_version: u32,
    /// Left as JSON, so that the identity of another engine, with other thresholds, can be read.
    pub thresholds: Value,
}

/// The digests of the files behind a working checkpoint, as their authors saved them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AuthoredInputs {
    /// `vocabulary.toml`.
    pub vocabulary: Option<Digest>,
    /// `curriculum.jsonl`.
    pub curriculum: Option<Digest>,
    /// The documents and the tables.
    pub corpus: Vec<AuthoredSource>,
}

/// One of them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AuthoredSource {
    /// Its path within the domain.
    pub file: Masked<String>,
    /// Its digest.
    pub sha256: Digest,
}

/// An identity with its digest, and the record that loads it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Substrate {
    /// As this release reads it.
    pub identity: Identity,
    /// As it is recorded, and as packages carry it.
    pub record: Value,
    /// The substrate identity.
    pub digest: Digest,
    /// Its `policy_loaded` record.
    pub input: Arc<Input>,
}

impl Identity {
    /// The format that this release writes.
    pub const FORMAT: &str = "earl-substrate-identity/1";

    /// The substrate identity.
    pub fn digest(&self) -> Result<Digest, Fault> {
        Ok(Digest::of(package_form(self)?))
    }
}

impl Substrate {
    /// `knowledge` is the bytes behind the record's `kb_sha256`, which are to be stored with it.
    pub fn new(record: &impl Serialize, knowledge: Option<Vec<u8>>) -> Result<Self, Fault> {
        let record = onus_json::to_value(record)?;
        let (identity, digest): (Identity, _) =
            (deserialize(&Node::root(&record))?, Digest::of(package_form(&record)?));
        let mut input = Input::new(InputKind::Substrate, digest, &record)?;
        input.knowledge = identity.kb_sha256.zip(knowledge);
        Ok(Self { identity, record, digest, input: Arc::new(input) })
    }
}
