//! `onus.toml`.

use std::{
    env, fs,
    num::{NonZeroU32, NonZeroU64},
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use onus_anchors::Anchors;
use onus_domain::{Fetch, Loader, NO_READER};
use onus_files::{Document, FileFault, Visibility, read_text, write_durably};
use onus_json::{Fault, Node, deserialize};
use onus_ledger::{CheckpointRule, DatabaseUrl, Period, Retention, RootOptions};
use onus_masking::Masker;
use onus_sign_on::SignOn;
use serde_json::Value;

use crate::{InstanceError, Routes, Webhook, error::invalid};

const FILE: &str = "onus.toml";

/// An instance's settings.
#[derive(Debug)]
pub struct Settings {
    /// The instance's folder.
    pub folder: PathBuf,
    /// When checkpoints are written.
    pub checkpoints: CheckpointRule,
    /// Where the ledger is kept, and for how long.
    pub storage: Storage,
    /// The key that vouches for those that sign, if they are not in the folder.
    pub root_key: Option<RootOptions>,
    /// Where checkpoints are published.
    pub anchors: Anchors,
    /// Where new and settled reviews are announced.
    pub webhook: Option<Webhook>,
    /// Who vouches for people.
    pub sign_on: Option<SignOn>,
    /// What is masked.
    pub masker: Masker,
    /// The routes and the policies that rank them, as they were at the start.
    pub routes: Arc<Routes>,
    /// The file that was read, or that will be once it is there.
    pub(crate) file: PathBuf,
    /// A key file that signs packages in place of the chain's key.
    pub package_key: Option<PathBuf>,
    /// The reader for sources that come with a request and no domain: a model, its folder, or `none`.
    pub default_reader: String,
    /// The environment variables that the file names, each of which holds a secret.
    pub secret_variables: Vec<String>,
}

impl Settings {
    /// Reads the settings of the instance in `folder`: from `file`, or else from its `onus.toml` if
    /// it has one, and from the environment.
    pub fn load(folder: &Path, file: Option<&Path>) -> Result<Self, InstanceError> {
        let own = folder.join(FILE);
        let text = match file {
            None if own.symlink_metadata().is_err() => String::new(),
            _ => read_text(file.unwrap_or(&own), Document::MAX_BYTES)?,
        };
        let file = file.unwrap_or(&own);
        let mut settings = Document::toml(file, text)?.read(|root| Self::read(folder, file, root))?;
        if let Some(url) = variable("ONUS_LEDGER_URL") {
            let refusal = |cause| invalid(format!("ONUS_LEDGER_URL: {cause}"));
            settings.storage.database = Some(url.to_string_lossy().parse().map_err(refusal)?);
        }
        Ok(settings)
    }

    /// What loads domains under them, without touching the chain. It downloads a reader that is not on this machine.
    pub fn loader(&self) -> Loader {
        let fetch: Fetch = |model, revision| Ok(onus_hub::locate(model, revision)?);
        Loader::new(self.folder.join("builds"), self.masker.clone(), self.default_reader.clone(), fetch)
    }

    /// The model that a decision with a reader most likely used.
    pub fn usual_reader(&self) -> &str {
        if self.default_reader == NO_READER { onus_reader::DEFAULT_MODEL } else { &self.default_reader }
    }

    /// Gives the instance an `onus.toml` whose examples are comments, unless it has one.
    pub fn write_example(&self) -> Result<(), InstanceError> {
        let path = self.folder.join(FILE);
        if path.symlink_metadata().is_ok() {
            return Ok(());
        }
        let example = include_bytes!("settings.example.toml");
        Ok(write_durably(&path, example, Visibility::Public).map_err(FileFault::of(&path))?)
    }

    /// Adds `tables` to the end of the file, unless that would make it unusable. Gives its path.
    pub fn extend(&self, tables: &str) -> Result<&Path, InstanceError> {
        let Self { folder, file, .. } = self;
        let before = if file.exists() { read_text(file, Document::MAX_BYTES)? } else { String::new() };
        let text = format!("{}\n\n{tables}", before.trim_end()).trim_start().to_owned();
        let read =
            Document::toml(file, text.clone()).and_then(|it| it.read(|root| Self::read(folder, file, root)));
        read.map_err(|fault| {
            invalid(format!(
                "nothing was written, since the tables cannot follow what the file has, such as an inline \
                 `routes = […]`; merge those of --dry-run by hand. With them added: {fault}"
            ))
        })?;
        // The file may be a link, and may hold a database's password.
        let target = fs::canonicalize(file).unwrap_or_else(|_| file.clone());
        let permissions = fs::metadata(&target).map(|it| it.permissions()).ok();
        let visibility = if permissions.is_some() { Visibility::Private } else { Visibility::Public };
        write_durably(&target, text.as_bytes(), visibility)
            .and_then(|()| permissions.map_or(Ok(()), |it| fs::set_permissions(&target, it)))
            .map_err(FileFault::of(file))?;
        Ok(file)
    }

    pub(crate) fn read(folder: &Path, file: &Path, root: &Node<'_>) -> Result<Self, Fault> {
        root.only_keys(&[
            "ledger",
            "root_key",
            "retention",
            "anchors",
            "reviews",
            "sign_on",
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
            root_key: root.optional("root_key").map(|table| onus_vault::read(&table, folder)).transpose()?,
            anchors: Anchors::read(folder, root.optional("anchors").as_ref())?,
            webhook: root.optional("reviews").as_ref().map(Webhook::read).transpose()?.flatten(),
            sign_on: root.optional("sign_on").as_ref().map(SignOn::read).transpose()?,
            routes: Arc::new(Routes::read(root, &masker)?),
            file: file.to_owned(),
            package_key: variable("EARL_EVIDENCE_SIGNING_KEY_PATH").map(PathBuf::from),
            default_reader: variable("ONUS_DEFAULT_READER").map_or_else(
                || onus_reader::DEFAULT_MODEL.to_owned(),
                |name| name.to_string_lossy().into_owned(),
            ),
            secret_variables: secret_variables(root.value()),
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

/// Every key that names a variable, or a table of them, ends in `_env`.
fn secret_variables(settings: &Value) -> Vec<String> {
    let of_member = |(key, value): (&String, &Value)| match value {
        Value::String(name) if key.ends_with("_env") => vec![name.clone()],
        Value::Object(names) if key.ends_with("_env") => {
            names.values().filter_map(Value::as_str).map(str::to_owned).collect()
        }
        _ => secret_variables(value),
    };
    match settings {
        Value::Array(items) => items.iter().flat_map(secret_variables).collect(),
        Value::Object(table) => table.iter().flat_map(of_member).collect(),
        _ => Vec::new(),
    }
}

fn variable(name: &str) -> Option<std::ffi::OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

/// The settings of the ledger's store: `[ledger] url` and `[retention]`.
#[derive(Clone, Debug)]
pub struct Storage {
    /// The PostgreSQL database, unless the ledger is in SQLite.
    pub database: Option<DatabaseUrl>,
    /// How long payloads are kept.
    pub retention: Retention,
    /// How often a server purges.
    pub purge_interval: Duration,
}

impl Storage {
    pub(crate) fn read(root: &Node<'_>) -> Result<Self, Fault> {
        let url = root.optional("ledger").and_then(|ledger| ledger.optional("url"));
        // No message may quote it, whatever it is.
        let parse =
            |url: Node<'_>| url.value().as_str().unwrap_or("").parse().map_err(|cause| url.fault(cause));
        let mut storage = Self {
            database: url.map(parse).transpose()?,
            retention: Retention::default(),
            purge_interval: Duration::from_secs(3600),
        };
        let Some(table) = root.optional("retention") else { return Ok(storage) };
        for (key, value) in table.members()? {
            if key == "purge_seconds" {
                storage.purge_interval = Duration::from_secs(deserialize::<NonZeroU32>(&value)?.get().into());
                continue;
            }
            let period: Period =
                value.value().as_str().unwrap_or("").parse().map_err(|cause| value.fault(cause))?;
            storage.retention.keep(key, period).map_err(|cause| value.fault(cause))?;
        }
        if let (Some(proposal), None) = (table.optional("proposal"), table.optional("verdict")) {
            let cause = "a proposal is kept as long as the verdicts that read it; give verdict a period too";
            return Err(proposal.fault(cause));
        }
        Ok(storage)
    }
}
