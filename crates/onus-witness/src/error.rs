use onus_files::FileFault;
use onus_ledger::LedgerError;
use onus_tlog::TlogError;

/// Why a witness cannot work.
#[derive(Debug, thiserror::Error)]
pub enum WitnessError {
    /// Its folder is unusable.
    #[error(transparent)]
    File(#[from] FileFault),
    /// Its key cannot be made or read.
    #[error(transparent)]
    Key(#[from] LedgerError),
    /// Its name is not one, or a note that it kept is damaged.
    #[error(transparent)]
    Format(#[from] TlogError),
}

/// Why a checkpoint was not cosigned.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    /// The checkpoint's origin is not among the witness's logs.
    #[error("this witness does not know that log")]
    UnknownLog,
    /// None of the log's keys has signed it.
    #[error("no key that this witness knows for that log has signed the checkpoint")]
    Unsigned,
    /// The request contradicts itself.
    #[error("the old size is larger than the checkpoint's")]
    Backwards,
    /// The request's old size is not this one.
    #[error("the last tree that this witness cosigned has size {0}")]
    OtherSize(u64),
    /// The proof fails.
    #[error("the checkpoint is not shown to extend the last tree that this witness cosigned")]
    Inconsistent,
    /// The fault is the witness's own.
    #[error(transparent)]
    Failed(#[from] WitnessError),
}
