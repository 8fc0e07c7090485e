//! Receipts of publication, which wait beside the chain for the next checkpoint: a checkpoint cannot
//! hold its own.

use std::ops::Range;

use onus_records::Receipt;

use crate::{LedgerError, Shelf, store::Transaction};

/// The most receipts in one checkpoint, so that a backlog neither slows a commit nor overfills a record.
const PER_CHECKPOINT: usize = 64;

/// The numbers of the receipts that wait.
const QUEUE: Shelf<Range<u64>> = Shelf::new("receipt queue");
const WAITING: Shelf<Receipt> = Shelf::new("receipts");

pub(crate) fn add(transaction: &dyn Transaction, receipt: &Receipt) -> Result<(), LedgerError> {
    let Range { start, end } = QUEUE.get(transaction, "")?.unwrap_or_default();
    WAITING.write(transaction, &end.to_string(), Some(receipt))?;
    QUEUE.write(transaction, "", Some(&(start..end + 1)))
}

/// Removes the oldest receipts, as many as a checkpoint holds.
pub(crate) fn take(transaction: &dyn Transaction) -> Result<Vec<Receipt>, LedgerError> {
    let mut queue = QUEUE.get(transaction, "")?.unwrap_or_default();
    let mut receipts = Vec::new();
    if queue.is_empty() {
        return Ok(receipts);
    }
    for key in queue.by_ref().take(PER_CHECKPOINT).map(|number| number.to_string()) {
        receipts.extend(WAITING.get(transaction, &key)?);
        WAITING.write(transaction, &key, None)?;
    }
    QUEUE.write(transaction, "", Some(&queue))?;
    Ok(receipts)
}
