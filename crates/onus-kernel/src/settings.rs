//! `onus.toml`.

use std::{
    env,
    num::NonZeroU64,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use onus_anchors::Anchors;
use onus_json::{Fault, Node};
use onus_ledger::{CheckpointRule, Masker, Visibility, write_durably};

use crate::{Document, FileFault, KernelError, Routing, Storage, deserialize, read_text};

const FILE: &str = "onus.toml";

/// An instance's settings.
#[derive(Debug)]
#[non_exhaustive]
pub struct Settings {
    /// The instance's folder.
    pub folder: PathBuf,
    /// When checkpoints are written.
    pub checkpoints: CheckpointRule,
    /// Where the ledger is kept, and for how long.
    pub storage: Storage,
    /// Where checkpoints are published.
    pub anchors: Anchors,
    /// What is masked.
    pub masker: Masker,
    /// The routes and the policies that rank them, as they were at the start.
    pub routing: Arc<Routing>,
    /// The file that was read, or that will be once it is there.
    pub(crate) file: PathBuf,
    /// A key file that signs packages in place of the chain's key.
    pub package_key: Option<PathBuf>,
    /// The reader for sources that come with a request and no domain: a model, its folder, or `none`.
    pub default_reader: String,
}

impl Settings {
    /// Reads the settings of the instance in `folder`: from `file`, or else from its `onus.toml` if
    /// it has one, and from the environment.
    pub fn load(folder: &Path, file: Option<&Path>) -> Result<Self, KernelError> {
        let own = folder.join(FILE);
        let text = match file {
            None if own.symlink_metadata().is_err() => String::new(),
            _ => read_text(file.unwrap_or(&own), Document::MAX_BYTES)?,
        };
        let file = file.unwrap_or(&own);
        let mut settings = Document::toml(file, text)?.read(|root| Self::read(folder, file, root))?;
        if let Some(url) = variable("ONUS_LEDGER_URL") {
            let refusal = |cause| KernelError::Refused(format!("ONUS_LEDGER_URL: {cause}"));
            settings.storage.database = Some(url.to_string_lossy().parse().map_err(refusal)?);
        }
        Ok(settings)
    }

    /// Gives the instance an `onus.toml` whose examples are comments, unless it has one.
    pub fn write_example(&self) -> Result<(), KernelError> {
        let path = self.folder.join(FILE);
        if path.symlink_metadata().is_ok() {
            return Ok(());
        }
        let example = include_bytes!("settings.example.toml");
        Ok(write_durably(&path, example, Visibility::Public).map_err(FileFault::of(&path))?)
    }

    pub(crate) fn read(folder: &Path, file: &Path, root: &Node<'_>) -> Result<Self, Fault> {
        root.only_keys(&[
            "ledger",
            "retention",
            "anchors",
            "masking",
            "providers",
            "routes",
            "routing",
            "profiles",
        ])?;
        let masker =
            root.optional("masking").map(|table| deserialize(&table)).transpose()?.unwrap_or_default();
        Ok(Self {
            folder: folder.to_owned(),
            checkpoints: root.optional("ledger").as_ref().map(read_ledger).transpose()?.unwrap_or_default(),
            storage: Storage::read(root)?,
            anchors: Anchors::read(folder, root.optional("anchors").as_ref())?,
            routing: Arc::new(Routing::read(root, &masker)?),
            file: file.to_owned(),
            package_key: variable("EARL_EVIDENCE_SIGNING_KEY_PATH").map(PathBuf::from),
            default_reader: variable("ONUS_DEFAULT_READER").map_or_else(
                || onus_reader::DEFAULT_MODEL.to_owned(),
                |name| name.to_string_lossy().into_owned(),
            ),
            masker,
        })
    }
}

fn read_ledger(table: &Node<'_>) -> Result<CheckpointRule, Fault> {
    table.only_keys(&["url", "checkpoint_records", "checkpoint_seconds"])?;

    let count = |key| table.optional(key).map(|count| deserialize::<NonZeroU64>(&count)).transpose();
    let usual = CheckpointRule::default();
    Ok(CheckpointRule {
        records: count("checkpoint_records")?.unwrap_or(usual.records),
        interval: count("checkpoint_seconds")?
            .map_or(usual.interval, |seconds| Duration::from_secs(seconds.get())),
    })
}

fn variable(name: &str) -> Option<std::ffi::OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}
