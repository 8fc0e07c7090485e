//! From a domain's files to a domain that can decide.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError},
};

use onus_json::Digest;
use onus_ledger::{Addresses, Masker};
use onus_reader::ModelFiles;
use onus_rules::Policy;
use serde::{Deserialize, Serialize};

use super::{
    Build, Domain, DomainFiles, Identity, Knowledge, LoadedReader, Origin, Scope, Substrate,
    build::build,
    files::{CURRICULUM, READER},
    frozen,
    identity::AuthoredInputs,
    reader::{NO_READER, ReaderChoice},
};
use crate::{Document, Expectation, FileFault, KernelError, Progress, Settings, claims::Basis};

/// Loads domains for an instance, without touching its chain.
#[derive(Debug)]
pub struct Loader {
    builds: PathBuf,
    masker: Masker,
    default_reader: String,
    /// By model and revision. Domains share them, and a new policy does not load one again.
    readers: Mutex<HashMap<(String, Option<String>), LoadedReader>>,
}

/// All of a built domain but its policy and its knowledge base.
#[derive(Serialize, Deserialize)]
pub(crate) struct Checkpoint {
    pub(crate) kb_sha256: Digest,
    inputs: AuthoredInputs,
    curriculum: Vec<Expectation>,
    reader: Option<ReaderChoice>,
}

pub(crate) struct Built {
    pub(crate) checkpoint: Checkpoint,
    pub(crate) knowledge: Knowledge,
    pub(crate) build: Build,
}

impl Loader {
    /// A loader that masks as `settings` say, and keeps its builds in their instance's folder.
    pub fn new(settings: &Settings) -> Self {
        Self {
            builds: settings.folder.join("builds"),
            masker: settings.masker.clone(),
            default_reader: settings.default_reader.clone(),
            readers: Mutex::default(),
        }
    }

    /// Loads the domain or frozen package in `folder`. With none, the domain has the default policy
    /// and reader, and decides only requests that bring their sources. `reader` names a model, its folder
    /// or `none`, to use in place of any that the domain has.
    pub fn load(
        &self,
        folder: Option<&Path>,
        reader: Option<&str>,
        progress: &dyn Progress,
    ) -> Result<Domain, KernelError> {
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
        match (frozen::is_frozen(folder), reader) {
            (true, None) => return frozen::load(folder, origin, &self.masker),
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
        let Built { checkpoint, knowledge, build } =
            self.ground(&files, &masked, chosen, Some(&cache), progress)?;
        let warnings = files.warnings(&document, &policy, &knowledge.base);
        let mut domain = self.assemble(origin, policy, checkpoint, knowledge)?;
        domain.basis.addresses = addresses;
        domain.basis.subject.domain_name =
            whole.file_name().map(|name| self.masker.text(&name.to_string_lossy()));
        Ok(Domain { build: Some(build), warnings, ..domain })
    }

    /// Reads all of `files` but the policy, and grounds their `masked` form. It fails unless the result can be assembled.
    pub(crate) fn ground(
        &self,
        files: &DomainFiles,
        masked: &DomainFiles,
        chosen: Option<ReaderChoice>,
        cache: Option<&Path>,
        progress: &dyn Progress,
    ) -> Result<Built, KernelError> {
        let curriculum =
            Expectation::read_lines(&files.path(CURRICULUM), files.get(CURRICULUM).unwrap_or(""))?;
        let named = files.get(READER).map(|text| {
            Document::toml(&files.path(READER), text.to_owned())?
                .read(|table| ReaderChoice::read(table, files.root()))
        });
        let reader = match (chosen, named.transpose()?) {
            (Some(chosen), Some(named)) => Some(ReaderChoice { thresholds: named.thresholds, ..chosen }),
            (chosen, named) => chosen.or(named),
        };
        self.reader(reader.as_ref())?;

        let inputs = AuthoredInputs::of(masked, &self.masker);
        let (knowledge, build) = build(masked, &inputs, &self.masker, cache, progress)?;
        let curriculum = curriculum.iter().map(|expectation| expectation.masked(&self.masker)).collect();
        Ok(Built {
            checkpoint: Checkpoint { kb_sha256: knowledge.digest, inputs, curriculum, reader },
            knowledge,
            build,
        })
    }

    pub(crate) fn assemble(
        &self,
        origin: Origin,
        policy: Policy,
        Checkpoint { inputs, curriculum, reader, .. }: Checkpoint,
        knowledge: Knowledge,
    ) -> Result<Domain, KernelError> {
        let domain = Domain { curriculum, ..Domain::new(origin, policy, self.reader(reader.as_ref())?)? };
        domain.with_knowledge(knowledge, Scope::WorkingCheckpoint, Some(inputs))
    }

    fn reader(&self, choice: Option<&ReaderChoice>) -> Result<Option<LoadedReader>, KernelError> {
        let Some(ReaderChoice { model, revision, thresholds }) = choice.filter(|it| it.model != NO_READER)
        else {
            return Ok(None);
        };
        let (mut readers, key) =
            (self.readers.lock().unwrap_or_else(PoisonError::into_inner), (model.clone(), revision.clone()));
        if !readers.contains_key(&key) {
            readers.insert(key.clone(), LoadedReader::load(ModelFiles::locate(model, revision.as_deref())?)?);
        }
        Ok(readers.get(&key).map(|reader| reader.at(*thresholds)))
    }
}

impl Domain {
    pub(super) fn new(
        origin: Origin,
        policy: Policy,
        reader: Option<LoadedReader>,
    ) -> Result<Self, KernelError> {
        Ok(Self {
            inline: Substrate::new(Identity::inline(reader.as_ref(), policy.hash())?, None)?,
            basis: Basis::new(origin, policy)?,
            knowledge: None,
            names: Default::default(),
            curriculum: Vec::new(),
            build: None,
            warnings: Vec::new(),
            reader,
        })
    }

    pub(super) fn with_knowledge(
        mut self,
        knowledge: Knowledge,
        scope: Scope,
        inputs: Option<AuthoredInputs>,
    ) -> Result<Self, KernelError> {
        let mut identity = self.inline.identity.clone();
        (identity.scope, identity.kb_sha256, identity.inputs) = (scope, Some(knowledge.digest), inputs);
        self.knowledge = Some((knowledge.base, Substrate::new(identity, Some(knowledge.bytes))?));
        Ok(self)
    }
}
