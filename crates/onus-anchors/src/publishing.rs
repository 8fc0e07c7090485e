//! Publishing checkpoints in order, with retries. Each publisher goes at its own pace.

use std::{ops::ControlFlow, thread};

use jiff::SignedDuration;
use onus_ledger::{Ledger, LedgerError, Record, hold_on};
use onus_records::Receipt;

use crate::{
    Anchors,
    bookmark::Bookmark,
    error::{AnchorError, Failure},
    guard::Comparison,
    name::Name,
    publisher::{Published, Publisher},
    status::{PROGRESS, Progress, Status, settle},
};

/// How long other replicas leave a publisher to the one that is calling it. It outlasts the three
/// requests of one step, and is all that a replica's death costs.
const LEASE: SignedDuration = SignedDuration::from_secs(40);

impl Anchors {
    /// Compares the chain with every publisher and gives each what it lacks, all at once and whether or
    /// not a retry is due. A publisher's failure is no error: it is in the status.
    pub fn publish(&self, ledger: &Ledger) -> Result<Status, LedgerError> {
        thread::scope(|scope| {
            let start = |publisher| scope.spawn(move || self.catch_up(ledger, publisher));
            let running: Vec<_> = self.publishers.iter().map(start).collect();
            running.into_iter().try_for_each(|thread| thread.join().map_err(|_| LedgerError::Stopped)?)
        })?;
        self.status(ledger)
    }

    /// Publishes to `name` if it lacks a checkpoint or last failed, unless the retry is not due or
    /// another replica is at it. A server calls this about once a second, from a thread for each name.
    pub fn publish_if_due(&self, ledger: &Ledger, name: &str) -> Result<(), AnchorError> {
        let publisher = self.named(name)?;
        self.heed_bookmark(ledger)?;
        let view = ledger.snapshot()?;
        let progress = Progress::of(&*view, &publisher.target)?;
        // What another replica has published, this one's bookmark must vouch for too.
        if Bookmark::read(&self.folder).is_some_and(|(bookmark, _)| Some(bookmark.head) < progress.published)
        {
            self.renew_bookmark(ledger)?;
        }
        let is_due = progress.may_start(ledger.now())
            && ledger.doubt().is_none()
            && hold_on(&*view)?.is_none()
            && (progress.error.is_some() || progress.waiting(&*view)?.is_some());
        drop(view);
        if is_due && take_lease(ledger, publisher)? {
            self.catch_up(ledger, publisher)?;
        }
        Ok(())
    }

    fn catch_up(&self, ledger: &Ledger, publisher: &Publisher) -> Result<(), LedgerError> {
        self.heed_bookmark(ledger)?;
        let comparison = Comparison::begin(ledger, publisher)?;
        let mut reachable = match comparison.list() {
            Ok(anchors) => comparison.conclude(ledger, &anchors).map(Ok)?,
            Err(failure) => Err(failure),
        };
        self.renew_bookmark(ledger)?;
        loop {
            let view = ledger.snapshot()?;
            if hold_on(&*view)?.or(ledger.doubt()).is_some() {
                return Ok(());
            }
            let progress = Progress::of(&*view, &publisher.target)?;
            let waiting = progress.waiting(&*view)?;
            // No snapshot stays open while a publisher is called.
            drop(view);
            let Some(checkpoint) = waiting else { return settle(ledger, publisher, reachable) };
            let outcome = match reachable {
                Ok(()) => publisher.publish(ledger, &comparison.folder, progress.published, &checkpoint)?,
                Err(failure) => Err(failure),
            };
            if keep_outcome(ledger, publisher, &checkpoint, outcome)?.is_break() {
                return Ok(());
            }
            reachable = Ok(());
        }
    }
}

fn take_lease(ledger: &Ledger, publisher: &Publisher) -> Result<bool, LedgerError> {
    let target = publisher.target.clone();
    let taken = ledger.amend(move |books| {
        let mut progress = Progress::of(books.view(), &target)?;
        let is_free = progress.may_start(books.now());
        if is_free {
            progress.not_before = books.now().checked_add(LEASE).ok();
            PROGRESS.put(books, &target, &progress)?;
        }
        Ok(is_free)
    });
    taken.wait()
}

/// Commits the receipt together with the progress, so that a checkpoint has one receipt of success
/// however many processes published it. It breaks on a failure.
fn keep_outcome(
    ledger: &Ledger,
    publisher: &Publisher,
    checkpoint: &Record,
    outcome: Result<Published, Failure>,
) -> Result<ControlFlow<()>, LedgerError> {
    let (kind, target) = (publisher.kind(), publisher.target.clone());
    let name = outcome.as_ref().map_or(Name::of(checkpoint), |published| published.checkpoint);
    let kept = ledger.amend(move |books| {
        let mut progress = Progress::of(books.view(), &target)?;
        if progress.published >= Some(name) {
            return Ok(ControlFlow::Continue(()));
        }
        if let Ok(Published { cosigned: Some((witness, note)), .. }) = &outcome {
            books.keep_cosigned(witness, note.clone())?;
        }
        let receipt = Receipt {
            publisher: kind.to_owned(),
            target: target.clone(),
            seq: name.seq,
            ok: outcome.is_ok(),
            at: format!("{:.3}", books.now()),
            error: outcome.as_ref().err().map(Failure::to_string),
            proof: outcome.ok().map(|published| published.proof),
        };
        if receipt.ok || progress.failed.replace(name.seq) != Some(name.seq) {
            books.add_receipt(&receipt)?;
        }
        if let Some(error) = receipt.error {
            progress.fail(error, books.now());
        } else {
            progress.recover();
            (progress.published, progress.not_before) = (Some(name), books.now().checked_add(LEASE).ok());
        }
        PROGRESS.put(books, &target, &progress)?;
        Ok(if receipt.ok { ControlFlow::Continue(()) } else { ControlFlow::Break(()) })
    });
    kept.wait()
}
