//! Anchors as files in a folder.

use std::{fs, io, path::PathBuf};

use onus_files::{Visibility, write_durably};
use onus_records::{MAX_LINE_BYTES, Seq};
use serde_json::{Value, json};

use crate::{
    archive::{Archive, Visitor},
    error::Failure,
    name::{Name, is_branch},
};

#[derive(Debug)]
pub(crate) struct Folder(pub(crate) PathBuf);

impl Archive for Folder {
    fn put(&self, folder: &str, name: Name, line: &[u8]) -> Result<Value, Failure> {
        let file = format!("{folder}{name}");
        let path = self.root()?.join(&file);
        // Write-once storage would refuse to replace it.
        if !fs::read(&path).is_ok_and(|found| found == line) {
            write_durably(&path, line, Visibility::Public)
                .map_err(|error| Failure::File(file.clone(), error))?;
        }
        Ok(json!({"file": file}))
    }

    fn list(&self, folder: &str, after: Option<Name>, _: Seq) -> Result<Vec<Name>, Failure> {
        let files = self.entries(folder)?;
        let mut names: Vec<Name> =
            files.iter().filter_map(|file| file.parse().ok()).filter(|name| Some(*name) > after).collect();
        names.sort_unstable();
        Ok(names)
    }

    fn each_file(&self, folder: &str, visit: &mut Visitor<'_>) -> Result<(), Failure> {
        let mut files = self.entries(folder)?;
        for branch in files.extract_if(.., |entry| is_branch(entry)).collect::<Vec<_>>() {
            let inner = self.entries(&format!("{folder}{branch}"))?;
            files.extend(inner.iter().map(|file| format!("{branch}/{file}")));
        }
        files.iter().try_for_each(|file| {
            let path = self.0.join(folder).join(file);
            let read = || match fs::metadata(&path)? {
                about if about.is_file() && about.len() <= MAX_LINE_BYTES as u64 => fs::read(&path),
                _ => Ok(Vec::new()),
            };
            visit(file, &|| read().map_err(|error| Failure::File(file.clone(), error)))
        })
    }
}

impl Folder {
    /// Making it would hide that its volume is not mounted.
    fn root(&self) -> Result<&PathBuf, Failure> {
        if self.0.is_dir() { Ok(&self.0) } else { Err(Failure::NoFolder) }
    }

    fn entries(&self, folder: &str) -> Result<Vec<String>, Failure> {
        let name = |entry: io::Result<fs::DirEntry>| Ok(entry?.file_name().to_string_lossy().into_owned());
        match fs::read_dir(self.root()?.join(folder)).and_then(|entries| entries.map(name).collect()) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
            listed => listed.map_err(|error| Failure::File(folder.to_owned(), error)),
        }
    }
}
