//! Grounding a domain once, and finding the result again until an input changes.

use std::{fs, path::Path};

use onus_claims::{KnowledgeBase, LoadError, Report, Source, Vocabulary};
use onus_files::{FileFault, Progress, Visibility, write_durably};
use onus_json::Digest;
use onus_masking::Masker;
use onus_records::AuthoredInputs;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{DomainError, DomainFiles, SourceFile, engine::running_engine, files::VOCABULARY};

/// What grounding made of a domain's sources.
#[derive(Clone, Debug, Serialize, utoipa::ToSchema)]
pub struct Build {
    /// Whether an earlier build of the same inputs was found.
    pub reused: bool,
    /// What was read, and what could not be.
    pub report: Report,
}

/// A knowledge base, with the bytes that its digest is of.
#[derive(Debug)]
pub struct Knowledge {
    /// What the sources say.
    pub base: KnowledgeBase,
    /// Its stored form.
    pub bytes: Vec<u8>,
    /// Its `kb_sha256`.
    pub digest: Digest,
}

impl Knowledge {
    /// Reads a stored one.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, LoadError> {
        // An earlier format is converted, and an identity must name what really decides.
        let base = KnowledgeBase::from_bytes(bytes)?;
        let bytes = base.to_bytes();
        Ok(Self { base, digest: Digest::of(&bytes), bytes })
    }
}

/// The first line of a kept build. The knowledge base follows it.
#[derive(Serialize, Deserialize)]
struct Header {
    /// The digest of everything that the build depends on.
    key: Digest,
    kb_sha256: Digest,
    report: Report,
}

/// Gives the build that is kept in the file `cache` if it is of these inputs, and else makes one of the
/// `masked` files.
pub(crate) fn build(
    masked: &DomainFiles,
    inputs: &AuthoredInputs,
    masker: &Masker,
    cache: Option<&Path>,
    progress: &dyn Progress,
) -> Result<(Knowledge, Build), DomainError> {
    let key = Digest::of(json!([running_engine()?, masker, inputs.vocabulary, inputs.corpus]).to_string());
    if let Some((knowledge, report)) = cache.and_then(|cache| kept(cache, key)) {
        return Ok((knowledge, Build { reused: true, report }));
    }
    let vocabulary = masked.get(VOCABULARY).map(Vocabulary::parse).transpose();
    let vocabulary = vocabulary.map_err(FileFault::of(&masked.path(VOCABULARY)))?.unwrap_or_default();
    let source = |(name, file): (&str, &SourceFile)| Source::new(name, &file.text);
    let sources: Vec<_> = masked.sources().map(source).collect();
    progress.begin("grounding", sources.iter().map(|source| source.text.len() as u64).sum());
    let grounding = onus_claims::ground_with(&sources, &vocabulary, &|bytes| progress.advance(bytes));
    progress.end();
    let grounding = grounding.map_err(FileFault::of(masked.root()))?;

    let (base, report) = (grounding.knowledge_base, grounding.report);
    let bytes = base.to_bytes();
    let digest = Digest::of(&bytes);
    if let Some(cache) = cache {
        let header = json!(Header { key, kb_sha256: digest, report: report.clone() }).to_string();
        let contents = [header.as_bytes(), b"\n", &bytes].concat();
        write_durably(cache, &contents, Visibility::Public).map_err(FileFault::of(cache))?;
    }
    Ok((Knowledge { base, bytes, digest }, Build { reused: false, report }))
}

/// A file that is missing, stale or damaged is only a reason to build again.
fn kept(cache: &Path, key: Digest) -> Option<(Knowledge, Report)> {
    let mut bytes = fs::read(cache).ok()?;
    let header: Vec<u8> = bytes.drain(..=bytes.iter().position(|&byte| byte == b'\n')?).collect();
    let header = serde_json::from_slice::<Header>(&header).ok().filter(|header| header.key == key)?;
    let knowledge =
        Knowledge::from_bytes(&bytes).ok().filter(|knowledge| knowledge.digest == header.kb_sha256)?;
    Some((knowledge, header.report))
}
