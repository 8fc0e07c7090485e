//! Work that blocks, and the room that there is for it.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::problem::Problem;

/// Room for a bounded number of one kind of work.
pub(crate) struct Queue {
    what: &'static str,
    depth: usize,
    room: Arc<Semaphore>,
}

impl Queue {
    pub(crate) fn new(what: &'static str, depth: usize) -> Self {
        Self { what, depth, room: Arc::new(Semaphore::new(depth)) }
    }

    /// A place, which is held until it is dropped, or 503.
    pub(crate) fn enter(&self) -> Result<OwnedSemaphorePermit, Problem> {
        Arc::clone(&self.room).try_acquire_owned().map_err(|_| Problem::busy(self.what))
    }

    pub(crate) fn taken(&self) -> usize {
        self.depth - self.room.available_permits()
    }
}

pub(crate) async fn blocking<T: Send + 'static, E: Into<Problem>>(
    work: impl FnOnce() -> Result<T, E> + Send + 'static,
) -> Result<T, Problem> {
    let span = tracing::Span::current();
    tokio::task::spawn_blocking(move || span.in_scope(|| work().map_err(E::into))).await?
}
