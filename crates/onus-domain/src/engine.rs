//! The engine in this process.

use std::{
    env,
    path::{Path, PathBuf},
    sync::OnceLock,
};

use onus_files::{FileFault, file_digest};
use onus_records::Engine;

/// The running program as an identity names it. Its binary is digested once.
pub(crate) fn running_engine() -> Result<&'static Engine, FileFault> {
    static RUNNING: OnceLock<Result<Engine, FileFault>> = OnceLock::new();
    let describe = || {
        Ok(Engine {
            release_tag: concat!("v", env!("CARGO_PKG_VERSION")).to_owned(),
            semantics_version: onus_claims::SEMANTICS_VERSION.to_owned(),
            binary_sha256: file_digest(&running_binary()?)?,
        })
    };
    RUNNING.get_or_init(describe).as_ref().map_err(Clone::clone)
}

pub(crate) fn running_binary() -> Result<PathBuf, FileFault> {
    env::current_exe().map_err(FileFault::of(Path::new("the running program")))
}
