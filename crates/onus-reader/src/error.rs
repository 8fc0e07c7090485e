//! Why a model could not be found or loaded.

use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};

/// A model is unavailable, damaged or of a kind that the reader does not run.
#[derive(Debug, thiserror::Error)]
pub enum ModelError {
    /// The model is neither a folder nor a well-formed name.
    #[error("model {0:?} is neither a folder nor a Hugging Face name of the form owner/name")]
    Name(String),
    /// The revision cannot be used.
    #[error("revision {revision:?} {problem}")]
    Revision {
        /// The revision as given.
        revision: String,
        /// What is wrong with it.
        problem: &'static str,
    },
    /// There is nowhere to look for a download.
    #[error("no folder for the Hugging Face cache: set HF_HOME")]
    NoCache,
    /// The model has not been downloaded, or not all of it.
    #[error("{model} at {} is not in the Hugging Face cache; run `onus reader fetch {model}`", .0.revision, model = .0.model)]
    Absent(Box<Missing>),
    /// A file could not be read or written.
    #[error("{path}: {cause}")]
    Io {
        /// The file.
        path: PathBuf,
        /// The system's error.
        cause: io::Error,
    },
    /// A file is not the one that was pinned.
    #[error("{path}: its SHA-256 is {found}, but {expected} is pinned; restore or delete the file")]
    Digest {
        /// The file.
        path: PathBuf,
        /// The pin.
        expected: String,
        /// The digest of the bytes that were read.
        found: String,
    },
    /// A file is damaged, or describes a model that the reader does not run.
    #[error("{path}: {problem}")]
    Invalid {
        /// The file.
        path: PathBuf,
        /// The setting or tensor at fault, and why.
        problem: String,
    },
}

/// A file that the cache lacks, with all that it takes to put it there.
#[derive(Debug)]
pub struct Missing {
    /// The model, as `owner/name`.
    pub model: String,
    /// The commit that `file` belongs to. With no `file`, the branch or tag whose commit is to be written down.
    pub revision: String,
    /// Which of the model's files it is.
    pub file: Option<&'static str>,
    /// Its digest in hex, if it is pinned.
    pub sha256: Option<&'static str>,
    /// Where it belongs.
    pub path: PathBuf,
    /// The cache's folder for this model's locks.
    pub locks: PathBuf,
}

impl ModelError {
    pub(crate) fn io(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::Io { path: path.to_owned(), cause }
    }

    pub(crate) fn invalid(path: &Path, problem: impl Display) -> Self {
        // A parser's message may quote the file, and is printed on a terminal.
        let problem = problem.to_string().replace(char::is_control, " ");
        Self::Invalid { path: path.to_owned(), problem }
    }
}
