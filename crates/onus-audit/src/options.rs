//! What the auditor brings, and why an audit may not be made at all.

use std::{io, path::PathBuf};

use jiff::Timestamp;
use onus_files::FileFault;
use onus_json::Digest;
use onus_reader::ModelError;
use onus_timestamp::{Roots, RootsError};
use onus_tlog::{TlogError, Witnesses};
use onus_verify::{Anchors, Keys};

use crate::{Allowance, AuditHead};

/// What the auditor brings.
#[derive(Clone, Debug)]
pub struct AuditOptions {
    /// The public keys that the chain and its packages may be signed by.
    pub keys: Keys,
    /// Where they were read from, for an engine.
    pub key_files: Vec<PathBuf>,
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
    /// If there are any, the roots that every time-stamp must verify under.
    pub tsa_roots: Option<Roots>,
    /// The witnesses that must have seen the chain.
    pub witnesses: Option<Witnesses>,
    /// Earlier releases of `onus` that the auditor trusts, to replay the verdicts of their claims engines.
    pub engines: Vec<PathBuf>,
    /// Whether a later release is running this one as its engine. It has itself checked all that rests on other records.
    pub is_engine: bool,
    /// The earlier audit that the bundle must follow with no gap.
    pub after: Option<AuditHead>,
    /// The bundle must hold every record from this time,
    pub from: Option<Timestamp>,
    /// and until this one.
    pub to: Option<Timestamp>,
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
    #[error(transparent)]
    Witnesses(#[from] TlogError),
    #[error(transparent)]
    Roots(#[from] RootsError),
    #[error("cannot write what an engine is handed: {0}")]
    Scratch(io::Error),
}
