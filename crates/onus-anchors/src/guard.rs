//! Holding a chain that lacks something that it once published.

use std::{
    sync::mpsc,
    thread,
    time::{Duration, Instant},
};

use onus_ledger::{Ledger, LedgerError, hold_on};
use onus_records::Seq;

use crate::{
    Anchors,
    bookmark::Bookmark,
    error::Failure,
    name::{Name, folder_of},
    publisher::Publisher,
    status::{BRANCH, Progress, settle},
};

/// How long a start waits for all the publishers together, and how long a chain that may have been restored does.
const PATIENCE: Duration = Duration::from_secs(2);
const PATIENCE_IN_DOUBT: Duration = Duration::from_secs(60);

impl Anchors {
    /// Holds the chain if it lacks an anchor, and gives a warning for each publisher that did not say
    /// in time. Those are compared again before anything is published to them.
    ///
    /// If the instance may have been restored, this process appends nothing until every one has said.
    pub fn guard(&self, ledger: &Ledger) -> Result<Vec<String>, LedgerError> {
        let patience = if ledger.doubt().is_some() { PATIENCE_IN_DOUBT } else { PATIENCE };
        let is_new = Bookmark::read(&self.folder).is_none()
            && ledger.snapshot()?.head()?.is_none_or(|it| it.seq.0 == 0);
        let is_vouched_for = self.heed_bookmark(ledger)? || is_new;
        let (deadline, mut asked, mut warnings) = (Instant::now() + patience, Vec::new(), Vec::new());
        for publisher in self.publishers.iter().filter(|publisher| publisher.archive().is_some()) {
            let (comparison, (reply, answer)) = (Comparison::begin(ledger, publisher)?, mpsc::channel());
            asked.push((comparison.clone(), answer));
            // A read from a lost network volume cannot be interrupted, so the thread is left behind.
            thread::spawn(move || reply.send(comparison.list()));
        }
        for (comparison, answer) in asked {
            let listed = answer.recv_timeout(deadline.saturating_duration_since(Instant::now()));
            match listed.unwrap_or(Err(Failure::Silent(patience))) {
                Ok(anchors) => {
                    comparison.conclude(ledger, &anchors)?;
                    if comparison.is_all_that_failed {
                        settle(ledger, &comparison.publisher, Ok(()))?;
                    }
                }
                Err(failure) => {
                    let name = &comparison.publisher.name;
                    warnings
                        .push(format!("the chain was not compared with its anchors in {name}: {failure}"));
                    settle(ledger, &comparison.publisher, Err(failure))?;
                }
            }
        }
        let doubt = warnings.first().filter(|_| !is_vouched_for).map(|warning| {
            format!(
                "{warning}; this instance may have been restored, so a new record could fork it. Try again with \
                 `onus anchor status`, or take the risk with `onus anchor go-on`"
            )
        });
        ledger.set_doubt(doubt);
        self.renew_bookmark(ledger)?;
        Ok(warnings)
    }

    /// Compares again, if this process has not been able to. Another that has, or that was told to go on, settles it too.
    pub fn dispel_doubt(&self, ledger: &Ledger) -> Result<(), LedgerError> {
        match ledger.doubt() {
            Some(_) if self.heed_bookmark(ledger)? => ledger.set_doubt(None),
            Some(_) => _ = self.guard(ledger)?,
            None => {}
        }
        Ok(())
    }

    /// As [`guard`](Self::guard), but it calls no publisher unless the instance's folder is new, or was
    /// copied, or the machine has started again, since the last comparison. So a short-lived process need not wait for any.
    pub fn guard_if_moved(&self, ledger: &Ledger) -> Result<Vec<String>, LedgerError> {
        if self.publishers.is_empty() || self.heed_bookmark(ledger)? {
            Ok(Vec::new())
        } else {
            self.guard(ledger)
        }
    }

    /// Holds the chain if it lacks what the bookmark saw. Gives whether the bookmark is where it was made.
    pub(crate) fn heed_bookmark(&self, ledger: &Ledger) -> Result<bool, LedgerError> {
        let Some((bookmark, is_original)) = Bookmark::read(&self.folder) else { return Ok(false) };
        let view = ledger.snapshot()?;
        if bookmark.branch != BRANCH.get(&*view, "")? {
            return Ok(false);
        }
        let is_missing = !bookmark.head.is_in(&*view)? && hold_on(&*view)?.is_none();
        drop(view);
        if is_missing {
            hold(ledger, bookmark.branch, bookmark.head, "this instance's folder has seen")?;
        }
        Ok(is_original)
    }

    /// While there is a hold or a doubt, the bookmark stays as it is.
    pub fn renew_bookmark(&self, ledger: &Ledger) -> Result<(), LedgerError> {
        let view = ledger.snapshot()?;
        if let (None, Some(head)) = (hold_on(&*view)?.or(ledger.doubt()), view.head()?) {
            // Without a bookmark every start compares, which is slower and no less safe.
            _ = Bookmark::write(&self.folder, BRANCH.get(&*view, "")?, Name::of(&head));
        }
        Ok(())
    }
}

/// A look at what one publisher holds beyond the last checkpoint that this ledger knows it to have.
/// A restored ledger knows less, so all that it lost is there.
#[derive(Clone)]
pub(crate) struct Comparison {
    publisher: Publisher,
    branch: Option<String>,
    pub(crate) folder: String,
    after: Option<Name>,
    head: Seq,
    /// The publisher last failed, though it lacks no checkpoint.
    is_all_that_failed: bool,
}

impl Comparison {
    pub(crate) fn begin(ledger: &Ledger, publisher: &Publisher) -> Result<Self, LedgerError> {
        let view = ledger.snapshot()?;
        let (branch, progress) = (BRANCH.get(&*view, "")?, Progress::of(&*view, &publisher.target)?);
        Ok(Self {
            publisher: publisher.clone(),
            folder: folder_of(ledger.instance_id(), branch.as_deref()),
            after: progress.published,
            head: view.head()?.map_or(Seq(0), |head| head.seq),
            is_all_that_failed: progress.error.is_some() && progress.waiting(&*view)?.is_none(),
            branch,
        })
    }

    pub(crate) fn list(&self) -> Result<Vec<Name>, Failure> {
        self.publisher
            .archive()
            .map_or(Ok(Vec::new()), |archive| archive.list(&self.folder, self.after, self.head))
    }

    /// The chain is read after the listing, so that it holds whatever another replica published meanwhile.
    pub(crate) fn conclude(&self, ledger: &Ledger, anchors: &[Name]) -> Result<(), LedgerError> {
        let view = ledger.snapshot()?;
        for &anchor in anchors.iter().rev() {
            if !anchor.is_in(&*view)? {
                drop(view);
                let source = format!("the anchors in {} hold", self.publisher.name);
                return hold(ledger, self.branch.clone(), anchor, &source);
            }
        }
        Ok(())
    }
}

fn hold(ledger: &Ledger, branch: Option<String>, missing: Name, source: &str) -> Result<(), LedgerError> {
    let reason = format!(
        "the chain is behind: {source} record {} ({:.16}), which it lacks, so a new record would fork it; \
         restore a newer backup, or give up what is lost with `onus anchor accept-fork`",
        missing.seq, missing.hash
    );
    // A fork that was accepted since the look began has settled what it found.
    let held =
        ledger.amend(
            move |books| if BRANCH.get(books.view(), "")? == branch { books.hold(reason) } else { Ok(()) },
        );
    held.wait()
}
