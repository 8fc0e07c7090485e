//! Why the kernel gave no decision.

use onus_domain::DomainError;
use onus_json::Fault;
use onus_ledger::LedgerError;
use onus_records::{Objection, PackageId, ReviewId, Seq};
use onus_routing::RoutingError;

/// What is wrong with a request, or with recording it.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "the messages say it")]
pub enum KernelError {
    #[error(transparent)]
    Domain(#[from] DomainError),
    #[error(transparent)]
    Routing(#[from] RoutingError),
    #[error("there are no routes to rank; add [[routes]] to onus.toml in the instance's folder")]
    NoRoutes,
    #[error("there is no evidence package {0}")]
    NoPackage(PackageId),
    #[error("the stored package is damaged: {0}")]
    DamagedPackage(serde_json::Error),
    #[error("this Idempotency-Key was used for another request")]
    KeyReused,
    #[error("this request was answered by record {0}, since purged")]
    AnswerPurged(Seq),
    #[error("a deployment decides on its own sources, and takes no others")]
    SourcesForDeployment,
    #[error("the deployment's answer is unusable: {0}")]
    UnusableAnswer(Fault),
    #[error("there is no review {:?}", format!("{:.100}", _0.0))]
    NoReview(ReviewId),
    #[error(transparent)]
    Objection(#[from] Objection),
    #[error("the reason: {0}")]
    UnusableReason(Fault),
    #[error(
        "no result is due: its approval is unused, its result is recorded, or Onus let it through itself"
    )]
    NoResultDue,
    #[error(transparent)]
    Ledger(#[from] LedgerError),
}
