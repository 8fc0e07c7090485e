//! Finds a model by its name, in the cache that Hugging Face's own clients use. Nothing here writes to it.

use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::error::{Missing, ModelError};
use crate::files::{ModelFiles, NAMES};
use crate::pins;

impl ModelFiles {
    /// Finds a model in the folder `model` if there is one, else by name in the cache that `HF_HUB_CACHE`,
    /// `HF_HOME` or `XDG_CACHE_HOME` leads to.
    ///
    /// A folder has no revisions, so one given with it is refused rather than ignored.
    pub fn locate(model: &str, revision: Option<&str>) -> Result<Self, ModelError> {
        match (Path::new(model).is_dir(), revision) {
            (true, None) => Self::open(Path::new(model)),
            (true, Some(revision)) => Err(ModelError::Revision {
                revision: revision.to_owned(),
                problem: "cannot be checked, because the model is a folder",
            }),
            (false, _) => Self::cached(&usual_cache().ok_or(ModelError::NoCache)?, model, revision),
        }
    }

    /// Finds `owner/name` in the folder `cache`, or fails with the first file that is [`Missing`].
    ///
    /// With no revision, a model with a built-in pin takes its pinned commit, and any other `main`.
    /// A branch or tag means the commit that it had when it was first downloaded.
    pub fn cached(cache: &Path, model: &str, revision: Option<&str>) -> Result<Self, ModelError> {
        if model.split('/').count() != 2 || !is_plain_path(model) {
            return Err(ModelError::Name(model.to_owned()));
        }
        let key = format!("models--{}", model.replace('/', "--"));
        let absent = |revision: &str, file, sha256, path| {
            let (model, revision) = (model.to_owned(), revision.to_owned());
            let locks = cache.join(".locks").join(&key);
            ModelError::Absent(Box::new(Missing { model, revision, file, sha256, path, locks }))
        };
        let pin = pins::find(model);
        let revision = revision.or(pin.map(|pin| pin.commit)).unwrap_or("main");
        let commit = match cache.join(&key).join("refs").join(revision) {
            _ if is_commit(revision) => revision.to_ascii_lowercase(),
            _ if !is_plain_path(revision) => {
                let problem = "is not the name of a commit, branch or tag";
                return Err(ModelError::Revision { revision: revision.to_owned(), problem });
            }
            reference if reference.exists() => commit_in(&reference)?,
            reference => return Err(absent(revision, None, None, reference)),
        };
        let digests = pin.filter(|pin| pin.commit == commit).map_or(&[][..], |pin| &pin.digests);
        let snapshot = cache.join(&key).join("snapshots").join(&commit);
        if let Some(name) = NAMES.into_iter().find(|name| !snapshot.join(name).exists()) {
            let digest = digests.iter().find(|(pinned, _)| *pinned == name).map(|(_, digest)| *digest);
            return Err(absent(&commit, Some(name), digest, snapshot.join(name)));
        }
        let mut files = Self::open(&snapshot)?;
        files.commit = Some(commit);
        files.expecting(digests.iter().copied())
    }
}

fn usual_cache() -> Option<PathBuf> {
    let folder = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    folder("HF_HUB_CACHE")
        .or_else(|| Some(folder("HF_HOME")?.join("hub")))
        .or_else(|| Some(folder("XDG_CACHE_HOME")?.join("huggingface/hub")))
        .or_else(|| Some(env::home_dir()?.join(".cache/huggingface/hub")))
}

fn commit_in(reference: &Path) -> Result<String, ModelError> {
    let text = fs::read_to_string(reference).map_err(ModelError::io(reference))?;
    let commit = is_commit(text.trim()).then(|| text.trim().to_ascii_lowercase());
    commit.ok_or_else(|| ModelError::invalid(reference, "it names no commit; delete the file"))
}

/// Whether `text` is the whole id of a Git commit.
pub fn is_commit(text: &str) -> bool {
    text.len() == 40 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Whether `text` can go into a URL and a path as it is, without leaving its parent.
fn is_plain_path(text: &str) -> bool {
    text.split('/').all(|part| {
        !part.is_empty()
            && !part.starts_with('.')
            && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
    })
}
