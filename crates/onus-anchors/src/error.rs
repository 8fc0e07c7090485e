//! Why work on the anchors failed. No message holds a credential.

use std::{io, time::Duration};

use onus_http::HttpError;
use onus_ledger::LedgerError;

/// Why something that was asked of [`Anchors`](crate::Anchors) was not done.
#[derive(Debug, thiserror::Error)]
pub enum AnchorError {
    /// The ledger failed.
    #[error(transparent)]
    Ledger(#[from] LedgerError),
    /// No publisher has the first name. The others are those that there are.
    #[error("{}", onus_json::unknown("publisher", .0, .1.iter().map(String::as_str)))]
    Unknown(String, Vec<String>),
    /// The named publisher failed.
    #[error("{0}: {1}")]
    Publisher(String, Failure),
}

/// What went wrong at a publisher, in words that may be recorded.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each message says it")]
pub enum Failure {
    #[error("there is no such folder; make or mount it")]
    NoFolder,
    #[error("{0}: {1}")]
    File(String, io::Error),
    #[error("cannot copy {0}: {1}")]
    Copy(String, io::Error),
    #[error("it holds no anchor of the instance {0:?}")]
    NoAnchors(String),
    #[error(transparent)]
    Credential(#[from] onus_credentials::CredentialError),
    #[error("no answer in {} seconds", .0.as_secs())]
    Silent(Duration),
    #[error(transparent)]
    Http(#[from] HttpError),
    #[error("the reply is larger than the limit of {0} bytes")]
    TooLarge(usize),
    #[error("{method} was answered with HTTP {status}{}{code}{hint}", if .code.is_empty() { "" } else { " " })]
    Status { method: http::Method, status: u16, code: String, hint: &'static str },
    #[error("the bucket keeps no versions, so it has no Object Lock")]
    NoVersions,
    #[error(
        "the object shows no such lock: the bucket needs Object Lock, and the key needs s3:GetObjectRetention"
    )]
    NoLock,
    #[error("the reply is not a listing; the URL must name a bucket")]
    NoListing,
    #[error("the bucket's listing does not advance")]
    EndlessListing,
    #[error("it keeps no anchors; its receipts are in the chain")]
    NoArchive,
    #[error(transparent)]
    TimeStamp(#[from] onus_timestamp::Flaw),
    #[error("the time-stamp answers some other request")]
    OtherRequest,
    #[error("the reply holds no true cosignature by the key in the settings")]
    NoCosignature,
    #[error(
        "a fork: the witness has cosigned {held} records of this instance, and the chain has sealed only {size}"
    )]
    LargerTree { held: u64, size: u64 },
    #[error("a fork: the witness has cosigned other records than this chain's first {0}")]
    OtherTree(u64),
    #[error("the size of the witness's tree keeps changing")]
    ChangingSize,
    /// The request could not be made up on this side.
    #[error(transparent)]
    Unsent(Box<dyn std::error::Error + Send + Sync>),
}

impl Failure {
    pub(crate) fn unsent(error: impl std::error::Error + Send + Sync + 'static) -> Self {
        Self::Unsent(Box::new(error))
    }
}
