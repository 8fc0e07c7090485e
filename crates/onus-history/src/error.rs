//! Why the history could not be read.

use onus_audit::Failure;
use onus_files::FileFault;
use onus_json::Digest;
use onus_ledger::LedgerError;
use onus_records::Seq;

/// What is wrong with a question about the past.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "the messages say it")]
pub enum HistoryError {
    #[error(transparent)]
    Ledger(#[from] LedgerError),
    #[error(transparent)]
    File(#[from] FileFault),
    #[error("`from` is after `to`")]
    FromAfterTo,
    #[error("`since` must be before `until`, which is not included")]
    SinceAfterUntil,
    #[error("record {0} is not a routing verdict, or was purged")]
    NotARanking(Seq),
    #[error("record {0} is not the verdict or the outcome of a gateway call, or was purged")]
    NotACall(Seq),
    #[error("no record is in that period")]
    EmptyPeriod,
    #[error("there is no record {0}, or it was purged")]
    NoRecord(Seq),
    #[error("it read {0}, which has been purged")]
    InputPurged(Digest),
    #[error(transparent)]
    Replay(#[from] Failure),
}
