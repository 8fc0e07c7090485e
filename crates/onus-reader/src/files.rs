//! The three files of a model, and the digests that they must have.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use crate::digest::Digesting;
use crate::error::ModelError;

pub(crate) const CONFIG: &str = "config.json";
pub(crate) const WEIGHTS: &str = "model.safetensors";
pub(crate) const TOKENIZER: &str = "tokenizer.json";
pub(crate) const NAMES: [&str; 3] = [CONFIG, WEIGHTS, TOKENIZER];

/// A model's files on this machine. Their contents are checked when they are loaded.
#[derive(Clone, Debug)]
pub struct ModelFiles {
    dir: PathBuf,
    pub(crate) commit: Option<String>,
    expected: Vec<(String, String)>,
}

impl ModelFiles {
    /// Finds a model in a folder.
    pub fn open(dir: &Path) -> Result<Self, ModelError> {
        for path in NAMES.map(|name| dir.join(name)) {
            if !fs::metadata(&path).map_err(ModelError::io(&path))?.is_file() {
                return Err(ModelError::invalid(&path, "not a regular file"));
            }
        }
        Ok(Self { dir: dir.to_owned(), commit: None, expected: Vec::new() })
    }

    /// Adds pins, as file name and SHA-256 in hex. Loading fails unless every pin holds.
    pub fn expecting(
        mut self,
        digests: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
    ) -> Result<Self, ModelError> {
        for (name, digest) in digests {
            let name = name.into();
            if !NAMES.contains(&name.as_str()) {
                let problem = format!("{name:?} is pinned, but a model's files are {}", NAMES.join(", "));
                return Err(ModelError::invalid(&self.dir, problem));
            }
            self.expected.push((name, digest.into()));
        }
        Ok(self)
    }

    /// Each file's name and path. A folder with copies under these names is the same model.
    pub fn paths(&self) -> impl Iterator<Item = (&'static str, PathBuf)> {
        NAMES.into_iter().map(|name| (name, self.path(name)))
    }

    /// The folder that holds them.
    pub fn folder(&self) -> &Path {
        &self.dir
    }

    /// The commit that the files belong to, if they came from the hub.
    pub fn commit(&self) -> Option<&str> {
        self.commit.as_deref()
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.dir.join(name)
    }

    /// Reads a file once, giving what `parse` makes of its stream and length, and its digest.
    ///
    /// The digest covers the very bytes that were parsed, so a file swapped meanwhile cannot pass.
    pub(crate) fn read<T>(
        &self,
        name: &str,
        parse: impl FnOnce(&mut Digesting<File>, u64) -> Result<T, String>,
    ) -> Result<(T, String), ModelError> {
        let path = self.path(name);
        let file = File::open(&path).map_err(ModelError::io(&path))?;
        let length = file.metadata().map_err(ModelError::io(&path))?.len();
        let mut stream = Digesting::new(file);
        let parsed = parse(&mut stream, length);
        // A broken pin explains a parser's complaint, so it is reported first.
        io::copy(&mut stream, &mut io::sink()).map_err(ModelError::io(&path))?;
        let found = stream.finish();
        let mut pins = self.expected.iter().filter(|(pinned, _)| pinned == name);
        if let Some((_, expected)) = pins.find(|(_, digest)| !digest.eq_ignore_ascii_case(&found)) {
            return Err(ModelError::Digest { path, expected: expected.clone(), found });
        }
        Ok((parsed.map_err(|problem| ModelError::invalid(&path, problem))?, found))
    }
}
