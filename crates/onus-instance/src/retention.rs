//! Purging by the instance's settings.

use std::ops::ControlFlow;

use onus_history::count_to_head;
use onus_ledger::{LedgerError, Purge};
use onus_records::Principal;

use crate::Instance;

impl Instance {
    /// Purges as [`Ledger::purge`](onus_ledger::Ledger::purge) does, once the overview's counts hold what will go.
    pub fn purge(
        &self,
        caller: Option<Principal>,
        proceed: impl FnMut(u64) -> ControlFlow<()>,
    ) -> Result<Purge, LedgerError> {
        count_to_head(&self.ledger)?;
        self.ledger.purge(&self.settings.storage.retention, caller, proceed)
    }
}
