//! No reply without its record: the stages that a decision passes before it can be read.

use std::{fmt, ops::Deref, pin::Pin};

use onus_ledger::{Books, Committed, Entry, LedgerError, Recorder, Recording};
use serde::Serialize;

use crate::{KernelError, Package};

/// A decision that is made and not recorded. Dropping it leaves no trace.
///
/// ```compile_fail,E0609
/// fn peek(prepared: onus_kernel::Prepared<'_, onus_kernel::Package>) -> String {
///     prepared.text
/// }
/// ```
#[must_use = "a decision can be read only once it is committed"]
pub struct Prepared<'k, T> {
    pub(crate) recorder: &'k Recorder,
    pub(crate) draft: Draft<T>,
}

/// The part of a [`Prepared`] decision that goes to the committing thread.
pub(crate) struct Draft<T> {
    pub(crate) entry: Entry,
    pub(crate) decision: T,
    /// Finds the decision's evidence package, if it has one.
    pub(crate) package: fn(&mut T) -> Option<&mut Package>,
    /// Appends it in its own way, where it reads a total or opens a review.
    pub(crate) sequel: Option<Sequel<T>>,
}

pub(crate) type Sequel<T> =
    Box<dyn FnOnce(Draft<T>, &mut Recording<'_, '_, '_>) -> Result<Recorded<T>, LedgerError> + Send>;

/// A decision on its way into the chain.
#[derive(Debug)]
#[must_use = "a decision can be read only once it is committed"]
pub struct Pending<T>(onus_ledger::Pending<Recorded<T>>);

/// A decision whose record is durable.
#[derive(Clone, Debug, Serialize, utoipa::ToSchema)]
pub struct Recorded<T> {
    #[serde(flatten)]
    pub(crate) decision: T,
    record: Committed,
}

impl<'k, T: Send + 'static> Prepared<'k, T> {
    pub(crate) fn without_package(recorder: &'k Recorder, entry: Entry, decision: T) -> Self {
        Self { recorder, draft: Draft { entry, decision, package: |_| None, sequel: None } }
    }

    /// Records the decision, and waits until that is durable.
    pub fn commit(self) -> Result<Recorded<T>, KernelError> {
        self.submit().wait()
    }

    /// Records the decision unless `gate`, which runs in the same commit, refuses.
    pub async fn commit_through<R: Send + 'static>(
        self,
        gate: impl FnOnce(&Books<'_, '_>) -> Result<Result<(), R>, LedgerError> + Send + 'static,
    ) -> Result<Result<Recorded<T>, R>, KernelError> {
        let Self { recorder, draft } = self;
        let committed = recorder.record(move |books| match gate(books)? {
            Ok(()) => draft.append(books).map(Ok),
            Err(refusal) => Ok(Err(refusal)),
        });
        Ok(committed.await?)
    }

    /// Queues the decision, so that many can share one commit. They are recorded in this order.
    pub fn submit(self) -> Pending<T> {
        let Self { recorder, draft } = self;
        Pending(recorder.record(move |books| draft.append(books)))
    }
}

/// It shows nothing of the decision.
impl<T> fmt::Debug for Prepared<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Prepared")
    }
}

impl<T> Draft<T> {
    /// The result must leave the commit only as the value of its work.
    pub(crate) fn append(mut self, books: &mut Recording<'_, '_, '_>) -> Result<Recorded<T>, LedgerError> {
        if let Some(sequel) = self.sequel.take() {
            return sequel(self, books);
        }
        if let Some(package) = (self.package)(&mut self.decision) {
            package.hold_to(books.package_key(), &mut self.entry)?;
        }
        Ok(Recorded { record: books.append(&self.entry)?, decision: self.decision })
    }
}

impl<T> Pending<T> {
    /// Waits until the record is durable.
    pub fn wait(self) -> Result<Recorded<T>, KernelError> {
        Ok(self.0.wait()?)
    }
}

impl<T: Send + 'static> IntoFuture for Pending<T> {
    type Output = Result<Recorded<T>, KernelError>;
    type IntoFuture = Pin<Box<dyn Future<Output = Self::Output> + Send>>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async { Ok(self.0.await?) })
    }
}

impl<T> Recorded<T> {
    /// Where in the chain it stands.
    pub fn record(&self) -> Committed {
        self.record
    }
}

impl<T> Deref for Recorded<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.decision
    }
}
