//! The right to add records. Opening a ledger gives it once, and the kernel keeps it.

use std::{ops::Deref, path::Path, sync::Arc};

use crate::{Books, Committed, Entry, Ledger, LedgerError, Options, Pending};

/// A ledger, and the right to append to it.
#[derive(Debug)]
pub struct Recorder(Arc<Ledger>);

/// The ledger from inside a commit that may append.
#[derive(Debug)]
pub struct Recording<'b, 'c, 't>(&'b mut Books<'c, 't>);

impl Recorder {
    /// Opens the instance in `folder`, making it if there is none.
    pub fn open(folder: &Path, options: Options) -> Result<Self, LedgerError> {
        Ledger::open(folder, options).map(Arc::new).map(Self)
    }

    /// The ledger without that right.
    pub fn share(&self) -> Arc<Ledger> {
        Arc::clone(&self.0)
    }

    /// Queues `entry` as [`Ledger::amend`] queues work.
    pub fn submit(&self, entry: Entry) -> Pending {
        self.record(move |commit| commit.append(&entry))
    }

    /// Queues `work` likewise.
    pub fn record<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Recording<'_, '_, '_>) -> Result<T, LedgerError> + Send + 'static,
    ) -> Pending<T> {
        self.amend(|books| work(&mut Recording(books)))
    }
}

impl Recording<'_, '_, '_> {
    /// Appends `entry`. The result is proof only once the work's [`Pending`] yields it, so it must leave the work by no
    /// other way.
    pub fn append(&mut self, entry: &Entry) -> Result<Committed, LedgerError> {
        self.0.chain.append(entry, self.0.rule)
    }
}

impl Deref for Recorder {
    type Target = Ledger;

    fn deref(&self) -> &Ledger {
        &self.0
    }
}

impl<'c, 't> Deref for Recording<'_, 'c, 't> {
    type Target = Books<'c, 't>;

    fn deref(&self) -> &Books<'c, 't> {
        self.0
    }
}
