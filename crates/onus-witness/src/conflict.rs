//! The evidence that a log has shown this witness two chains.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use jiff::Timestamp;
use onus_files::FileFault;
use onus_json::Digest;
use onus_tlog::{AddCheckpoint, Note};
use serde::{Deserialize, Serialize};

use crate::state::{load, store};

/// For each log. Proved and unproved ones are counted apart, so that strangers cannot crowd out a proof.
const MAX_KEPT: usize = 100;

/// A checkpoint that its log signed, and that was not shown to extend the last one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Conflict {
    /// The log.
    pub origin: String,
    /// When the witness first refused it.
    pub at: String,
    /// Whether the rest proves that the log signed two chains. Anyone can send a true checkpoint with a false proof.
    pub is_proved: bool,
    /// The note that the witness held.
    pub cosigned: String,
    /// The note that it refused.
    pub refused: String,
    /// The consistency proof that came with that.
    pub proof: Vec<Digest>,
}

impl Conflict {
    /// Keeps the conflict between `held` and `request`, once for each refused tree.
    pub(crate) fn keep(
        folder: &Path,
        held: &Note,
        request: &AddCheckpoint,
        now: Timestamp,
    ) -> Result<(), FileFault> {
        let AddCheckpoint { note, proof, .. } = request;
        let is_proved = note.head.contradicts(&held.head, proof);
        let kind =
            format!("{:.16}-{}", Digest::of(&note.origin), if is_proved { "proved" } else { "unproved" });
        let file = folder.join(format!("conflicts/{kind}-{}-{}.json", note.head.size, note.head.root));
        let is_alike =
            |other: &&PathBuf| other.file_name().is_some_and(|it| it.to_string_lossy().starts_with(&kind));
        if file.exists() || files(folder)?.iter().filter(is_alike).count() >= MAX_KEPT {
            return Ok(());
        }
        let conflict = Self {
            origin: note.origin.clone(),
            at: format!("{now:.0}"),
            is_proved,
            cosigned: held.to_string(),
            refused: note.to_string(),
            proof: proof.clone(),
        };
        store(&file, &conflict)
    }

    pub(crate) fn all(folder: &Path) -> Result<Vec<(PathBuf, Self)>, FileFault> {
        files(folder)?.into_iter().map(|file| load(&file).map(|conflict| (file, conflict))).collect()
    }
}

fn files(folder: &Path) -> Result<Vec<PathBuf>, FileFault> {
    let folder = folder.join("conflicts");
    let listed = fs::read_dir(&folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut files: Vec<PathBuf> = match listed {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
        listed => listed.map_err(FileFault::of(&folder))?,
    };
    files.retain(|file| file.extension().is_some_and(|extension| extension == "json"));
    files.sort();
    Ok(files)
}
