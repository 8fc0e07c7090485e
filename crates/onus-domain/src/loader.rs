//! From a domain's files to a domain that can decide.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError},
};

use onus_files::{Document, FileFault, Progress};
use onus_json::Digest;
use onus_masking::{Addresses, Masked, Masker};
use onus_reader::ModelFiles;
use onus_records::{AuthoredInputs, Expectation, Scope};
use onus_rules::Policy;
use serde::{Deserialize, Serialize};

use crate::{
    Build, Domain, DomainError, DomainFiles, Knowledge, Origin,
    build::build,
    files::{CURRICULUM, READER},
    frozen::{is_frozen, load_frozen},
    read_expectations,
    reader::{LoadedReader, NO_READER, ReaderChoice},
};

/// Finds a model's files by its name and revision, and may download them.
pub type Fetch = fn(&str, Option<&str>) -> Result<ModelFiles, Box<dyn std::error::Error + Send + Sync>>;

/// Loads domains, and keeps their builds and their readers.
#[derive(Debug)]
pub struct Loader {
    builds: PathBuf,
    masker: Masker,
    default_reader: String,
    fetch: Fetch,
    /// By model and revision. Domains share them, and a new policy does not load one again.
    readers: Mutex<HashMap<(String, Option<String>), LoadedReader>>,
}

/// All of a built domain but its policy and its knowledge base.
#[derive(Debug, Serialize, Deserialize)]
pub struct Blueprint {
    /// That knowledge base.
    pub kb_sha256: Digest,
    inputs: AuthoredInputs,
    curriculum: Vec<Masked<Expectation>>,
    reader: Option<ReaderChoice>,
}

/// What grounding a domain's files gives.
#[derive(Debug)]
pub struct Built {
    /// How to assemble it.
    pub blueprint: Blueprint,
    /// What its sources say.
    pub knowledge: Knowledge,
    /// What was read.
    pub build: Build,
}

impl Loader {
    /// A loader that keeps its builds in the folder `builds`. `default_reader` serves where there is no domain.
    pub fn new(builds: PathBuf, masker: Masker, default_reader: String, fetch: Fetch) -> Self {
        Self { builds, masker, default_reader, fetch, readers: Mutex::default() }
    }

    /// Loads the domain or frozen package in `folder`. With none, the domain has the default policy
    /// and reader, and decides only requests that bring their sources. `reader` names a model, its folder
    /// or `none`, to use in place of any that the domain has.
    pub fn load(
        &self,
        folder: Option<&Path>,
        reader: Option<&str>,
        progress: &dyn Progress,
    ) -> Result<Domain, DomainError> {
        let reader = reader.or(folder.is_none().then_some(self.default_reader.as_str()));
        let chosen = reader.map(|model| ReaderChoice::of(model, Path::new("")));
        let mut origin =
            Origin { reader: chosen.as_ref().map(|chosen| chosen.model.clone()), ..Origin::default() };
        let Some(folder) = folder else {
            return Domain::new(
                origin,
                Policy::read(&Policy::default_document())?,
                self.reader(chosen.as_ref())?,
            );
        };
        let whole = folder.canonicalize().map_err(FileFault::of(folder))?;
        origin.folder = Some(whole.clone());
        match (is_frozen(folder), reader) {
            (true, None) => return load_frozen(folder, origin, &self.masker),
            (true, Some(_)) => {
                return Err(FileFault::new(folder, "a frozen package cannot be given another reader").into());
            }
            (false, _) => {}
        }

        let files = DomainFiles::read(folder)?;
        let (document, policy) = files.policy(&self.masker)?;
        let cache = self.builds.join(format!("{:.32}", Digest::of(whole.as_os_str().as_encoded_bytes())));
        let mut addresses = Addresses::default();
        let masked = files.for_storage(&self.masker, &mut addresses)?;
        let Built { blueprint, knowledge, build } =
            self.ground_with(&files, &masked, chosen, Some(&cache), progress)?;
        let warnings = files.warnings(&document, &policy, &knowledge.base);
        let mut domain = self.assemble(origin, policy, blueprint, knowledge)?;
        domain.basis.addresses = addresses;
        domain.basis.subject.domain_name =
            whole.file_name().map(|name| self.masker.text(&name.to_string_lossy()));
        (domain.build, domain.warnings) = (Some(build), warnings);
        Ok(domain)
    }

    /// Reads all of `files` but the policy, and grounds their `masked` form. It fails unless the result can be assembled.
    pub fn ground(
        &self,
        files: &DomainFiles,
        masked: &DomainFiles,
        progress: &dyn Progress,
    ) -> Result<Built, DomainError> {
        self.ground_with(files, masked, None, None, progress)
    }

    fn ground_with(
        &self,
        files: &DomainFiles,
        masked: &DomainFiles,
        chosen: Option<ReaderChoice>,
        cache: Option<&Path>,
        progress: &dyn Progress,
    ) -> Result<Built, DomainError> {
        let curriculum = read_expectations(&files.path(CURRICULUM), files.get(CURRICULUM).unwrap_or(""))?;
        let named = files.get(READER).map(|text| {
            Document::toml(&files.path(READER), text.to_owned())?
                .read(|table| ReaderChoice::read(table, files.root()))
        });
        let reader = match (chosen, named.transpose()?) {
            (Some(chosen), Some(named)) => Some(ReaderChoice { thresholds: named.thresholds, ..chosen }),
            (chosen, named) => chosen.or(named),
        };
        self.reader(reader.as_ref())?;

        let inputs = masked.authored(&self.masker);
        let (knowledge, build) = build(masked, &inputs, &self.masker, cache, progress)?;
        let curriculum = curriculum.iter().map(|it| self.masker.value(it)).collect::<Result<_, _>>()?;
        Ok(Built {
            blueprint: Blueprint { kb_sha256: knowledge.digest, inputs, curriculum, reader },
            knowledge,
            build,
        })
    }

    /// Makes a domain of what was built.
    pub fn assemble(
        &self,
        origin: Origin,
        policy: Policy,
        Blueprint { inputs, curriculum, reader, .. }: Blueprint,
        knowledge: Knowledge,
    ) -> Result<Domain, DomainError> {
        let mut domain = Domain::new(origin, policy, self.reader(reader.as_ref())?)?;
        domain.curriculum = curriculum;
        domain.with_knowledge(knowledge, Scope::WorkingCheckpoint, Some(inputs))
    }

    fn reader(&self, choice: Option<&ReaderChoice>) -> Result<Option<LoadedReader>, DomainError> {
        let Some(ReaderChoice { model, revision, thresholds }) = choice.filter(|it| it.model != NO_READER)
        else {
            return Ok(None);
        };
        let (mut readers, key) =
            (self.readers.lock().unwrap_or_else(PoisonError::into_inner), (model.clone(), revision.clone()));
        if !readers.contains_key(&key) {
            let files = (self.fetch)(model, revision.as_deref()).map_err(DomainError::Model)?;
            readers.insert(key.clone(), LoadedReader::load(files)?);
        }
        Ok(readers.get(&key).map(|reader| reader.at(*thresholds)))
    }
}
