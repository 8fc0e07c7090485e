//! Why the kernel gave no decision.

use onus_domain::DomainError;
use onus_json::Fault;
use onus_ledger::LedgerError;
use onus_records::{PackageId, Seq};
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
    #[error(transparent)]
    Ledger(#[from] LedgerError),
}
