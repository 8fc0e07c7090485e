//! Why a domain could not be loaded, or could not decide.

use onus_claims::{CheckError, SourceError};
use onus_files::FileFault;
use onus_json::{Fault, Unrecordable};
use onus_reader::ModelError;

/// What is wrong with a domain, or with a request to it.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "the messages say it")]
pub enum DomainError {
    #[error(transparent)]
    File(#[from] FileFault),
    #[error(transparent)]
    Invalid(#[from] Fault),
    #[error("{what} is larger than the limit of {}", in_words(*limit))]
    TooLarge { what: &'static str, limit: usize },
    #[error("the action has no name")]
    UnnamedAction,
    #[error("there is nothing to check the text against: give a domain or sources")]
    NoSources,
    #[error("the domain knows no {0:?}")]
    UnknownEntity(String),
    #[error(transparent)]
    Source(#[from] SourceError),
    #[error(transparent)]
    Check(#[from] CheckError),
    #[error("the reader is unavailable: {0}")]
    Model(Box<dyn std::error::Error + Send + Sync>),
}

impl DomainError {
    /// After work on files that came with a request, whose faults are the sender's and not the host's.
    #[must_use]
    pub fn of_sent_files(self) -> Self {
        match self {
            Self::File(fault) => Fault::new(fault).into(),
            other => other,
        }
    }
}

impl From<ModelError> for DomainError {
    fn from(error: ModelError) -> Self {
        Self::Model(error.into())
    }
}

impl From<Unrecordable> for DomainError {
    fn from(error: Unrecordable) -> Self {
        Self::Invalid(error.into())
    }
}

fn in_words(bytes: usize) -> String {
    if bytes >= 1 << 20 { format!("{} MiB", bytes >> 20) } else { format!("{bytes} bytes") }
}
