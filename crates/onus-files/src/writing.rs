//! Writing files and folders so that a crash leaves no half of one.

use std::{
    fs::{self, File},
    io::{self, Write},
    os::unix::fs::{DirBuilderExt, PermissionsExt},
    path::Path,
};

use crate::FileFault;

/// Who may read a file.
#[derive(Clone, Copy, Debug)]
pub enum Visibility {
    /// Its owner alone: mode 0600, in a folder of mode 0700.
    Private,
    /// Anyone that the umask lets.
    Public,
}

/// Replaces `path` with `contents`, making its folder if need be. After a crash the file is either
/// whole or as it was.
pub fn write_durably(path: &Path, contents: &[u8], visibility: Visibility) -> io::Result<()> {
    let (file_mode, folder_mode) = match visibility {
        Visibility::Private => (0o600, 0o700),
        Visibility::Public => (0o666, 0o777),
    };
    let path = std::path::absolute(path)?;
    let folder = path.parent().ok_or(io::ErrorKind::IsADirectory)?;
    fs::DirBuilder::new().recursive(true).mode(folder_mode).create(folder)?;
    let mut file =
        tempfile::Builder::new().permissions(fs::Permissions::from_mode(file_mode)).tempfile_in(folder)?;
    file.write_all(contents)?;
    file.as_file().sync_all()?;
    file.persist(&path)?;
    File::open(folder)?.sync_all()
}

/// Makes the folder `out` with what `fill` writes, whole or not at all. It replaces nothing.
pub fn create_folder<T, E: From<FileFault>>(
    out: &Path,
    fill: impl FnOnce(&Path) -> Result<T, E>,
) -> Result<T, E> {
    if out.exists() && fs::read_dir(out).map_err(FileFault::of(out))?.next().is_some() {
        return Err(FileFault::new(out, "this folder is not empty; name a new one").into());
    }
    let whole = std::path::absolute(out).map_err(FileFault::of(out))?;
    let parent = whole.parent().unwrap_or(&whole);
    fs::create_dir_all(parent).map_err(FileFault::of(out))?;
    let draft = tempfile::Builder::new().permissions(fs::Permissions::from_mode(0o777)).tempdir_in(parent);
    let draft = draft.map_err(FileFault::of(out))?;
    let filled = fill(draft.path())?;
    fs::rename(draft.path(), &whole).map_err(FileFault::of(out))?;
    _ = draft.keep();
    Ok(filled)
}
