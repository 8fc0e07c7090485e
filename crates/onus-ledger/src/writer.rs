//! Group commit: one thread takes all the work that is waiting and makes it durable with one sync.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{
        Arc,
        mpsc::{self, Receiver, Sender},
    },
    thread::{self, JoinHandle},
};

use crate::{Books, LedgerError, Pending, signer::Signer};

/// The most pieces of work in one commit.
const GROUP: usize = 1024;
/// After a commit of this many, more are probably on their way.
const CROWD: usize = 2;

/// The committing thread. Dropping this lets it finish what is queued.
#[derive(Debug)]
pub(crate) struct Writer(Option<(Queue, JoinHandle<()>)>);

type Queue = Sender<Box<dyn Job>>;

impl Writer {
    pub(crate) fn start(signer: Arc<Signer>) -> Result<Self, LedgerError> {
        let (queue, jobs) = mpsc::channel();
        let thread = thread::Builder::new().name("ledger".to_owned()).spawn(move || run(&signer, &jobs));
        Ok(Self(Some((queue, thread.map_err(|_| LedgerError::Stopped)?))))
    }

    pub(crate) fn submit<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Books<'_, '_>) -> Result<T, LedgerError> + Send + 'static,
    ) -> Pending<T> {
        let (reply, pending) = oneshot::channel();
        if let Some((queue, _)) = &self.0 {
            // A job that cannot be sent drops its reply, which `wait` reports.
            _ = queue.send(Box::new(Queued { work: Some(work), value: None, reply }));
        }
        Pending(pending)
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        if let Some((queue, thread)) = self.0.take() {
            drop(queue);
            _ = thread.join();
        }
    }
}

/// Work whose value is held back until its commit is known to have succeeded.
trait Job: Send {
    fn run(&mut self, books: &mut Books<'_, '_>) -> Result<(), LedgerError>;
    fn answer(self: Box<Self>, commit: Result<(), LedgerError>);
}

struct Queued<F, T> {
    work: Option<F>,
    value: Option<Result<T, LedgerError>>,
    reply: oneshot::Sender<Result<T, LedgerError>>,
}

impl<F: FnOnce(&mut Books<'_, '_>) -> Result<T, LedgerError> + Send, T: Send> Job for Queued<F, T> {
    fn run(&mut self, books: &mut Books<'_, '_>) -> Result<(), LedgerError> {
        let work = self.work.take().ok_or(LedgerError::Stopped)?;
        self.value.insert(surviving_a_panic(|| work(books))).as_ref().map(drop).map_err(Clone::clone)
    }

    fn answer(self: Box<Self>, commit: Result<(), LedgerError>) {
        // The caller may have stopped waiting.
        _ = self.reply.send(commit.and(self.value.unwrap_or(Err(LedgerError::Stopped))));
    }
}

fn run(signer: &Signer, jobs: &Receiver<Box<dyn Job>>) {
    let mut is_crowded = false;
    while let Ok(first) = jobs.recv() {
        // A commit costs as much CPU as several records. Where every core is busy, this lets more of them share it.
        // Where one is idle, it takes no time.
        if is_crowded {
            thread::yield_now();
        }
        let mut group: Vec<_> = [first].into_iter().chain(jobs.try_iter()).take(GROUP).collect();
        let commit = surviving_a_panic(|| {
            signer.commit(|chain| {
                let mut books = Books { chain, rule: signer.rule, package_key: signer.package_key.as_ref() };
                match group.as_mut_slice() {
                    [only] => only.run(&mut books),
                    several => several.iter_mut().try_for_each(|job| run_apart(&mut **job, &mut books)),
                }
            })
        });
        is_crowded = group.len() >= CROWD;
        group.into_iter().for_each(|job| job.answer(commit.clone()));
    }
}

/// A job that fails leaves no trace, and keeps its error for itself.
fn run_apart(job: &mut dyn Job, books: &mut Books<'_, '_>) -> Result<(), LedgerError> {
    let before = books.chain.clone();
    before.transaction.mark()?;
    if let Err(error) = job.run(books) {
        before.transaction.undo().map_err(|_| error)?;
        *books.chain = before;
    }
    Ok(())
}

/// Whatever `work` had begun is rolled back with its transaction.
fn surviving_a_panic<T>(work: impl FnOnce() -> Result<T, LedgerError>) -> Result<T, LedgerError> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or(Err(LedgerError::Panicked))
}
