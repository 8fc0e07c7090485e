//! Backing an instance up.

use std::{
    fs::{self, File, Permissions},
    io,
    os::unix::fs::{DirBuilderExt, PermissionsExt},
    path::Path,
};

use onus_files::{FileFault, create_folder};
use onus_ledger::{Record, copy_database};
use walkdir::WalkDir;

use crate::{InstanceError, Settings, error::invalid};

/// Makes `out` a copy of the instance that `settings` describe, which may be in use, and gives the
/// copy's last record. The copy is an instance's folder itself, private keys included.
pub fn back_up(settings: &Settings, out: &Path) -> Result<Record, InstanceError> {
    if let Some(url) = &settings.storage.database {
        return Err(invalid(format!(
            "the ledger is in {url}; back it up with PostgreSQL's own tools, and then copy the instance's folder"
        )));
    }
    let folder = fs::canonicalize(&settings.folder).map_err(FileFault::of(&settings.folder))?;
    let whole = std::path::absolute(out).map_err(FileFault::of(out))?;
    if whole.ancestors().find_map(|it| it.canonicalize().ok()).is_some_and(|it| it.starts_with(&folder)) {
        return Err(FileFault::new(out, "a backup cannot be inside the instance's folder").into());
    }
    let head = create_folder(out, |draft| {
        fs::set_permissions(draft, Permissions::from_mode(0o700)).map_err(FileFault::of(out))?;
        // A key is on disk before any record names it, so copying in this order misses none.
        let head = copy_database(&folder, draft)?;
        copy_files(&folder, draft).map_err(FileFault::of(out))?;
        Ok::<_, InstanceError>(head)
    })?;
    File::open(whole.join("..")).and_then(|parent| parent.sync_all()).map_err(FileFault::of(out))?;
    Ok(head)
}

/// Everything but the database, and files that are still being written.
fn copy_files(from: &Path, to: &Path) -> io::Result<()> {
    let is_wanted = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0
            || !(name.starts_with(".tmp") || entry.depth() == 1 && name.starts_with("ledger.db"))
    };
    for entry in WalkDir::new(from).follow_links(true).into_iter().filter_entry(is_wanted) {
        let entry = entry?;
        let copy = to.join(entry.path().strip_prefix(from).map_err(io::Error::other)?);
        if entry.file_type().is_file() {
            fs::copy(entry.path(), &copy)?;
        } else if entry.file_type().is_dir() && entry.depth() > 0 {
            fs::DirBuilder::new().mode(entry.metadata()?.permissions().mode() | 0o700).create(&copy)?;
        }
    }
    WalkDir::new(to).into_iter().try_for_each(|entry| File::open(entry?.path())?.sync_all())
}
