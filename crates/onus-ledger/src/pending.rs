//! Work that has been queued.

use std::pin::Pin;

use crate::{Committed, LedgerError};

/// Work on its way into the ledger. Until it has been waited for, or awaited, assume nothing.
#[derive(Debug)]
#[must_use = "nothing is known to be durable until it is waited for"]
pub struct Pending<T = Committed>(pub(crate) oneshot::Receiver<Result<T, LedgerError>>);

impl<T> Pending<T> {
    /// Blocks until all that the work wrote has been synced to disk together. After an error the
    /// caller must not act on it.
    pub fn wait(self) -> Result<T, LedgerError> {
        self.0.recv().map_err(|_| LedgerError::Stopped)?
    }
}

impl<T: Send + 'static> IntoFuture for Pending<T> {
    type Output = Result<T, LedgerError>;
    type IntoFuture = Pin<Box<dyn Future<Output = Self::Output> + Send>>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async { self.0.await.map_err(|_| LedgerError::Stopped)? })
    }
}
