//! The bookmark: a file beside the ledger that shows, with no publisher's help, that the instance may have been
//! restored: either the chain lacks the record that the file names, or the file is itself a copy, or the
//! machine has started since, perhaps from a snapshot of its disk.

use std::{
    fs::{self, File, Metadata, Permissions},
    io::{self, Read},
    os::unix::fs::{MetadataExt, PermissionsExt},
    path::Path,
    time::SystemTime,
};

use serde::{Deserialize, Serialize};

use crate::name::Name;

/// The number is the format's version. Any other file of this kind is as good as none.
/// The name is from an earlier release, and has nothing to do with the witnesses that cosign.
const FILE: &str = "anchor-witness-1.json";

#[derive(Serialize, Deserialize)]
pub(crate) struct Bookmark {
    pub(crate) branch: Option<String>,
    /// The chain's last record when it was last compared with its anchors.
    pub(crate) head: Name,
    /// The inode and birth time of the file that this was written to, which no copy shares.
    made_as: (u64, Option<SystemTime>),
    #[serde(default)]
    boot: Option<String>,
}

impl Bookmark {
    /// The bookmark in `folder`, and whether it is the original.
    pub(crate) fn read(folder: &Path) -> Option<(Self, bool)> {
        let (mut file, mut json) = (File::open(folder.join(FILE)).ok()?, Vec::new());
        file.read_to_end(&mut json).ok()?;
        let bookmark: Self = serde_json::from_slice(&json).ok()?;
        let is_original = bookmark.made_as == identity(&file.metadata().ok()?) && bookmark.boot == boot();
        Some((bookmark, is_original))
    }

    pub(crate) fn write(folder: &Path, branch: Option<String>, head: Name) -> io::Result<()> {
        let draft =
            tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?;
        let bookmark = Self { branch, head, made_as: identity(&draft.as_file().metadata()?), boot: boot() };
        fs::write(&draft, serde_json::to_vec(&bookmark)?)?;
        draft.persist(folder.join(FILE))?;
        Ok(())
    }
}

fn identity(file: &Metadata) -> (u64, Option<SystemTime>) {
    (file.ino(), file.created().ok())
}

fn boot() -> Option<String> {
    fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()
}
