//! The instance that a command works on.

use std::{
    env,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Result, bail, ensure};
use clap::Args;
use onus_domain::Domain;
use onus_files::Bar;
use onus_instance::{Instance, InstanceError, LOCAL_ISSUER, Settings};
use onus_ledger::Ledger;
use onus_records::Principal;

use crate::output::note;

#[derive(Debug, Args)]
#[command(next_help_heading = "Options of every command")]
pub(crate) struct Location {
    /// The instance's folder, made on first use
    #[arg(long, global = true, env = "ONUS_DIR", default_value = ".onus")]
    dir: PathBuf,
    /// The settings, in place of onus.toml in the instance's folder
    #[arg(long, global = true, env = "ONUS_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
}

impl Location {
    pub(crate) fn folder(&self) -> &Path {
        &self.dir
    }

    pub(crate) fn settings(&self) -> Result<Settings> {
        Ok(Settings::load(&self.dir, self.config.as_deref())?)
    }

    pub(crate) fn open(&self) -> Result<Instance> {
        let instance = Instance::open(self.settings()?, None)?;
        instance.warnings().iter().for_each(|warning| note(format_args!("warning: {warning}")));
        Ok(instance)
    }

    /// For a command that would only mislead on a new, empty instance.
    pub(crate) fn open_existing(&self) -> Result<Instance> {
        ensure!(
            Ledger::exists(&self.dir),
            "there is no instance in {}; name one with --dir",
            self.dir.display()
        );
        self.open()
    }
}

/// The domain in `folder`, or else the stored domain that has that for its name.
pub(crate) fn find_domain(
    instance: &Instance,
    folder: Option<&Path>,
    reader: Option<&str>,
) -> Result<Arc<Domain>> {
    let name = folder.filter(|folder| reader.is_none() && !folder.exists()).and_then(Path::to_str);
    match name.map(|name| instance.hosted(name)) {
        None => Ok(Arc::new(instance.domain(folder, reader, &Bar::default())?)),
        Some(Err(cause @ InstanceError::NotFound { .. })) => {
            bail!("{cause} stored in the instance, and no such folder")
        }
        Some(stored) => Ok(stored?),
    }
}

/// Whoever can read the instance's key can sign, so the local user's name is taken on trust.
pub(crate) fn local_caller(instance: &Instance) -> Result<Principal> {
    Ok(instance.ledger().principal(LOCAL_ISSUER, &env::var("USER").unwrap_or_default())?)
}
