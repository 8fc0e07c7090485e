use std::{
    fmt,
    path::{Path, PathBuf},
};

use onus_anchors::AnchorError;
use onus_json::{Fault, Unrecordable};
use onus_ledger::LedgerError;

/// Why the kernel gave no decision.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum KernelError {
    /// A file of the host is unusable.
    #[error(transparent)]
    File(#[from] FileFault),
    /// The request is not one that can be decided.
    #[error("{0}")]
    Refused(String),
    /// The request is past a stated limit.
    #[error("{0}")]
    TooLarge(String),
    /// The request names something that is not there.
    #[error("{0}")]
    NotFound(String),
    /// The request does not fit the state that things are in.
    #[error("{0}")]
    Conflict(String),
    /// A deployment gave no answer that can be signed.
    #[error("{0}")]
    Deployment(String),
    /// The reader's model is unavailable, or failed.
    #[error("{0}")]
    Reader(String),
    /// The decision could not be recorded.
    #[error(transparent)]
    Ledger(LedgerError),
}

/// What is wrong with a file, and where.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub struct FileFault {
    /// The file, as the user named it.
    pub file: PathBuf,
    /// The line, from 1, where there is one to blame.
    pub line: Option<usize>,
    /// The place within the line, and the cause.
    pub cause: String,
}

impl KernelError {
    /// After work on files that came with a request, whose faults are the sender's.
    pub(crate) fn of_sent_files(self) -> Self {
        match self {
            Self::File(fault) => Self::Refused(fault.to_string()),
            other => other,
        }
    }
}

impl FileFault {
    /// A fault of the whole of `file`.
    pub fn new(file: &Path, cause: impl fmt::Display) -> Self {
        Self { file: file.to_owned(), line: None, cause: cause.to_string() }
    }

    /// Turns any error into a fault of `file`.
    pub fn of<E: fmt::Display>(file: &Path) -> impl Fn(E) -> Self {
        move |cause| Self::new(file, cause)
    }

    /// The fault for an administrator who is not at the host, and so is not told its folders.
    pub(crate) fn without_folder(self) -> KernelError {
        let file = self.file.file_name().unwrap_or_default().into();
        KernelError::Refused(Self { file, ..self }.to_string())
    }

    /// The same fault, on `line`.
    #[must_use]
    pub fn on_line(self, line: impl Into<Option<usize>>) -> Self {
        Self { line: line.into(), ..self }
    }
}

impl fmt::Display for FileFault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}, line {line}: {}", self.file.display(), self.cause),
            None => write!(f, "{}: {}", self.file.display(), self.cause),
        }
    }
}

impl From<LedgerError> for KernelError {
    fn from(error: LedgerError) -> Self {
        match error {
            LedgerError::Unrecordable(_) => Self::Refused(error.to_string()),
            _ => Self::Ledger(error),
        }
    }
}

impl From<AnchorError> for KernelError {
    fn from(error: AnchorError) -> Self {
        match error {
            AnchorError::Ledger(error) => error.into(),
            _ => Self::Refused(error.to_string()),
        }
    }
}

impl From<Unrecordable> for KernelError {
    fn from(error: Unrecordable) -> Self {
        LedgerError::from(error).into()
    }
}

impl From<Fault> for KernelError {
    fn from(fault: Fault) -> Self {
        Self::Refused(fault.to_string())
    }
}

impl From<onus_reader::ModelError> for KernelError {
    fn from(error: onus_reader::ModelError) -> Self {
        Self::Reader(format!("the reader is unavailable: {error}"))
    }
}
