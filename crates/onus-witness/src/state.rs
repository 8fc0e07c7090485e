//! What a witness must never forget.

use std::{
    collections::BTreeMap,
    fs::File,
    path::{Path, PathBuf},
};

use onus_files::{FileFault, Visibility, read_text, write_durably};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

const FORMAT: &str = "onus-witness/1";
const MAX_FILE_BYTES: usize = 64 << 20;

#[derive(Serialize, Deserialize)]
pub(crate) struct State {
    /// The name that it cosigns under.
    pub(crate) name: String,
    /// By origin, the last note that it cosigned. A log that it no longer serves keeps its entry.
    pub(crate) logs: BTreeMap<String, String>,
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    format: String,
    #[serde(flatten)]
    contents: T,
}

pub(crate) fn state_file(folder: &Path) -> PathBuf {
    folder.join("state.json")
}

/// Excludes every other thread and process until the result is dropped.
pub(crate) fn lock(folder: &Path) -> Result<File, FileFault> {
    File::open(folder).and_then(|handle| handle.lock().map(|()| handle)).map_err(FileFault::of(folder))
}

pub(crate) fn load<T: DeserializeOwned>(file: &Path) -> Result<T, FileFault> {
    let read = serde_json::from_str(&read_text(file, MAX_FILE_BYTES)?);
    let Versioned { format, contents } = read.map_err(FileFault::of(file))?;
    if format != FORMAT {
        return Err(FileFault::new(
            file,
            format!("its format is {format:?}, and this release reads {FORMAT}"),
        ));
    }
    serde_json::from_value(contents).map_err(FileFault::of(file))
}

/// Returns once it is on disk.
pub(crate) fn store(file: &Path, contents: &impl Serialize) -> Result<(), FileFault> {
    let json = serde_json::to_string_pretty(&Versioned { format: FORMAT.to_owned(), contents });
    let json = json.map_err(FileFault::of(file))? + "\n";
    write_durably(file, json.as_bytes(), Visibility::Public).map_err(FileFault::of(file))
}
