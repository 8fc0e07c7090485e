use std::{
    fmt,
    path::{Path, PathBuf},
};

/// Why the ledger could not do what was asked. One failed commit is the answer to a whole group of
/// appends, so this is `Clone` and holds its causes as text.
#[derive(Clone, Debug, thiserror::Error)]
pub enum LedgerError {
    /// A file or folder of the instance is unusable.
    #[error("{}: {cause}", path.display())]
    File {
        /// Which one.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
    /// The database refused: it is locked, full or damaged.
    #[error("the ledger's database failed: {0}")]
    Store(String),
    /// The instance is not the one that was asked for, or is not there.
    #[error("{0}")]
    Instance(String),
    /// There is no key to sign with, since the root key's vault has vouched for none.
    #[error("the root key's vault: {0}")]
    Vault(String),
    /// The chain takes no record until someone releases it.
    #[error("{0}")]
    Held(String),
    /// The chain cannot hold this payload.
    #[error("this cannot be recorded: {0}")]
    Unrecordable(String),
    /// The operating system gave no randomness.
    #[error("no random numbers: {0}")]
    Random(String),
    /// The work took back what it had written.
    #[error("the work was withdrawn")]
    Withdrawn,
    /// The work had a bug, and nothing of it was kept.
    #[error("the work panicked, and was undone")]
    Panicked,
    /// The thread that commits has stopped.
    #[error("the ledger's writer has stopped")]
    Stopped,
}

impl LedgerError {
    pub(crate) fn at<E: fmt::Display>(path: &Path) -> impl Fn(E) -> Self {
        move |cause| Self::File { path: path.to_owned(), cause: cause.to_string() }
    }
}

impl From<onus_json::Unrecordable> for LedgerError {
    fn from(error: onus_json::Unrecordable) -> Self {
        Self::Unrecordable(error.to_string())
    }
}

impl From<onus_json::Fault> for LedgerError {
    fn from(fault: onus_json::Fault) -> Self {
        Self::Unrecordable(fault.to_string())
    }
}
