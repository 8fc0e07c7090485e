//! Why an instance refused or failed.

use std::fmt;

use onus_domain::{DomainError, MAX_DOMAIN_BYTES, MAX_DOMAIN_FILES};
use onus_files::FileFault;
use onus_history::HistoryError;
use onus_json::Fault;
use onus_kernel::KernelError;
use onus_ledger::LedgerError;
use onus_records::ExpectationSummary;
use onus_routing::RoutingError;

/// What is wrong with a request to an instance, or with the instance.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "the messages say it")]
pub enum InstanceError {
    #[error("there is no {what} {:?}", format!("{reference:.100}"))]
    NotFound { what: &'static str, reference: String },
    #[error("there is no stored domain {:?}, and no decision in the range names one", format!("{_0:.100}"))]
    NeverDecided(String),
    #[error("no working token has that id or name")]
    NoToken,
    #[error("no token and no local user has that name or id")]
    NoPerson,
    #[error(transparent)]
    Conflict(#[from] Conflict),
    #[error("a domain holds at most {MAX_DOMAIN_FILES} files and {} MiB", MAX_DOMAIN_BYTES >> 20)]
    DomainTooLarge,
    #[error(transparent)]
    Invalid(#[from] Fault),
    #[error(transparent)]
    File(#[from] FileFault),
    #[error(transparent)]
    Domain(#[from] DomainError),
    #[error(transparent)]
    Routing(#[from] RoutingError),
    #[error(transparent)]
    Kernel(#[from] KernelError),
    #[error(transparent)]
    History(#[from] HistoryError),
    #[error(transparent)]
    Ledger(#[from] LedgerError),
}

/// Why a request does not fit the state that things are in.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "the messages say it")]
pub enum Conflict {
    #[error("there is already a {what} called {name:?}")]
    NameTaken { what: &'static str, name: String },
    #[error("that key is already enrolled, for {0:?}")]
    KeyTaken(String),
    #[error("{0:?} has been enrolled before, so an administrator must add this key")]
    EnrolledBefore(String),
    #[error(
        "this is the review of a tool call, whose approval Onus itself uses when it lets the call through"
    )]
    Gated,
    #[error("the review is still open, or no reviewer gave a verdict on any of its claims")]
    NoLessons,
    #[error(
        "the review's claims were checked against their own sources, and a curriculum is about a domain's"
    )]
    OwnSources,
    #[error("the review was not decided on a stored domain")]
    NotStored,
    #[error("several tokens have that name; give an id")]
    SeveralTokens,
    #[error("the domain {0:?} has no sources to build")]
    NoSources(String),
    #[error("the folder has no sources, and would remove those of the stored domain {0:?}")]
    WouldLoseSources(String),
    #[error("the domain {0:?} has not been built")]
    Unbuilt(String),
    #[error("the domain {0:?} must be built again: {1}")]
    Stale(String, onus_claims::LoadError),
    #[error("the domain is still named by {0:.1000}")]
    DomainInUse(String),
    #[error("the files of {0:?} have changed since its last build; build it first")]
    ChangedSinceBuild(String),
    #[error("the policy is at version {newest}, and this change began from version {base}")]
    PolicyMoved { base: u32, newest: u32 },
    #[error("its files changed during the build; build it again")]
    ChangedInBuild,
    #[error("its files changed during the upload; send them again")]
    ChangedInUpload,
    #[error("the curriculum fails, so nothing is frozen: {0}")]
    Curriculum(ExpectationSummary),
    #[error("the chain is not waiting to be compared with its anchors")]
    NotInDoubt,
    #[error("the chain is not known to be behind its anchors")]
    NotHeld,
}

/// The refusal of something that was sent.
pub(crate) fn invalid(cause: impl fmt::Display) -> InstanceError {
    Fault::new(cause).into()
}
