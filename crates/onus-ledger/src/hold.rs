//! A hold: while one stands, no process adds a record to the chain. Shelves can still change.

use crate::{LedgerError, Shelf, Snapshot};

pub(crate) const HOLD: Shelf<String> = Shelf::new("hold");

/// Why the chain is held, if it is.
pub fn hold_on(ledger: &dyn Snapshot) -> Result<Option<String>, LedgerError> {
    HOLD.get(ledger, "")
}
