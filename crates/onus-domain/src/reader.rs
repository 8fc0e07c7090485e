//! A domain's reader: which model it names, and that model in memory.

use std::{collections::BTreeMap, path::Path, sync::Arc};

use onus_claims::{Reader, Thresholds};
use onus_json::{Digest, Fault, Node, deserialize};
use onus_reader::{Batching, Model, ModelFiles, Remembering};
use onus_records::ReaderIdentity;
use serde::{Deserialize, Serialize};

use crate::DomainError;

/// In place of a model's name.
pub const NO_READER: &str = "none";

/// What `reader.toml` says.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct ReaderChoice {
    pub(crate) model: String,
    pub(crate) revision: Option<String>,
    pub(crate) thresholds: Thresholds,
}

#[derive(Clone, Debug)]
pub(crate) struct LoadedReader {
    pub(crate) files: ModelFiles,
    model: Arc<Remembering<Batching>>,
    pub(crate) digests: BTreeMap<String, Digest>,
    pub(crate) thresholds: Thresholds,
}

impl ReaderChoice {
    /// A `model` that is a folder is looked for in `base`, and then known by its whole path.
    pub(crate) fn of(model: &str, base: &Path) -> Self {
        let folder = base.join(model).canonicalize().ok().filter(|path| path.is_dir() && model != NO_READER);
        let model = folder.map_or_else(|| model.to_owned(), |folder| folder.to_string_lossy().into_owned());
        Self { model, revision: None, thresholds: Thresholds::default() }
    }

    pub(crate) fn read(table: &Node<'_>, base: &Path) -> Result<Self, Fault> {
        let model = table.required("model")?.string()?;
        let mut thresholds = table.value().clone();
        if let Some(members) = thresholds.as_object_mut() {
            members.retain(|key, _| key != "model" && key != "revision");
        }
        Ok(Self {
            revision: table.optional("revision").map(|revision| deserialize(&revision)).transpose()?,
            thresholds: deserialize(&Node::root(&thresholds))?,
            ..Self::of(model, base)
        })
    }
}

impl LoadedReader {
    pub(crate) fn load(files: ModelFiles) -> Result<Self, DomainError> {
        let model = Model::load(&files)?;
        let digests = model.digests().iter().map(|(name, digest)| Ok((name.clone(), digest.parse()?)));
        let digests = digests.collect::<Result<_, onus_json::BadDigest>>();
        Ok(Self {
            digests: digests.map_err(|error| DomainError::Model(error.into()))?,
            files,
            model: Arc::new(Remembering::new(
                Batching::start(model).map_err(|error| DomainError::Model(error.into()))?,
            )),
            thresholds: Thresholds::default(),
        })
    }

    /// The same model, which is shared and not copied, at other thresholds.
    pub(crate) fn at(&self, thresholds: Thresholds) -> Self {
        Self { thresholds, ..self.clone() }
    }

    pub(crate) fn as_reader(&self) -> (&dyn Reader, &Thresholds) {
        (&*self.model, &self.thresholds)
    }

    pub(crate) fn identity(&self) -> Result<ReaderIdentity, DomainError> {
        let thresholds = onus_json::to_value(&self.thresholds)?;
        Ok(ReaderIdentity { semantics_version: onus_reader::SEMANTICS_VERSION, thresholds })
    }
}
